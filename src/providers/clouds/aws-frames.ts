import type { EventStreamCodec } from '@smithy/eventstream-codec'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import type { StreamReader } from '../exchange.js'
import type { Service } from '../failures.js'
import { parsedIfJson } from '../json.js'
import { type EventHandler, LARGEST_EVENT, malformed } from '../sse.js'

const LENGTH_BYTES = 4

/** Reads AWS's binary event stream, each frame of which starts with its length and wraps one Messages API event. */
export class FrameReader implements StreamReader {
  progress: StreamReader['progress'] = 'empty'
  readonly #codec: EventStreamCodec
  readonly #service: Service
  readonly #handle: EventHandler
  #pending: Uint8Array[] = []
  #pendingBytes = 0
  #awaitedBytes = LENGTH_BYTES

  constructor(Codec: typeof EventStreamCodec, service: Service, handle: EventHandler) {
    this.#codec = new Codec(
      (bytes) => Buffer.from(bytes).toString(),
      (text) => Buffer.from(text),
    )
    this.#service = service
    this.#handle = handle
  }

  read(chunk: Uint8Array): void {
    this.#pending.push(chunk)
    this.#pendingBytes += chunk.length
    if (this.#pendingBytes < this.#awaitedBytes) return
    let bytes = Buffer.concat(this.#pending)
    while (this.progress !== 'complete') {
      this.#awaitedBytes = bytes.length < LENGTH_BYTES ? LENGTH_BYTES : bytes.readUInt32BE()
      if (this.#awaitedBytes > LARGEST_EVENT) throw malformed(this.#service, 'no AWS event frame at its start')
      if (bytes.length < this.#awaitedBytes) break
      const event = this.#parseFrame(bytes.subarray(0, this.#awaitedBytes))
      this.progress = event && this.#handle(event) ? 'complete' : 'begun'
      bytes = bytes.subarray(this.#awaitedBytes)
    }
    this.#pending = [bytes]
    this.#pendingBytes = bytes.length
  }

  #parseFrame(frame: Uint8Array): string | undefined {
    const { headers, body } = this.#decode(frame)
    const parsed = parsedIfJson(Buffer.from(body).toString())
    const payload = isRecord(parsed) ? parsed : {}
    if (headers[':message-type']?.value === 'event') {
      return typeof payload.bytes === 'string' ? Buffer.from(payload.bytes, 'base64').toString() : undefined
    }
    const type = (headers[':exception-type'] ?? headers[':error-code'])?.value
    return JSON.stringify({ error: { type, message: payload.message ?? headers[':error-message']?.value } })
  }

  #decode(frame: Uint8Array): ReturnType<EventStreamCodec['decode']> {
    try {
      return this.#codec.decode(frame)
    } catch (error) {
      throw malformed(this.#service, `a damaged frame: ${errorMessage(error)}`)
    }
  }
}
