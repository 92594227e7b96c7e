import { setImmediate } from 'node:timers'
import { Semaphore } from './semaphore.js'

/** With more at once, a turn's short-lived objects outlast the young generation, and the heap grows. */
const STEPS_PER_LOOP = 16

/** Process-wide, like the event loop. */
const steps = new Semaphore(STEPS_PER_LOOP)
const release = (): void => steps.release()

/** Lets only a few agents go on in each turn of the event loop, so that a thousand of them do not stall the caller. */
export async function pace(signal?: AbortSignal): Promise<void> {
  await steps.acquire(signal)
  setImmediate(release)
}
