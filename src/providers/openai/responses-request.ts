import type {
  FunctionTool,
  ResponseCreateParamsStreaming,
  ResponseInputContent,
  ResponseInputItem,
} from 'openai/resources/responses/responses.js'
import type { ModelRequest } from '../../api/provider.js'
import type { Block, ToolSpec } from '../../api/wire.js'
import { type Body, encodedOnce, toJson } from '../json.js'
import { type Metadata, type ReasoningItem, readMetadata } from './metadata.js'
import { chooseEffort, type Quirks } from './quirks.js'
import { sentName } from './tool-names.js'
import { encodeTools, encodeTurns, splitUserTurn, type UserPart } from './turns.js'

const SMALLEST_OUTPUT_LIMIT = 16

const toolJson = encodedOnce(({ name, description, input_schema }: ToolSpec) =>
  toJson({
    type: 'function',
    name: sentName(name),
    description,
    parameters: { properties: {}, ...input_schema },
    // The default would make every optional parameter a required one.
    strict: false,
  } satisfies FunctionTool),
)

/** The body of a request to the Responses API. The server stores nothing, so reasoning comes and goes encrypted. */
export function encodeResponses(request: ModelRequest, quirks: Quirks): Body {
  const { model, maxTokens, thinking, tools, messages } = request
  const effort = chooseEffort(request, 'responses', quirks)
  const isHidden = thinking?.type === 'disabled' || thinking?.display === 'omitted'
  const summary = isHidden || quirks.has('refusesSummary') ? undefined : 'auto'
  const fields: ResponseCreateParamsStreaming = {
    model: model.id,
    stream: true,
    store: false,
    include: quirks.has('refusesEncryptedReasoning') ? undefined : ['reasoning.encrypted_content'],
    max_output_tokens: Math.max(maxTokens, SMALLEST_OUTPUT_LIMIT),
    reasoning: effort || summary ? { effort, summary } : undefined,
    instructions: request.system.join('\n\n').trim() || undefined,
  }
  return [
    toJson(fields).slice(0, -1),
    ...encodeTools(tools, toolJson),
    ',"input":[',
    ...encodeTurns(messages, 'responses', (role, blocks) => (role === 'user' ? userTurn : assistantTurn)(blocks)),
    ']}',
  ]
}

function assistantTurn(blocks: Block[]): (ResponseInputItem | ReasoningItem)[] {
  const items: (ResponseInputItem | ReasoningItem)[] = []
  let phase: Metadata['phase']
  for (const block of blocks) {
    if (block.type === 'text') {
      items.push({ type: 'message', role: 'assistant', content: block.text, phase })
    } else if (block.type === 'tool_use') {
      const { id, name, input } = block
      items.push({ type: 'function_call', call_id: id, name: sentName(name), arguments: JSON.stringify(input) })
    } else {
      const metadata = readMetadata(block)
      items.push(...(metadata.items ?? []))
      phase = metadata.phase
    }
  }
  // Reasoning that led to nothing is refused.
  while (items.at(-1)?.type === 'reasoning') items.pop()
  return items
}

function userTurn(blocks: Block[]): ResponseInputItem[] {
  const { results, content } = splitUserTurn(blocks)
  const items = results.map(
    ({ id, text }): ResponseInputItem => ({ type: 'function_call_output', call_id: id, output: text }),
  )
  if (content === undefined) return items
  return [
    ...items,
    { type: 'message', role: 'user', content: typeof content === 'string' ? content : content.map(toPart) },
  ]
}

function toPart(part: UserPart): ResponseInputContent {
  if (part.type === 'text') return { type: 'input_text', text: part.text }
  return { type: 'input_image', image_url: part.url, detail: 'auto' }
}
