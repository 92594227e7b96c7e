import { realpath, stat } from 'node:fs/promises'
import { dirname, relative, resolve } from 'node:path'
import { isWithin } from '../../util/paths.js'
import { errorCode } from '../../util/text.js'

export interface Target {
  /** The real path of the project, outside which nothing is read. */
  root: string
  /** From `root`. */
  paths: string[]
  /** Those of `paths` that do not exist, which is right for one that a change deleted. */
  missing: string[]
}

/** The project is `cwd`, unless the one path given lies elsewhere. */
export async function resolveTarget(cwd: string, given: readonly string[]): Promise<Target> {
  let root = await findReal(resolve(cwd))
  if (!root) throw new Error(`${resolve(cwd)} does not exist.`)
  if (!(await stat(root)).isDirectory()) throw new Error(`${root} is not a folder.`)

  const [paths, missing]: [string[], string[]] = [[], []]
  for (const name of given.length > 0 ? given : ['.']) {
    const named: string = resolve(root, name)
    const real = await findReal(named)
    if (!real && !isWithin(named, root)) throw new Error(`${named} does not exist.`)
    if (real && !isWithin(real, root)) {
      if (isWithin(named, root)) throw new Error(`${named} is a link that leads out of the project, to ${real}.`)
      if (given.length > 1) throw new Error(`${real} is outside ${root}. Name the project's folder with --cwd.`)
      root = (await stat(real)).isDirectory() ? real : dirname(real)
    }
    const path = relative(root, real ?? named) || '.'
    paths.push(path)
    if (!real) missing.push(path)
  }
  return { root, paths, missing }
}

/** `path` and `named` both start at the root. */
export function isUnder(path: string, named: string): boolean {
  return named === '.' || isWithin(path, named)
}

function findReal(path: string): Promise<string | undefined> {
  return realpath(path).catch((error) => (errorCode(error) === 'ENOENT' ? undefined : Promise.reject(error)))
}
