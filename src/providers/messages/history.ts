import type { ModelRequest } from '../../api/provider.js'
import type { Block, Message, ToolSpec } from '../../api/wire.js'
import { type Body, GrowingBytes, toJson } from '../json.js'
import { type Dialect, refersToTools, toDialect } from './dialects.js'

export const CACHE_MARK = ',"cache_control":{"type":"ephemeral"}'

/** A mark finds an earlier cache entry only within this many blocks. */
const LOOK_BACK_BLOCKS = 20

const histories = new WeakMap<readonly Message[], EncodedHistory>()

/** The items of a request's `messages`. Only what is new since the last request with the same array is encoded. */
export function encodeHistory({ messages, tools }: ModelRequest, dialect: Dialect, cache: boolean): Body {
  let history = histories.get(messages)
  if (!history?.isReusable(dialect, tools)) {
    history = new EncodedHistory(dialect)
    histories.set(messages, history)
  }
  history.catchUp(messages, tools)
  return history.parts(cache)
}

/**
 * The encoded messages of one conversation. The last message is left open, so that a following one of the same role is
 * merged into it, as chat templates require.
 */
class EncodedHistory {
  readonly #bytes = new GrowingBytes()
  readonly #dialect: Dialect
  #count = 0
  #role: Message['role'] | undefined
  #endsInResult = false
  /** Set once a block names a tool, since what is sent for it depends on whether that tool is still offered. */
  #tools: readonly ToolSpec[] | undefined
  /** Where a cache mark fits into the last block, and into the last block of the request before. */
  #end: number | undefined
  #previousEnd: number | undefined
  #blocksSincePrevious = 0

  constructor(dialect: Dialect) {
    this.#dialect = dialect
  }

  isReusable(dialect: Dialect, tools: readonly ToolSpec[]): boolean {
    return dialect === this.#dialect && (this.#tools ?? tools) === tools
  }

  catchUp(messages: readonly Message[], tools: readonly ToolSpec[]): void {
    for (let end = this.#count + 1; end <= messages.length; end++) {
      const { role } = messages[end - 1] as Message
      if (messages[end]?.role === role) continue
      const content = messages.slice(this.#count, end).flatMap((message) => message.content)
      if (content.some(refersToTools)) this.#tools = tools
      const blocks = toDialect(content, role, this.#dialect, tools)
      // All are encoded before any is written, so that one that cannot be leaves no half message behind.
      const encoded = blocks.map((block) => [block, toJson(block)] as const)
      for (const [block, json] of encoded) this.#append(role, block, json)
      this.#count = end
    }
  }

  parts(cache: boolean): Body {
    const isOutOfSight = this.#blocksSincePrevious >= LOOK_BACK_BLOCKS && this.#previousEnd !== this.#end
    const marks = cache ? [isOutOfSight ? this.#previousEnd : undefined, this.#end] : []
    const parts: (string | Buffer)[] = []
    let start = 0
    for (const mark of marks) {
      if (mark === undefined) continue
      parts.push(...this.#bytes.views(start, mark), CACHE_MARK)
      start = mark
    }
    parts.push(...this.#bytes.views(start), this.#role ? ']}' : '')
    return parts
  }

  #append(role: Message['role'], block: Block, json: string): void {
    const isResult = block.type === 'tool_result'
    // llama.cpp moves the text of a message ahead of its results, between them and their calls.
    const mustPart = this.#dialect === 'plain' && this.#endsInResult && !isResult
    const isSameTurn = role === this.#role && !mustPart
    if (!isSameTurn && role === 'assistant') {
      this.#previousEnd = this.#end
      this.#blocksSincePrevious = 0
    }
    this.#bytes.append(isSameTurn ? ',' : `${this.#role ? ']},' : ''}{"role":"${role}","content":[`)
    this.#bytes.append(json)
    this.#role = role
    this.#endsInResult = isResult
    this.#blocksSincePrevious++
    if (block.type !== 'thinking' && block.type !== 'redacted_thinking') this.#end = this.#bytes.length - '}'.length
  }
}
