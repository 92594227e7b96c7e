import type { SDKMessage } from '../api/index.js'
import { Wakeup } from '../util/wakeup.js'

/** With more than this unread, the run sends no further request: it spends nothing for a reader who has gone. */
const HIGH_WATER = 32

type Read = IteratorResult<SDKMessage, void>

/** Holds back what follows it until the transcript has caught up. */
class Barrier {
  isOpen = false
}

/** The queue between a run and its reader. */
export class Outbox {
  #items: (SDKMessage | Barrier)[] = []
  #next = 0
  #lastSaved: Promise<void> | undefined
  #isShut = false
  #ending: { error?: unknown } | undefined
  readonly #readers: { resolve(read: Read): void; reject(error: unknown): void; query: object }[] = []
  readonly #drained = new Wakeup()

  /** The message is handed out only after `saved`, so that whatever a caller has seen survives a crash. */
  push(message: SDKMessage, saved?: Promise<void>): void {
    if (this.#isShut) return
    if (saved && saved !== this.#lastSaved) this.#holdFor(saved)
    this.#items.push(message)
    this.#serve()
  }

  /** Drops what is unread, and takes no more. */
  shut(): void {
    this.#isShut = true
    this.#items = []
    this.#next = 0
    this.#serve()
  }

  /** After the last message the reader gets the error, once, if there is one. */
  end(error?: unknown): void {
    this.#ending = { error }
    this.#serve()
  }

  /** `query` is held while its reader waits, so that it is not taken for forsaken. */
  read(query: object): Promise<Read> {
    return new Promise((resolve, reject) => {
      this.#readers.push({ resolve, reject, query })
      this.#serve()
    })
  }

  caughtUp(signal: AbortSignal): Promise<void> | undefined {
    return this.#items.length - this.#next > HIGH_WATER ? this.#drained.wait(signal) : undefined
  }

  #holdFor(saved: Promise<void>): void {
    const barrier = new Barrier()
    this.#lastSaved = saved
    this.#items.push(barrier)
    saved.then(
      () => {
        barrier.isOpen = true
        this.#serve()
      },
      () => {
        // The run fails by itself. What was not saved is not shown.
        if (this.#items.includes(barrier)) this.#items.length = this.#items.indexOf(barrier)
        this.#isShut = true
        this.#serve()
      },
    )
  }

  #serve(): void {
    for (let item = this.#items[this.#next]; item; item = this.#items[++this.#next]) {
      if (item instanceof Barrier ? !item.isOpen : this.#readers.length === 0) return
      if (!(item instanceof Barrier)) this.#readers.shift()?.resolve({ value: item, done: false })
    }
    this.#items.length = this.#next = 0
    this.#drained.notify()
    if (!this.#ending) return
    for (const reader of this.#readers.splice(0)) {
      if (this.#ending.error === undefined) reader.resolve({ value: undefined, done: true })
      else reader.reject(this.#ending.error)
      this.#ending = {}
    }
  }
}
