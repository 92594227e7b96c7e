import { AgentKernelError } from '../../api/errors.js'
import type { Host, HostCommand } from '../../api/host.js'
import type { Workspace } from '../../ports/tool.js'
import { withDeadline } from '../../util/deadline.js'

export const HELPER_TIMEOUT_MS = 30_000
const MAX_HELPER_CHARS = 2 ** 20

/** Where the sandbox's own programs are looked for. The query's PATH may lead to a folder that commands can write. */
export const SYSTEM_PATH = '/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin:/run/current-system/sw/bin'

/** What a sandbox needs to know of its query. */
export interface SandboxContext extends Pick<Workspace, 'host' | 'root' | 'home' | 'environment' | 'directories'> {
  /**
   * What the permission rules deny, as absolute paths or globs. Denying reads of `/` leaves the system's folders, and
   * the real paths in `exempt`.
   */
  denied(): { read: readonly string[]; write: readonly string[]; exempt: readonly string[] }
}

export function unenforceable(cause: string): AgentKernelError {
  return new AgentKernelError('unsupported', `The sandbox cannot be enforced. ${cause}`)
}

/** Runs a program that the sandbox relies on to its end. */
export function runHelper(host: Host, command: HostCommand): Promise<{ ok: boolean; output: string; errors: string }> {
  return withDeadline({ ms: HELPER_TIMEOUT_MS, signals: [] }, async (signal) => {
    const child = await host.spawn(command, signal)
    const readAll = async (stream: NodeJS.ReadableStream): Promise<string> => {
      let text = ''
      for await (const piece of stream.setEncoding('utf8')) {
        if (text.length < MAX_HELPER_CHARS) text += piece
        else child.kill()
      }
      return text
    }
    const [output, errors, { code }] = await Promise.all([readAll(child.stdout), readAll(child.stderr), child.exited])
    if (code === null) throw unenforceable(`${command.argv[0]} took too long or said too much. ${errors}`)
    return { ok: code === 0, output, errors: errors.trim() }
  })
}
