// Exports of the reference that mean something only for its subprocess or for claude.ai. They exist so that imports work.
import { AgentKernelError } from '../api/errors.js'

function createUnsupported(name: string, reason: string): (...args: unknown[]) => Promise<never> {
  return () => Promise.reject(new AgentKernelError('unsupported', `${name} is not supported: ${reason}`))
}

/** Always rejects. Use `startup`. */
export const prewarm = createUnsupported('prewarm', 'there is no process to warm. Use startup(), or just query().')
/** Always rejects. */
export const loadRemoteControlHost = createUnsupported('loadRemoteControlHost', 'remote control belongs to claude.ai.')
/** Always rejects. */
export const readUsageStats = createUnsupported(
  'readUsageStats',
  "no statistics are kept. Add up the results' total_cost_usd.",
)
