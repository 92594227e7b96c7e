import { AbortError, AgentKernelError } from '../api/errors.js'
import type { PermissionResult } from '../api/index.js'
import { abortScope, sleep, unlessAborted } from '../util/abort.js'
import { errorCode } from '../util/text.js'
import { TIMEOUT_MS } from './database.js'
import type { LogItem } from './formats.js'
import { PAGE, Queue } from './queue.js'
import { checkedAnswer, checkedId, checkedTicket, createTicket, refuse, toQueuedPrompt } from './submission.js'
import { activeTrace } from './tracing.js'
import type { Client, PromptStatus, QueueOptions, Submission, Ticket, WaitingCall } from './types.js'

const FIRST_POLL_MS = 20
const LONGEST_POLL_MS = 500
/** Every so many empty reads, a reader makes sure that the prompt has not been deleted. */
const POLLS_PER_CHECK = 20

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
    const prompt = toQueuedPrompt(submission)
    const ticket = createTicket(this.#queue.name, submission)
    await this.#queue.accept(ticket, { ...prompt, trace: await activeTrace() })
    return ticket
  }

  async *messages(
    ...[given, { after = 0, signal } = {}]: Parameters<Client['messages']>
  ): ReturnType<Client['messages']> {
    const ticket = checkedTicket(given)
    if (!Number.isSafeInteger(after) || after < 0) refuse(`after must be the cursor of a message, but is ${after}.`)
    const ending = signal ? AbortSignal.any([signal, this.#lifetime.signal]) : this.#lifetime.signal
    try {
      for await (const [cursor, item] of this.#follow(ticket, after, ending)) {
        if ('message' in item && item.message && cursor > after) yield { ...item.message, cursor }
        ending.throwIfAborted()
        if (item.type !== 'stop') continue
        if (item.state === 'failed') throw new AgentKernelError('run_failed', item.error as string)
        if (item.state === 'cancelled') throw new AbortError('The prompt was cancelled.')
        if (item.state === 'done') return
      }
    } catch (error) {
      throw ending.aborted
        ? new AbortError('Reading was stopped. The prompt goes on.', { cause: ending.reason })
        : error
    }
  }

  async status(given: Ticket): Promise<PromptStatus> {
    const ticket = checkedTicket(given)
    // In this order, a prompt that stops between the two reads is seen to have stopped.
    const [record] = await this.#queue.records([ticket.sessionId])
    const { item } = await this.#last(ticket)
    if (item.type !== 'stop') {
      return { state: record?.writer && record.prompts[0] === ticket.promptId ? 'running' : 'queued' }
    }
    const { state, message: result, error } = item
    return { state, ...(result && { result }), ...(error !== undefined && { error }) }
  }

  async cancel(given: Ticket): Promise<boolean> {
    const ticket = checkedTicket(given)
    await this.#last(ticket)
    return this.#queue.cancel(ticket)
  }

  async *waiting(): AsyncGenerator<WaitingCall, void> {
    for await (const sessionIds of this.#queue.sessions('waiting')) {
      for (const [index, { prompts, parked }] of (await this.#queue.records(sessionIds)).entries()) {
        if (parked) yield { sessionId: sessionIds[index] as string, promptId: prompts[0] as string, ...parked }
      }
    }
  }

  async answer(waiting: Parameters<Client['answer']>[0], answer: PermissionResult): Promise<boolean> {
    const toolUseId = waiting?.call?.id
    if (typeof toolUseId !== 'string') refuse('Name the call as { sessionId, call: { id } }, as waiting() does.')
    return this.#queue.answer(checkedId('sessionId', waiting.sessionId), { toolUseId, result: checkedAnswer(answer) })
  }

  async deleteSession(sessionId: string): Promise<void> {
    await this.#queue.remove(checkedId('sessionId', sessionId))
  }

  close(): Promise<void> {
    this.#lifetime.abort()
    this.#closed ??= this.#queue.database.close()
    return this.#closed
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  /** The log from the item at `cursor` on, which may itself be the stop. Ends at a stop that nothing follows. */
  async *#follow(ticket: Ticket, cursor: number, signal: AbortSignal): AsyncGenerator<[number, LogItem]> {
    const check = async (): Promise<void> => {
      const { position } = await retryRead(() => this.#last(ticket), signal)
      if (position < cursor) refuse(`after is ${cursor}, which is the cursor of no message of this prompt.`)
    }
    await check()
    let next = Math.max(cursor, 1)
    let isStopped = false
    for (let polls = 0; ; ) {
      const items = await retryRead(() => this.#queue.readLog(ticket, next), signal)
      for (const item of items) {
        isStopped = item.type === 'stop'
        yield [next++, item]
      }
      if (items.length > 0) polls = 0
      else if (isStopped) return
      else if (++polls % POLLS_PER_CHECK === 0) await check()
      if (items.length < PAGE) await sleep(Math.min(LONGEST_POLL_MS, FIRST_POLL_MS * 2 ** polls), signal)
    }
  }

  async #last(ticket: Ticket): Promise<{ position: number; item: LogItem }> {
    const last = await this.#queue.database.lastInLog(ticket)
    if (last) return { position: last.position, item: JSON.parse(last.line) }
    const place = `session ${ticket.sessionId} of the queue ${this.#queue.name}`
    throw new AgentKernelError('session_not_found', `There is no prompt ${ticket.promptId} in ${place}.`)
  }
}

/** Retries a read for long enough to outlast a restart of the database. */
async function retryRead<Value>(read: () => Promise<Value>, signal: AbortSignal): Promise<Value> {
  const deadline = Date.now() + TIMEOUT_MS
  for (;;) {
    try {
      return await unlessAborted(read(), signal)
    } catch (error) {
      if (errorCode(error) !== 'store_failed' || Date.now() > deadline) throw error
    }
    await sleep(LONGEST_POLL_MS, signal)
  }
}
