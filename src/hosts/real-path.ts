import { basename, dirname, isAbsolute, join } from 'node:path'
import { systemError } from './errors.js'

const MAX_LINKS = 40

export interface SymlinkReader {
  /** The real path of what exists, or else `undefined`. */
  resolve(path: string): Promise<string | undefined>
  /** What a link holds, or `undefined` for anything else. */
  read(path: string): Promise<string | undefined>
}

/** The real path that a write to `path` would change. For a dangling link, that is the link's target. */
export function resolveWriteTarget(path: string, links: SymlinkReader): Promise<string> {
  let followed = 0
  async function walk(current: string): Promise<string> {
    const real = await links.resolve(current)
    if (real !== undefined) return real
    if (dirname(current) === current) return current
    const folder = await walk(dirname(current))
    const candidate = join(folder, basename(current))
    const target = await links.read(candidate)
    if (target === undefined) return candidate
    if (++followed > MAX_LINKS) throw systemError('ELOOP', `${path} leads through too many links.`)
    // `join` would fold a `..` in the target before the links in front of it are resolved.
    return walk(isAbsolute(target) ? target : `${folder}/${target}`)
  }
  return walk(path)
}
