import { randomUUID } from 'node:crypto'
import type { Block, Reply, StreamEvent } from '../api/wire.js'
import { sleep, unlessAborted } from '../util/abort.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { errorMessage, head, plural } from '../util/text.js'
import { bindingFault, signThinking, validateRequest } from './api-rules.js'
import { findAnswerToRepeat } from './repeated-answer.js'
import {
  normalizeReply,
  type ScriptedBlock,
  type ScriptedFailure,
  type ScriptedMessage,
  type ScriptedReply,
  toStreamEvents,
} from './replies.js'
import { type RequestBody, type ScriptedRequest, toScriptedRequest } from './requests.js'

/** What the API would do, for either transport to carry out. */
export type ScriptResponse =
  | { status: number; headers: Record<string, string>; body: object }
  | { events: StreamEvent[]; ending: 'whole' | 'cut' | 'error' | 'stall' }

interface ReplyQueue {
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
  readonly #queues: ReplyQueue[] = []
  readonly #complaints: string[] = []

  add(replies: readonly ScriptedReply[], when: ReplyQueue['when']): ScriptedRequest[] {
    const queue: ReplyQueue = { replies: [...replies], when, answered: [] }
    this.#queues.unshift(queue)
    return queue.answered
  }

  complaints(): string[] {
    const unused = this.#queues.reduce((sum, queue) => sum + queue.replies.length, 0)
    return unused > 0
      ? [...this.#complaints, `Its script was left with ${plural(unused, 'answer')}.`]
      : this.#complaints
  }

  async answer(json: string, headers: ScriptedRequest['headers'], signal: AbortSignal): Promise<ScriptResponse> {
    const request = toScriptedRequest(JSON.parse(json), headers)
    const label = `Request ${this.requests.push(request)}`
    try {
      const refusal = validateRequest(request.body) ?? bindingFault(request.body)
      if (refusal) return this.#refuse(`${label} is one that the API would refuse: ${refusal}`)
      const queue = this.#queues.find(({ replies, when }) => replies.length > 0 && when(request))
      if (!queue) {
        const repeated = findAnswerToRepeat(request.body.messages)
        if (repeated) return toStreamResponse({ content: repeated }, request.body, Math.ceil(json.length / 4))
        const lastWords = head(JSON.stringify(request.body.messages.at(-1)), 300)
        this.#complaints.push(`${label} came with no reply left for it. It ends with ${lastWords}`)
        return failure({ status: 400, message: `${label} came with no reply left for it in the script.` })
      }
      queue.answered.push(request)
      const next = queue.replies.shift() as ScriptedReply
      const reply = normalizeReply(typeof next === 'function' ? await unlessAborted(next(request), signal) : next)
      if (reply.delayMs) await sleep(reply.delayMs, signal)
      return 'status' in reply ? failure(reply) : toStreamResponse(reply, request.body, Math.ceil(json.length / 4))
    } catch (error) {
      signal.throwIfAborted()
      return this.#refuse(`${label} made the script throw: ${errorMessage(error)}`)
    }
  }

  #refuse(message: string): ScriptResponse {
    this.#complaints.push(message)
    return failure({ status: 400, message })
  }
}

/** Keeps the process alive meanwhile, as a silent connection would. */
export function untilAborted(signal: AbortSignal): Promise<void> {
  return sleep(LONGEST_TIMER_MS, signal)
}

function failure({ status, type, message = 'scripted failure', headers = {} }: ScriptedFailure): ScriptResponse {
  const error = { type: type ?? ERROR_TYPES[status] ?? 'api_error', message }
  const lowered = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), String(value)])
  return { status, headers: Object.fromEntries(lowered), body: { type: 'error', error } }
}

function toStreamResponse(reply: ScriptedMessage, body: RequestBody, inputTokens: number): ScriptResponse {
  const content = [reply.content].flat().map((block) => completed(block, body))
  const counts = { input_tokens: inputTokens, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 }
  const events = toStreamEvents({
    id: randomId('msg'),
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
  if (block.type === 'tool_use') return { ...block, id: block.id ?? randomId('toolu') }
  if (block.type === 'thinking') return { ...block, signature: block.signature ?? signThinking(body, randomId('sig')) }
  return block
}

/** Random, because a session may be resumed against another scripted model. */
function randomId(kind: string): string {
  return `${kind}_${randomUUID().replaceAll('-', '')}`
}
