import { ProviderError } from '../../api/errors.js'
import type { Block, Reply, StreamEvent, ToolUseBlock } from '../../api/wire.js'
import { isRecord, isTooDeep, MAX_DEPTH } from '../../util/objects.js'
import { head } from '../../util/text.js'

/** Twenty times what the largest output limit can hold. */
const MAX_REPLY_CHARS = 10_000_000

type BlockDelta = Extract<StreamEvent, { type: 'content_block_delta' }>['delta']

interface OpenBlock {
  block: Block
  json: string
}

/** Builds a reply from stream events, which it leaves as they are. */
export class ReplyAssembler {
  /** All of the reply but its content. */
  head: Reply | undefined
  /** The blocks that have ended. */
  readonly blocks: Block[] = []
  /** Why the input of a call, by its id, could not be parsed. */
  readonly inputErrors = new Map<string, string>()
  isComplete = false
  readonly #open = new Map<number, OpenBlock>()
  #chars = 0

  get calls(): ToolUseBlock[] {
    return this.blocks.filter((block) => block.type === 'tool_use')
  }

  get text(): string {
    return this.blocks.map((block) => (block.type === 'text' ? block.text : '')).join('')
  }

  add(event: StreamEvent): void {
    switch (event.type) {
      case 'message_start':
        if (!isRecord(event.message)) throw malformed('message_start holds no message')
        this.head = { ...event.message, usage: { ...event.message.usage } }
        break
      case 'content_block_start':
        if (!this.head || !isRecord(event.content_block)) throw malformed('a block starts out of place')
        this.#open.set(event.index, { block: { ...event.content_block } as Block, json: '' })
        break
      case 'content_block_delta':
        this.#extend(event.index, event.delta)
        break
      case 'content_block_stop':
        this.#close(event.index)
        break
      case 'message_delta':
        if (!this.head) throw malformed('message_delta comes before message_start')
        this.head = { ...this.head, ...event.delta, usage: { ...this.head.usage, ...withoutNulls(event.usage) } }
        break
      case 'message_stop':
        if (!this.head) throw malformed('message_stop comes before message_start')
        // At the output limit the last block may be left open.
        for (const index of this.#open.keys()) this.#close(index)
        this.isComplete = true
    }
  }

  /** Ends the text that was streaming when the reply was interrupted. */
  closeText(): void {
    for (const [index, { block }] of this.#open) {
      if (block.type === 'text') this.#close(index)
    }
  }

  #extend(index: number, delta: BlockDelta): void {
    const open = this.#open.get(index)
    if (!open || !isRecord(delta)) throw malformed(`a delta is for block ${index}, which is not open`)
    const { block } = open
    if (delta.type === 'input_json_delta') {
      open.json += this.#count(delta.partial_json)
    } else if (block.type === 'text') {
      if (delta.type === 'text_delta') block.text += this.#count(delta.text)
      if (delta.type === 'citations_delta') block.citations = [...(block.citations ?? []), delta.citation]
    } else if (block.type === 'thinking') {
      if (delta.type === 'thinking_delta') block.thinking += this.#count(delta.thinking)
      if (delta.type === 'signature_delta') block.signature = delta.signature
    }
  }

  #count(piece: string | undefined): string {
    this.#chars += piece?.length ?? 0
    if (this.#chars > MAX_REPLY_CHARS) throw malformed(`the reply is longer than ${MAX_REPLY_CHARS} characters`)
    return piece ?? ''
  }

  #close(index: number): void {
    const open = this.#open.get(index)
    if (!open) return
    this.#open.delete(index)
    const { block, json } = open
    if (block.type === 'tool_use' || block.type === 'server_tool_use') block.input = this.#parseInput(block, json)
    if (block.type !== 'text' || block.text) this.blocks.push(block)
  }

  #parseInput(block: { id: string; input: unknown }, json: string): unknown {
    try {
      const input: unknown = json.trim() ? JSON.parse(json) : (block.input ?? {})
      if (isRecord(input) && !isTooDeep(input)) return input
      this.inputErrors.set(block.id, `The input must be a JSON object, nested at most ${MAX_DEPTH} deep.`)
    } catch {
      this.inputErrors.set(block.id, `The input is not valid JSON: ${head(json, 200)}`)
    }
    return {}
  }
}

function malformed(fault: string): ProviderError {
  return new ProviderError('connection', `The model's stream is malformed: ${fault}.`)
}

function withoutNulls(usage: object | undefined): object {
  return Object.fromEntries(Object.entries(usage ?? {}).filter(([, value]) => value !== null))
}
