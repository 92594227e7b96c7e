/** Runs tasks with the same key one after another, and tasks with different keys at the same time. */
export class KeyedLock {
  /** The last task queued under each key that is in use. */
  readonly #tails = new Map<string, Promise<unknown>>()

  async run<Value>(key: string, task: () => Promise<Value>): Promise<Value> {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(task, task)
    this.#tails.set(key, result)
    try {
      return await result
    } finally {
      if (this.#tails.get(key) === result) this.#tails.delete(key)
    }
  }
}
