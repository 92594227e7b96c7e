import type { Query, SDKMessage, SDKUserMessage } from '../api/index.js'
import type { QueryDriver } from './driver.js'

export type MethodArgs<Method extends keyof Query> = Query[Method] extends (...args: infer Each) => unknown
  ? Each
  : never
export type MethodResult<Method extends keyof Query> = Query[Method] extends (...args: never[]) => infer Each
  ? Each
  : never

/** A query that nobody can reach any more is ended, so that its children and files do not outlive it. */
const abandonedQueries = new FinalizationRegistry<WeakRef<{ stop(): void }>>((driver) => driver.deref()?.stop())

/** The methods of a `Query` that are the same wherever its agent runs: its messages, its input and its end. */
export class BaseQuery<Parts> {
  readonly #driver: QueryDriver<Parts>

  constructor(driver: QueryDriver<Parts>) {
    this.#driver = driver
    abandonedQueries.register(this, new WeakRef(driver))
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return()
  }

  next(): Promise<IteratorResult<SDKMessage, void>> {
    return this.#driver.channel.output.read(this)
  }

  async return(): Promise<IteratorResult<SDKMessage, void>> {
    this.close()
    await this.#driver.ended
    return { done: true, value: undefined }
  }

  async throw(error: unknown): Promise<never> {
    await this.return()
    throw error
  }

  close(): void {
    this.#driver.stop()
  }

  async streamInput(stream: AsyncIterable<SDKUserMessage>): Promise<void> {
    await Promise.all([this.#driver.running(), this.#driver.feed(stream)])
  }
}
