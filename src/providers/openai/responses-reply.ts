import type {
  Response,
  ResponseOutputItem,
  ResponseReasoningItem,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses.js'
import type { Reply } from '../../api/wire.js'
import { isRecord } from '../../util/objects.js'
import { asText } from '../json.js'
import { type EventHandler, type EventKind, isDoneMark, malformed, notAReply, parseEvent } from '../sse.js'
import type { ReplyWriter } from './reply.js'

/** Reads the events of one response of the Responses API. */
export class ResponsesReader implements EventHandler {
  readonly #reply: ReplyWriter
  /** The items whose content has been passed on. The others come whole, at their end. */
  readonly #streamed = new Set<unknown>()
  #hasItems = false
  #isRefusal = false

  constructor(reply: ReplyWriter) {
    this.#reply = reply
  }

  take(data: string): EventKind {
    if (isDoneMark(data)) return 'last'
    const event = parseEvent(data, this.#reply.service)
    if (event.error || event.type === 'error') throw this.#reply.toError(event)
    this.#reply.ensureStarted()
    return this.#takeEvent(event as unknown as ResponseStreamEvent, toItemKey(event))
  }

  takeWhole(body: Record<string, unknown>): void {
    if (body.error) throw this.#reply.toError(body)
    if (!Array.isArray(body.output)) throw notAReply(this.#reply.service, body)
    this.#reply.ensureStarted()
    if (body.status === 'completed' || body.status === 'incomplete') this.#finish(body as unknown as Response)
  }

  /** Only its last event says that a response is whole. */
  end(): void {}

  #takeEvent(event: ResponseStreamEvent, key: unknown): EventKind {
    switch (event.type) {
      case 'response.output_item.added':
        this.#startItem(this.#checked(event.item), key)
        return 'content'
      case 'response.output_item.done':
        this.#endItem(this.#checked(event.item), key)
        return 'content'
      case 'response.output_text.delta':
        return this.#addDelta('text', event.delta, key)
      case 'response.refusal.delta':
        this.#isRefusal = true
        return this.#addDelta('text', event.delta, key)
      case 'response.reasoning_summary_part.added':
        return event.summary_index ? this.#addDelta('thinking', '\n\n', key) : 'filler'
      case 'response.reasoning_summary_text.delta':
      case 'response.reasoning_text.delta':
        return this.#addDelta('thinking', event.delta, key)
      case 'response.function_call_arguments.delta':
        return this.#addDelta('tool_use', event.delta, key)
      case 'response.completed':
        this.#finish(this.#checked(event.response))
        return 'last'
      case 'response.incomplete':
        this.#finish({ ...event.response, status: 'incomplete' })
        return 'last'
      case 'response.failed':
        throw this.#reply.toError({ error: event.response?.error ?? 'The response failed.' })
      default:
        return 'filler'
    }
  }

  #addDelta(type: 'text' | 'thinking' | 'tool_use', delta: unknown, key: unknown): EventKind {
    const text = asText(delta)
    if (!text) return 'filler'
    if (!this.#streamed.has(key)) this.#reply.blocks.countHeld(key)
    this.#streamed.add(key)
    if (type === 'tool_use') this.#reply.blocks.addToCall({ index: key, function: { arguments: text } })
    else this.#reply.blocks.addText(type, text)
    return 'content'
  }

  #startItem(item: ResponseOutputItem, key: unknown): void {
    const { blocks } = this.#reply
    this.#hasItems = true
    if (item.type === 'function_call') blocks.addToCall({ index: key, id: item.call_id, function: { name: item.name } })
    else if (item.type === 'reasoning') blocks.addMetadata({})
    else if (item.type === 'message' && item.phase) blocks.addMetadata({ phase: item.phase })
  }

  #endItem(item: ResponseOutputItem, key: unknown): void {
    this.#hasItems = true
    if (!this.#streamed.has(key)) this.#addWhole(item, key)
    if (item.type === 'reasoning' && this.#reply.blocks.isBeforeContent) this.#keepReasoning(item)
  }

  #addWhole(item: ResponseOutputItem, key: unknown): void {
    if (item.type === 'function_call') {
      this.#reply.blocks.addToCall({ index: key, id: item.call_id, function: item })
    } else if (item.type === 'reasoning') {
      const parts = [...listRecords(item.summary), ...listRecords(item.content)]
      this.#addDelta('thinking', parts.map(({ text }) => asText(text)).join('\n\n'), key)
    } else if (item.type === 'message') {
      for (const part of listRecords(item.content)) {
        this.#isRefusal ||= part.type === 'refusal'
        this.#addDelta('text', part.type === 'refusal' ? part.refusal : part.text, key)
      }
    }
  }

  #keepReasoning({ type, id, summary, content, encrypted_content }: ResponseReasoningItem): void {
    if (!encrypted_content && !content?.length) return
    // With an id, OpenAI looks for the stored item and for the one that followed it. Open models send theirs as text.
    const item = encrypted_content ? { encrypted_content } : { id, content }
    this.#reply.blocks.countHeld([summary, item])
    this.#reply.blocks.addMetadata({ items: [{ type, summary: summary ?? [], ...item }] })
  }

  #finish(response: Response): void {
    if (response.error || response.status === 'failed')
      throw this.#reply.toError({ error: response.error ?? 'Failed.' })
    for (const [index, item] of this.#hasItems ? [] : listRecords(response.output).entries()) {
      this.#startItem(item, index)
      this.#endItem(item, index)
    }
    const { usage } = response
    this.#reply.finish(this.#earlyStop(response), {
      prompt: usage?.input_tokens,
      cacheRead: usage?.input_tokens_details?.cached_tokens,
      cacheWrite: usage?.input_tokens_details?.cache_write_tokens,
      output: usage?.output_tokens,
      thinking: usage?.output_tokens_details?.reasoning_tokens,
    })
  }

  #earlyStop({ status, incomplete_details }: Response): Reply['stop_reason'] | undefined {
    if (this.#isRefusal || incomplete_details?.reason === 'content_filter') return 'refusal'
    return status === 'incomplete' ? 'max_tokens' : undefined
  }

  #checked<Value>(value: Value): Value {
    if (isRecord(value)) return value
    throw malformed(this.#reply.service, 'an event that lacks its item or response')
  }
}

/** Not every server numbers its items. */
function toItemKey({ output_index, item_id, item }: Record<string, unknown>): unknown {
  return output_index ?? item_id ?? (isRecord(item) ? (item.id ?? item.call_id) : undefined)
}

function listRecords<Item>(list: Item[] | undefined): Item[] {
  return Array.isArray(list) ? list.filter((item) => isRecord(item)) : []
}
