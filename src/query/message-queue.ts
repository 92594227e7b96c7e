import type { SDKMessage } from '../api/index.js'
import { Wakeup } from '../util/wakeup.js'

/** With more than this unread, the run sends no further request: it spends nothing for a reader who has gone. */
const HIGH_WATER_MARK = 32

type ReadResult = IteratorResult<SDKMessage, void>

/** Holds back what follows it until the transcript has caught up. */
class Barrier {
  isOpen = false
}

/** The queue between a run and its reader. */
export class MessageQueue {
  #items: (SDKMessage | Barrier)[] = []
  #next = 0
  #lastSaved: Promise<void> | undefined
  #isClosed = false
  #ending: { error?: unknown } | undefined
  readonly #readers: { resolve(read: ReadResult): void; reject(error: unknown): void; query: object }[] = []
  readonly #drained = new Wakeup()

  /** The message is handed out only after `saved`, so that whatever a caller has seen survives a crash. */
  push(message: SDKMessage, saved?: Promise<void>): void {
    if (this.#isClosed) return
    if (saved && saved !== this.#lastSaved) this.#addBarrier(saved)
    this.#items.push(message)
    this.#deliver()
  }

  /** Drops what is unread, and takes no more. */
  discard(): void {
    this.#isClosed = true
    this.#items = []
    this.#next = 0
    this.#deliver()
  }

  /** After the last message the reader gets the error, once, if there is one. */
  end(error?: unknown): void {
    this.#ending = { error }
    this.#deliver()
  }

  /** Holds on to `query` while its reader waits, so that it is not collected as abandoned. */
  read(query: object): Promise<ReadResult> {
    return new Promise((resolve, reject) => {
      this.#readers.push({ resolve, reject, query })
      this.#deliver()
    })
  }

  waitForReader(signal: AbortSignal): Promise<void> | undefined {
    return this.#items.length - this.#next > HIGH_WATER_MARK ? this.#drained.wait(signal) : undefined
  }

  #addBarrier(saved: Promise<void>): void {
    const barrier = new Barrier()
    this.#lastSaved = saved
    this.#items.push(barrier)
    saved.then(
      () => {
        barrier.isOpen = true
        this.#deliver()
      },
      () => {
        // The run reports the failure. Here it only means that what was not saved is never shown.
        if (this.#items.includes(barrier)) this.#items.length = this.#items.indexOf(barrier)
        this.#isClosed = true
        this.#deliver()
      },
    )
  }

  #deliver(): void {
    for (; this.#next < this.#items.length; this.#next++) {
      const item = this.#items[this.#next] as SDKMessage | Barrier
      if (item instanceof Barrier) {
        if (item.isOpen) continue
        return
      }
      const reader = this.#readers.shift()
      if (!reader) return
      reader.resolve({ value: item, done: false })
    }
    this.#items.length = 0
    this.#next = 0
    this.#drained.notify()

    if (!this.#ending) return
    for (const reader of this.#readers.splice(0)) {
      if (this.#ending.error === undefined) reader.resolve({ value: undefined, done: true })
      else reader.reject(this.#ending.error)
      // Only the first reader gets the error, as with a generator.
      this.#ending = {}
    }
  }
}
