// What one run adds to its prompt's log, and the deltas that it passes on beside that.
import { randomUUID } from 'node:crypto'
import type { SDKMessage } from '../api/index.js'
import type { StreamEvent } from '../api/wire.js'
import type { RunStep } from '../ports/supervisor.js'
import type { StoreWriter } from '../sessions/store-writer.js'
import { toBlocks } from '../transcript/entries.js'
import { type LoggedEvent, type LogItem, type QueuedPrompt, stamp } from './formats.js'
import type { Lease } from './lease.js'
import type { RunOptions, SessionDelta } from './types.js'

/** With more messages than this unsent, the run waits for the database. */
const HIGH_WATER = 500
/** As JSON a piece may be six times this, and it has to fit into one notice. */
const DELTA_PIECE = /.{1,600}/gsu

type RequestEnd = Extract<RunStep, { kind: 'request_ended' }>

export class RunLog {
  /** The ids of the prompts that have entered the conversation, and of the calls that have their results. */
  readonly finished = new Set<string>()
  /** Set once the agent's function has given them. */
  options: RunOptions & { includePartialMessages?: boolean } = {}
  readonly #lease: Lease
  readonly #writer: StoreWriter
  /** What `describeTool` said of each open call. */
  readonly #tools = new Map<string, unknown>()
  #requestId: string | undefined
  /** A reply's messages from its first call on. A reader might act on a call, so it must not be one that is retracted. */
  #held: { message: SDKMessage; id: string }[] = []
  /** The block that is being written. */
  #block: { id: string; pieces: number } | undefined

  constructor(lease: Lease, past: LogItem[]) {
    this.#lease = lease
    this.#writer = lease.log(past.length)
    for (const item of past) this.#track(item)
  }

  /** Whether an earlier run died during a request. */
  get hasOpenRequest(): boolean {
    return this.#requestId !== undefined
  }

  add(event: LoggedEvent, id?: string): void {
    this.#write(stamp(event, id))
  }

  addPrompt(promptId: string, { prompt, data }: QueuedPrompt): void {
    if (!this.finished.has(promptId)) this.add({ type: 'begin', prompt, data }, promptId)
  }

  addMessage(message: SDKMessage): void {
    if (message.type === 'stream_event') {
      // Only for `messages`, which yields all that `query` would. With no id it is not part of the history.
      if (this.options.includePartialMessages) this.#write({ type: 'message', message })
      return
    }
    const isReply = message.type === 'assistant' && message.parent_tool_use_id === null
    const id = (isReply && this.#block?.id) || randomUUID()
    if (isReply) this.#block = undefined

    const startsHolding = isReply && this.hasOpenRequest && findToolBlock(message) !== undefined
    const holds = (startsHolding || this.#held.length > 0) && !this.options.includePartialMessages
    if (holds) this.#held.push({ message, id })
    else this.add({ type: 'message', message, tool: this.#describeTool(message) }, id)
  }

  /** Keeps a message for `messages`, and out of the history. */
  addRetracted(message: SDKMessage): void {
    this.#write({ type: 'message', message })
  }

  endRequest({ usage, isRetracted }: Omit<RequestEnd, 'kind'>): void {
    const startId = this.#requestId as string
    this.#requestId = undefined
    this.#block = undefined
    for (const { message, id } of this.#held.splice(0)) {
      if (isRetracted) this.addRetracted(message)
      else this.add({ type: 'message', message, tool: this.#describeTool(message) }, id)
    }
    this.add({ type: 'request_ended', startId, usage, isError: isRetracted })
  }

  /** A delta goes out only after what precedes it is stored, so that a reader gets them in order. */
  async passOn(event: StreamEvent): Promise<void> {
    const isThinking = event.type === 'content_block_start' && event.content_block.type === 'thinking'
    const text = event.type === 'content_block_delta' && event.delta.type === 'text_delta' ? event.delta.text : ''
    if (!this.options.streamDeltas || !(isThinking || text)) return
    if (!this.#block) {
      await this.flush()
      this.#block = { id: randomUUID(), pieces: 0 }
    }
    const block: SessionDelta['block'] = isThinking ? 'thinking' : 'text'
    for (const piece of text.match(DELTA_PIECE) ?? ['']) {
      this.#lease.publish({ type: 'delta', id: this.#block.id, index: this.#block.pieces++, block, text: piece })
    }
  }

  get isBehind(): boolean {
    return this.#writer.unsent.length > HIGH_WATER
  }

  flush(): Promise<void> {
    return this.#writer.flush()
  }

  #describeTool(message: SDKMessage): unknown {
    const block = findToolBlock(message)
    return block && (block.name === undefined ? this.#tools.get(block.id) : this.options.describeTool?.(block.name))
  }

  #write(item: LogItem): void {
    this.#track(item)
    this.#writer.add(serialize(item))
  }

  #track(item: LogItem): void {
    if (item.type === 'begin') this.finished.add(item.id as string)
    if (item.type === 'request_started') this.#requestId = item.id
    if (item.type === 'request_ended') this.#requestId = undefined
    if (item.type !== 'message') return
    const block = findToolBlock(item.message)
    if (block?.name !== undefined) this.#tools.set(block.id, item.tool)
    else if (block) {
      this.#tools.delete(block.id)
      this.finished.add(block.id)
    }
  }
}

/** The call that a message makes, or with no `name`, the one whose result it is. A message has at most one. */
export function findToolBlock(message: SDKMessage): { id: string; name?: string } | undefined {
  if (message.type !== 'assistant' && message.type !== 'user') return undefined
  const [block] = toBlocks(message.message.content as Parameters<typeof toBlocks>[0])
  if (block?.type === 'tool_use') return block
  return block?.type === 'tool_result' ? { id: block.tool_use_id } : undefined
}

function serialize(item: LogItem): string {
  try {
    return JSON.stringify(item)
  } catch (error) {
    if (item.type !== 'message') throw error
    // A custom tool's data for the program may hold a cycle or a BigInt.
    return JSON.stringify({ ...item, message: { ...item.message, tool_use_result: undefined } })
  }
}
