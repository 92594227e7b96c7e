import type { HostProcess } from '../../api/host.js'
import type { Workspace } from '../../ports/tool.js'
import { ended } from './program.js'

/** Each background shell holds descriptors or a connection, and one query must leave some for the others. */
export const MAX_BACKGROUND_SHELLS = 32

const shellsByQuery = new WeakMap<Workspace, Set<HostProcess>>()

/** Whether the query may have another command that goes on after its call has ended. */
export function canRunInBackground(workspace: Workspace): boolean {
  return (shellsByQuery.get(workspace)?.size ?? 0) < MAX_BACKGROUND_SHELLS
}

/** Counts a command until every process that it started has closed its output. */
export function trackBackgroundShell(shell: HostProcess, workspace: Workspace): void {
  const lasting = shellsByQuery.get(workspace) ?? new Set()
  shellsByQuery.set(workspace, lasting.add(shell))
  Promise.all([ended(shell.stdout), ended(shell.stderr)]).then(() => lasting.delete(shell))
}
