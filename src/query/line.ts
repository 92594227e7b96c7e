import type { Options, SDKMessage } from '../api/index.js'
import type { MessageDraft } from '../ports/emit.js'
import type { Supervisor } from '../ports/supervisor.js'
import { abortScope } from '../util/abort.js'
import { type Environment, isOn } from '../util/objects.js'
import { messageOf } from '../util/text.js'
import { newUuid } from '../util/uuid.js'
import { type Diagnostics, diagnosticsFor } from './diagnostics.js'
import { Inbox } from './inbox.js'
import { Outbox } from './outbox.js'

type State = 'running' | 'requires_action' | 'idle'

/** The connection between one query and its caller: what comes in, what goes out, and what ends with it. */
export class Line {
  readonly inbox = new Inbox()
  readonly outbox = new Outbox()
  readonly lifetime = abortScope()
  readonly supervisor: Supervisor | undefined
  sessionId = ''
  #diagnostics!: Diagnostics
  #state: State = 'idle'
  readonly #reportsState: boolean
  readonly #cleanUps = new Set<() => void | Promise<void>>()
  #hasEnded = false

  constructor(options: Options, env: Environment, supervisor?: Supervisor) {
    this.supervisor = supervisor
    this.follow(options)
    this.#reportsState = isOn(env.CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS)
  }

  /** Called again if `extraArgs` adds to the options. */
  follow(options: Options): void {
    this.sessionId = options.resume ?? ''
    this.#diagnostics = diagnosticsFor(options)
  }

  readonly warn = (text: string): void => this.#diagnostics.warn(text)

  readonly emit = (draft: MessageDraft, saved?: Promise<void>): void => {
    const message = draft as SDKMessage
    message.uuid ??= newUuid()
    message.session_id = this.sessionId
    this.#diagnostics.trace?.(message)
    this.outbox.push(message, saved)
  }

  reportState(state: State): void {
    if (state === this.#state) return
    this.#state = state
    if (this.#reportsState) this.emit({ type: 'system', subtype: 'session_state_changed', state })
  }

  /** Clean-ups run one after another, the latest first. One that comes too late runs at once. */
  readonly atEnd = (cleanUp: () => void | Promise<void>): (() => void) => {
    if (this.#hasEnded) void this.#attempt(cleanUp)
    else this.#cleanUps.add(cleanUp)
    return () => this.#cleanUps.delete(cleanUp)
  }

  async cleanUp(): Promise<void> {
    this.#hasEnded = true
    for (const cleanUp of [...this.#cleanUps].reverse()) await this.#attempt(cleanUp)
    this.#cleanUps.clear()
    await this.#diagnostics.written()
  }

  async #attempt(cleanUp: () => void | Promise<void>): Promise<void> {
    try {
      await cleanUp()
    } catch (error) {
      this.warn(`Something was left behind at the end of the query: ${messageOf(error)}`)
    }
  }
}
