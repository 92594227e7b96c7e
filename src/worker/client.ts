import { isDeepStrictEqual } from 'node:util'
import { AbortError, AgentKernelError } from '../api/errors.js'
import { abortScope } from '../util/abort.js'
import { QueueError } from './errors.js'
import { followPrompt, followSession } from './follow.js'
import { type LogItem, listParkedCalls, type QueuedPrompt, type SessionRecord } from './formats.js'
import { END_OF_HISTORY, isCallOpen, readHistory } from './history.js'
import { Queue } from './queue.js'
import { listSessions, listWaitingCalls, STORED_STATES } from './session-list.js'
import {
  asStored,
  checkedAnswer,
  checkedCursor,
  checkedId,
  checkedOwner,
  checkedTicket,
  createTicket,
  refuse,
  toQueuedPrompt,
} from './submission.js'
import { activeTrace } from './tracing.js'
import * as transitions from './transitions.js'
import type { Client, PromptStatus, QueueOptions, Submission, Ticket, WaitingCall } from './types.js'

type Given<Method extends keyof Client> = Parameters<Client[Method]>
type Gives<Method extends keyof Client> = ReturnType<Client[Method]>

/** Connects to a queue, and makes its tables if need be. */
export async function connectClient(options: QueueOptions): Promise<Client> {
  // A broken connection matters only to a call that needs it, and that call rejects.
  return new QueueClient(await Queue.open(options, () => {}))
}

class QueueClient implements Client {
  readonly #queue: Queue
  readonly #lifetime = abortScope()
  #closed: Promise<void> | undefined

  constructor(queue: Queue) {
    this.#queue = queue
  }

  async submit(submission: Submission): Promise<Ticket> {
    const item = { ...toQueuedPrompt(submission), trace: await activeTrace() }
    const ticket = createTicket(this.#queue.name, submission)
    const owner = checkedOwner(submission.owner)
    await this.#queue.changeAndWake(ticket.sessionId, async (record) => {
      const owned = transitions.setOwner(record, owner)
      const [earlier] = submission.idempotencyKey ? await this.#queue.readLog(ticket, 0, 1) : []
      if (!earlier) return transitions.accept(owned, ticket.promptId, item)
      if (isDeepStrictEqual({ ...earlier, trace: undefined }, { ...item, trace: undefined })) return undefined
      throw new QueueError('conflict', 'This idempotencyKey was used for another agent, prompt or data.')
    })
    return ticket
  }

  async *messages(...[given, { after = 0, signal } = {}]: Given<'messages'>): Gives<'messages'> {
    const ticket = checkedTicket(given)
    checkedCursor(after)
    const ending = this.#endWith(signal)
    const check = async (): Promise<void> => {
      const { position } = await this.#last(ticket)
      if (position < after) refuse(`after is ${after}, which is the cursor of no message of this prompt.`)
    }
    try {
      // From the item at the cursor, since that may itself be the stop.
      for await (const [cursor, item] of followPrompt(this.#queue, ticket, Math.max(after, 1), check, ending)) {
        if ('message' in item && item.message && cursor > after) yield { ...item.message, cursor }
        ending.throwIfAborted()
        if (item.type !== 'stop') continue
        if (item.state === 'failed') throw new AgentKernelError('run_failed', item.error as string)
        if (item.state === 'cancelled') throw new AbortError('The prompt was cancelled.')
        if (item.state === 'done') return
      }
    } catch (error) {
      throw toReadError(error, ending)
    }
  }

  async status(given: Ticket): Promise<PromptStatus> {
    const ticket = checkedTicket(given)
    // In this order, a prompt that stops between the two reads is seen to have stopped.
    const [record] = await this.#queue.records([ticket.sessionId])
    const { item } = await this.#last(ticket)
    if (item.type !== 'stop') {
      const isFirst = record?.writer && record.prompts[0] === ticket.promptId
      return { state: isFirst || record?.joined?.includes(ticket.promptId) ? 'running' : 'queued' }
    }
    const { state, message: result, error } = item
    return { state, ...(result && { result }), ...(error !== undefined && { error }) }
  }

  async cancel(given: Ticket): Promise<boolean> {
    const ticket = checkedTicket(given)
    await this.#last(ticket)
    const { sessionId, promptId } = ticket
    return (await this.#queue.changeAndWake(sessionId, (record) => transitions.cancel(record, promptId))).isChanged
  }

  async *waiting(): AsyncGenerator<WaitingCall, void> {
    for await (const sessionIds of this.#queue.sessions('waiting')) {
      for (const [index, record] of (await this.#queue.records(sessionIds)).entries()) {
        if (record) yield* listWaitingCalls(sessionIds[index] as string, record)
      }
    }
  }

  async answer(...[waiting, answer, { early, data } = {}]: Given<'answer'>): Promise<boolean> {
    const toolUseId = waiting?.call?.id
    if (typeof toolUseId !== 'string') refuse('Name the call as { sessionId, call: { id } }, as waiting() does.')
    const sessionId = checkedId('sessionId', waiting.sessionId)
    const result = checkedAnswer(answer)
    const stored = asStored('data', { data })

    const { isChanged } = await this.#queue.changeAndWake(sessionId, async (record) => {
      const need = result.behavior === 'result' ? 'result' : 'approval'
      const parked = listParkedCalls(record).find(({ id }) => id === toolUseId)
      if (parked?.needs === 'result' && result.behavior === 'allow') return undefined
      const isEarly = early && !record.isCancelled && !transitions.isAnswered(record, toolUseId, need)
      const canAnswer = parked || (isEarly && record.hasRun && (await isCallOpen(this.#queue, sessionId, toolUseId)))
      return canAnswer ? transitions.answer(record, { toolUseId, result }, stored.data) : undefined
    })
    return isChanged
  }

  async createSession(...[session]: Given<'createSession'>): Promise<void> {
    const owner = checkedOwner(session?.owner)
    await this.#queue.change(checkedId('sessionId', session?.sessionId), (record, exists) => {
      const owned = transitions.setOwner(record, owner)
      return exists && owned === record ? undefined : { record: owned }
    })
  }

  async *sessions(...[{ owner, state, sessionIds } = {}]: Given<'sessions'>): Gives<'sessions'> {
    if (state !== undefined && !Object.hasOwn(STORED_STATES, state)) {
      refuse(`state must be one of ${Object.keys(STORED_STATES).join(', ')}.`)
    }
    const checked = sessionIds?.map((id) => checkedId('Each of sessionIds', id))
    yield* listSessions(this.#queue, { owner: checkedOwner(owner), state, sessionIds: checked })
  }

  async *history(...[given, { after, order = 'asc' } = {}]: Given<'history'>): Gives<'history'> {
    const sessionId = checkedId('sessionId', given)
    if (order !== 'asc' && order !== 'desc') refuse('order must be asc or desc.')
    const start = checkedCursor(after ?? (order === 'asc' ? 0 : END_OF_HISTORY))
    await this.#queue.requireRecord(sessionId)
    yield* readHistory(this.#queue, sessionId, start, order)
  }

  async subscribe(...[given, { after, signal } = {}]: Given<'subscribe'>): Gives<'subscribe'> {
    const queue = this.#queue
    const sessionId = checkedId('sessionId', given)
    await Promise.all([queue.notices.connect(), queue.requireRecord(sessionId)])
    const [last] = after === undefined ? await queue.database.readSessionLog(sessionId, END_OF_HISTORY, 'desc', 1) : []
    const start = checkedCursor(after ?? last?.cursor ?? 0)
    const ending = this.#endWith(signal)
    return (async function* follow(): Awaited<Gives<'subscribe'>> {
      try {
        yield* followSession(queue, sessionId, start, ending)
      } catch (error) {
        throw toReadError(error, ending)
      }
    })()
  }

  async queued(given: string): Gives<'queued'> {
    const sessionId = checkedId('sessionId', given)
    const record = await this.#queue.requireRecord(sessionId)
    const begun = await this.#listBegunPrompts(sessionId, record)
    const queued: Awaited<Gives<'queued'>> = []
    for (const promptId of record.prompts.filter((id) => !begun.has(id))) {
      const [item] = (await this.#queue.readLog({ sessionId, promptId }, 0, 1)) as QueuedPrompt[]
      if (item) queued.push({ sessionId, promptId, prompt: item.prompt, data: item.data })
    }
    return queued
  }

  async interrupt(...[sessionId, { data } = {}]: Given<'interrupt'>): Promise<void> {
    const stored = asStored('data', { data })
    await this.#changeExisting(sessionId, (record) => transitions.interrupt(record, stored.data))
  }

  async addNote(sessionId: string, data: unknown): Promise<void> {
    const stored = asStored('The note', { data })
    await this.#changeExisting(sessionId, (record) => transitions.addNote(record, stored.data))
  }

  async closeSession(sessionId: string): Promise<void> {
    await this.#changeExisting(sessionId, transitions.close)
  }

  async deleteSession(sessionId: string): Promise<void> {
    await this.#queue.remove(checkedId('sessionId', sessionId))
  }

  close(): Promise<void> {
    this.#lifetime.abort()
    this.#closed ??= this.#queue.close()
    return this.#closed
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  async #changeExisting(given: string, decide: (record: SessionRecord) => transitions.RecordChange): Promise<void> {
    const sessionId = checkedId('sessionId', given)
    await this.#queue.changeAndWake(sessionId, (record, exists) =>
      exists ? decide(record) : this.#queue.refuseMissing(sessionId),
    )
  }

  /** The first prompt's log says which have entered its turn. Unless others have joined, its start is enough. */
  async #listBegunPrompts(sessionId: string, { prompts, hasRun, joined }: SessionRecord): Promise<Set<unknown>> {
    if (!hasRun) return new Set()
    const ticket = { sessionId, promptId: prompts[0] as string }
    const items = await (joined ? this.#queue.readWholeLog(ticket) : this.#queue.readLog(ticket, 0, 3))
    const begun = new Set<unknown>(items.map((item) => item.type === 'begin' && item.id))
    return items.length > 2 ? begun.add(ticket.promptId) : begun
  }

  #endWith(signal: AbortSignal | undefined): AbortSignal {
    return signal ? AbortSignal.any([signal, this.#lifetime.signal]) : this.#lifetime.signal
  }

  async #last(ticket: Ticket): Promise<{ position: number; item: LogItem }> {
    const last = await this.#queue.database.lastInLog(ticket)
    if (last) return { position: last.position, item: JSON.parse(last.line) }
    const place = `session ${ticket.sessionId} of the queue ${this.#queue.name}`
    throw new AgentKernelError('session_not_found', `There is no prompt ${ticket.promptId} in ${place}.`)
  }
}

function toReadError(error: unknown, ending: AbortSignal): unknown {
  return ending.aborted ? new AbortError('Reading was stopped. The prompt goes on.', { cause: ending.reason }) : error
}
