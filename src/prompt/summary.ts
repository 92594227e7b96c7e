import type { Block, Message } from '../api/wire.js'
import { head, tail } from '../util/text.js'

const MAX_QUOTED_RESULT = 2000

export function summaryRequest(instructions: string | undefined): string {
  return `Stop the task for a moment and call no tool. This conversation is about to be replaced by your summary of it, so write down all that you need to go on without it:

1. What the user asked for, with their constraints and corrections in their own words.
2. Decisions made, and why. Approaches that failed.
3. Files read or changed, with the names, values and error messages that still matter.
4. What is done, what is left, and the very next step.

If the project's instructions say what a summary should keep, keep that too.${instructions ? `\nAlso: ${instructions}` : ''}
Put it between <summary> and </summary>.`
}

export function extractSummary(reply: string): string {
  // One that the output limit cut off has no closing tag.
  const [, summary = reply] = /<summary>(.*)<\/summary>/s.exec(reply) ?? /<summary>(.*)/s.exec(reply) ?? []
  return summary.trim()
}

export function summaryMessage(summary: string): string {
  return `The earlier part of this conversation has been replaced by this summary. Go on with the work from here.\n\n${summary}`
}

export function carriedOver(text: string): string {
  return `Kept word for word when the summary was made:\n<kept>\n${text}\n</kept>`
}

/** A conversation too long to be sent, as plain text without its middle. The task is at its start, the state at its end. */
export function abridged(messages: readonly Message[], maxChars: number): string {
  const text = messages.map(({ role, content }) => `[${role}]\n${quoted(content)}`).join('\n\n')
  return withoutMiddle(text, maxChars, 'the conversation')
}

export function withoutMiddle(text: string, maxChars: number, subject = 'this text'): string {
  if (text.length <= maxChars) return text
  const start = Math.floor(maxChars / 3)
  return `${head(text, start)}\n\n[The middle of ${subject} is left out.]\n\n${tail(text, maxChars - start)}`
}

function quoted(content: string | readonly Block[] | undefined): string {
  if (typeof content === 'string') return content
  return (content ?? []).flatMap(quotedBlock).join('\n')
}

function quotedBlock(block: Block): string[] {
  if (block.type === 'text') return [block.text]
  if (block.type === 'tool_use')
    return [`Called ${block.name}: ${head(JSON.stringify(block.input), MAX_QUOTED_RESULT)}`]
  if (block.type === 'tool_result') return [`Result: ${head(quoted(block.content as Block[]), MAX_QUOTED_RESULT)}`]
  return []
}
