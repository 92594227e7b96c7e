import { AgentKernelError } from '../api/errors.js'
import type { SDKUserMessage } from '../api/index.js'
import type { PendingInput } from '../ports/caller.js'
import { unlessAborted } from '../util/abort.js'
import { isRecord, isTooDeep, MAX_DEPTH } from '../util/objects.js'
import { errorMessage } from '../util/text.js'
import { Wakeup } from '../util/wakeup.js'

/** Past this the input is left unread until some has been answered. */
const MAX_WAITING = 1000

export type QueryPrompt = string | AsyncIterable<SDKUserMessage>

/** The queue from the caller to the conversation. Several prompts may feed it at once. */
export class InputQueue implements PendingInput {
  readonly waiting: SDKUserMessage[] = []
  readonly changed = new Wakeup()
  onUrgent: (() => void) | undefined
  #openSources = 0

  get isOpen(): boolean {
    return this.#openSources > 0
  }

  /** Reads a prompt to its end. Rejects if it throws, or yields what is not a message. */
  async feed(prompt: QueryPrompt, signal: AbortSignal): Promise<void> {
    if (typeof prompt === 'string') {
      this.#add({ type: 'user', message: { role: 'user', content: prompt }, parent_tool_use_id: null })
      return
    }
    this.#openSources++
    try {
      await this.#drain(prompt, signal)
    } catch (cause) {
      if (signal.aborted) return
      throw new AgentKernelError('input_failed', `The prompt failed: ${errorMessage(cause)}`, { cause })
    } finally {
      this.#openSources--
      this.changed.notify()
    }
  }

  takeWhile(fits: (message: SDKUserMessage, index: number) => boolean): SDKUserMessage[] {
    const end = this.waiting.findIndex((message, index) => !fits(message, index))
    this.changed.notify()
    return this.waiting.splice(0, end < 0 ? this.waiting.length : end)
  }

  async #drain(source: AsyncIterable<SDKUserMessage>, signal: AbortSignal): Promise<void> {
    const iterator = source[Symbol.asyncIterator]()
    try {
      for (;;) {
        const { done, value } = await unlessAborted(iterator.next(), signal)
        if (done) return
        this.#add(value)
        while (this.waiting.length >= MAX_WAITING) await this.changed.wait(signal)
      }
    } catch (error) {
      // Not awaited: a generator that is waiting for its next message ends only when that comes.
      Promise.resolve(iterator.return?.()).catch(() => {})
      throw error
    }
  }

  #add(message: SDKUserMessage): void {
    const content: unknown = message?.message?.content
    if (typeof content !== 'string' && !(Array.isArray(content) && content.every(isBlock))) {
      throw new TypeError(
        "each item must be { type: 'user', message: { role: 'user', content } }, with text or blocks as content",
      )
    }
    if (isTooDeep(content)) throw new RangeError(`a message is nested more than ${MAX_DEPTH} deep`)
    this.waiting.push(message)
    if (message.priority === 'now') this.onUrgent?.()
    this.changed.notify()
  }
}

function isBlock(block: unknown): boolean {
  if (!isRecord(block)) return false
  if (block.type === 'text') return typeof block.text === 'string'
  return block.type === 'image' || block.type === 'document' ? isRecord(block.source) : typeof block.type === 'string'
}
