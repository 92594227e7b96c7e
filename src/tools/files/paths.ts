import { resolve } from 'node:path'
import type { FileInfo } from '../../api/host.js'
import { type Fact, pathFact } from '../../ports/facts.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'

const MAX_PATH_CHARS = 4096

export function absolute(path: string, { agent, workspace }: ToolContext): string {
  if (path.length > MAX_PATH_CHARS) throw new ToolError(`A path may have at most ${MAX_PATH_CHARS} characters.`)
  if (path.includes('\0')) throw new ToolError('A path cannot hold a NUL character.')
  if (path === '~' || path.startsWith('~/')) return resolve(workspace.home, path.slice(2))
  return resolve(agent.cwd, path)
}

export async function pathFacts(kind: 'read' | 'write', path: string, context: ToolContext): Promise<Fact[]> {
  return [await pathFact(kind, absolute(path, context), context)]
}

/** Reads the file that was judged, wherever `path` leads by now. */
export async function readJudged(path: string, context: ToolContext, length: number, offset = 0): Promise<Uint8Array> {
  return context.workspace.host.readFile(await context.realPath(path), { offset, length, noFollow: true })
}

export function notFound(path: string, { agent }: ToolContext): ToolError {
  return new ToolError(`${path} does not exist. The current directory is ${agent.cwd}.`)
}

export function requireRegularFile(path: string, { kind }: FileInfo): void {
  if (kind === 'folder') throw new ToolError(`${path} is a directory. List its files with Glob.`)
  if (kind === 'other') throw new ToolError(`${path} is a pipe, socket or device, not a regular file.`)
}

export function formatSize(bytes: number): string {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`
}
