import { onAbort } from './abort.js'

/** The longest delay that `setTimeout` takes. A longer one fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1

/**
 * Runs `work` with a signal that aborts with any of `signals`, or when the time is up. The signal never aborts after
 * `work` has ended.
 */
export async function withDeadline<Value>(
  limit: { ms?: number; message?: string; signals: readonly (AbortSignal | undefined)[] },
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  const controller = new AbortController()
  const expire = (): void => controller.abort(new Error(limit.message))
  const timer = limit.ms ? setTimeout(expire, Math.min(limit.ms, LONGEST_TIMER_MS)) : undefined
  const listening = limit.signals.map((signal) => signal && onAbort(signal, () => controller.abort(signal.reason)))
  try {
    controller.signal.throwIfAborted()
    return await work(controller.signal)
  } finally {
    clearTimeout(timer)
    for (const stopListening of listening) stopListening?.()
  }
}
