import { setImmediate } from 'node:timers/promises'

const SLICE_MS = 20
const CHUNK_CHARS = 2 ** 18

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

/** Visits any number of items without holding the event loop. Each visit must be short. */
export async function forEachInSlices<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
  const iterator = items[Symbol.iterator]()
  function visitSome(): boolean {
    const deadline = performance.now() + SLICE_MS / 4
    for (let next = iterator.next(); !next.done; next = iterator.next()) {
      visit(next.value)
      if (performance.now() > deadline) return true
    }
    return false
  }
  while (await runInSlice(visitSome));
}

export async function mapInSlices<Item, Value>(items: Iterable<Item>, map: (item: Item) => Value): Promise<Value[]> {
  const values: Value[] = []
  await forEachInSlices(items, (item) => values.push(map(item)))
  return values
}

/** To be awaited between the steps of long work. */
export function yieldIfDue(): Promise<void> {
  return runInSlice(() => {})
}

/** Visits the positions of a text, from 0 to `length`, in chunks until `visit` returns true. */
export async function forEachChunk(length: number, visit: (start: number, end: number) => unknown): Promise<void> {
  for (let start = 0; start < length; start += CHUNK_CHARS) {
    if ((await runInSlice(() => visit(start, Math.min(start + CHUNK_CHARS, length)))) === true) return
  }
}
