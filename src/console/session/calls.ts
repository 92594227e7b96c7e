// A call's events, in the terms that the terminal and the reviewer use for it.
import type { ToolCall } from '../../presentation/tool-call.js'
import { OUR_TOOL_NAMES } from '../../service/agent/tool-names.js'
import type { WireEvent } from '../../service/wire.js'

export type EventOf<Type> = Extract<WireEvent, { type: Type }>
export type CallEvent = EventOf<'agent.tool_use' | 'agent.mcp_tool_use' | 'agent.custom_tool_use'>
export type ResultEvent = EventOf<'agent.tool_result' | 'agent.mcp_tool_result' | 'user.custom_tool_result'>

/** The working directory of every sandbox. */
export const WORKSPACE = '/workspace'

const BUILT_IN_NAMES = new Map<string, string>(Object.entries(OUR_TOOL_NAMES))

export function isCall(event: WireEvent): event is CallEvent {
  return /^agent\.(mcp_|custom_)?tool_use$/.test(event.type)
}

export function isResult(event: WireEvent): event is ResultEvent {
  return /^(agent\.(mcp_)?|user\.custom_)tool_result$/.test(event.type)
}

export function getCallId(result: ResultEvent): string {
  if (result.type === 'agent.tool_result') return result.tool_use_id
  return result.type === 'agent.mcp_tool_result' ? result.mcp_tool_use_id : result.custom_tool_use_id
}

export function toToolCall(event: CallEvent): ToolCall {
  const { name, input } = event
  if (event.type === 'agent.mcp_tool_use') return { name: `mcp__${event.mcp_server_name}__${name}`, input }
  return { name: (event.type === 'agent.tool_use' && BUILT_IN_NAMES.get(name)) || name, input }
}
