import type { HostProcess } from '../../api/host.js'
import type { Workspace } from '../../ports/tool.js'
import { ended } from './program.js'

/** Each background shell holds descriptors or a connection, and one query must leave some for the others. */
export const MAX_LASTING = 32

const lastingByQuery = new WeakMap<Workspace, Set<HostProcess>>()

/** Whether the query may have another command that goes on after its call has ended. */
export function hasRoomToLast(workspace: Workspace): boolean {
  return (lastingByQuery.get(workspace)?.size ?? 0) < MAX_LASTING
}

/** Counts a command until every process that it started has closed its output. */
export function countAsLasting(shell: HostProcess, workspace: Workspace): void {
  const lasting = lastingByQuery.get(workspace) ?? new Set()
  lastingByQuery.set(workspace, lasting.add(shell))
  Promise.all([ended(shell.stdout), ended(shell.stderr)]).then(() => lasting.delete(shell))
}
