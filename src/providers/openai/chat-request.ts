import { createHash } from 'node:crypto'
import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionFunctionTool,
  ChatCompletionMessageFunctionToolCall,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions.js'
import type { ModelRequest } from '../../api/provider.js'
import type { Block, ToolSpec } from '../../api/wire.js'
import { hasProviderMetadata } from '../../transcript/provider-metadata.js'
import { type Body, encodedOnce, toJson } from '../json.js'
import { joinText, plainBlock, type TextBlock, textBlock } from '../plain-content.js'
import { type Metadata, mergeMetadata, readMetadata } from './metadata.js'
import { chooseEffort, type Quirks } from './quirks.js'
import { sentName } from './tool-names.js'
import { encodeTools, encodeTurns, splitUserTurn, type UserPart } from './turns.js'

/** OpenAI's call, with what Gemini adds. */
interface ToolCall extends ChatCompletionMessageFunctionToolCall {
  extra_content?: unknown
}

/** OpenAI's message, with the places that other servers have for reasoning. */
interface AssistantMessage extends Omit<ChatCompletionAssistantMessageParam, 'content'> {
  content: string | (TextBlock | { type: 'thinking'; thinking: TextBlock[] })[]
  reasoning_content?: string
  reasoning?: string
  reasoning_details?: object[]
}

/** What Google documents for a call that Gemini did not make, or whose signature has been dropped. */
const NO_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } }
const AFTER_RESULTS: ChatCompletionMessageParam = { role: 'assistant', content: 'I have the results.' }

const toolJson = encodedOnce(({ name, description, input_schema }: ToolSpec) =>
  toJson({
    type: 'function',
    function: { name: sentName(name), description, parameters: { properties: {}, ...input_schema } },
  } satisfies ChatCompletionFunctionTool),
)

/** The body of a Chat Completions request. */
export function encodeChat(request: ModelRequest, quirks: Quirks): Body {
  const { model, maxTokens, tools, messages } = request
  const isNewLimit = quirks.has('needsMaxCompletionTokens')
  const fields: Omit<ChatCompletionCreateParamsStreaming, 'messages'> = {
    model: model.id,
    stream: true,
    stream_options: quirks.has('refusesStreamOptions') ? undefined : { include_usage: true },
    max_tokens: isNewLimit ? undefined : maxTokens,
    max_completion_tokens: isNewLimit ? maxTokens : undefined,
    reasoning_effort: chooseEffort(request, 'chat', quirks),
  }
  const system = request.system.join('\n\n').trim()
  return [
    toJson(fields).slice(0, -1),
    ...encodeTools(tools, toolJson),
    `,"messages":[${system && `${toJson({ role: 'system', content: system } satisfies ChatCompletionMessageParam)},`}`,
    ...encodeTurns(messages, ['chat', ...quirks].join(), (role, blocks) =>
      role === 'user' ? userTurn(blocks, quirks) : [assistantTurn(blocks, quirks)],
    ),
    ']}',
  ]
}

function assistantTurn(blocks: Block[], quirks: Quirks): AssistantMessage {
  const metadata = blocks.map(readMetadata).reduce(mergeMetadata, {})
  const calls = blocks
    .filter((block) => block.type === 'tool_use')
    .map(
      ({ id, name, input }, index): ToolCall => ({
        id: sentId(id, quirks),
        type: 'function',
        function: { name: sentName(name), arguments: JSON.stringify(input) },
        // Of parallel calls, Gemini signs only the first.
        extra_content:
          metadata.calls?.[id] ?? (index === 0 && quirks.has('needsSignatures') ? NO_SIGNATURE : undefined),
      }),
    )
  const message: AssistantMessage = { role: 'assistant', content: joinText(blocks.flatMap(plainBlock)) }
  if (!quirks.has('refusesReasoningText')) addReasoning(message, blocks, metadata)
  if (quirks.has('needsReasoningText')) message.reasoning_content ??= ''
  if (calls.length > 0) message.tool_calls = calls
  return message
}

function addReasoning(message: AssistantMessage, blocks: Block[], { field, details }: Metadata): void {
  const text = blocks
    .filter((block) => block.type === 'thinking')
    // Any other signature is Claude's, whose thinking is of no use to another model.
    .filter((block) => block.thinking && (!block.signature || hasProviderMetadata(block)))
    .map((block) => block.thinking)
    .join('\n\n')
  if (field === 'content') {
    message.content = [{ type: 'thinking', thinking: [textBlock(text)] }, ...blocks.flatMap(toTextParts)]
  } else if (text || field) {
    message[field ?? 'reasoning_content'] = text
  }
  message.reasoning_details = details
}

function toTextParts(block: Block): TextBlock[] {
  return plainBlock(block).filter((part) => part.type === 'text')
}

function userTurn(blocks: Block[], quirks: Quirks): ChatCompletionMessageParam[] {
  const { results, content } = splitUserTurn(blocks)
  const messages = results.map(
    ({ id, text }): ChatCompletionMessageParam => ({ role: 'tool', tool_call_id: sentId(id, quirks), content: text }),
  )
  if (content === undefined) return messages
  // Adding the user's words to a result would also keep the order, but would give a tool's output the user's voice.
  if (results.length > 0 && quirks.has('needsAlternatingRoles')) messages.push(AFTER_RESULTS)
  return [...messages, { role: 'user', content: typeof content === 'string' ? content : content.map(toContentPart) }]
}

function toContentPart(part: UserPart): ChatCompletionContentPart {
  return part.type === 'text' ? { type: 'text', text: part.text } : { type: 'image_url', image_url: { url: part.url } }
}

/** Mistral takes only nine letters and digits, which the ids of a session that began elsewhere are not. */
function sentId(id: string, quirks: Quirks): string {
  if (!quirks.has('needsShortCallIds') || /^[a-z\d]{9}$/i.test(id)) return id
  return createHash('sha256').update(id).digest('hex').slice(0, 9)
}
