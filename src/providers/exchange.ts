import { ProviderError } from '../api/errors.js'
import { onAbort } from '../util/abort.js'
import { errorCode, errorMessage } from '../util/text.js'
import { type ErrorResponse, redactSecrets, type Service, toProviderError, withRequestId } from './failures.js'
import { type Body, parsedIfJson } from './json.js'
import type { ModelTransport } from './transport.js'

/** One request to a model. */
export interface HttpCall {
  readonly url: URL
  readonly headers: Readonly<Record<string, string>>
  readonly body: Body
  readonly model: string
  readonly owner?: string
  readonly signal: AbortSignal
  readonly service: Service
  readonly transport: ModelTransport
  onHeaders?(headers: NonNullable<ErrorResponse['headers']>): void
}

/** Takes the bytes of a successful response. What it throws ends the exchange. */
export interface StreamReader {
  read(chunk: Uint8Array): void
  /** The response has ended, and was not broken off. */
  end(): void
  /** `complete` once the last event has come, after which trouble with the connection no longer matters. */
  readonly progress: 'empty' | 'begun' | 'complete'
  /** How many events have added to the reply, which pings and empty deltas do not. */
  readonly contentEvents: number
}

const LONGEST_ERROR_BYTES = 64 * 1024
/** A server that has said everything gets this long to end its response, so that the connection can be used again. */
const LAST_WAIT_MS = 1000
/** A model may think for many minutes with only pings to show for it, so it gets this many of the longer time limit. */
const STALL_FACTOR = 3

const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/
const BAD_HEADER = /ERR_INVALID_(CHAR|HTTP_TOKEN)/

/** Tracks one response, over `node:http` or `fetch`: its time limits, its abort, and how it ends. */
export class HttpExchange {
  readonly done: Promise<void>
  /** Drops the connection. It is set by the code that sends the request. */
  cancel: (() => void) | undefined
  readonly #call: HttpCall
  readonly #reader: StreamReader
  readonly #stopListening: () => void
  #settle: { resolve(): void; reject(error: unknown): void } | undefined
  #timer: NodeJS.Timeout
  #head: Required<Omit<ErrorResponse, 'body'>> | undefined
  #errorBody: Buffer | undefined
  #lastContent = { count: -1, at: 0 }

  constructor(call: HttpCall, reader: StreamReader) {
    call.signal.throwIfAborted()
    this.#call = call
    this.#reader = reader
    this.done = new Promise((resolve, reject) => {
      this.#settle = { resolve, reject }
    })
    this.#timer = setTimeout(() => this.#timeOut(), call.transport.timeoutMs)
    this.#stopListening = onAbort(call.signal, () => this.#reject(call.signal.reason))
  }

  get isOver(): boolean {
    return !this.#settle
  }

  begin(status: number, headers: NonNullable<ErrorResponse['headers']>): void {
    if (this.isOver) return
    this.#head = { status, headers }
    this.#call.onHeaders?.(headers)
    if (status >= 300) this.#errorBody = Buffer.alloc(0)
    this.#waitAtMost(this.#call.transport.idleTimeoutMs)
  }

  receive(chunk: Uint8Array): void {
    if (this.isOver || this.#isComplete()) return
    this.#timer.refresh()
    this.#giveUpIfStalled()
    if (this.isOver) return
    if (this.#errorBody) {
      this.#errorBody = Buffer.concat([this.#errorBody, chunk]).subarray(0, LONGEST_ERROR_BYTES)
      if (this.#errorBody.length === LONGEST_ERROR_BYTES) this.end()
      return
    }
    try {
      this.#reader.read(chunk)
      if (this.#isComplete() && !this.isOver) this.#waitAtMost(LAST_WAIT_MS)
    } catch (error) {
      this.#reject(error)
    }
  }

  end(): void {
    if (this.isOver) return
    try {
      if (!this.#errorBody && !this.#isComplete()) this.#reader.end()
    } catch (error) {
      this.#reject(error)
      return
    }
    const { service, model } = this.#call
    const type = String(this.#head?.headers['content-type'] ?? 'no content type')
    if (this.#errorBody) {
      this.#reject(toProviderError({ ...this.#head, body: parsedIfJson(this.#errorBody.toString()) }, service, model))
    } else if (this.#reader.progress === 'empty' && !/event-?stream/.test(type)) {
      const message = `${service.title} answered with ${type} instead of a stream of events. Check the base URL.`
      this.#reject(new ProviderError('connection', message, { retryable: false }))
    } else {
      this.#close()?.resolve()
    }
  }

  /** The connection failed. */
  fail(error: unknown): void {
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error
    const code = String(errorCode(cause) ?? '')
    const words = errorMessage(cause)
    const reason = words.includes(code) ? words : `${words} ${code}`.trim()
    const what = this.#head
      ? `broke off its reply (${reason}).`
      : `could not be reached (${reason}). ${suggestRemedy(code)}`
    this.#giveUp(what, !UNTRUSTED.test(code) && !BAD_HEADER.test(code))
  }

  #timeOut(): void {
    const { timeoutMs, idleTimeoutMs } = this.#call.transport
    const what = this.#head
      ? `was silent for ${idleTimeoutMs} ms in its reply. If it needs longer, raise CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS.`
      : `did not answer within ${timeoutMs} ms. If it needs longer, raise API_TIMEOUT_MS.`
    this.#giveUp(what, true)
  }

  #giveUpIfStalled(): void {
    const { timeoutMs, idleTimeoutMs } = this.#call.transport
    const ms = STALL_FACTOR * Math.max(timeoutMs, idleTimeoutMs)
    const count = this.#reader.contentEvents
    if (count !== this.#lastContent.count) this.#lastContent = { count, at: performance.now() }
    else if (performance.now() - this.#lastContent.at > ms) {
      this.#giveUp(`added nothing to its reply for ${ms} ms. If it needs longer, raise API_TIMEOUT_MS.`, true)
    }
  }

  #giveUp(what: string, retryable: boolean): void {
    const { service } = this.#call
    if (this.#errorBody || this.#isComplete()) {
      this.end()
      this.cancel?.()
    } else {
      this.#reject(new ProviderError('connection', redactSecrets(`${service.title} ${what}`, service), { retryable }))
    }
  }

  #isComplete(): boolean {
    return this.#reader.progress === 'complete'
  }

  #waitAtMost(ms: number): void {
    clearTimeout(this.#timer)
    this.#timer = setTimeout(() => this.#timeOut(), ms)
  }

  #reject(error: unknown): void {
    if (this.isOver) return
    this.#close()?.reject(error instanceof ProviderError ? withRequestId(error, this.#head ?? {}) : error)
    this.cancel?.()
  }

  #close(): { resolve(): void; reject(error: unknown): void } | undefined {
    const settle = this.#settle
    this.#settle = undefined
    clearTimeout(this.#timer)
    this.#stopListening()
    return settle
  }
}

function suggestRemedy(code: string): string {
  if (UNTRUSTED.test(code)) return 'If you trust its certificate, start Node with NODE_EXTRA_CA_CERTS set to it.'
  if (BAD_HEADER.test(code)) return 'Check the key and the custom headers for stray characters.'
  if (code === 'EMFILE') return 'Run fewer agents at once, or raise the limit on open files (ulimit -n).'
  return 'Check the address, that the server is running, and HTTPS_PROXY if you need a proxy.'
}
