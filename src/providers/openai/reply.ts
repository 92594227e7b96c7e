import type { ProviderError } from '../../api/errors.js'
import type { ModelRequest } from '../../api/provider.js'
import type { Reply, StreamEvent } from '../../api/wire.js'
import { type Service, toProviderError } from '../failures.js'
import { asCount } from '../json.js'
import type { OnEvent } from '../messages/events.js'
import { BlockSequencer } from './blocks.js'

/** A server's counts of tokens, unchecked. `prompt` includes the two counts of the cache. */
type Counts = Record<'prompt' | 'cacheRead' | 'cacheWrite' | 'output' | 'thinking', unknown>

const BYTES_PER_TOKEN = 4

/** Writes one reply as the events of the Messages API. */
export class ReplyWriter {
  readonly blocks: BlockSequencer
  readonly service: Service
  isStarted = false
  readonly #model: string
  readonly #emit: (event: object) => void
  readonly #sentBytes: number

  constructor(request: ModelRequest, service: Service, onEvent: OnEvent, sentBytes: number) {
    this.blocks = new BlockSequencer(onEvent, request)
    this.service = service
    this.#model = request.model.id
    this.#emit = (event) => onEvent(event as StreamEvent)
    this.#sentBytes = sentBytes
  }

  toError(body: unknown): ProviderError {
    return toProviderError({ body }, this.service, this.#model)
  }

  ensureStarted(): void {
    if (this.isStarted) return
    this.isStarted = true
    const message = {
      id: `msg_${crypto.randomUUID()}`,
      type: 'message',
      role: 'assistant',
      model: this.#model,
      content: [],
      stop_reason: null,
      stop_sequence: null,
      usage: { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 },
    }
    this.#emit({ type: 'message_start', message })
  }

  /** `earlyStop` is absent if the model said all that it meant to. */
  finish(earlyStop: Reply['stop_reason'] | undefined, counts: Counts): void {
    this.blocks.closeAll()
    const stop_reason = earlyStop ?? (this.blocks.hasCalls ? 'tool_use' : 'end_turn')
    this.#emit({ type: 'message_delta', delta: { stop_reason, stop_sequence: null }, usage: this.#toUsage(counts) })
    this.#emit({ type: 'message_stop' })
  }

  /** A server that counts nothing gets an estimate, because compaction and budgets go by these figures. */
  #toUsage(counts: Counts): object {
    const prompt = asCount(counts.prompt) ?? Math.ceil(this.#sentBytes / BYTES_PER_TOKEN)
    const read = asCount(counts.cacheRead) ?? 0
    const written = asCount(counts.cacheWrite) ?? 0
    const thinking_tokens = asCount(counts.thinking)
    return {
      input_tokens: Math.max(prompt - read - written, 0),
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written,
      output_tokens: asCount(counts.output) ?? Math.ceil(this.blocks.length / BYTES_PER_TOKEN),
      ...(thinking_tokens ? { output_tokens_details: { thinking_tokens } } : {}),
    }
  }
}
