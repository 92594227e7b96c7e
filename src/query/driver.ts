import { resolve } from 'node:path'
import { AbortError, AgentKernelError } from '../api/errors.js'
import type { Options } from '../api/index.js'
import { checkOptions, withoutAbsent } from '../config/index.js'
import type { Supervisor } from '../ports/supervisor.js'
import { onAbort } from '../util/abort.js'
import { toEnvironment } from '../util/objects.js'
import type { BuildOptions } from './build.js'
import { QueryChannel } from './channel.js'
import type { QueryPrompt } from './input-queue.js'

/** Where a query's agent runs: in this process, or in a spawned one. */
export interface QueryRunner<Parts> {
  start(channel: QueryChannel, given: BuildOptions): Promise<Parts>
  /** Resolves at the query's end. What it throws goes to the reader. */
  run(channel: QueryChannel, ready: Promise<Parts>): Promise<void>
}

/** Runs one query from its options to its clean-up, whether or not anybody is reading. */
export class QueryDriver<Parts> {
  readonly channel: QueryChannel
  readonly ready: Promise<Parts>
  /** Never rejects: a failure goes to the reader. */
  readonly ended: Promise<void>
  /** Set by the first call of `stop`. */
  #stopped: { error?: unknown } | undefined
  #hasEnded = false

  constructor(runner: QueryRunner<Parts>, prompt: QueryPrompt, given: Options, supervisor?: Supervisor) {
    const options = withoutAbsent(given)
    const env = toEnvironment(options.env ?? process.env)
    this.channel = new QueryChannel(options, env)
    checkOptions(options, this.channel.warn)
    if (typeof prompt !== 'string' && !prompt?.[Symbol.asyncIterator]) {
      throw new AgentKernelError(
        'invalid_argument',
        'The prompt must be a string, or an async iterable of user messages.',
      )
    }
    if (options.abortController) this.#stopOnAbort(options.abortController.signal)

    this.feed(prompt).catch(() => {})
    this.ready = runner.start(this.channel, { options, env, cwd: resolve(options.cwd ?? '.'), supervisor })
    this.ended = this.#run(runner)
  }

  /** A prompt that fails ends the query. */
  feed(prompt: QueryPrompt): Promise<void> {
    return this.channel.input.feed(prompt, this.channel.signal).catch((error: unknown) => {
      this.stop(error)
      throw error
    })
  }

  /** Ends the query at once. Its reader gets no further message, and then the error if there is one. */
  stop(error?: unknown): void {
    this.#stopped ??= { error }
    this.channel.output.discard()
    this.channel.abort(error)
    if (this.#hasEnded) this.channel.output.end(this.#stopped.error)
  }

  /** As `ready`, for the methods that change a query. It rejects once the query has ended. */
  async running(): Promise<Parts> {
    const parts = await this.ready
    if (!this.channel.signal.aborted) return parts
    throw new AgentKernelError(
      'query_ended',
      'The query has ended. To keep one open, give it an async iterable as its prompt.',
    )
  }

  #stopOnAbort(given: AbortSignal): void {
    const createError = (): AbortError => new AbortError(undefined, { cause: given.reason })
    if (given.aborted) throw createError()
    // A signal of our own, since a thousand listeners on the caller's would set off Node's leak warning.
    const signal = AbortSignal.any([given])
    this.channel.atEnd(onAbort(signal, () => this.stop(createError())))
  }

  async #run(runner: QueryRunner<Parts>): Promise<void> {
    const { channel } = this
    const failure = await runner.run(channel, this.ready).catch((error: unknown) => error)
    channel.abort(new AbortError('The query has ended.'))
    await channel.cleanUp()
    this.#hasEnded = true
    channel.output.end(this.#stopped ? this.#stopped.error : failure)
  }
}
