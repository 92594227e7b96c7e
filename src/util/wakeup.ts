import { unlessAborted } from './abort.js'

/** Lets any number of waiters sleep until something has changed. They then look for themselves. */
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
