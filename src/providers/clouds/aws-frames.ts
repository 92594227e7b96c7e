import type { EventStreamCodec } from '@smithy/eventstream-codec'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import type { Service } from '../failures.js'
import { BoundedReader, type EventHandler, LARGEST_EVENT, malformed, parseBounded } from '../sse.js'

const LENGTH_BYTES = 4
/** Real frames have three short headers, and the codec is slow on many. */
const MAX_HEADER_BYTES = 64 * 1024

/** Reads AWS's binary event stream, each frame of which starts with its length and wraps one Messages API event. */
export class FrameReader extends BoundedReader {
  readonly #codec: EventStreamCodec
  #pending: Uint8Array[] = []
  #pendingBytes = 0
  #awaitedBytes = LENGTH_BYTES

  constructor(Codec: typeof EventStreamCodec, service: Service, handle: EventHandler) {
    super(service, handle)
    this.#codec = new Codec(
      (bytes) => Buffer.from(bytes).toString(),
      (text) => Buffer.from(text),
    )
  }

  protected split(chunk: Uint8Array): void {
    this.#pending.push(chunk)
    this.#pendingBytes += chunk.length
    if (this.#pendingBytes < this.#awaitedBytes) return
    let bytes = Buffer.concat(this.#pending)
    while (this.progress !== 'complete') {
      this.#awaitedBytes = bytes.length < LENGTH_BYTES ? LENGTH_BYTES : bytes.readUInt32BE()
      if (this.#awaitedBytes > LARGEST_EVENT) throw malformed(this.service, 'no AWS event frame, or one over 16 MiB')
      if (bytes.length < this.#awaitedBytes) break
      this.deliver(this.#parseFrame(bytes.subarray(0, this.#awaitedBytes)))
      bytes = bytes.subarray(this.#awaitedBytes)
    }
    this.#pending = [bytes]
    this.#pendingBytes = bytes.length
  }

  #parseFrame(frame: Buffer): string | undefined {
    const { headers, body } = this.#decode(frame)
    const parsed = parseBounded(Buffer.from(body).toString(), this.service)
    const payload = isRecord(parsed) ? parsed : {}
    if (headers[':message-type']?.value === 'event') {
      return typeof payload.bytes === 'string' ? Buffer.from(payload.bytes, 'base64').toString() : undefined
    }
    const type = (headers[':exception-type'] ?? headers[':error-code'])?.value
    return JSON.stringify({ error: { type, message: payload.message ?? headers[':error-message']?.value } })
  }

  #decode(frame: Buffer): ReturnType<EventStreamCodec['decode']> {
    try {
      if (frame.readUInt32BE(LENGTH_BYTES) > MAX_HEADER_BYTES) throw new Error('its headers are over 64 KiB')
      return this.#codec.decode(frame)
    } catch (error) {
      throw malformed(this.service, `a damaged frame: ${errorMessage(error)}`)
    }
  }
}
