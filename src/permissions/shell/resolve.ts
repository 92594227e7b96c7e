import { posix } from 'node:path'
import type { Host } from '../../api/host.js'
import { pathFact, type ShellPath } from '../../ports/facts.js'
import { hasParentSegment, joinUnresolved } from './folders.js'
import type { Operand } from './usage.js'

export interface ShellContext {
  cwd: string
  home: string
  host: Host
  /** The line will run in the OS sandbox. */
  sandboxed?: boolean
}

/** Every path that an operand stands for when the shell is in this folder. */
export async function resolveOperand(operand: Operand, folder: string, host: Host): Promise<ShellPath[]> {
  const { kind, redirect } = operand
  const nameOnly = operand.nameOnly && operand.arg.pattern !== undefined
  const path = joinUnresolved(folder, operand.arg.value)
  const fact = await pathFact(kind, path, host)
  const isFolder = (operand.recursive || operand.receives) && (await host.stat(fact.real))?.kind === 'folder'

  if (isFolder && operand.receives) {
    const names = operand.receives.map(({ value }) => posix.basename(value))
    return Promise.all(names.map((name) => pathFact(kind, joinUnresolved(path, name), host)))
  }
  const paths: ShellPath[] = [{ ...fact, redirect, nameOnly, below: isFolder ? 'all' : undefined }]
  // A folder before the `..` may not exist until the line has made it.
  if (hasParentSegment(path)) paths.push({ ...(await pathFact(kind, posix.resolve(path), host)), redirect, nameOnly })
  if (operand.removed) {
    paths.push({ kind, path, real: posix.join(await host.realPath(posix.dirname(path)), posix.basename(path)) })
  }
  return paths
}
