import { setImmediate } from 'node:timers/promises'
import type { SessionKey, SessionStore } from '../api/sessions.js'
import { sleep } from '../util/abort.js'
import { errorMessage } from '../util/text.js'
import { runInSlice } from '../util/time-slice.js'
import { BACKLOG_FULL, LARGEST_BACKLOG, totalLength } from './backlog.js'
import { BATCH_LENGTH, callStore, nextBatch } from './store-calls.js'

const APPEND_TIMEOUT_MS = 30_000
const RETRY_DELAYS_MS = [200, 800]
/** Long enough for a database to restart. */
const LONG_RETRY_DELAYS_MS = [200, 800, 1000, 2000, 3000, 3000]

export interface StoreWriterOptions {
  store: SessionStore
  key: SessionKey
  /** Entries go as soon as they exist, and not only when the turn ends or a batch is full. */
  eager: boolean
  /** The store has the only copy, so a failure is thrown and not just reported. */
  required: boolean
  report(error: string, key: SessionKey): void
}

/** Sends a transcript to a store, in order. What the store did not take goes first the next time. */
export class StoreWriter {
  readonly #options: StoreWriterOptions
  readonly #lines: string[] = []
  #length = 0
  #sending: Promise<void> | undefined
  #failure: Error | undefined
  #isStopped = false
  #hasUnreported = false

  constructor(options: StoreWriterOptions) {
    this.#options = options
  }

  /** What the store has not taken. */
  get unsent(): readonly string[] {
    return this.#lines
  }

  add(line: string): void {
    if (this.#failure && this.#length > LARGEST_BACKLOG && !this.#isStopped && !this.#options.required) {
      this.#isStopped = true
      this.#options.report(`The session store is down and ${BACKLOG_FULL}.`, this.#options.key)
    }
    if (this.#isStopped) return
    this.#lines.push(line)
    this.#length += line.length
    this.#hasUnreported = true
    if (!this.#failure && (this.#options.eager || this.#length > BATCH_LENGTH)) this.#sending ??= this.#drain()
  }

  /** Waits for the pending entries. An optional store that is down is not tried again until `flush`. */
  sent(): Promise<void> | undefined {
    if (this.#lines.length === 0 || (this.#failure && !this.#options.required)) return undefined
    return this.flush()
  }

  async flush(): Promise<void> {
    if (this.#lines.length > 0) this.#sending ??= this.#drain()
    await this.#sending
    if (this.#failure && this.#options.required) throw this.#failure
  }

  async #drain(): Promise<void> {
    // Entries that are added in this same turn of the event loop join the batch.
    await setImmediate()
    try {
      while (this.#lines.length > 0) {
        const batch = nextBatch(this.#lines)
        // A store in memory never yields to the event loop by itself.
        await (batch.length < this.#lines.length ? runInSlice(() => this.#send(batch)) : this.#send(batch))
        this.#failure = undefined
        this.#lines.splice(0, batch.length)
        this.#length -= totalLength(batch)
      }
    } catch (error) {
      this.#failure = error as Error
      if (this.#hasUnreported && !this.#options.required) this.#options.report(errorMessage(error), this.#options.key)
      this.#hasUnreported = false
    }
    this.#sending = undefined
  }

  async #send(batch: string[]): Promise<void> {
    const { store, key, required } = this.#options
    const delays = required ? LONG_RETRY_DELAYS_MS : RETRY_DELAYS_MS
    const deadline = Date.now() + APPEND_TIMEOUT_MS
    for (let attempt = 0; ; attempt++) {
      const entries = batch.map((line) => JSON.parse(line))
      try {
        return await callStore(`save session ${key.sessionId}`, APPEND_TIMEOUT_MS, () => store.append(key, entries))
      } catch (error) {
        const delay = delays[attempt]
        // A store that is known to be down gets one try, so that it does not hold up every turn.
        if (delay === undefined || this.#failure || Date.now() + delay >= deadline) throw error
        await sleep(delay)
      }
    }
  }
}
