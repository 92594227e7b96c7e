import type { SDKPermissionDenial } from '../../api/index.js'
import type { HookFields } from '../../ports/hooks.js'
import type { Tool, ToolContext, ToolInput } from '../../ports/tool.js'
import { cloneJson } from '../../util/objects.js'
import type { AgentScope } from '../agent.js'

/** A call whose tool exists and whose input is valid. */
export interface ValidCall {
  readonly id: string
  readonly tool: Tool
  readonly context: ToolContext
  readonly input: ToolInput
}

/** The call as hooks see it. They get a copy of the input, so that only their answer can change it. */
export function toHookFields({ id, tool, input }: ValidCall): HookFields<'PreToolUse'> {
  return {
    tool_name: tool.spec.name,
    tool_input: cloneJson(input),
    tool_use_id: id,
    ...(tool.server && { mcp_server: tool.server }),
  }
}

/** Lists a refused call in the result, and tells the program and its hooks. */
export async function recordDenial(
  { agent, signal }: AgentScope,
  denial: SDKPermissionDenial,
  reason: string,
  decidedBy?: string,
): Promise<void> {
  const { tool_name, tool_use_id } = denial
  agent.run.denials.push(cloneJson(denial))
  // Without `decidedBy` the refusal is the program's own, and no news to it.
  if (decidedBy) {
    agent.emit({
      type: 'system',
      subtype: 'permission_denied',
      tool_name,
      tool_use_id,
      agent_id: agent.subagent?.id,
      decision_reason_type: decidedBy,
      message: reason,
    })
  }
  const { specific } = await agent.hooks.fire('PermissionDenied', { ...cloneJson(denial), reason }, signal)
  if (specific.some(({ retry }) => retry)) agent.reminders.add([`You may try the refused ${tool_name} call again.`])
}
