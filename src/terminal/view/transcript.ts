// Turns a session's messages, live or stored, into finished text and live rows.
import { sliceByColumn, visibleWidth } from '@earendil-works/pi-tui'
import type { SDKMessage, SDKPartialAssistantMessage, SDKResultMessage, SessionMessage } from '../../index.js'
import { plainLine } from '../../presentation/plain.js'
import { blocksOf, promptOf, textOf } from '../messages.js'
import { CallList } from './calls.js'
import { MarkdownStream } from './markdown.js'
import { describeEnd, describeEvent } from './notices.js'
import type { Scrollback } from './scrollback.js'
import { TaskList } from './task-list.js'

/** Few, because rows that a resize pushes off the top of the screen cannot be taken back. */
const MAX_STREAMING_ROWS = 6
const MAX_REPLAYED_MESSAGES = 1000

export class Transcript {
  readonly calls: CallList
  /** What the agent is doing, in a word or two. */
  activity = 'Working'
  lastAnswer = ''
  readonly #scrollback: Scrollback
  readonly #tasks = new TaskList()
  readonly #markdown: MarkdownStream
  readonly #warnings = new Set<string>()
  readonly #backgroundTasks = new Map<string, string>()
  /** Stands for the block of text that is being written. */
  #textKey = {}
  #blankLines = 0
  #hasStreamed = false
  /** Whether the turn has shown any text. */
  #hasSpoken = false

  constructor(scrollback: Scrollback, cwd: string) {
    this.#scrollback = scrollback
    this.calls = new CallList(scrollback, cwd)
    this.#markdown = new MarkdownStream(
      (line) => this.#printLine(line),
      () => scrollback.columns,
    )
  }

  show(message: SDKMessage): void {
    if (message.type === 'stream_event' && !message.parent_tool_use_id) this.#showEvent(message.event)
    else if (message.type === 'assistant' && message.error) this.#showFailure(message)
    else if (message.type === 'assistant' || message.type === 'user') this.#showBlocks(message)
    else if (message.type === 'result') this.#showResult(message)
    else if (message.type === 'system') this.#showSystem(message)
    else if (message.type === 'tool_progress' && message.output_tail !== undefined) {
      this.calls.update(message.tool_use_id, message.output_tail)
    } else if (message.type === 'conversation_reset') {
      this.reset()
      this.#scrollback.note('A new session has begun. /resume goes back to an earlier one.')
    }
  }

  replay(messages: SessionMessage[]): void {
    const skipped = messages.length - MAX_REPLAYED_MESSAGES
    if (skipped > 0) this.#scrollback.note(`${skipped} earlier messages are not shown.`)
    for (const message of messages.slice(-MAX_REPLAYED_MESSAGES)) {
      const prompt = promptOf(message)
      if (prompt !== undefined) this.#scrollback.prompt(prompt)
      else if ('isCompactSummary' in message) this.#scrollback.note('What came before was replaced by a summary.')
      else this.#showBlocks(message)
    }
    this.calls.finishAll('The session ended before this call did.')
  }

  /** Forgets the session that is being left. */
  reset(): void {
    this.endText()
    this.#tasks.clear()
    this.lastAnswer = ''
  }

  /** Each only once: a fault in a file comes both as a warning and as a message. */
  warn(text: string): void {
    if (this.#warnings.has(text.trim())) return
    this.#warnings.add(text.trim())
    this.#scrollback.note(text, 'warning')
  }

  printMarkdown(text: string): void {
    this.endText()
    this.#markdown.write(text)
    this.endText()
  }

  /** Prints what has streamed so far. */
  endText(): void {
    this.#markdown.end()
    this.#textKey = {}
    this.#blankLines = 0
  }

  /** The rows that go on from the finished text, each group after a blank one. */
  render(): string[] {
    const { columns } = this.#scrollback
    const pending = this.#markdown.renderPending(MAX_STREAMING_ROWS)
    const text = pending.flatMap((line) => splitIntoRows(line, columns)).slice(-MAX_STREAMING_ROWS)
    const followsOn = this.#scrollback.continues(this.#textKey) && this.#blankLines === 0
    const groups = [text, this.calls.render(), this.#tasks.render()]
    return groups.flatMap((rows) => (rows.length === 0 || (rows === text && followsOn) ? rows : ['', ...rows]))
  }

  /** Blank lines wait for the next text, so that none begins or ends a block. */
  #printLine(line: string): void {
    if (line.trim() === '') return void this.#blankLines++
    const gap = this.#scrollback.continues(this.#textKey) ? '\n'.repeat(this.#blankLines) : ''
    this.#blankLines = 0
    this.#scrollback.print(gap + line, this.#textKey)
  }

  #showEvent(event: SDKPartialAssistantMessage['event']): void {
    if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') {
      this.#hasStreamed = true
      this.#markdown.write(event.delta.text)
    } else if (event.type === 'content_block_start') {
      const block = event.content_block
      this.#hasStreamed = false
      if (block.type === 'tool_use') this.activity = `Preparing ${plainLine(block.name)}`
      else this.activity = block.type === 'thinking' ? 'Thinking' : 'Working'
    } else if (event.type === 'message_stop') {
      this.activity = 'Working'
    }
  }

  #showBlocks(message: Pick<SessionMessage, 'type' | 'message' | 'parent_tool_use_id' | 'tool_use_result'>): void {
    for (const block of blocksOf(message)) {
      if (block.type === 'tool_use') this.calls.start(block.id, block, message.parent_tool_use_id)
      if (block.type === 'text' && message.type === 'assistant' && !message.parent_tool_use_id) {
        if (!this.#hasStreamed) this.#markdown.write(block.text)
        this.endText()
        this.#hasStreamed = false
        this.#hasSpoken = true
        this.lastAnswer = block.text
      }
      if (block.type !== 'tool_result') continue
      const { tool_use_id: id, is_error: isError = false } = block
      const call = this.calls.find(id)
      if (call && !isError && this.#tasks.follow(call, message.tool_use_result)) this.calls.drop(id)
      else this.calls.finish(id, { text: textOf(block), output: message.tool_use_result, isError })
    }
  }

  #showFailure({ message, parent_tool_use_id }: Extract<SDKMessage, { type: 'assistant' }>): void {
    if (parent_tool_use_id) return
    this.endText()
    this.#hasSpoken = true
    this.#scrollback.note(textOf(message), 'error')
  }

  #showSystem(message: Extract<SDKMessage, { type: 'system' }>): void {
    if (message.subtype === 'init') this.#hasSpoken = false
    if (message.subtype === 'status') this.activity = message.status === 'compacting' ? 'Compacting' : 'Working'
    if (message.subtype === 'api_retry') this.endText()
    if (message.subtype === 'local_command_output') {
      this.#hasSpoken = true
      this.printMarkdown(message.content)
    }
    if (message.subtype === 'background_tasks_changed') {
      for (const { task_id, description } of message.tasks) this.#backgroundTasks.set(task_id, description)
    }
    if (message.subtype === 'task_notification' && this.#backgroundTasks.has(message.task_id)) {
      this.#scrollback.note(`Background task ${message.status}: ${this.#backgroundTasks.get(message.task_id)}`)
      this.#backgroundTasks.delete(message.task_id)
    }
    const notice = describeEvent(message)
    const isRepeat = message.subtype === 'informational' && this.#warnings.has(message.content.trim())
    if (notice && !isRepeat) this.#scrollback.note(notice.text, notice.level)
  }

  #showResult(result: SDKResultMessage): void {
    this.endText()
    this.#hasStreamed = false
    this.activity = 'Working'
    const notice = describeEnd(result)
    if (notice) this.#scrollback.note(notice.text, notice.level)
    // A turn without the model, as when a hook has blocked the prompt, says why only here.
    else if (!this.#hasSpoken && result.subtype === 'success') this.printMarkdown(result.result)
  }
}

/** Breaks a line where the terminal will once it is printed, so that it does not move then. */
function splitIntoRows(line: string, columns: number): string[] {
  const text = line.replaceAll('\t', '    ')
  const rows: string[] = []
  for (let start = 0, width = visibleWidth(text); start < width; ) {
    const row = sliceByColumn(text, start, columns, true)
    rows.push(row.includes('\x1b') ? `${row}\x1b[0m` : row)
    start += visibleWidth(row) || 1
  }
  return rows
}
