// Takes a client's events. All of a batch is checked before any of it is stored.
import { isDeepStrictEqual } from 'node:util'
import type { CallAnswer, Submission, ToolResultAnswer } from '../../worker/index.js'
import { AGENT_NAME } from '../agent/index.js'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import { callEventId, createId, toId, toUuid } from '../ids.js'
import type { UserEvent } from '../schemas/events.js'
import type { WireEvent } from '../wire.js'
import { AttachmentReader } from './content.js'
import type { PromptData } from './notes.js'
import { type OpenCall, readOpenCalls } from './open-calls.js'

type Message = Extract<UserEvent, { type: 'user.message' }>
type Answer = Exclude<UserEvent, { type: 'user.message' | 'user.interrupt' }>

/** Stores an event that has been checked, and gives it as the client is to see it. */
type Step = () => Promise<WireEvent>

export class EventBatch {
  readonly #queue: ServiceDeps['queue']
  readonly #sessionId: string
  readonly #attachments: AttachmentReader
  /** The ids of the calls' events that the session will wait for, once the steps so far are stored. */
  readonly #awaited: Set<string>
  readonly #steps: Step[] = []
  #openCalls: Map<string, OpenCall> | undefined

  constructor({ queue, store }: ServiceDeps, workspace: string, sessionId: string, awaitedCallIds: string[]) {
    this.#queue = queue
    this.#sessionId = toUuid(sessionId)
    this.#attachments = new AttachmentReader(store.files, workspace)
    this.#awaited = new Set(awaitedCallIds.map(callEventId))
  }

  async check(events: UserEvent[]): Promise<this> {
    for (const event of events) {
      if (event.type === 'user.message') this.#steps.push(await this.#checkMessage(event))
      else if (event.type === 'user.interrupt') this.#steps.push(this.#checkInterrupt())
      else this.#steps.push(await this.#checkAnswer(event))
    }
    return this
  }

  async store(): Promise<WireEvent[]> {
    const stored: WireEvent[] = []
    for (const step of this.#steps) stored.push(await step())
    return stored
  }

  async #checkMessage(event: Message): Promise<Step> {
    if (this.#awaited.size > 0) {
      // Programs match on these words.
      refuse(
        `The session is waiting on responses to events [${[...this.#awaited].join(', ')}]. Answer them, or interrupt.`,
      )
    }
    const prompt = await this.#attachments.resolve(event.content)
    const data: PromptData = isDeepStrictEqual(prompt, event.content) ? {} : { content: event.content }
    const submission = { agent: AGENT_NAME, sessionId: this.#sessionId, prompt, data, joinsTurn: true }
    return async () => {
      const { promptId } = await this.#queue.submit(submission as Submission)
      return { ...event, id: toId('sevt', promptId), processed_at: null }
    }
  }

  #checkInterrupt(): Step {
    this.#awaited.clear()
    this.#openCalls = new Map()
    const data = { type: 'user.interrupt', id: createId('sevt') } as const
    return () => this.#queue.interrupt(this.#sessionId, { data }).then(() => ({ ...data, processed_at: null }))
  }

  async #checkAnswer(event: Answer): Promise<Step> {
    this.#openCalls ??= await readOpenCalls(this.#queue, this.#sessionId)
    const callId = event.type === 'user.tool_confirmation' ? event.tool_use_id : event.custom_tool_use_id
    const refuseAnswer = (): never => refuse(`No call with the id ${callId.slice(0, 200)} awaits a ${event.type}.`)
    const call = this.#openCalls.get(callId)
    if (call?.needs[0] !== event.type) return refuseAnswer()

    const answer = await this.#toAnswer(event)
    call.needs = answer.behavior === 'allow' ? call.needs.slice(1) : []
    if (call.needs.length === 0) this.#awaited.delete(callId)
    const data = { ...event, id: createId('sevt') }
    return async () => {
      const target = { sessionId: this.#sessionId, call: { id: call.toolUseId } }
      if (!(await this.#queue.answer(target, answer, { early: true, data }))) refuseAnswer()
      return { ...data, processed_at: new Date().toISOString() }
    }
  }

  async #toAnswer(event: Answer): Promise<CallAnswer> {
    if (event.type === 'user.custom_tool_result') {
      const content = (await this.#attachments.resolve(event.content ?? [])) as ToolResultAnswer['content']
      return { behavior: 'result', content, isError: event.is_error ?? false }
    }
    if (event.result === 'deny')
      return { behavior: 'deny', message: event.deny_message || 'The user refused this call.' }
    return event.deny_message ? refuse('deny_message needs the result "deny".') : { behavior: 'allow' }
  }
}
