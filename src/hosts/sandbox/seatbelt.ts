import type { HostCommand } from '../../api/host.js'
import { isWithin } from '../../util/paths.js'
import { quoteForShell } from '../../util/shell-words.js'
import { SYSTEM_PATH } from './context.js'
import type { FilePolicy } from './file-policy.js'
import type { SandboxRuntime } from './runtime.js'

/** The runtime would let every sandbox on the machine write here. */
const COMMON_TMP = '/tmp/claude'

/** On macOS the runtime writes the profile for each command. */
export async function confineWithSeatbelt(
  command: HostCommand,
  policy: FilePolicy,
  runtime: SandboxRuntime,
): Promise<HostCommand> {
  const { PATH = SYSTEM_PATH } = { ...command.inherited, ...command.env }
  const words = ['env', `PATH=${PATH}`, ...command.argv].map(quoteForShell).join(' ')
  const line = await runtime.wrap(`exec ${words}`, {
    allowWrite: policy.writable,
    denyWrite: [...outermost(policy.readOnly), COMMON_TMP],
    allowRead: policy.visible,
    denyRead: [...policy.hidden, COMMON_TMP],
  })
  // The line's first programs are not confined yet, so the query's PATH must not choose them.
  return { ...command, argv: ['/bin/sh', '-c', line], env: { ...command.env, PATH: SYSTEM_PATH } }
}

function outermost(paths: string[]): string[] {
  return paths.filter((path) => !paths.some((other) => other !== path && isWithin(path, other)))
}
