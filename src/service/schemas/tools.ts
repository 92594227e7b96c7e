// An agent's tools and MCP servers as they are asked for, and resolved as they are stored and shown.
import * as v from 'valibot'
import { OUR_TOOL_NAMES, toMcpPrefix } from '../agent/tool-names.js'
import { refuse } from '../errors.js'
import type { Agent, AgentTool, ToolSetting, ToolsetConfig } from '../wire.js'
import { jsonObject, list, text, unsupported } from './common.js'

const MAX_TOOLS = 256

const policy = v.nullish(v.strictObject({ type: v.picklist(['always_allow', 'always_ask']) }))
const setting = { enabled: v.nullish(v.boolean()), permission_policy: policy }
const defaultConfig = v.nullish(v.strictObject(setting))

const domain = v.pipe(v.string(), v.toLowerCase(), v.regex(/^[a-z\d-]+(\.[a-z\d-]+)*$/, 'must be a plain host name'))
const domains = v.optional(v.pipe(list(domain, 64), v.minLength(1, 'must not be empty')))
const webSetting = { ...setting, type: v.optional(v.string()), allowed_domains: domains, blocked_domains: domains }

const toolsetConfig = v.variant('name', [
  v.strictObject({
    name: v.picklist(['bash', 'read', 'write', 'edit', 'glob', 'grep']),
    type: v.optional(v.string()),
    ...setting,
  }),
  v.strictObject({
    name: v.literal('web_fetch'),
    ...webSetting,
    max_content_tokens: unsupported(),
    url_sources: unsupported(),
  }),
  v.strictObject({ name: v.literal('web_search'), ...webSetting, user_location: unsupported() }),
])

const toolParams = v.variant('type', [
  v.strictObject({
    type: v.literal('agent_toolset_20260401'),
    default_config: defaultConfig,
    configs: v.optional(list(toolsetConfig, MAX_TOOLS), []),
  }),
  v.strictObject({
    type: v.literal('mcp_toolset'),
    mcp_server_name: text(255, 1),
    default_config: defaultConfig,
    configs: v.optional(list(v.strictObject({ name: text(128, 1), ...setting }), MAX_TOOLS), []),
  }),
  v.strictObject({
    type: v.literal('custom'),
    name: v.pipe(v.string(), v.regex(/^[\w-]{1,128}$/, 'must be 1 to 128 letters, digits, underscores and hyphens')),
    description: text(100_000),
    input_schema: v.pipe(
      jsonObject,
      v.check(({ type }) => type === 'object', 'must have the type "object"'),
    ),
    permission_policy: policy,
  }),
])

export const tools = v.pipe(
  list(toolParams, MAX_TOOLS),
  v.transform((given): AgentTool[] => given.map(resolveTool)),
)

const httpUrl = v.pipe(text(2048), v.regex(/^https?:\/\//i, 'must start with http:// or https://'), v.url())

export const mcpServers = list(v.strictObject({ type: v.literal('url'), name: text(255, 1), url: httpUrl }), 20)

function resolveTool(tool: v.InferOutput<typeof toolParams>): AgentTool {
  if (tool.type === 'custom') {
    const input_schema = { ...tool.input_schema, type: 'object' } as const
    return { ...tool, input_schema, permission_policy: tool.permission_policy ?? { type: 'always_allow' } }
  }
  const type = tool.type === 'mcp_toolset' ? 'always_ask' : 'always_allow'
  const default_config = resolveSetting(tool.default_config, { enabled: true, permission_policy: { type } })
  if (tool.type === 'mcp_toolset') {
    const configs = tool.configs.map((config) => ({ ...config, ...resolveSetting(config, default_config) }))
    return { ...tool, default_config, configs }
  }
  const configs = tool.configs.map((config) => {
    const added = { type: config.name, ...(config.name === 'web_fetch' && { url_sources: null }) }
    return { ...config, ...added, ...resolveSetting(config, default_config) } as ToolsetConfig
  })
  return { ...tool, default_config, configs }
}

function resolveSetting(given: v.InferOutput<typeof defaultConfig>, usual: ToolSetting): ToolSetting {
  return {
    enabled: given?.enabled ?? usual.enabled,
    permission_policy: given?.permission_policy ?? usual.permission_policy,
  }
}

/** Checks what holds between the entries, once an update or an override has been applied. */
export function checkTools<Given extends Pick<Agent, 'tools' | 'mcp_servers'>>(agent: Given): Given {
  const servers = agent.mcp_servers.map(({ name }) => name)
  const toolsets = agent.tools.flatMap((tool) => (tool.type === 'mcp_toolset' ? tool.mcp_server_name : []))
  requireUnique('mcp_servers', servers, toMcpPrefix)
  requireUnique('tools', agent.tools.map(nameTool))
  for (const name of servers) if (!toolsets.includes(name)) refuse(`The MCP server ${name} needs an mcp_toolset.`)
  for (const name of toolsets) if (!servers.includes(name)) refuse(`mcp_servers has no server named ${name}.`)

  const hasToolset = agent.tools.some(({ type }) => type === 'agent_toolset_20260401')
  const reserved = hasToolset ? Object.values<string>(OUR_TOOL_NAMES) : []
  for (const tool of agent.tools) {
    if (tool.type !== 'custom') checkConfigs(tool.configs)
    else if (reserved.includes(tool.name) || tool.name.startsWith('mcp__')) {
      refuse(`The custom tool ${tool.name} needs another name: the model knows a different tool by that one.`)
    }
  }
  return agent
}

function checkConfigs(configs: { name: string; allowed_domains?: string[]; blocked_domains?: string[] }[]): void {
  const names = configs.map(({ name }) => name)
  requireUnique('configs', names)
  const both = configs.find((config) => config.allowed_domains && config.blocked_domains)
  if (both) refuse(`${both.name} takes allowed_domains or blocked_domains, not both.`)
}

function nameTool(tool: AgentTool): string {
  if (tool.type === 'custom') return tool.name
  return tool.type === 'mcp_toolset' ? `the mcp_toolset of ${tool.mcp_server_name}` : tool.type
}

function requireUnique(field: string, names: string[], normalize = (name: string): string => name): void {
  const keys = names.map(normalize)
  const repeated = names.find((name, index) => keys.indexOf(normalize(name)) < index)
  if (repeated !== undefined) refuse(`${field} has ${repeated} twice.`)
}
