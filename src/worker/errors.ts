import { AgentKernelError } from '../api/errors.js'

/** A request that is well formed, and that the session cannot take as it stands. */
export class QueueError extends AgentKernelError {
  override name = 'QueueError'
  /** A `queue_full` passes as prompts end. Repeating a `conflict` or a `session_closed` does not help. */
  readonly reason: 'conflict' | 'queue_full' | 'session_closed'

  constructor(reason: QueueError['reason'], message: string) {
    super('invalid_argument', message)
    this.reason = reason
  }
}
