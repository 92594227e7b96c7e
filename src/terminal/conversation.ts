// The user's side of the talk: the session that is open, and the prompts that are on their way into it.
import { randomUUID, type UUID } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import {
  forkSession,
  getSessionInfo,
  getSessionMessages,
  type Options,
  type SDKMessage,
  type SessionMessage,
} from '../index.js'
import { errorMessage } from '../util/text.js'
import { type Block, describeShellRun } from './messages.js'
import { Session } from './session.js'
import type { Scrollback } from './view/scrollback.js'
import type { Transcript } from './view/transcript.js'

const SHELL_CALL_ID = 'shell'
/** Unsets what the flags have said about the first session. */
const NO_SESSION: Options = {
  continue: false,
  forkSession: false,
  resume: undefined,
  resumeSessionAt: undefined,
  resumeDropsTurn: undefined,
  sessionId: undefined,
  title: undefined,
}

export interface Prompt {
  /** As it is shown, and as it goes back to the editor. */
  text: string
  /** What the model gets, if that is more or other than the text. */
  content?: string | Block[]
}

interface PendingPrompt extends Prompt {
  isSent: boolean
  isPrinted: boolean
}

export interface ConversationDeps {
  cwd: string
  scrollback: Scrollback
  transcript: Transcript
  /** The options of the next query. `undefined` if the user would rather leave. */
  prepareOptions(): Promise<Options | undefined>
  /** Says whether a prompt may be sent, now that the session's commands are known. */
  accepts(prompt: Prompt, session: Session): boolean
  onTakenBack(text: string): void
  onChange(): void
  onFailure(error: unknown): void
}

export class Conversation {
  /** Absent while one is being opened. */
  session: Session | undefined
  readonly #deps: ConversationDeps
  /** By uuid, from Enter until the end of the turn that answers them. */
  readonly #pending = new Map<string, PendingPrompt>()
  #latest: Session | undefined
  #opening: Promise<void> = Promise.resolve()
  #shell: AbortController | undefined
  #isClosed = false

  constructor(deps: ConversationDeps) {
    this.#deps = deps
  }

  get isBusy(): boolean {
    return this.#pending.size > 0 || this.#shell !== undefined || Boolean(this.session?.isInTurn)
  }

  /** The prompts that the agent has not taken up yet. */
  get waiting(): string[] {
    return [...this.#pending.values()].flatMap(({ text, isPrinted }) => (isPrinted ? [] : text))
  }

  /** Opens the session with this id, or else the one that the flags ask for. */
  open(id?: string): Promise<void> {
    return this.#switchTo(async () => (id ? { ...NO_SESSION, resume: id } : {}), { replays: true })
  }

  /**
   * Goes on in a copy of the session that ends at this message, or in an empty one. With `resumeSessionAt`, what is left
   * out would be back at the next resume, unless a prompt had been sent in between.
   */
  branch({ id }: Session, upToMessageId: string | undefined): Promise<void> {
    const dir = this.#deps.cwd
    const copy = async (): Promise<Options> => {
      if (!upToMessageId) return NO_SESSION
      const title = (await getSessionInfo(id, { dir }))?.summary
      return { ...NO_SESSION, resume: (await forkSession(id, { dir, upToMessageId, title })).sessionId }
    }
    return this.#switchTo(copy, { replays: false })
  }

  async ready(): Promise<Session> {
    await this.#opening
    if (this.session) return this.session
    throw new Error('No session is open.')
  }

  async readMessages({ id }: Session): Promise<SessionMessage[]> {
    return getSessionMessages(id, { dir: this.#deps.cwd, includeToolUseResults: true })
  }

  submit(prompt: Prompt): void {
    this.#pending.set(randomUUID(), { ...prompt, isSent: false, isPrinted: false })
    this.#sendPending()
  }

  /** Runs a line for the user, and tells the model of it without asking for a reply. */
  async runShell(command: string): Promise<void> {
    if (this.#shell) throw new Error('A shell line is running already. Esc stops it.')
    const { calls } = this.#deps.transcript
    this.#shell = new AbortController()
    const { signal } = this.#shell
    let printed = ''
    const onOutput = (tail: string): void => {
      printed = tail
      calls.update(SHELL_CALL_ID, tail)
      this.#deps.onChange()
    }
    calls.start(SHELL_CALL_ID, { name: 'Bash', input: { command } })
    try {
      const session = await this.ready()
      const { output, isError } = await session.query.runShellCommand(command, { signal, onOutput })
      calls.finish(SHELL_CALL_ID, { text: output, isError }, { isWhole: true })
      const message = { role: 'user' as const, content: describeShellRun(command, output) }
      session.send({ type: 'user', message, parent_tool_use_id: null, shouldQuery: false, client_composed: true })
    } catch (error) {
      const text = signal.aborted ? `${printed.trimEnd()}\nInterrupted.`.trim() : errorMessage(error)
      calls.finish(SHELL_CALL_ID, { text, isError: true }, { isWhole: true })
    } finally {
      this.#shell = undefined
      this.#deps.onChange()
    }
  }

  /** Stops all that runs. What was waiting goes back to the editor first, or the interrupt would start it. */
  async stop(): Promise<void> {
    this.#shell?.abort()
    await this.takeBack()
    await this.session?.query.interrupt()
  }

  async takeBack(): Promise<void> {
    const { session } = this
    // A prompt from this same tick is still on its way into the queue.
    await setImmediate()
    const queued = (await session?.query.cancelQueuedMessages()) ?? []
    for (const record of queued.filter(({ shouldQuery }) => shouldQuery === false)) session?.send(record)

    const isQueued = (uuid: string): boolean => queued.some((message) => message.uuid === uuid)
    const taken = [...this.#pending].filter(([uuid, { isSent }]) => !isSent || isQueued(uuid))
    for (const [uuid] of taken) this.#pending.delete(uuid)
    if (taken.length > 0) this.#deps.onTakenBack(taken.map(([, { text }]) => text).join('\n'))
    this.#deps.onChange()
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#latest?.close()
  }

  /** `chooseSession` is called once the open session is closed. Without the next there is no going on. */
  #switchTo(chooseSession: () => Promise<Options>, { replays }: { replays: boolean }): Promise<void> {
    this.#opening = this.#open(chooseSession, replays).catch(this.#deps.onFailure)
    return this.#opening
  }

  async #open(chooseSession: () => Promise<Options>, replays: boolean): Promise<void> {
    const { scrollback, transcript, prepareOptions, onFailure } = this.#deps
    this.session = undefined
    await this.#latest?.close()
    const prepared = await prepareOptions()
    const chosen = await chooseSession()
    if (!prepared || this.#isClosed) return

    const options = { ...prepared, ...this.#latest?.choices, ...chosen }
    const session = new Session(options)
    this.#latest = session
    await session.start()
    const past = options.resume || options.continue ? await this.readMessages(session) : []
    session.hasHistory = past.length > 0
    if (options.continue && !session.hasHistory)
      scrollback.note('There is no session to continue here, so this is a new one.')
    transcript.reset()
    if (replays) transcript.replay(past)

    this.session = session
    this.#read(session).catch(onFailure)
    this.#sendPending()
  }

  async #read(session: Session): Promise<void> {
    for await (const message of session.query) {
      this.#followPrompts(message)
      this.#deps.transcript.show(message)
      await session.follow(message)
      this.#deps.onChange()
    }
  }

  /** A prompt is printed where it enters the conversation, which during a turn is between two replies. */
  #followPrompts(message: SDKMessage): void {
    if (message.type === 'user' && 'isReplay' in message) this.#print(this.#pending.get(message.uuid))
    if (message.type !== 'result') return
    for (const uuid of message.user_message_uuids ?? []) {
      this.#print(this.#pending.get(uuid))
      this.#pending.delete(uuid)
    }
  }

  #sendPending(): void {
    const { session } = this
    for (const [uuid, prompt] of this.#pending) {
      if (!session || prompt.isSent) continue
      if (!this.#deps.accepts(prompt, session)) {
        this.#pending.delete(uuid)
        continue
      }
      const isNext = !session.isInTurn && this.#pending.keys().next().value === uuid
      if (isNext) this.#print(prompt)
      prompt.isSent = true
      const message = { role: 'user' as const, content: prompt.content ?? prompt.text }
      session.send({ type: 'user', message, parent_tool_use_id: null, uuid: uuid as UUID })
    }
    this.#deps.onChange()
  }

  #print(prompt: PendingPrompt | undefined): void {
    if (!prompt || prompt.isPrinted) return
    prompt.isPrinted = true
    this.#deps.scrollback.prompt(prompt.text)
  }
}
