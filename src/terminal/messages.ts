// The content of messages, which in a stored session may have been written by another program.
import type { SDKUserMessage, SessionMessage } from '../index.js'
import { isRecord } from '../util/objects.js'

export type Block = Exclude<SDKUserMessage['message']['content'], string>[number]

const SHELL_RECORD = /^<bash-input>(.*?)<\/bash-input>/s

export function blocksOf({ message }: { message: unknown }): Block[] {
  const content = isRecord(message) ? message.content : undefined
  if (typeof content === 'string') return [{ type: 'text', text: content }]
  const isBlock = (block: unknown): boolean =>
    isRecord(block) && (block.type !== 'text' || typeof block.text === 'string')
  return Array.isArray(content) ? content.filter(isBlock) : []
}

/** The text of a message or of a tool's result. Any other block is only named. */
export function textOf(message: unknown): string {
  return blocksOf({ message })
    .map((block) => (block.type === 'text' ? block.text : `[${block.type}]`))
    .join('\n')
}

/** What the user typed, if the message is a prompt or the record of a shell line. */
export function promptOf(message: SessionMessage): string | undefined {
  const blocks = blocksOf(message)
  const isOther = 'isCompactSummary' in message || blocks.some(({ type }) => type === 'tool_result')
  if (message.type !== 'user' || isOther) return undefined
  const text = blocks.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n')
  const [, command] = SHELL_RECORD.exec(text) ?? []
  return command === undefined ? text : `!${command}`
}

/** Tells the model of a line that the user ran, in the tags that Claude Code's sessions use for that. */
export function describeShellRun(command: string, output: string): string {
  return `<bash-input>${command}</bash-input>\n<bash-stdout>${output}</bash-stdout>`
}
