import type { Options, SDKMessage } from '../api/index.js'
import { readVariables } from '../config/index.js'
import type { ActivityState, Caller } from '../ports/caller.js'
import type { MessageDraft } from '../ports/emit.js'
import { abortScope } from '../util/abort.js'
import type { Environment } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import { createUuid } from '../util/uuid.js'
import { createDiagnostics, type Diagnostics } from './diagnostics.js'
import { InputQueue } from './input-queue.js'
import { MessageQueue } from './message-queue.js'

type CleanUp = () => void | Promise<void>

/** The connection between one query and its caller: what comes in, what goes out, and what ends with it. */
export class QueryChannel implements Caller {
  readonly input = new InputQueue()
  readonly output = new MessageQueue()
  sessionId: string
  #diagnostics: Diagnostics
  #state: ActivityState = 'idle'
  readonly #reportsState: boolean
  readonly #lifetime = abortScope()
  readonly #cleanUps = new Set<CleanUp>()
  #isCleanedUp = false

  constructor(options: Options, env: Environment) {
    this.sessionId = options.resume ?? ''
    this.#diagnostics = createDiagnostics(options)
    const { CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS } = env
    this.#reportsState =
      readVariables({ CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS }).CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS ?? false
  }

  get signal(): AbortSignal {
    return this.#lifetime.signal
  }

  /** Takes the options as they are after `extraArgs`, which can name a session or a log. */
  updateOptions(options: Options): void {
    this.sessionId = options.resume ?? ''
    this.#diagnostics = createDiagnostics(options)
  }

  readonly warn = (text: string): void => this.#diagnostics.warn(text)

  readonly emit = (draft: MessageDraft, saved?: Promise<void>): void => {
    const message = draft as SDKMessage
    message.uuid ??= createUuid()
    message.session_id = this.sessionId
    this.#diagnostics.trace?.(message)
    this.output.push(message, saved)
  }

  reportState(state: ActivityState): void {
    if (state === this.#state) return
    this.#state = state
    if (this.#reportsState) this.emit({ type: 'system', subtype: 'session_state_changed', state })
  }

  /** A clean-up that is registered after the end runs at once. */
  readonly atEnd = (cleanUp: CleanUp): (() => void) => {
    if (this.#isCleanedUp) void this.#runCleanUp(cleanUp)
    else this.#cleanUps.add(cleanUp)
    return () => this.#cleanUps.delete(cleanUp)
  }

  abort(reason?: unknown): void {
    this.#lifetime.abort(reason)
  }

  /** Runs the clean-ups one after another, the latest first. */
  async cleanUp(): Promise<void> {
    this.#isCleanedUp = true
    for (const cleanUp of [...this.#cleanUps].reverse()) await this.#runCleanUp(cleanUp)
    this.#cleanUps.clear()
    await this.#diagnostics.written()
  }

  async #runCleanUp(cleanUp: CleanUp): Promise<void> {
    try {
      await cleanUp()
    } catch (error) {
      this.warn(`Something was left behind at the end of the query: ${errorMessage(error)}`)
    }
  }
}
