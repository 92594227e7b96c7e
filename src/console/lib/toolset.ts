// An agent's built-in tools, as one choice for each.
import { OUR_TOOL_NAMES } from '../../service/agent/tool-names.js'
import type { AgentTool, Toolset, ToolsetConfig } from '../../service/wire.js'

export type ToolName = ToolsetConfig['name']

export const TOOL_NAMES = Object.keys(OUR_TOOL_NAMES) as ToolName[]
export const CHOICES = { always_allow: 'Allow', always_ask: 'Ask first', off: 'Off' }

const READERS: ToolName[] = ['read', 'glob', 'grep']

const isToolset = (tool: AgentTool): tool is Toolset => tool.type === 'agent_toolset_20260401'

/** Without `tools`, the choice for a new agent, which asks before it does more than read. */
export function readChoice(tools: AgentTool[] | undefined, name: ToolName): string {
  if (!tools) return READERS.includes(name) ? 'always_allow' : 'always_ask'
  const toolset = tools.find(isToolset)
  const setting = toolset?.configs.find((config) => config.name === name) ?? toolset?.default_config
  return setting?.enabled ? setting.permission_policy.type : 'off'
}

/** Keeps all that the form does not show: other tools, and settings such as a list of domains. */
export function applyChoices(tools: AgentTool[], choose: (name: ToolName) => string): object[] {
  const changed = TOOL_NAMES.filter((name) => choose(name) !== readChoice(tools, name))
  if (changed.length === 0) return tools

  const old = tools.find(isToolset)
  const configs = new Map<string, object>(old?.configs.map((config) => [config.name, config]))
  for (const name of old ? changed : TOOL_NAMES) {
    const type = choose(name)
    const setting = type === 'off' ? { enabled: false } : { enabled: true, permission_policy: { type } }
    configs.set(name, { ...configs.get(name), name, ...setting })
  }
  const toolset = { ...old, type: 'agent_toolset_20260401', configs: [...configs.values()] }
  return [toolset, ...tools.filter((tool) => tool !== old)]
}

export function nameOtherTools(tools: AgentTool[]): string[] {
  return tools.flatMap((tool) => {
    if (tool.type === 'custom') return tool.name
    return tool.type === 'mcp_toolset' ? `${tool.mcp_server_name} (MCP)` : []
  })
}
