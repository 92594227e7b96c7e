import type { ModelRequest } from '../../api/provider.js'
import type { Block, Message, ToolSpec } from '../../api/wire.js'
import { type Body, encodedOnce, GrowingBytes, joinWithCommas, toJson } from '../json.js'
import { joinText, type PlainBlock, plainBlock, splitResult, textBlock } from '../plain-content.js'
import { sentName } from './tool-names.js'

export type ReasoningField = 'reasoning_content' | 'reasoning'

/** What is kept of a history between its requests. */
export interface Chat {
  /** The finished turns, each followed by a comma. */
  readonly bytes: GrowingBytes
  messageCount: number
  /** Servers differ in the name of reasoning text, and want it back under their own. */
  reasoningField: ReasoningField
}

/** OpenAI's newer models refuse `max_tokens`, and several other servers know nothing else. */
const OPENAI_HOST = /(^|\.)(openai\.com|azure\.com)$/

const chats = new WeakMap<readonly Message[], Chat>()

const toolJson = encodedOnce(({ name, description, input_schema }: ToolSpec) =>
  toJson({
    type: 'function',
    function: { name: sentName(name), description, parameters: { properties: {}, ...input_schema } },
  }),
)

export function ensureChat(messages: readonly Message[]): Chat {
  const chat = chats.get(messages) ?? {
    bytes: new GrowingBytes(),
    messageCount: 0,
    reasoningField: 'reasoning_content',
  }
  chats.set(messages, chat)
  return chat
}

/** The body of a Chat Completions request. */
export function encodeChat(request: ModelRequest, url: URL): Body {
  const { model, maxTokens, thinking, tools } = request
  // A model that does not reason refuses the field, so it is sent only to one that the user expects to.
  const effort = thinking?.type === 'disabled' ? undefined : request.effort
  const fields = {
    model: model.id,
    stream: true,
    stream_options: { include_usage: true },
    [OPENAI_HOST.test(url.hostname) ? 'max_completion_tokens' : 'max_tokens']: maxTokens,
    reasoning_effort: effort === 'xhigh' || effort === 'max' ? 'high' : effort,
  }
  const system = request.system.join('\n\n').trim()
  return [
    toJson(fields).slice(0, -1),
    ...(tools.length > 0 ? [',"tools":[', ...joinWithCommas(tools.map(toolJson)), ']'] : []),
    `,"messages":[${system && `${toJson({ role: 'system', content: system })},`}`,
    ...encodeHistory(request.messages),
    ']}',
  ]
}

/** Neighbours of one role make one turn. The last turn may still grow, so only those before it are kept. */
function encodeHistory(messages: readonly Message[]): Body {
  const chat = ensureChat(messages)
  let json = ''
  for (let end = chat.messageCount + 1; end <= messages.length; end++) {
    const { role } = messages[end - 1] as Message
    if (messages[end]?.role === role) continue
    const blocks = messages.slice(chat.messageCount, end).flatMap((message) => message.content)
    json = toJson(role === 'user' ? userTurn(blocks) : [assistantTurn(blocks, chat.reasoningField)]).slice(1, -1)
    if (end === messages.length) break
    chat.bytes.append(`${json},`)
    chat.messageCount = end
  }
  return [...chat.bytes.views(), json]
}

function assistantTurn(blocks: Block[], reasoningField: ReasoningField): object {
  // Signed thinking is Claude's, and of no use to another model.
  const thoughts = blocks.flatMap((block) => (block.type === 'thinking' && !block.signature ? block.thinking : []))
  const calls = blocks
    .filter((block) => block.type === 'tool_use')
    .map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name: sentName(name), arguments: JSON.stringify(input) },
    }))
  return {
    role: 'assistant',
    content: joinText(blocks.flatMap(plainBlock)),
    [reasoningField]: thoughts.join('\n\n') || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  }
}

function userTurn(blocks: Block[]): object[] {
  const results = blocks
    .filter((block) => block.type === 'tool_result')
    .map((block) => ({ id: block.tool_use_id, ...splitResult(block) }))
  const rest = [...results.flatMap(({ images }) => images), ...blocks.flatMap(plainBlock)]
  const content = rest.some((part) => part.type === 'image') ? rest.map(toContentPart) : joinText(rest)
  return [
    ...results.map(({ id, text }) => ({ role: 'tool', tool_call_id: id, content: text })),
    ...(content || results.length === 0 ? [{ role: 'user', content }] : []),
  ]
}

function toContentPart(block: PlainBlock): object {
  if (block.type === 'text') return block
  const { source } = block
  if (source.type === 'file')
    return textBlock("[An image was left out here, because it is kept in Anthropic's Files API.]")
  const url = source.type === 'url' ? source.url : `data:${source.media_type};base64,${source.data}`
  return { type: 'image_url', image_url: { url } }
}
