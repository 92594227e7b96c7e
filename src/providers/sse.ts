import { StringDecoder } from 'node:string_decoder'
import { createParser } from 'eventsource-parser'
import { ProviderError } from '../api/errors.js'
import { isRecord } from '../util/objects.js'
import { head } from '../util/text.js'
import type { StreamReader } from './exchange.js'
import { redactSecrets, type Service } from './failures.js'
import { parsedIfJson } from './json.js'

export const LARGEST_EVENT = 16 * 1024 * 1024

/** Takes the text of one event, and returns true if it was the last. */
export type EventHandler = (data: string) => boolean

/** Reads server-sent events. */
export class EventReader implements StreamReader {
  progress: StreamReader['progress'] = 'empty'
  readonly #decoder = new StringDecoder()
  readonly #parser: ReturnType<typeof createParser>

  constructor(service: Service, handle: EventHandler) {
    this.#parser = createParser({
      maxBufferSize: LARGEST_EVENT,
      onEvent: ({ data }) => {
        if (data && this.progress !== 'complete') this.progress = handle(data) ? 'complete' : 'begun'
      },
      onError: ({ type }) => {
        if (type === 'max-buffer-size-exceeded') throw malformed(service, 'an event of more than 16 MB')
      },
    })
  }

  read(chunk: Uint8Array): void {
    this.#parser.feed(this.#decoder.write(chunk as Buffer))
  }
}

export function parseEvent(data: string, service: Service): Record<string, unknown> {
  const event = parsedIfJson(data)
  if (isRecord(event)) return event
  throw malformed(service, `an event that is not a JSON object: ${head(redactSecrets(data, service), 200)}`)
}

export function malformed(service: Service, what: string): ProviderError {
  return new ProviderError('connection', `${service.title} sent a malformed stream, with ${what}`)
}
