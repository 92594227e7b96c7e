import type { Block, JsonSchema, Message, ToolContent } from '../api/wire.js'
import type { ContentPart, TextBlock } from '../providers/plain-content.js'

/** A request to the Messages API, as it would be on the wire. */
export interface RequestBody {
  model: string
  max_tokens: number
  system?: string | TextBlock[]
  tools?: { name: string; type?: string; description?: string; input_schema?: JsonSchema; defer_loading?: boolean }[]
  messages: Message[]
  thinking?: { type: string; budget_tokens?: number; display?: string }
  output_config?: { effort?: string }
  [field: string]: unknown
}

/** What the model was told of one call. */
export interface ScriptedToolResult {
  id: string
  text: string
  isError: boolean
  content: ToolContent | undefined
}

/** One request that the model received. It is a copy: nothing that happens later changes it. */
export interface ScriptedRequest {
  readonly body: RequestBody
  /** Empty unless the request came through `listen()`. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>
  /** The system prompt and all messages, tool results included. */
  readonly text: string
  readonly toolNames: string[]
  /** Every result in the history, oldest first. */
  readonly toolResults: ScriptedToolResult[]
}

export function toScriptedRequest(body: RequestBody, headers: ScriptedRequest['headers']): ScriptedRequest {
  return {
    body,
    headers,
    get text() {
      return [body.system, ...body.messages.map((message) => message.content)].map(contentToText).join('\n')
    },
    get toolNames() {
      return (body.tools ?? []).map((tool) => tool.name)
    },
    get toolResults() {
      return collectToolResults(body.messages)
    },
  }
}

export function collectToolResults(messages: readonly Message[]): ScriptedToolResult[] {
  return messages
    .flatMap((message) => toBlocks(message.content))
    .filter((block) => block.type === 'tool_result')
    .map(({ tool_use_id, content, is_error }) => ({
      id: tool_use_id,
      text: contentToText(content),
      isError: is_error === true,
      content,
    }))
}

/** Neighbouring messages of one role are one turn. */
export function mergeTurns(messages: readonly Message[]): Message[] {
  const turns: Message[] = []
  for (const { role, content } of messages) {
    const last = turns.at(-1)
    if (last?.role === role) last.content.push(...toBlocks(content))
    else turns.push({ role, content: [...toBlocks(content)] })
  }
  return turns
}

export function toBlocks<Kind extends ContentPart = Block>(content: string | Kind[] | undefined): (Kind | TextBlock)[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? [])
}

function contentToText(content: string | ContentPart[] | undefined): string {
  return toBlocks(content)
    .flatMap((block) => {
      if (block.type === 'tool_result') return contentToText(block.content)
      return block.type === 'text' ? block.text : []
    })
    .join('\n')
}
