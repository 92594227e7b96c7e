import type { SessionStore, SessionStoreEntry } from '../api/index.js'
import { StoreWriter } from '../sessions/store-writer.js'
import { abortScope } from '../util/abort.js'
import { Wakeup } from '../util/wakeup.js'
import type { Database } from './database.js'
import type { SessionRecord } from './formats.js'
import type { Notice, Notices } from './notices.js'
import type { Queue } from './queue.js'
import type { Ticket } from './types.js'

/** One run's hold on a session. All that the run writes goes through it. */
export class Lease {
  readonly ticket: Ticket
  readonly writer: string
  /** The latest that is known. Clients add prompts and answers to it while the run goes on. */
  record: SessionRecord
  /** Aborted once another worker is known to have the session, or the run has abandoned it. */
  readonly lost = new AbortController()
  readonly cancelled = abortScope()
  isAbandoned = false
  readonly #database: Database
  readonly #notices: Notices
  readonly #trustMs: number
  readonly #confirmed = new Wakeup()
  #confirmedAt = Number.NEGATIVE_INFINITY
  #observedAt = Number.NEGATIVE_INFINITY

  /** `trustMs` is how long it may be taken for granted that the session is still ours. */
  constructor(queue: Queue, sessionId: string, claimed: SessionRecord, trustMs: number) {
    this.ticket = { sessionId, promptId: claimed.prompts[0] as string }
    this.writer = claimed.writer as string
    this.record = claimed
    this.#notices = queue.notices
    this.#database = queue.database
    this.#trustMs = trustMs
    if (claimed.isCancelled) this.cancelled.abort()
  }

  /** Takes in the session's record, which was asked for at `askedAt`. */
  observe(record: SessionRecord | undefined, askedAt: number): void {
    this.#learn(record?.writer === this.writer, askedAt)
    if (record?.writer !== this.writer || askedAt < this.#observedAt) return
    this.#observedAt = askedAt
    this.record = record
    if (record.isCancelled) this.cancelled.abort()
  }

  /** Ends the run as a crash would. If its query were only closed, that would record the turn as interrupted. */
  abandon(): void {
    this.isAbandoned = !this.lost.signal.aborted
    this.lost.abort()
  }

  publish(notice: Notice): void {
    this.#notices.publish(this.ticket.sessionId, notice)
  }

  /** Resolves at once, unless the process has stalled or the database has been out of reach. */
  async confirm(): Promise<void> {
    while (performance.now() - this.#confirmedAt > this.#trustMs) await this.#confirmed.wait(this.lost.signal)
  }

  /** A store for one query, which is given `past` as the session's transcript. */
  store(past: SessionStoreEntry[] | null): SessionStore {
    return {
      append: (key, entries) => this.#write(() => this.#database.appendToTranscript(this.writer, key, entries)),
      load: async (key) => {
        if (key.subpath) return this.#database.store.load(key)
        // Given once, so that the entries are not held for as long as the query runs.
        const entries = past
        past = null
        return entries
      },
    }
  }

  /**
   * Returns a writer for the prompt's log, which has `length` items. It batches and retries as a transcript's writer
   * does.
   */
  log(length: number): StoreWriter {
    const append: SessionStore['append'] = async (_, items) => {
      const from = length
      const lines = items.map((item) => JSON.stringify(item))
      await this.#write(() => this.#database.appendToLog(this.writer, this.ticket, from, lines))
      length = Math.max(length, from + lines.length)
      this.publish({ type: 'log' })
    }
    const key = { projectKey: '', sessionId: this.ticket.sessionId }
    return new StoreWriter({ store: { append, load: async () => null }, key, eager: true, required: true, report() {} })
  }

  /** A write that is refused resolves too, since it would only be repeated. By then the query has been aborted. */
  async #write(write: () => Promise<boolean>): Promise<void> {
    const askedAt = performance.now()
    if (!this.lost.signal.aborted) this.#learn(await write(), askedAt)
  }

  /** Uses the time of the request and not of the reply, which may have waited unread while the process was stalled. */
  #learn(isHeld: boolean, askedAt: number): void {
    if (isHeld) this.#confirmedAt = Math.max(this.#confirmedAt, askedAt)
    else this.lost.abort()
    this.#confirmed.notify()
  }
}
