import type { Readable } from 'node:stream'
import { setImmediate } from 'node:timers'
import { setImmediate as nextLoopTurn } from 'node:timers/promises'

/** Left alone, Node hands over up to 2 MB from one fast socket before anything else may run. */
const BYTES_PER_LOOP_TURN = 32 * 1024

/** Listens to a stream's data, and lets the event loop turn now and then. */
export function onPacedData(stream: Readable, listener: (chunk: Buffer) => void): void {
  let bytes = 0
  stream.on('data', (chunk: Buffer) => {
    listener(chunk)
    bytes += chunk.length
    if (bytes < BYTES_PER_LOOP_TURN) return
    bytes = 0
    stream.pause()
    setImmediate(() => stream.resume())
  })
}

/** The same bytes in small chunks, with a turn of the event loop now and then. */
export async function* paceChunks(source: AsyncIterable<Uint8Array> | Uint8Array[]): AsyncGenerator<Uint8Array> {
  let bytes = 0
  for await (const chunk of source) {
    for (let start = 0; start < chunk.length; start += BYTES_PER_LOOP_TURN) {
      const slice = chunk.subarray(start, start + BYTES_PER_LOOP_TURN)
      yield slice
      bytes += slice.length
      if (bytes < BYTES_PER_LOOP_TURN) continue
      bytes = 0
      await nextLoopTurn()
    }
  }
}
