import type { ModelRequest } from '../../api/provider.js'
import type { Reply, StreamEvent } from '../../api/wire.js'
import { isRecord } from '../../util/objects.js'
import type { HttpCall } from '../exchange.js'
import { type Service, toProviderError } from '../failures.js'
import { post } from '../http.js'
import { asCount, bodySize } from '../json.js'
import type { OnEvent } from '../messages/events.js'
import { type EventHandler, type EventKind, EventReader, isDoneMark, notAReply, parseEvent } from '../sse.js'
import { BlockSequencer, type CallDelta } from './blocks.js'
import { encodeChat, ensureChat } from './request.js'

interface ChunkDelta {
  content?: unknown
  refusal?: unknown
  reasoning_content?: unknown
  reasoning?: unknown
  tool_calls?: CallDelta[] | null
}

interface Chunk {
  choices?: { delta?: ChunkDelta; finish_reason?: string | null }[]
  usage?: {
    prompt_tokens?: number
    completion_tokens?: number
    prompt_tokens_details?: { cached_tokens?: number } | null
    prompt_cache_hit_tokens?: number
    completion_tokens_details?: { reasoning_tokens?: number } | null
  } | null
}

const BYTES_PER_TOKEN = 4

export async function stream(
  request: ModelRequest,
  onEvent: OnEvent,
  endpoint: Pick<HttpCall, 'url' | 'headers' | 'service' | 'transport'>,
): Promise<void> {
  const body = encodeChat(request, endpoint.url)
  const completion = new Completion(request, endpoint.service, onEvent, bodySize(body))
  const reader = new EventReader(endpoint.service, completion)
  await post({ ...endpoint, body, model: request.model.id, owner: request.owner, signal: request.signal }, reader)
}

/** Turns the chunks of one chat completion into the events of the Messages API. */
class Completion implements EventHandler {
  readonly #request: ModelRequest
  readonly #service: Service
  readonly #emit: (event: object) => void
  readonly #blocks: BlockSequencer
  readonly #sentBytes: number
  #isStarted = false
  #isRefusal = false
  #finishReason: string | undefined
  #usage: Chunk['usage']

  constructor(request: ModelRequest, service: Service, onEvent: OnEvent, sentBytes: number) {
    this.#request = request
    this.#service = service
    this.#emit = (event) => onEvent(event as StreamEvent)
    this.#blocks = new BlockSequencer(onEvent, request)
    this.#sentBytes = sentBytes
  }

  take(data: string): EventKind {
    if (!isDoneMark(data)) return this.#takeChunk(parseEvent(data, this.#service))
    if (this.#isStarted) this.finish()
    return 'last'
  }

  takeWhole(body: Record<string, unknown>): void {
    const choice = Array.isArray(body.choices) ? body.choices[0] : undefined
    const message = choice?.message
    if (!isRecord(message) && !body.error && body.object !== 'error') throw notAReply(this.#service, body)
    const calls: CallDelta[] = Array.isArray(message?.tool_calls) ? message.tool_calls : []
    const delta = { ...message, tool_calls: calls.map((call, index) => ({ ...call, index })) }
    this.#takeChunk({ ...body, choices: [{ ...choice, delta }] })
    this.end()
  }

  /** Not every server says [DONE]. */
  end(): void {
    if (this.#finishReason) this.finish()
  }

  #takeChunk(event: Record<string, unknown>): EventKind {
    const { choices, usage } = event as Chunk
    const choice = choices?.[0]
    if (event.error || event.object === 'error' || choice?.finish_reason === 'error') {
      throw toProviderError({ body: event }, this.#service, this.#request.model.id)
    }
    if (!this.#isStarted) this.#start()
    const { length } = this.#blocks
    if (choice?.delta) this.#add(choice.delta)
    this.#finishReason = choice?.finish_reason || this.#finishReason
    this.#usage = usage ?? this.#usage
    return this.#blocks.length > length ? 'content' : 'filler'
  }

  finish(): void {
    this.#blocks.finish()
    const delta = { stop_reason: this.#stopReason(), stop_sequence: null }
    this.#emit({ type: 'message_delta', delta, usage: this.#counts() })
    this.#emit({ type: 'message_stop' })
  }

  #start(): void {
    this.#isStarted = true
    const message = {
      id: `msg_${crypto.randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model: this.#request.model.id,
      content: [],
      stop_reason: null,
      stop_sequence: null,
      usage: { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 },
    }
    this.#emit({ type: 'message_start', message })
  }

  #add({ content, refusal, reasoning_content, reasoning, tool_calls }: ChunkDelta): void {
    if (reasoning && !reasoning_content) ensureChat(this.#request.messages).reasoningField = 'reasoning'
    if (refusal) this.#isRefusal = true
    this.#addText('thinking', reasoning_content || reasoning)
    this.#addText('text', content || refusal)
    for (const call of Array.isArray(tool_calls) ? tool_calls : []) {
      if (isRecord(call as unknown)) this.#blocks.addToCall(call)
    }
  }

  #addText(type: 'text' | 'thinking', text: unknown): void {
    // Mistral's reasoning models send a list of parts.
    for (const part of Array.isArray(text) ? text : []) {
      if (part?.thinking) this.#addText('thinking', part.thinking)
      else this.#addText(type, part?.text)
    }
    if (typeof text === 'string' && text) this.#blocks.addText(type, text)
  }

  #stopReason(): Reply['stop_reason'] {
    if (this.#finishReason === 'length') return 'max_tokens'
    if (this.#finishReason === 'content_filter' || this.#isRefusal) return 'refusal'
    return this.#blocks.hasCalls ? 'tool_use' : 'end_turn'
  }

  /** A server that counts nothing gets an estimate, because compaction and budgets go by these figures. */
  #counts(): object {
    const usage = this.#usage
    const prompt = asCount(usage?.prompt_tokens) ?? Math.ceil(this.#sentBytes / BYTES_PER_TOKEN)
    const cached = asCount(usage?.prompt_tokens_details?.cached_tokens ?? usage?.prompt_cache_hit_tokens) ?? 0
    const thinking_tokens = asCount(usage?.completion_tokens_details?.reasoning_tokens)
    return {
      input_tokens: Math.max(prompt - cached, 0),
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: 0,
      output_tokens: asCount(usage?.completion_tokens) ?? Math.ceil(this.#blocks.length / BYTES_PER_TOKEN),
      ...(thinking_tokens ? { output_tokens_details: { thinking_tokens } } : {}),
    }
  }
}
