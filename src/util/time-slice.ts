import { setImmediate } from 'node:timers/promises'

const SLICE_MS = 20

/** Process-wide, like the event loop. */
let slice: { startedAt: number; ended: Promise<void> } | undefined

/** Runs a short piece of work now, or in a later turn of the event loop if such pieces have used up this one. */
export async function runInSlice<Value>(work: () => Value): Promise<Value> {
  while (slice && performance.now() - slice.startedAt > SLICE_MS) await slice.ended
  slice ??= { startedAt: performance.now(), ended: setImmediate().then(endSlice) }
  return work()
}

function endSlice(): void {
  slice = undefined
}
