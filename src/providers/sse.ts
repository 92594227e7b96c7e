import { ProviderError } from '../api/errors.js'
import { createEventStreamParser } from '../util/event-stream.js'
import { findJsonExcess } from '../util/json-scanner.js'
import { isRecord } from '../util/objects.js'
import { head } from '../util/text.js'
import type { StreamReader } from './exchange.js'
import { redactSecrets, type Service } from './failures.js'
import { parsedIfJson } from './json.js'

export const LARGEST_EVENT = 16 * 1024 * 1024
const MAX_EVENT_VALUES = 50_000
/** The longest replies, at one token an event, take about half of this. */
const MAX_STREAM_MIB = 200

/** Takes the text of one event, and says what it was. A `filler`, such as a ping, adds nothing to the reply. */
export type EventHandler = (data: string) => 'content' | 'filler' | 'last'

/** What the readers of all framings share: how far the reply has come, and the limit on the whole stream. */
export abstract class BoundedReader implements StreamReader {
  progress: StreamReader['progress'] = 'empty'
  contentEvents = 0
  protected readonly service: Service
  readonly #handle: EventHandler
  #bytes = 0

  constructor(service: Service, handle: EventHandler) {
    this.service = service
    this.#handle = handle
  }

  read(chunk: Uint8Array): void {
    this.#bytes += chunk.length
    if (this.#bytes > MAX_STREAM_MIB * 2 ** 20) throw malformed(this.service, `more than ${MAX_STREAM_MIB} MiB`)
    this.split(chunk)
  }

  /** Calls `deliver` for each event that the chunk completes. */
  protected abstract split(chunk: Uint8Array): void

  protected deliver(data: string | undefined): void {
    if (!data || this.progress === 'complete') return
    const kind = this.#handle(data)
    if (kind === 'content') this.contentEvents++
    this.progress = kind === 'last' ? 'complete' : 'begun'
  }
}

/** Reads server-sent events. */
export class EventReader extends BoundedReader {
  readonly #feed = createEventStreamParser({
    maxEventBytes: LARGEST_EVENT,
    onEvent: ({ data }) => this.deliver(data),
    toError: (excess) => malformed(this.service, excess),
  })

  protected split(chunk: Uint8Array): void {
    this.#feed(chunk)
  }
}

/** Like `parsedIfJson`, but refuses what would take long to parse or copy. */
export function parseBounded(data: string, service: Service): unknown {
  const excess = findJsonExcess(data, MAX_EVENT_VALUES)
  if (excess) throw malformed(service, `${excess} in one event`)
  return parsedIfJson(data)
}

export function parseEvent(data: string, service: Service): Record<string, unknown> {
  const event = parseBounded(data, service)
  if (isRecord(event)) return event
  throw malformed(service, `an event that is not a JSON object: ${head(redactSecrets(data, service), 200)}`)
}

export function malformed(service: Service, what: string): ProviderError {
  return new ProviderError('connection', `${service.title} sent a malformed stream, with ${what}`)
}
