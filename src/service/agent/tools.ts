// Turns an agent's tools into the options of a query.
import type { HookCallback, HookJSONOutput, McpServerConfig } from '../../index.js'
import type { WorkerAgentOptions } from '../../worker/index.js'
import type { McpToolset, SessionAgent, ToolSetting, Toolset, ToolsetConfig } from '../wire.js'
import { applyDomainLists } from './domains.js'
import { OUR_TOOL_NAMES, toMcpPrefix, toPlainName } from './tool-names.js'

/** Logged with each call, so that its event stays the same when the session's tools change. */
export type ToolInfo = { name: string; permission: 'allow' | 'ask' | 'deny' } & (
  | { kind: 'toolset' | 'custom' }
  | { kind: 'mcp'; server: string }
)

type AgentTools = Pick<SessionAgent, 'tools' | 'mcp_servers'>

const WIRE_NAMES = new Map<string, string>(Object.entries(OUR_TOOL_NAMES).map(([wire, ours]) => [ours, wire]))

export function findToolset({ tools }: AgentTools): Toolset | undefined {
  return tools.find((tool) => tool.type === 'agent_toolset_20260401')
}

/** The web tools run in the server, so they alone need no sandbox. */
export function needsSandbox(agent: AgentTools): boolean {
  return listBuiltInTools(agent).some((name) => !name.startsWith('Web'))
}

export function toToolOptions(agent: AgentTools): WorkerAgentOptions {
  const custom = agent.tools.filter((tool) => tool.type === 'custom')
  return {
    tools: listBuiltInTools(agent),
    externalTools: custom.map(({ name, description, input_schema }) => ({
      name,
      description,
      inputSchema: input_schema,
    })),
    mcpServers: Object.fromEntries(listMcpToolsets(agent).map((toolset) => toMcpServer(agent, toolset))),
    strictMcpConfig: true,
    describeTool: (name) => describeTool(agent, name),
    deferTogether: true,
    hooks: { PreToolUse: [{ hooks: [createPolicyHook(agent)] }] },
    // The agent's policy has decided by then. The library's own caution is for tools that are in no sandbox.
    canUseTool: async () => ({ behavior: 'allow' }),
  }
}

function listBuiltInTools(agent: AgentTools): string[] {
  return [...WIRE_NAMES.keys()].filter((name) => {
    const { kind, permission } = describeTool(agent, name)
    return kind === 'toolset' && permission !== 'deny'
  })
}

function listMcpToolsets({ tools }: AgentTools): McpToolset[] {
  return tools.filter((tool) => tool.type === 'mcp_toolset')
}

function toMcpServer({ mcp_servers }: AgentTools, toolset: McpToolset): [string, McpServerConfig] {
  const { url } = mcp_servers.find(({ name }) => name === toolset.mcp_server_name) as { url: string }
  const tools = [...toolset.configs, { name: '*', ...toolset.default_config }].map(({ name, enabled }) =>
    enabled ? { name } : { name, permission_policy: 'always_deny' as const },
  )
  return [toolset.mcp_server_name, { type: 'http', url, tools, alwaysLoad: true }]
}

/** `name` is the one that the model sees. */
function describeTool(agent: AgentTools, name: string): ToolInfo {
  for (const tool of agent.tools) {
    if (tool.type !== 'custom' || tool.name !== name) continue
    return { kind: 'custom', name, permission: tool.permission_policy?.type === 'always_ask' ? 'ask' : 'allow' }
  }
  for (const { mcp_server_name: server, configs, default_config } of listMcpToolsets(agent)) {
    if (!name.startsWith(toMcpPrefix(server))) continue
    const bare = name.slice(toMcpPrefix(server).length)
    const config = configs.find((config) => toPlainName(config.name) === bare)
    return { kind: 'mcp', server, name: config?.name ?? bare, permission: toPermission(config ?? default_config) }
  }
  const wireName = WIRE_NAMES.get(name)
  const setting = wireName ? (findConfig(agent, name) ?? findToolset(agent)?.default_config) : undefined
  return { kind: 'toolset', name: wireName ?? name, permission: toPermission(setting) }
}

function findConfig(agent: AgentTools, name: string): ToolsetConfig | undefined {
  return findToolset(agent)?.configs.find((config) => OUR_TOOL_NAMES[config.name] === name)
}

function toPermission(setting: ToolSetting | undefined): ToolInfo['permission'] {
  if (!setting?.enabled) return 'deny'
  return setting.permission_policy.type === 'always_allow' ? 'allow' : 'ask'
}

function createPolicyHook(agent: AgentTools): HookCallback {
  return async (event): Promise<HookJSONOutput> => {
    if (event.hook_event_name !== 'PreToolUse') return {}
    const { permission } = describeTool(agent, event.tool_name)
    const input = event.tool_input as Record<string, unknown>
    const { refusal, updatedInput } = applyDomainLists(findConfig(agent, event.tool_name), input)
    const reason = permission === 'deny' ? `${event.tool_name} is not enabled for this agent.` : refusal
    const decision = reason
      ? ({ permissionDecision: 'deny', permissionDecisionReason: reason } as const)
      : ({ permissionDecision: permission === 'ask' ? 'defer' : 'allow', updatedInput } as const)
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', ...decision } }
  }
}
