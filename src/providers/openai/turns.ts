// What the requests of Chat Completions and of the Responses API have in common.
import type { Block, Message, ToolSpec } from '../../api/wire.js'
import { type Body, GrowingBytes, joinWithCommas, toJson } from '../json.js'
import { joinText, type PlainBlock, plainBlock, splitResult, type TextBlock, textBlock } from '../plain-content.js'

interface EncodedTurns {
  readonly form: string
  /** The finished turns, with commas between them. */
  readonly bytes: GrowingBytes
  messageCount: number
}

export type UserPart = TextBlock | { type: 'image'; url: string }

interface UserTurn {
  results: { id: string; text: string }[]
  /** What follows the results, if anything does. It is a list only if it has images. */
  content: string | UserPart[] | undefined
}

const histories = new WeakMap<readonly Message[], EncodedTurns>()

/**
 * The items of a request's history. Neighbours of one role make one turn. The last turn may still grow, so only those
 * before it are kept, for as long as `form`, which names all that `toItems` depends on, stays the same.
 */
export function encodeTurns(
  messages: readonly Message[],
  form: string,
  toItems: (role: Message['role'], blocks: Block[]) => object[],
): Body {
  const known = histories.get(messages)
  const turns = known?.form === form ? known : { form, bytes: new GrowingBytes(), messageCount: 0 }
  histories.set(messages, turns)
  let json = ''
  for (let end = turns.messageCount + 1; end <= messages.length; end++) {
    const { role } = messages[end - 1] as Message
    if (messages[end]?.role === role) continue
    const blocks = messages.slice(turns.messageCount, end).flatMap((message) => message.content)
    json = toJson(toItems(role, blocks)).slice(1, -1)
    if (json && turns.bytes.length > 0) json = `,${json}`
    if (end === messages.length) break
    turns.bytes.append(json)
    turns.messageCount = end
  }
  return [...turns.bytes.views(), json]
}

export function encodeTools(tools: readonly ToolSpec[], encode: (tool: ToolSpec) => Buffer): Body {
  return tools.length > 0 ? [',"tools":[', ...joinWithCommas(tools.map(encode)), ']'] : []
}

export function splitUserTurn(blocks: Block[]): UserTurn {
  const results = blocks
    .filter((block) => block.type === 'tool_result')
    .map((block) => ({ id: block.tool_use_id, ...splitResult(block) }))
  const rest = [...results.flatMap(({ images }) => images), ...blocks.flatMap(plainBlock)]
  const content = rest.some((part) => part.type === 'image') ? rest.map(toUserPart) : joinText(rest)
  return { results, content: content || results.length === 0 ? content : undefined }
}

function toUserPart(block: PlainBlock): UserPart {
  if (block.type === 'text') return block
  const { source } = block
  if (source.type === 'file')
    return textBlock("[An image was left out here, because it is kept in Anthropic's Files API.]")
  return { type: 'image', url: source.type === 'url' ? source.url : `data:${source.media_type};base64,${source.data}` }
}
