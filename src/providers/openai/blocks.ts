import type { ModelRequest } from '../../api/provider.js'
import type { StreamEvent, ToolSpec } from '../../api/wire.js'
import { JsonScanner } from '../../util/json-scanner.js'
import { checkReplySize } from '../../util/reply-limits.js'
import { callIds } from '../call-ids.js'
import { asText } from '../json.js'
import type { OnEvent } from '../messages/events.js'
import { type Metadata, mergeMetadata, toSignature } from './metadata.js'
import { realName } from './tool-names.js'

export interface CallDelta {
  index?: unknown
  id?: string | null
  function?: { name?: string | null; arguments?: unknown }
  extra_content?: unknown
}

interface PendingBlock {
  readonly type: 'text' | 'thinking' | 'tool_use'
  id?: string | null
  name: string
  /** Has seen all of a call's arguments so far. */
  readonly json: JsonScanner
  /** Whether there is more than white space in its text. */
  hasText: boolean
  unsent: string
  isStarted: boolean
  /** Becomes the signature of a thinking block. */
  metadata?: Metadata
  extraContent?: unknown
}

/** Chat Completions may interleave the parts of a reply; the Messages API sends one block after another. */
export class BlockSequencer {
  /** The total length of all text and arguments so far. */
  length = 0
  /** The `extra_content` of the calls that have ended, by their ids. */
  readonly extraContents = new Map<string, unknown>()
  readonly #emit: (event: object) => void
  readonly #assignId: (given: unknown) => string
  readonly #tools: readonly ToolSpec[]
  readonly #drafts: PendingBlock[] = []
  readonly #calls = new Map<unknown, PendingBlock>()
  /** The block that is being sent. Those behind it wait. */
  #index = 0
  #heldChars = 0

  constructor(onEvent: OnEvent, { messages, tools }: ModelRequest) {
    this.#emit = (event) => onEvent(event as StreamEvent)
    this.#assignId = callIds(messages)
    this.#tools = tools
  }

  get hasCalls(): boolean {
    return this.#calls.size > 0
  }

  /** Whether metadata can be added without coming between the pieces of a text, or after the last one. */
  get isBeforeContent(): boolean {
    return (this.#drafts.at(-1)?.type ?? 'thinking') === 'thinking'
  }

  /** Counts data that is kept for later against the limit on a reply's size. */
  countHeld(data: unknown): void {
    this.#heldChars += JSON.stringify(data ?? '').length
    this.#checkSize()
  }

  /** Adds to the thinking block that is open, or else to a new and empty one. */
  addMetadata(metadata: Metadata): void {
    const draft = this.#extend('thinking')
    draft.metadata = mergeMetadata(draft.metadata ?? {}, metadata)
    this.#send()
  }

  addText(type: 'text' | 'thinking', text: string): void {
    const draft = this.#extend(type)
    draft.hasText ||= text.trim() !== ''
    draft.unsent += text
    this.length += text.length
    this.#send()
  }

  addToCall({ index, id, function: part, extra_content }: CallDelta): void {
    const given = part?.arguments ?? ''
    const json = typeof given === 'string' ? given : JSON.stringify(given)
    const known = this.#calls.get(index)
    // Some servers give every call the same index, and some repeat the id and the name in every piece.
    const isAnother = known?.name && part?.name && ((id && id !== known.id) || (json.trim() && isWhole(known)))
    const draft = known && !isAnother ? known : this.#open('tool_use')
    this.#calls.set(index, draft)
    draft.id ||= id
    draft.name ||= asText(part?.name)
    if (extra_content) this.countHeld(extra_content)
    draft.extraContent ||= extra_content
    draft.json.scan(json)
    draft.unsent += json
    this.length += json.length
    this.#send()
  }

  closeAll(): void {
    while (this.#index < this.#drafts.length) this.#close()
  }

  #extend(type: 'text' | 'thinking'): PendingBlock {
    const last = this.#index < this.#drafts.length ? this.#drafts.at(-1) : undefined
    return last?.type === type ? last : this.#open(type)
  }

  #open(type: PendingBlock['type']): PendingBlock {
    while (this.#isCurrentComplete()) this.#close()
    const draft: PendingBlock = {
      type,
      name: '',
      json: new JsonScanner(),
      hasText: false,
      unsent: '',
      isStarted: false,
    }
    this.#drafts.push(draft)
    return draft
  }

  #isCurrentComplete(): boolean {
    const current = this.#drafts[this.#index]
    return current !== undefined && isWhole(current)
  }

  #close(): void {
    const draft = this.#drafts[this.#index] as PendingBlock
    if (draft.type === 'tool_use') draft.name ||= 'unnamed'
    this.#send()
    if (draft.metadata) {
      const delta = { type: 'signature_delta', signature: toSignature(draft.metadata) }
      this.#emit({ type: 'content_block_delta', index: this.#index, delta })
    }
    if (draft.extraContent) this.extraContents.set(asText(draft.id), draft.extraContent)
    if (draft.isStarted) this.#emit({ type: 'content_block_stop', index: this.#index++ })
    else this.#drafts.splice(this.#index, 1)
  }

  /** The loop cannot count what waits here. */
  #checkSize(): void {
    checkReplySize({ chars: this.length + this.#heldChars, blocks: this.#drafts.length })
  }

  #send(): void {
    this.#checkSize()
    const index = this.#index
    const draft = this.#drafts[index]
    if (!draft) return
    if (!draft.isStarted) {
      // Models put blank lines around their calls. Those alone do not start a block.
      const content = draft.type === 'tool_use' ? draft.name : draft.hasText || draft.metadata
      if (!content) return
      if (draft.type === 'tool_use') draft.id = this.#assignId(draft.id)
      this.#emit({ type: 'content_block_start', index, content_block: this.#toStartBlock(draft) })
      draft.isStarted = true
    }
    if (draft.unsent) this.#emit({ type: 'content_block_delta', index, delta: toDelta(draft) })
    draft.unsent = ''
  }

  #toStartBlock({ type, id, name }: PendingBlock): object {
    if (type === 'tool_use') return { type, id, name: realName(name, this.#tools), input: {} }
    return type === 'text' ? { type, text: '' } : { type, thinking: '', signature: '' }
  }
}

function isWhole({ type, name, json }: PendingBlock): boolean {
  return type !== 'tool_use' || (Boolean(name) && json.deepest > 0 && json.depth === 0)
}

function toDelta({ type, unsent }: PendingBlock): object {
  if (type === 'tool_use') return { type: 'input_json_delta', partial_json: unsent }
  return type === 'text' ? { type: 'text_delta', text: unsent } : { type: 'thinking_delta', thinking: unsent }
}
