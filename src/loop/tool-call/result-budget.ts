import type { Block, ToolContent } from '../../api/wire.js'
import { ToolError } from '../../ports/tool.js'
import { measureJson } from '../../util/objects.js'
import { abridgeOutput } from '../record.js'
import type { Turn } from '../turn.js'
import { resultText } from './result-size.js'

const MB = 2 ** 20
/** Twice what the largest context window holds. */
const MAX_TEXT_CHARS = 8_000_000
/** Of the outputs that the program gets, which may each hold a whole file. */
const MAX_OUTPUT_CHARS = 64 * MB
/** Media is counted in base64. A request may be 32 MB, so a context that holds more is compacted. */
const MAX_REPLY_MEDIA = 30 * MB
const COMPACT_AT_MEDIA = 32 * MB
const MAX_CONTEXT_MEDIA = 64 * MB

/** What the results of one reply may hold together. */
export class ResultBudget {
  readonly #turn: Turn
  #textChars = 0
  #outputChars = 0
  #media = 0
  #earlierMedia: number | undefined
  readonly #mediaByCall = new Map<string, number>()

  constructor(turn: Turn) {
    this.#turn = turn
  }

  /** Refuses a call before it starts, so that no result of one that has run is lost. */
  requireRoom(): void {
    if (this.#textChars <= MAX_TEXT_CHARS) return
    throw new ToolError(`Not run: the results of one reply may hold ${MAX_TEXT_CHARS} characters. Make fewer calls.`)
  }

  /** Sets how much media a call's result holds. Throws if there is no room for it. */
  reserveMedia(callId: string, size: number): void {
    const total = this.#media - (this.#mediaByCall.get(callId) ?? 0) + size
    if (size > 0) this.#requireMediaRoom(total)
    this.#media = total
    this.#mediaByCall.set(callId, size)
  }

  /** Counts a result, and returns it with a notice in the place of media for which there is no room. */
  addContent(callId: string, content: ToolContent): ToolContent {
    const text = resultText(content)
    this.#textChars += text.length
    try {
      this.reserveMedia(callId, measureMedia(content))
    } catch (error) {
      this.reserveMedia(callId, 0)
      return `${text}\n(${(error as ToolError).message})`.trimStart()
    }
    return content
  }

  /** Counts an output, and returns as much of it as the program gets. */
  addOutput(output: unknown): unknown {
    if (this.#outputChars > MAX_OUTPUT_CHARS) return abridgeOutput(output)
    this.#outputChars += measureJson(output, MAX_OUTPUT_CHARS)
    return output
  }

  #requireMediaRoom(total: number): void {
    if (total > MAX_REPLY_MEDIA) {
      throw new ToolError(
        `Not shown: the images and documents of one reply may be ${MAX_REPLY_MEDIA / MB} MB in base64. Ask for fewer at a time.`,
      )
    }
    this.#earlierMedia ??= this.#turn.agent.transcript.chain.reduce(
      (sum, entry) => sum + (entry.type === 'user' ? measureMedia(entry.message.content) : 0),
      0,
    )
    if (this.#earlierMedia + total > COMPACT_AT_MEDIA) this.#turn.mustCompact = true
    if (this.#earlierMedia + total > MAX_CONTEXT_MEDIA) {
      throw new ToolError(
        `Not shown: the images and documents of a conversation may be ${MAX_CONTEXT_MEDIA / MB} MB in base64, until it is compacted.`,
      )
    }
  }
}

function measureMedia(content: ToolContent | readonly Block[] | undefined): number {
  if (!Array.isArray(content)) return 0
  let size = 0
  for (const block of content as Block[]) {
    if (block.type === 'tool_result') size += measureMedia(block.content as ToolContent)
    if (block.type !== 'image' && block.type !== 'document') continue
    if (block.source?.type === 'base64') size += block.source.data?.length ?? 0
  }
  return size
}
