import type { HookInput } from '../../api/index.js'
import { createPolicy, decide } from '../../permissions/index.js'
import type { ToolInput } from '../../ports/tool.js'
import type { Agent } from '../agent.js'
import { createToolContext } from './context.js'

/** Whether a hook's `if` holds: the event is about a call that this rule, as an ask rule, would cover. */
export async function matchesHookCondition(
  agent: Agent,
  rule: string,
  input: HookInput,
  signal: AbortSignal,
): Promise<boolean> {
  if (!('tool_input' in input)) return false
  const tool = agent.tools.find(input.tool_name)
  if (!tool) return false
  const context = createToolContext({ agent, model: agent.model, signal }, '')
  const facts = await tool.facts(input.tool_input as ToolInput, context)

  const { cwd, home, directories } = agent.run.permissions.policy
  const rules = [{ behavior: 'ask', rules: [rule], source: 'hook', base: cwd } as const]
  const open = { mode: 'bypassPermissions', blockReadsOutside: false, blockWritesOutside: false } as const
  const policy = createPolicy({ ...open, cwd, home, directories, rules }, agent.run.warn)
  // In this mode a safety check means that the line could hide what the rule names.
  return ['rule', 'safetyCheck'].includes(decide({ tool: tool.spec.name, facts }, policy).reason.kind)
}
