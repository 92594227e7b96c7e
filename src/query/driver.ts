import { resolve } from 'node:path'
import { AbortError, AgentKernelError } from '../api/errors.js'
import type { Options } from '../api/index.js'
import { checkOptions, withoutAbsent } from '../config/index.js'
import type { Supervisor } from '../ports/supervisor.js'
import { onAbort } from '../util/abort.js'
import { type Environment, environmentOf } from '../util/objects.js'
import { pace } from '../util/pace.js'
import { Conversation } from './conversation.js'
import type { Prompt } from './inbox.js'
import { Line } from './line.js'
import { failedStart } from './results.js'
import { createRuntime } from './runtime.js'

/** Runs one query from its options to its clean-up, whether or not anybody is reading. */
export class Driver {
  readonly line: Line
  readonly ready: Promise<Conversation>
  /** Never rejects: a failure goes to the reader. */
  readonly ended: Promise<void>
  #stop: { error?: unknown } | undefined
  #hasEnded = false

  constructor(prompt: Prompt, given: Options, supervisor?: Supervisor) {
    const options = withoutAbsent(given)
    const env = environmentOf(options.env ?? process.env)
    this.line = new Line(options, env, supervisor)
    checkOptions(options, this.line.warn)
    if (typeof prompt !== 'string' && !prompt?.[Symbol.asyncIterator]) {
      throw new AgentKernelError(
        'invalid_argument',
        'The prompt must be a string, or an async iterable of user messages.',
      )
    }
    if (options.abortController) this.#follow(options.abortController.signal)

    this.feed(prompt).catch(() => {})
    this.ready = this.#open(options, env, resolve(options.cwd ?? '.'))
    this.ended = this.#drive()
  }

  /** A prompt that fails ends the query. */
  feed(prompt: Prompt): Promise<void> {
    return this.line.inbox.feed(prompt, this.line.lifetime.signal).catch((error: unknown) => {
      this.stop(error)
      throw error
    })
  }

  /** Ends the query at once. Its reader gets no further message, and then the error if there is one. */
  stop(error?: unknown): void {
    this.#stop ??= { error }
    this.line.outbox.shut()
    this.line.lifetime.abort(error)
    if (this.#hasEnded) this.line.outbox.end(this.#stop.error)
  }

  /** For the methods that change a running query. */
  async running(): Promise<Conversation> {
    const conversation = await this.ready
    if (!this.line.lifetime.signal.aborted) return conversation
    throw new AgentKernelError(
      'query_ended',
      'The query has ended. To keep one open, give it an async iterable as its prompt.',
    )
  }

  #follow(given: AbortSignal): void {
    const errorOf = (): AbortError => new AbortError(undefined, { cause: given.reason })
    if (given.aborted) throw errorOf()
    // A signal of our own, since a thousand listeners on the caller's would set off Node's leak warning.
    const signal = AbortSignal.any([given])
    this.line.atEnd(onAbort(signal, () => this.stop(errorOf())))
  }

  async #open(given: Options, env: Environment, cwd: string): Promise<Conversation> {
    await pace()
    const hasFlags = Object.keys(given.extraArgs ?? {}).some((name) => name !== 'replay-user-messages')
    const options = hasFlags ? await (await import('../config/flags/extra-args.js')).withExtraArgs(given) : given
    if (hasFlags) this.line.follow(options)
    return Conversation.open(await createRuntime(options, env, cwd, this.line))
  }

  async #drive(): Promise<void> {
    const { line } = this
    let failure: unknown
    try {
      const conversation = await this.ready
      await conversation.converse()
      const result = conversation.lastResult
      if (result?.is_error)
        failure = new AgentKernelError('run_failed', 'errors' in result ? result.errors.join(' ') : result.result)
    } catch (error) {
      if (error instanceof AgentKernelError && error.code === 'session_not_found') line.emit(failedStart(error.message))
      failure = error
    }
    line.lifetime.abort(ENDED)
    await line.cleanUp()
    this.#hasEnded = true
    line.outbox.end(this.#stop ? this.#stop.error : failure)
  }
}

/** Made once, since the default reason captures a stack trace for every query. */
const ENDED = new AbortError('The query has ended.')
