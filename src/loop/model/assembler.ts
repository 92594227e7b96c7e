import { ProviderError } from '../../api/errors.js'
import type { Block, Reply, StreamEvent, ToolUseBlock } from '../../api/wire.js'
import { JsonScanner, MAX_JSON_FIELDS } from '../../util/json-scanner.js'
import { isRecord, isTooDeep, MAX_DEPTH } from '../../util/objects.js'
import { checkReplySize, type ReplySize } from '../../util/reply-limits.js'
import { head } from '../../util/text.js'

/** All of a reply but its content. It is stored again with every block. */
const MAX_HEAD_CHARS = 16_384

type BlockDelta = Extract<StreamEvent, { type: 'content_block_delta' }>['delta']

interface OpenBlock {
  block: Block
  json: string
  scanner?: JsonScanner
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
  readonly #size: ReplySize = { chars: 0, blocks: 0, events: 0, values: 0 }
  #headChars = 0

  get calls(): ToolUseBlock[] {
    return this.blocks.filter((block) => block.type === 'tool_use')
  }

  get text(): string {
    return this.blocks.map((block) => (block.type === 'text' ? block.text : '')).join('')
  }

  add(event: StreamEvent): void {
    this.#grow('events', 1)
    switch (event.type) {
      case 'message_start':
        if (!isRecord(event.message)) throw malformed('message_start holds no message')
        this.#setHead({ ...event.message, usage: { ...asRecord(event.message.usage) } } as Reply)
        break
      case 'content_block_start':
        if (!this.head || !isRecord(event.content_block)) throw malformed('a block starts out of place')
        this.#start(event.index, event.content_block as Block)
        break
      case 'content_block_delta':
        this.#extend(event.index, event.delta)
        break
      case 'content_block_stop':
        this.#close(event.index)
        break
      case 'message_delta':
        if (!this.head) throw malformed('message_delta comes before message_start')
        this.#setHead({
          ...this.head,
          ...asRecord(event.delta),
          usage: { ...this.head.usage, ...withoutNulls(event.usage) },
        })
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

  #setHead(reply: Reply): void {
    this.#headChars = JSON.stringify({ ...reply, content: undefined }).length
    if (this.#headChars > MAX_HEAD_CHARS) throw malformed(`its metadata is longer than ${MAX_HEAD_CHARS} characters`)
    this.#grow('chars', this.#headChars)
    this.head = reply
  }

  #start(index: number, block: Block): void {
    this.#grow('blocks', 1)
    this.#grow('chars', this.#headChars)
    const copy = { ...this.#countData(block) }
    if (copy.type === 'text' && copy.citations) copy.citations = [copy.citations].flat()
    this.#open.set(index, { block: copy, json: '' })
  }

  #extend(index: number, delta: BlockDelta): void {
    const open = this.#open.get(index)
    if (!open || !isRecord(delta)) throw malformed(`a delta is for block ${index}, which is not open`)
    const { block } = open
    if (delta.type === 'input_json_delta') {
      const piece = this.#count(delta.partial_json)
      open.json += piece
      open.scanner ??= new JsonScanner()
      const before = open.scanner.values
      this.#grow('values', open.scanner.scan(piece).values - before)
    } else if (block.type === 'text') {
      if (delta.type === 'text_delta') block.text += this.#count(delta.text)
      if (delta.type === 'citations_delta') {
        block.citations ||= []
        block.citations.push(this.#countData(delta.citation))
      }
    } else if (block.type === 'thinking') {
      if (delta.type === 'thinking_delta') block.thinking += this.#count(delta.thinking)
      if (delta.type === 'signature_delta') block.signature = this.#count(delta.signature)
    }
  }

  #count(piece: unknown): string {
    const text = piece ?? ''
    if (typeof text !== 'string') throw malformed('a delta holds something other than text')
    this.#grow('chars', text.length)
    return text
  }

  #countData<Data>(data: Data): Data {
    this.#grow('values', new JsonScanner().scan(this.#count(JSON.stringify(data))).values)
    return data
  }

  #grow(measure: keyof ReplySize, amount: number): void {
    this.#size[measure] += amount
    checkReplySize(this.#size)
  }

  #close(index: number): void {
    const open = this.#open.get(index)
    if (!open) return
    this.#open.delete(index)
    const { block } = open
    if (block.type === 'tool_use' || block.type === 'server_tool_use') block.input = this.#parseInput(block, open)
    if (block.type !== 'text' || block.text) this.blocks.push(block)
  }

  #parseInput(block: { id: string; input: unknown }, { json, scanner }: OpenBlock): unknown {
    if (scanner && scanner.widest > MAX_JSON_FIELDS) {
      this.inputErrors.set(block.id, `No object in the input may have more than ${MAX_JSON_FIELDS} fields.`)
      return {}
    }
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

/** Spreading a string would make a field of each character. */
function asRecord(value: unknown): object {
  return isRecord(value) ? value : {}
}

function withoutNulls(usage: object | undefined): object {
  return Object.fromEntries(Object.entries(asRecord(usage)).filter(([, value]) => value !== null))
}
