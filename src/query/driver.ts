import { resolve } from 'node:path'
import { createStartFailure } from '../agent/results.js'
import { AbortError, AgentKernelError } from '../api/errors.js'
import type { Options } from '../api/index.js'
import { checkOptions, withoutAbsent } from '../config/index.js'
import type { Supervisor } from '../ports/supervisor.js'
import { onAbort } from '../util/abort.js'
import { toEnvironment } from '../util/objects.js'
import { pace } from '../util/pace.js'
import { type BuildOptions, buildQuery, type QueryParts } from './build.js'
import { QueryChannel } from './channel.js'
import type { QueryPrompt } from './input-queue.js'

/** Runs one query from its options to its clean-up, whether or not anybody is reading. */
export class QueryDriver {
  readonly channel: QueryChannel
  readonly ready: Promise<QueryParts>
  /** Never rejects: a failure goes to the reader. */
  readonly ended: Promise<void>
  /** Set by the first call of `stop`. */
  #stopped: { error?: unknown } | undefined
  #hasEnded = false

  constructor(prompt: QueryPrompt, given: Options, supervisor?: Supervisor) {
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
    this.ready = this.#build({ options, env, cwd: resolve(options.cwd ?? '.'), supervisor })
    this.ended = this.#run()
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
  async running(): Promise<QueryParts> {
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

  async #build(given: BuildOptions): Promise<QueryParts> {
    await pace()
    // This one flag is common, and is read where it is used, so that it does not cost the loading of all the others.
    const hasFlags = Object.keys(given.options.extraArgs ?? {}).some((name) => name !== 'replay-user-messages')
    if (!hasFlags) return buildQuery(this.channel, given)

    const { withExtraArgs } = await import('../config/flags/extra-args.js')
    const options = withoutAbsent(await withExtraArgs(given.options))
    this.channel.updateOptions(options)
    return buildQuery(this.channel, { ...given, options })
  }

  async #run(): Promise<void> {
    const { channel } = this
    let failure: unknown
    try {
      const { conversation } = await this.ready
      await conversation.run()
      const result = conversation.lastResult
      if (result?.is_error) {
        failure = new AgentKernelError('run_failed', 'errors' in result ? result.errors.join(' ') : result.result)
      }
    } catch (error) {
      if (
        error instanceof AgentKernelError &&
        (error.code === 'session_not_found' || error.code === 'provider_failed')
      ) {
        channel.emit(createStartFailure(error.message))
      }
      failure = error
    }
    channel.abort(new AbortError('The query has ended.'))
    await channel.cleanUp()
    this.#hasEnded = true
    channel.output.end(this.#stopped ? this.#stopped.error : failure)
  }
}
