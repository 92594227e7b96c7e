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

/** A `filler`, such as a ping, adds nothing to the reply. */
export type EventKind = 'content' | 'filler' | 'last'

/** Makes one reply out of a response, in a protocol's own terms. */
export interface EventHandler {
  /** Takes the text of one event, and says what it was. */
  take(data: string): EventKind
  /** Takes a reply that came as one JSON body, as some gateways send it even when asked for a stream. */
  takeWhole(body: Record<string, unknown>): void
  /** The response ended in good order, but before its last event. */
  end(): void
}

/** What the readers of all framings share: how far the reply has come, and the limit on the whole stream. */
export abstract class BoundedReader implements StreamReader {
  progress: StreamReader['progress'] = 'empty'
  contentEvents = 0
  protected readonly service: Service
  readonly #handler: EventHandler
  #bytes = 0
  /** Told from the first character, since gateways put either content type on either kind of body. */
  #isJson: boolean | undefined
  readonly #jsonChunks: Uint8Array[] = []

  constructor(service: Service, handler: EventHandler) {
    this.service = service
    this.#handler = handler
  }

  read(chunk: Uint8Array): void {
    this.#bytes += chunk.length
    if (this.#bytes > MAX_STREAM_MIB * 2 ** 20) throw malformed(this.service, `more than ${MAX_STREAM_MIB} MiB`)
    this.#isJson ??= startsJsonObject(chunk)
    if (!this.#isJson) this.split(chunk)
    else if (this.#bytes <= LARGEST_EVENT) this.#jsonChunks.push(chunk)
    else throw malformed(this.service, `a JSON body of more than ${LARGEST_EVENT / 2 ** 20} MiB`)
  }

  end(): void {
    if (this.#isJson) {
      this.#handler.takeWhole(parseEvent(Buffer.concat(this.#jsonChunks).toString().trim(), this.service))
      this.progress = 'complete'
    } else if (this.progress === 'begun') this.#handler.end()
  }

  /** Calls `deliver` for each event that the chunk completes. */
  protected abstract split(chunk: Uint8Array): void

  protected deliver(data: string | undefined): void {
    if (!data || this.progress === 'complete') return
    const kind = this.#handler.take(data)
    if (kind === 'content') this.contentEvents++
    this.progress = kind === 'last' ? 'complete' : 'begun'
  }
}

/** Undefined for white space, with which some gateways keep the connection open until they have an answer. */
function startsJsonObject(chunk: Uint8Array): boolean | undefined {
  const text = Buffer.from(chunk).toString().trimStart()
  return text ? text.startsWith('{') : undefined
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

  override end(): void {
    // The last event may lack the blank line that ends it.
    this.#feed(Buffer.from('\n\n'))
    super.end()
  }
}

/** How Chat Completions ends a stream, and how gateways that translate from it may end any. */
export function isDoneMark(data: string): boolean {
  return data.trim() === '[DONE]'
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

export function notAReply(service: Service, body: object): ProviderError {
  const quote = head(redactSecrets(JSON.stringify(body), service), 500)
  const message = `${service.title} answered with JSON that is not a model's reply: ${quote}. Check the base URL.`
  return new ProviderError('connection', message, { retryable: false })
}

export function malformed(service: Service, what: string): ProviderError {
  return new ProviderError('connection', `${service.title} sent a malformed stream, with ${what}`)
}
