import { setImmediate as nextLoopTurn } from 'node:timers/promises'

const SLICE_MS = 10

/** Like `forEach`, but lets the event loop turn whenever the work has held it for a while. */
export async function forEachInSlices<Item>(items: Iterable<Item>, work: (item: Item) => unknown): Promise<void> {
  let startedAt = performance.now()
  for (const item of items) {
    if (performance.now() - startedAt > SLICE_MS) {
      await nextLoopTurn()
      startedAt = performance.now()
    }
    work(item)
  }
}
