import { randomUUID } from 'node:crypto'
import type { Block, Reply, StreamEvent } from '../api/wire.js'
import { sleep, unlessAborted } from '../util/abort.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { head, messageOf, plural } from '../util/text.js'
import { bindingFault, refusalOf, signatureFor } from './api-rules.js'
import {
  eventsOf,
  inFull,
  type ScriptedBlock,
  type ScriptedFailure,
  type ScriptedMessage,
  type ScriptedReply,
} from './replies.js'
import { type RequestBody, type ScriptedRequest, viewOf } from './requests.js'

/** What the API would do, for either transport to carry out. */
export type Answer =
  | { status: number; headers: Record<string, string>; body: object }
  | { events: StreamEvent[]; ending: 'whole' | 'cut' | 'error' | 'stall' }

interface Queue {
  replies: ScriptedReply[]
  when(request: ScriptedRequest): boolean
  answered: ScriptedRequest[]
}

const ERROR_TYPES: Readonly<Record<number, string>> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
}

export const OVERLOADED = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }

/** Answers requests from queues of replies, and remembers all that went wrong. */
export class Script {
  readonly requests: ScriptedRequest[] = []
  readonly #queues: Queue[] = []
  readonly #complaints: string[] = []

  add(replies: readonly ScriptedReply[], when: Queue['when']): ScriptedRequest[] {
    const queue: Queue = { replies: [...replies], when, answered: [] }
    this.#queues.unshift(queue)
    return queue.answered
  }

  complaints(): string[] {
    const unused = this.#queues.reduce((sum, queue) => sum + queue.replies.length, 0)
    return unused > 0
      ? [...this.#complaints, `Its script was left with ${plural(unused, 'answer')}.`]
      : this.#complaints
  }

  async answer(json: string, headers: ScriptedRequest['headers'], signal: AbortSignal): Promise<Answer> {
    const request = viewOf(JSON.parse(json), headers)
    const label = `Request ${this.requests.push(request)}`
    try {
      const refusal = refusalOf(request.body) ?? bindingFault(request.body)
      if (refusal) return this.#refuse(`${label} is one that the API would refuse: ${refusal}`)
      const queue = this.#queues.find(({ replies, when }) => replies.length > 0 && when(request))
      if (!queue) {
        const lastWords = head(JSON.stringify(request.body.messages.at(-1)), 300)
        this.#complaints.push(`${label} came with no reply left for it. It ends with ${lastWords}`)
        return failure({ status: 400, message: `${label} came with no reply left for it in the script.` })
      }
      queue.answered.push(request)
      const next = queue.replies.shift() as ScriptedReply
      const reply = inFull(typeof next === 'function' ? await unlessAborted(next(request), signal) : next)
      if (reply.delayMs) await sleep(reply.delayMs, signal)
      return 'status' in reply ? failure(reply) : streamOf(reply, request.body, Math.ceil(json.length / 4))
    } catch (error) {
      signal.throwIfAborted()
      return this.#refuse(`${label} made the script throw: ${messageOf(error)}`)
    }
  }

  #refuse(message: string): Answer {
    this.#complaints.push(message)
    return failure({ status: 400, message })
  }
}

/** Keeps the process alive meanwhile, as a silent connection would. */
export function untilAborted(signal: AbortSignal): Promise<void> {
  return sleep(LONGEST_TIMER_MS, signal)
}

function failure({ status, type, message = 'scripted failure', headers = {} }: ScriptedFailure): Answer {
  const error = { type: type ?? ERROR_TYPES[status] ?? 'api_error', message }
  const lowered = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)])
  return { status, headers: Object.fromEntries(lowered), body: { type: 'error', error } }
}

function streamOf(reply: ScriptedMessage, body: RequestBody, inputTokens: number): Answer {
  const content = [reply.content].flat().map((block) => completed(block, body))
  const counts = { input_tokens: inputTokens, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 }
  const events = eventsOf({
    id: idFor('msg'),
    type: 'message',
    role: 'assistant',
    model: body.model,
    content,
    stop_reason: reply.stop_reason ?? (content.some((block) => block.type === 'tool_use') ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
    usage: { ...counts, output_tokens: 20, ...reply.usage },
  } as Reply)
  if (reply.cutAfter !== undefined) return { events: events.slice(0, reply.cutAfter), ending: 'cut' }
  if (reply.errorAfter !== undefined) return { events: events.slice(0, reply.errorAfter), ending: 'error' }
  if (reply.stallAfter !== undefined) return { events: events.slice(0, reply.stallAfter), ending: 'stall' }
  return { events, ending: 'whole' }
}

function completed(block: ScriptedBlock, body: RequestBody): Block {
  if (block.type === 'tool_use') return { ...block, id: block.id ?? idFor('toolu') }
  if (block.type === 'thinking') return { ...block, signature: block.signature ?? signatureFor(body, idFor('sig')) }
  return block
}

/** Random, because a session may be resumed against another scripted model. */
function idFor(kind: string): string {
  return `${kind}_${randomUUID().replaceAll('-', '')}`
}
