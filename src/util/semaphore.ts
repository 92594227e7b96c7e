import { onAbort } from './abort.js'

/** Lets a fixed number of holders in, in order of arrival. */
export class Semaphore {
  #free: number
  readonly #waiting = new Set<() => void>()

  constructor(slots: number) {
    this.#free = slots
  }

  /** Each call that resolves must be followed by one `release`. */
  async acquire(signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted()
    if (this.#free > 0) {
      this.#free--
      return
    }
    await new Promise<void>((resolve, reject) => {
      const admit = (): void => {
        stopListening?.()
        resolve()
      }
      this.#waiting.add(admit)
      const stopListening =
        signal &&
        onAbort(signal, () => {
          this.#waiting.delete(admit)
          reject(signal.reason)
        })
    })
  }

  release(): void {
    const [next] = this.#waiting
    if (!next) {
      this.#free++
      return
    }
    this.#waiting.delete(next)
    next()
  }

  async run<Value>(work: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    await this.acquire(signal)
    try {
      return await work()
    } finally {
      this.release()
    }
  }
}
