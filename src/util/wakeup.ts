import { unlessAborted } from './abort.js'

/** A condition variable: `notify` wakes all waiters, and each then checks its own condition. */
export class Wakeup {
  #next: Promise<void> | undefined
  #resolve: (() => void) | undefined

  wait(signal?: AbortSignal): Promise<void> {
    this.#next ??= new Promise((resolve) => {
      this.#resolve = resolve
    })
    return signal ? unlessAborted(this.#next, signal) : this.#next
  }

  notify(): void {
    this.#resolve?.()
    this.#next = undefined
    this.#resolve = undefined
  }
}
