import type { CompletionUsage } from 'openai/resources/completions.js'
import type { Reply } from '../../api/wire.js'
import { isRecord } from '../../util/objects.js'
import { asText } from '../json.js'
import { type EventHandler, type EventKind, isDoneMark, notAReply, parseEvent } from '../sse.js'
import type { CallDelta } from './blocks.js'
import type { Metadata, ReasoningField } from './metadata.js'
import type { ReplyWriter } from './reply.js'

interface ChunkDelta {
  content?: unknown
  refusal?: unknown
  reasoning_content?: unknown
  reasoning?: unknown
  reasoning_details?: unknown
  tool_calls?: CallDelta[] | null
}

interface Chunk {
  choices?: { delta?: ChunkDelta; finish_reason?: string | null }[]
  usage?: (Partial<CompletionUsage> & { prompt_cache_hit_tokens?: number }) | null
}

/** The types of OpenRouter's details that come in pieces, and the field of each that grows. */
const GROWING_FIELDS = new Map<unknown, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
])

/** Reads the chunks of one chat completion. */
export class ChatReader implements EventHandler {
  readonly #reply: ReplyWriter
  #isRefusal = false
  #finishReason: string | undefined
  #usage: Chunk['usage']
  /** Those that no block holds yet. */
  #details: Record<string, unknown>[] = []
  #reasoning: 'absent' | 'empty' | 'given' = 'absent'

  constructor(reply: ReplyWriter) {
    this.#reply = reply
  }

  take(data: string): EventKind {
    if (!isDoneMark(data)) return this.#takeChunk(parseEvent(data, this.#reply.service))
    if (this.#reply.isStarted) this.#finish()
    return 'last'
  }

  takeWhole(body: Record<string, unknown>): void {
    const choice = Array.isArray(body.choices) ? body.choices[0] : undefined
    const message = choice?.message
    if (!isRecord(message) && !body.error && body.object !== 'error') throw notAReply(this.#reply.service, body)
    const calls: CallDelta[] = Array.isArray(message?.tool_calls) ? message.tool_calls : []
    const delta = { ...message, tool_calls: calls.map((call, index) => ({ ...call, index })) }
    this.#takeChunk({ ...body, choices: [{ ...choice, delta }] })
    this.end()
  }

  /** Not every server says [DONE]. */
  end(): void {
    if (this.#finishReason) this.#finish()
  }

  #takeChunk(event: Record<string, unknown>): EventKind {
    const { choices, usage } = event as Chunk
    const choice = choices?.[0]
    if (event.error || event.object === 'error' || choice?.finish_reason === 'error') throw this.#reply.toError(event)
    this.#reply.ensureStarted()
    const { length } = this.#reply.blocks
    if (choice?.delta) this.#add(choice.delta)
    this.#finishReason = choice?.finish_reason || this.#finishReason
    this.#usage = usage ?? this.#usage
    return this.#reply.blocks.length > length ? 'content' : 'filler'
  }

  #add({ content, refusal, reasoning_content, reasoning, reasoning_details, tool_calls }: ChunkDelta): void {
    if (refusal) this.#isRefusal = true
    if (reasoning_content === '' && this.#reasoning === 'absent') this.#reasoning = 'empty'
    this.#addText(reasoning_content || reasoning, reasoning_content ? 'reasoning_content' : 'reasoning')
    for (const detail of Array.isArray(reasoning_details) ? reasoning_details : []) {
      if (isRecord(detail)) this.#addDetail(detail)
    }
    const calls = Array.isArray(tool_calls) ? tool_calls.filter((call) => isRecord(call as unknown)) : []
    const { blocks } = this.#reply
    if ((content || calls.length > 0) && this.#details.length > 0 && blocks.isBeforeContent) {
      blocks.addMetadata({ details: this.#details.splice(0) })
    }
    this.#addText(content || refusal)
    for (const call of calls) blocks.addToCall(call)
  }

  /** With a `field` it is reasoning. */
  #addText(text: unknown, field?: ReasoningField): void {
    // Mistral's reasoning models send a list of parts.
    for (const part of Array.isArray(text) ? text : []) {
      if (part?.thinking) this.#addText(part.thinking, 'content')
      else this.#addText(part?.text, field)
    }
    if (typeof text !== 'string' || !text) return
    this.#reply.blocks.addText(field ? 'thinking' : 'text', text)
    if (!field || !text.trim()) return
    this.#reasoning = 'given'
    if (field !== 'reasoning_content') this.#reply.blocks.addMetadata({ field })
  }

  #addDetail(detail: Record<string, unknown>): void {
    const last = this.#details.at(-1)
    const field = GROWING_FIELDS.get(detail.type)
    const isPiece = field && last && last.type === detail.type && last.index === detail.index && !last.signature
    this.#reply.blocks.countHeld(isPiece ? detail[field] : detail)
    if (isPiece) {
      const given = Object.entries(detail).filter(([, value]) => value)
      const text = asText(last[field]) + asText(detail[field])
      this.#details[this.#details.length - 1] = { ...last, ...Object.fromEntries(given), [field]: text }
    } else {
      this.#details.push(detail)
    }
  }

  #finish(): void {
    const earlyStop = this.#earlyStop()
    // What came late is needed only to go on after calls. An answer's text stays the last block of its reply.
    if (this.#reply.blocks.hasCalls && !earlyStop) this.#addLateMetadata()
    const usage = this.#usage
    this.#reply.finish(earlyStop, {
      prompt: usage?.prompt_tokens,
      cacheRead: usage?.prompt_tokens_details?.cached_tokens ?? usage?.prompt_cache_hit_tokens,
      cacheWrite: usage?.prompt_tokens_details?.cache_write_tokens,
      output: usage?.completion_tokens,
      thinking: usage?.completion_tokens_details?.reasoning_tokens,
    })
  }

  #addLateMetadata(): void {
    const { blocks } = this.#reply
    blocks.closeAll()
    const metadata: Metadata = {}
    if (blocks.extraContents.size > 0) metadata.calls = Object.fromEntries(blocks.extraContents)
    if (this.#details.length > 0) metadata.details = this.#details
    if (this.#reasoning === 'empty') metadata.field = 'reasoning_content'
    if (Object.keys(metadata).length > 0) blocks.addMetadata(metadata)
  }

  #earlyStop(): Reply['stop_reason'] | undefined {
    // The second is Mistral's word for a full window.
    if (this.#finishReason === 'length' || this.#finishReason === 'model_length') return 'max_tokens'
    return this.#finishReason === 'content_filter' || this.#isRefusal ? 'refusal' : undefined
  }
}
