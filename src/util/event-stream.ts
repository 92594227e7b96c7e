import { StringDecoder } from 'node:string_decoder'
import { createParser, type EventSourceMessage } from 'eventsource-parser'

/** The parser builds an error for each such line, which is slow. */
const MAX_STRAY_LINES = 5000
/** Where lines end in `\r` alone, the parser's time grows with the square of what it is fed at once. */
const SLICE_BYTES = 4096

interface EventStreamOptions {
  maxEventBytes: number
  onEvent(event: EventSourceMessage): void
  onRetry?(ms: number): void
  /** Makes the error to throw past a limit, from words that can follow "with". */
  toError(excess: string): Error
}

/** Returns a function that takes the bytes of server-sent events, in time and memory that grow only with their number. */
export function createEventStreamParser(options: EventStreamOptions): (chunk: Uint8Array) => void {
  const { maxEventBytes, onEvent, onRetry, toError } = options
  const decoder = new StringDecoder()
  let bytesSinceEvent = 0
  let strayLines = 0
  const parser = createParser({
    onRetry,
    onEvent(event) {
      bytesSinceEvent = 0
      onEvent(event)
    },
    onError() {
      if (++strayLines > MAX_STRAY_LINES) throw toError(`more than ${MAX_STRAY_LINES} lines that belong to no event`)
    },
  })
  return (chunk) => {
    for (let start = 0; start < chunk.length; start += SLICE_BYTES) {
      const slice = chunk.subarray(start, start + SLICE_BYTES)
      bytesSinceEvent += slice.length
      if (bytesSinceEvent > maxEventBytes) throw toError(`an event of more than ${maxEventBytes / 2 ** 20} MiB`)
      parser.feed(decoder.write(slice as Buffer))
    }
  }
}
