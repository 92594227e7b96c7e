import { randomUUID } from 'node:crypto'
import type { ModelSpec } from '../../api/provider.js'
import type { ToolContent } from '../../api/wire.js'
import type { ToolContext } from '../../ports/tool.js'
import { NOTES, savedOutputNote } from '../../prompt/notes.js'
import { CHARS_PER_TOKEN } from '../../transcript/tokens.js'
import { head, tail } from '../../util/text.js'

const MAX_RESULT_TOKENS = 25_000
const PREVIEW_CHARS = 2000
/** A tool that cuts its own output to the limit still has to say so. */
const ROOM_FOR_A_NOTICE = 1000

/** An eighth of the window at most, so that one result never fills a small model's context. */
export function maxResultChars(model: ModelSpec): number {
  return Math.floor(Math.min(MAX_RESULT_TOKENS, model.contextWindow / 8)) * CHARS_PER_TOKEN
}

/** Content that is neither empty nor too long. Text that is too long goes to a file, whole. */
export async function limitResultSize(
  content: ToolContent,
  { workspace, maxResultChars }: ToolContext,
): Promise<ToolContent> {
  const others = typeof content === 'string' ? [] : content.filter((block) => block.type !== 'text')
  const text = resultText(content)
  if (others.length === 0 && !/\S/.test(text)) return NOTES.noOutput
  if (text.length <= maxResultChars + ROOM_FOR_A_NOTICE) return content

  const path = await workspace.spillPath(`${randomUUID()}.txt`)
  await workspace.host.writeFile(path, Buffer.from(text), { private: true })
  return [{ type: 'text', text: savedOutputNote(head(text, PREVIEW_CHARS), text.length, path) }, ...others]
}

/** An error text that is neither empty nor too long. A long one loses its middle. */
export function limitErrorText(text: string, model: ModelSpec): string {
  if (!text.trim()) return 'The call failed without a message.'
  const maxChars = maxResultChars(model)
  return text.length <= maxChars ? text : `${head(text, maxChars / 2)}\n[…]\n${tail(text, maxChars / 2)}`
}

export function resultText(content: ToolContent): string {
  return typeof content === 'string'
    ? content
    : content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n')
}
