import { AgentKernelError } from '../api/errors.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { errorMessage } from '../util/text.js'

export const DEFAULT_TIMEOUT_MS = 60_000

const BATCH_ENTRIES = 500
export const BATCH_LENGTH = 1024 * 1024

/** Calls a store, which may fail in any way or never answer. `action` completes "The session store could not". */
export async function callStore<Value>(action: string, timeoutMs: number, call: () => Promise<Value>): Promise<Value> {
  let timer: NodeJS.Timeout | undefined
  const timeout = new Promise<never>((_, reject) => {
    const giveUp = (): void => reject(new Error(`it timed out after ${timeoutMs} ms`))
    timer = setTimeout(giveUp, Math.min(timeoutMs, LONGEST_TIMER_MS))
  })
  try {
    return await Promise.race([call(), timeout])
  } catch (cause) {
    // A refused connection to a name with several addresses is an AggregateError, whose own message is empty.
    const reason = errorMessage(cause instanceof AggregateError ? (cause.errors[0] ?? cause) : cause)
    throw new AgentKernelError('store_failed', `The session store could not ${action}: ${reason}`, { cause })
  } finally {
    clearTimeout(timer)
  }
}

/** As many of the lines from `start` on as one append should carry; at least one. */
export function nextBatch(lines: readonly string[], start = 0, most = BATCH_ENTRIES): string[] {
  const batch: string[] = []
  let length = 0
  for (const line of lines.slice(start, start + most)) {
    length += line.length
    if (length > BATCH_LENGTH && batch.length > 0) break
    batch.push(line)
  }
  return batch
}
