// The events for what a query yields: replies, calls, results and faults.
import type { SDKAssistantMessage, SDKMessage, SDKUserMessage } from '../../index.js'
import { toWireInput } from '../agent/tool-names.js'
import type { ToolInfo } from '../agent/tools.js'
import { callEventId } from '../ids.js'
import type { ResultContent, SessionError } from '../wire.js'
import type { EventDraft } from './notes.js'

const RESULT_BLOCKS = new Set(['text', 'image', 'document', 'search_result'])
const MCP_ERRORS = new Map<string, `mcp_${'connection' | 'authentication'}_failed_error`>([
  ['failed', 'mcp_connection_failed_error'],
  ['needs-auth', 'mcp_authentication_failed_error'],
])

/** `tool` is there if the message is a call or its result. */
export function fromMessage(message: SDKMessage, tool: ToolInfo): EventDraft[] {
  if (message.type === 'assistant') return message.error ? [] : fromReply(message, tool)
  if (message.type === 'user') return fromResult(message, tool)
  if (message.type !== 'system') return []
  if (message.subtype === 'compact_boundary') return [{ type: 'agent.thread_context_compacted' }]
  if (message.subtype !== 'init') return []
  return message.mcp_servers.flatMap(({ name, status }): EventDraft[] => {
    const type = MCP_ERRORS.get(status)
    if (!type) return []
    const cause = status === 'failed' ? 'could not be reached' : 'wants credentials'
    const words = `The MCP server ${name} ${cause}. The turn goes on without it.`
    const error = { type, mcp_server_name: name, message: words, retry_status: { type: 'retrying' } } as const
    return [{ type: 'session.error', error }]
  })
}

export function toModelError(status: number | null | undefined, message: string, isLast: boolean): SessionError {
  const types = { 402: 'billing_error', 429: 'model_rate_limited_error', 529: 'model_overloaded_error' } as const
  const type = types[status as keyof typeof types] ?? 'model_request_failed_error'
  return { type, message, retry_status: { type: isLast ? 'exhausted' : 'retrying' } }
}

function fromReply({ message, aborted }: SDKAssistantMessage, tool: ToolInfo): EventDraft[] {
  return message.content.flatMap((block): EventDraft[] => {
    // An interrupted reply's last block may be half a text. A call is always whole, and gets a result.
    if (aborted && block.type !== 'tool_use') return []
    if (block.type === 'text') return [{ type: 'agent.message', content: [{ type: 'text', text: block.text }] }]
    if (block.type === 'thinking' || block.type === 'redacted_thinking') return [{ type: 'agent.thinking' }]
    return block.type === 'tool_use' ? [fromCall(block.id, Object(block.input), tool)] : []
  })
}

function fromCall(toolUseId: string, input: Record<string, unknown>, tool: ToolInfo): EventDraft {
  const { name, permission } = tool
  const evaluation = permission !== 'deny' && { evaluation: { type: `always_${permission}` as const } }
  const call = { id: callEventId(toolUseId), name, input, evaluated_permission: permission, ...evaluation }
  if (tool.kind === 'mcp') return { type: 'agent.mcp_tool_use', mcp_server_name: tool.server, ...call }
  if (tool.kind === 'custom') return { type: 'agent.custom_tool_use', ...call }
  return { type: 'agent.tool_use', ...call, input: toWireInput(name, input) }
}

function fromResult({ message: { content } }: SDKUserMessage, tool: ToolInfo | undefined): EventDraft[] {
  const [block] = typeof content === 'string' ? [] : content
  // A custom tool's result is the client's own event.
  if (block?.type !== 'tool_result' || tool?.kind === 'custom') return []
  const blocks = typeof block.content === 'string' ? [{ type: 'text', text: block.content }] : (block.content ?? [])
  const shown = blocks.filter(({ type }) => RESULT_BLOCKS.has(type)) as ResultContent
  const result = { content: shown, is_error: block.is_error ?? false }
  const callId = callEventId(block.tool_use_id)
  if (tool?.kind === 'mcp') return [{ type: 'agent.mcp_tool_result', mcp_tool_use_id: callId, ...result }]
  return [{ type: 'agent.tool_result', tool_use_id: callId, ...result }]
}
