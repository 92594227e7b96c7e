import type { Block, Message, ToolResultBlock, ToolUseBlock } from '../api/wire.js'
import { countPromptTokens } from '../util/pricing.js'
import { forEachInSlices } from '../util/time-slice.js'
import { type AssistantEntry, type Mark, type TreeEntry, toBlocks, type UserEntry } from './entries.js'
import { hasProviderMetadata } from './provider-metadata.js'
import { estimateContentTokens, estimateSpecTokens } from './tokens.js'

export type Prefix = Extract<Mark, { type: 'agent_kernel_prefix' }>

export const NO_RESULT =
  'The session stopped before this call had a result. It may or may not have taken effect, so check before you repeat it.'

/** What is left out of an entry because of a later mark. */
interface Omissions {
  /** Thinking and tool references, which are valid only under the prefix that they were made with. */
  bindings: boolean
  media: boolean
}

const NO_OMISSIONS: Omissions = { bindings: false, media: false }

const BARRIERS: readonly Mark['type'][] = [
  'agent_kernel_prefix',
  'agent_kernel_media_dropped',
  'agent_kernel_withdrawn',
]
const WITHDRAWN: Block = { type: 'text', text: '[A message that was too long is left out here.]' }

/** Whether this entry changes how the ones before it are sent. */
export function isBarrier(entry: TreeEntry): boolean {
  return entry.type === 'attachment' && BARRIERS.includes(entry.attachment?.type)
}

export function collectWithdrawn(chain: readonly TreeEntry[]): Set<string> {
  const marks = chain.filter((entry) => entry.type === 'attachment').map(({ attachment }) => attachment)
  return new Set(marks.flatMap((mark) => (mark?.type === 'agent_kernel_withdrawn' ? mark.uuids : [])))
}

/** Gives a test of whether the images and documents of an entry of this chain are left out. */
export function createMediaFilter(chain: readonly TreeEntry[]): (entry: TreeEntry, index: number) => boolean {
  const dropped = new Set<string>()
  let allBefore = 0
  for (const [index, entry] of chain.entries()) {
    if (entry.type !== 'attachment' || entry.attachment?.type !== 'agent_kernel_media_dropped') continue
    const { uuids } = entry.attachment
    if (!Array.isArray(uuids)) allBefore = index
    else for (const uuid of uuids) dropped.add(uuid)
  }
  return (entry, index) => index < allBefore || dropped.has(entry.uuid)
}

function isThinking(block: Block | undefined): boolean {
  return block?.type === 'thinking' || block?.type === 'redacted_thinking'
}

/**
 * What the model is sent, computed from entries. A live run and a resumed one take the same path, so both send the same
 * bytes, and whatever the entries are, the result is a conversation that the API accepts.
 */
export class History {
  prefix: Prefix | undefined
  /** What the model was last told about each topic. */
  readonly told = new Map<string, string>()
  /** The deferred tools that a `tool_reference` block has loaded. */
  readonly referenced = new Set<string>()
  /** The size of the last request and its reply, by the API's count. */
  countedTokens = 0
  /** An estimate of the rest. */
  addedTokens = 0

  #messages: Message[] = []
  /** How many of the messages have been handed out, and so may never change. */
  #sealed = 0
  readonly #callIds = new Set<string>()

  // The round that is still being put together.
  #replyId: string | undefined
  #reply: Block[] = []
  #calls: ToolUseBlock[] = []
  readonly #results = new Map<string, ToolResultBlock>()
  #userBlocks: Block[] = []
  #isParked = false

  static from(chain: readonly TreeEntry[]): History {
    const history = new History()
    for (const _ of history.#fold(chain));
    return history
  }

  /** As `from`, for a chain that was read back and may be of any length. */
  static async load(chain: readonly TreeEntry[]): Promise<History> {
    const history = new History()
    await forEachInSlices(history.#fold(chain), () => {})
    return history
  }

  /** Pauses after each entry. */
  *#fold(chain: readonly TreeEntry[]): Generator<void> {
    const lastBarrier = chain.findLastIndex(isBarrier)
    const isMediaDropped = createMediaFilter(chain)
    const withdrawn = collectWithdrawn(chain)
    for (const [index, entry] of chain.entries()) {
      if (withdrawn.has(entry.uuid)) this.#userBlocks.push(WITHDRAWN)
      else this.add(entry, { bindings: index < lastBarrier, media: isMediaDropped(entry, index) })
      yield
    }
    if (this.prefix && this.countedTokens === 0) {
      this.addedTokens += estimateContentTokens(this.prefix.system.join('')) + estimateSpecTokens(this.prefix.tools)
    }
  }

  get tokens(): number {
    return this.countedTokens + this.addedTokens
  }

  /** The last reply's calls that have no result. */
  get openCalls(): ToolUseBlock[] {
    return this.#calls.filter((call) => !this.#results.has(call.id))
  }

  get hasDeferredCall(): boolean {
    return this.#isParked && this.openCalls.length > 0
  }

  /** Whether the conversation ends with a reply that has no calls. That does not mean that its turn has ended. */
  get endsInReply(): boolean {
    if (this.#calls.length > 0 || this.#userBlocks.length > 0) return false
    return this.#reply.some((block) => !isThinking(block)) || this.#messages.at(-1)?.role !== 'user'
  }

  get lastAnswer(): string {
    return this.#reply.map((block) => (block.type === 'text' ? block.text : '')).join('')
  }

  /** Takes any entry but a barrier, which needs a new History. */
  add(entry: TreeEntry, losses: Omissions = NO_OMISSIONS): void {
    if (entry.type === 'assistant') this.#addAssistant(entry, losses)
    else if (entry.type === 'user') this.#addUser(entry, losses)
    else if (entry.type === 'attachment' && entry.attachment) this.#addMark(entry.attachment, losses)
  }

  /** The messages for a request. The array that is returned only ever grows. */
  seal(): readonly Message[] {
    this.#closeRound()
    this.#sealed = this.#messages.length
    return this.#messages
  }

  #addMark(mark: Mark, losses: Omissions): void {
    if (mark.type === 'agent_kernel_prefix') this.prefix = mark
    else if (mark.type === 'agent_kernel_parked') this.#isParked = true
    else if (mark.type === 'agent_kernel_unparked') this.#isParked = false
    else if (mark.type === 'queued_command' && mark.prompt) this.#addUserBlocks(toBlocks(mark.prompt), losses)
  }

  #addAssistant({ message, isApiErrorMessage }: AssistantEntry, losses: Omissions): void {
    if (isApiErrorMessage) return
    if (message.id === undefined || message.id !== this.#replyId || this.#userBlocks.length > 0) this.#closeRound()
    this.#replyId = message.id

    const blocks = toBlocks(message.content).filter((block) => this.#admitFromModel(block, losses))
    for (const block of blocks) this.#reply.push(block)
    const promptTokens = message.usage && !losses.bindings ? countPromptTokens(message.usage) : 0
    const tokens = promptTokens + (message.usage?.output_tokens ?? 0)
    // A stored count may be anything, and the next request's max_tokens is worked out from it.
    if (promptTokens > 0 && Number.isInteger(tokens)) {
      this.countedTokens = tokens
      this.addedTokens = 0
    } else {
      this.addedTokens += estimateContentTokens(blocks)
    }
  }

  #admitFromModel(block: Block, losses: Omissions): boolean {
    if (isThinking(block)) return !losses.bindings
    if (block.type !== 'tool_use') return !isBlank(block)
    if (this.#callIds.has(block.id)) return false
    this.#callIds.add(block.id)
    this.#calls.push(block)
    return true
  }

  #addUser({ message, topics }: UserEntry, losses: Omissions): void {
    const blocks = toBlocks(message.content)
    for (const [index, topic] of Array.isArray(topics) ? topics.entries() : []) {
      const block = blocks[index]
      if (block?.type === 'text') this.told.set(topic, block.text)
    }
    this.#addUserBlocks(blocks, losses)
  }

  #addUserBlocks(blocks: readonly Block[], losses: Omissions): void {
    const kept = this.#cleaned(blocks, losses)
    this.addedTokens += estimateContentTokens(kept)
    for (const block of kept) {
      if (block.type !== 'tool_result') this.#userBlocks.push(block)
      else if (!this.#results.has(block.tool_use_id)) this.#results.set(block.tool_use_id, block)
    }
  }

  #cleaned(blocks: readonly Block[], losses: Omissions): Block[] {
    return blocks.filter((block) => !isBlank(block)).map((block) => this.#cleanedBlock(block, losses))
  }

  #cleanedBlock(block: Block | { type: 'tool_reference'; tool_name: string }, losses: Omissions): Block {
    if ((block.type === 'image' || block.type === 'document') && losses.media) {
      return { type: 'text', text: `[The ${block.type} that was here is left out: the API could not process it.]` }
    }
    if (block.type === 'tool_reference') {
      if (losses.bindings) return { type: 'text', text: `Loaded ${block.tool_name}.` }
      this.referenced.add(block.tool_name)
    }
    if (block.type === 'tool_result' && Array.isArray(block.content)) {
      return { ...block, content: this.#cleaned(block.content as Block[], losses) as ToolResultBlock['content'] }
    }
    // The provider places the cache marks, and the API takes only four.
    return 'cache_control' in block ? ({ ...block, cache_control: undefined } as Block) : (block as Block)
  }

  #closeRound(): void {
    // The API refuses a reply that ends in thinking, as one does that was cut short.
    const isLateMetadata = this.#calls.length > 0 && hasProviderMetadata(this.#reply.at(-1))
    while (!isLateMetadata && isThinking(this.#reply.at(-1))) this.#reply.pop()
    if (this.#reply.length > 0) {
      if (this.#messages.length === 0)
        this.#pushUser([{ type: 'text', text: '(The start of this conversation is lost.)' }])
      this.#messages.push({ role: 'assistant', content: this.#reply })
    }

    const results = this.#calls.map(({ id }) => this.#results.get(id) ?? errorResult(id, NO_RESULT))
    if (results.length + this.#userBlocks.length > 0) this.#pushUser([...results, ...this.#userBlocks])

    this.#isParked = false
    this.#replyId = undefined
    this.#reply = []
    this.#calls = []
    this.#results.clear()
    this.#userBlocks = []
  }

  /** Two user messages in a row become one, since the chat templates of local models need the roles to alternate. */
  #pushUser(content: Block[]): void {
    const last = this.#messages.at(-1)
    if (last?.role !== 'user') {
      this.#messages.push({ role: 'user', content })
      return
    }
    if (this.#sealed !== this.#messages.length) {
      for (const block of content) last.content.push(block)
      return
    }
    this.#messages = [...this.#messages]
    this.#sealed = 0
    this.#messages[this.#messages.length - 1] = { role: 'user', content: [...last.content, ...content] }
  }
}

function isBlank(block: Block): boolean {
  return block.type === 'text' && !/\S/.test(block.text ?? '')
}

export function errorResult(toolUseId: string, text: string): ToolResultBlock {
  return { type: 'tool_result', tool_use_id: toolUseId, content: text, is_error: true }
}
