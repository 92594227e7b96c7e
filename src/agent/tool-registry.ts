// Which tools an agent has. The list stays the same while a session runs, because a change costs the prompt cache.
import { BUILTIN_TOOL_NAMES, LEGACY_TOOL_NAME_ALIASES } from '../api/constants.js'
import type { AgentDefinition, Options } from '../api/index.js'
import type { Agent } from '../loop/agent.js'
import { STRUCTURED_OUTPUT, structuredOutputTool } from '../loop/structured-output.js'
import { ToolSet } from '../loop/tool-set.js'
import type { McpServers } from '../mcp/servers.js'
import { isRemoved, namedTools, type Policy, parseRule } from '../permissions/index.js'
import type { SessionValues, Tool } from '../ports/tool.js'
import { toolSearch } from '../tools/tool-search.js'
import { nearest } from '../util/text.js'
import { type BuiltInToolDeps, createBuiltInTools } from './built-in-tools.js'
import type { McpServerManager } from './servers.js'

const NO_TOOLS: readonly Tool[] = []

/** Tools that the reference has or once had. Whoever forbids one already has what they want. */
const ABSENT_TOOLS = `AgentOutputTool Artifact BashOutput BashOutputTool Brief ClaudeDesign Config CronCreate CronDelete
  CronList EndConversation EnterWorktree ExitWorktree ListAgents ListPeers LS LSP MCPSearch Monitor MultiEdit NotebookRead
  OfferChromeSetup PowerShell Projects propose_skills ProposeGoal PushNotification ReadMcpResourceDir
  ReadMcpResourceDirTool ReadNotifications RemoteTrigger REPL ReportFindings ScheduleWakeup SendFeedback SendMessage
  SendUserFile SendUserMessage SetGoal ShareOnboardingGuide ShowOnboardingRolePicker SlashCommand SubagentHandback
  TaskOutput TeamCreate TeamDelete TodoRead WaitForMcpServers Workflow`.split(/\s+/)

interface ToolRegistryDeps extends BuiltInToolDeps {
  /** The agent's own definition and those of its ancestors, each of which can take tools away. */
  definitions: readonly AgentDefinition[]
  servers: McpServerManager
  /** Servers that only this agent has. */
  ownServers: McpServers | undefined
  /** The tools whose results a worker's client supplies. */
  external: readonly Tool[] | undefined
  contextWindow: number
  state: SessionValues
  warn(text: string): void
}

export function createToolSet(deps: ToolRegistryDeps): ToolSet {
  const { config, permissions, contextWindow, state, warn } = deps
  const { features } = config.provider
  const registry = new ToolRegistry(deps)

  function createSearchTool(tools: ToolSet): Tool {
    return toolSearch({
      deferred: () => tools.deferred(),
      load: (names) => tools.load(names),
      references: features.deferredTools,
    })
  }

  return new ToolSet({
    available: () => registry.list(),
    aliases: config.options.toolAliases,
    searchAbove: config.variables.ENABLE_TOOL_SEARCH ?? (features.toolSearchByDefault ? 0 : Infinity),
    searchTool: isRemoved(permissions.policy, 'ToolSearch') ? undefined : createSearchTool,
    contextWindow,
    state,
    warn,
  })
}

/** The built-in tools and the servers', less those that options, rules and definitions take away. */
class ToolRegistry {
  readonly #deps: ToolRegistryDeps
  readonly #builtIn: readonly Tool[]
  /** StructuredOutput, which nothing can take away. */
  readonly #required: readonly Tool[]
  #cache: { shared: readonly Tool[]; own: readonly Tool[]; policy: Policy; tools: readonly Tool[] } | undefined

  constructor(deps: ToolRegistryDeps) {
    const { tools: chosen, outputFormat } = deps.config.options
    this.#deps = deps
    this.#builtIn = createBuiltInTools(deps).filter(({ spec }) => !Array.isArray(chosen) || isListed(spec.name, chosen))
    this.#required = outputFormat && deps.depth === 0 ? [structuredOutputTool(outputFormat.schema)] : NO_TOOLS
  }

  /** The same array until a server or a rule changes. */
  list(): readonly Tool[] {
    const { servers, ownServers, permissions, external = NO_TOOLS } = this.#deps
    const shared = servers.shared?.tools ?? NO_TOOLS
    const own = ownServers?.tools ?? NO_TOOLS
    const { policy } = permissions
    if (this.#cache?.shared === shared && this.#cache.own === own && this.#cache.policy === policy) {
      return this.#cache.tools
    }

    const byName = new Map([...this.#builtIn, ...shared, ...own, ...external].map((tool) => [tool.spec.name, tool]))
    const offered = [...byName.values()].filter(({ spec }) => this.#isOffered(spec.name))
    this.#cache = { shared, own, policy, tools: [...offered, ...this.#required] }
    return this.#cache.tools
  }

  #isOffered(name: string): boolean {
    const { config, permissions, definitions } = this.#deps
    if (name === config.options.permissionPromptToolName || isRemoved(permissions.policy, name)) return false
    // Without the way out, the model would be stuck in plan mode.
    if (name === 'EnterPlanMode' && !this.#canLeavePlan()) return false
    return definitions.every((definition) => definitionAllows(definition, name))
  }

  #canLeavePlan(): boolean {
    return this.#builtIn.some(({ spec }) => spec.name === 'ExitPlanMode') && this.#isOffered('ExitPlanMode')
  }
}

function definitionAllows({ tools, disallowedTools = [] }: AgentDefinition, name: string): boolean {
  // An entry such as `Bash(rm *)` denies some calls, and leaves the tool.
  const removed = disallowedTools.filter((entry) => !entry.includes('('))
  return (!tools || isListed(name, tools)) && !isListed(name, removed)
}

/** Whether the list has the tool by its name, an older name, `*`, or its server. */
function isListed(name: string, list: readonly string[]): boolean {
  return list.some((entry) => {
    const named = entry.includes('(') ? (parseRule(entry)?.toolName ?? entry) : entry
    if (named === name || LEGACY_TOOL_NAME_ALIASES[named] === name) return true
    if (named.endsWith('*')) return name.startsWith(named.slice(0, -1))
    return named.startsWith('mcp__') && name.startsWith(`${named}__`)
  })
}

/** A misspelled name in a list of tools allows or forbids nothing, so the program is told of it. */
export function warnOfUnknownTools({ run, tools }: Agent, options: Options, servers: McpServerManager): void {
  const listed = Array.isArray(options.tools) ? options.tools : []
  const { policy } = run.permissions
  const agents = Object.values(options.agents ?? {})
  const allowed = policy.rules.allow.filter((rule) => !rule.family).map((rule) => rule.toolName)
  const wanted = [...listed, ...agents.flatMap((agent) => agent.tools ?? []), ...allowed]
  const others = [...agents.flatMap((agent) => agent.disallowedTools ?? []), ...namedTools(policy)]
  const builtInNames: readonly string[] = [...BUILTIN_TOOL_NAMES, STRUCTURED_OUTPUT]
  const mcpNames = servers.shared?.tools.map(({ spec }) => spec.name) ?? []

  for (const name of new Set([...wanted, ...others.filter((other) => !ABSENT_TOOLS.includes(other))])) {
    const isKnown = builtInNames.includes(name) || name in LEGACY_TOOL_NAME_ALIASES || mcpNames.includes(name)
    const isPattern = /[(*]/.test(name)
    if (isKnown || isPattern) continue

    // A server that is not connected may have any tool.
    const serverPrefix = name.match(/^mcp__.+?__/)?.[0]
    const isConnected = serverPrefix !== undefined && mcpNames.some((each) => each.startsWith(serverPrefix))
    if (name.startsWith('mcp__') && !isConnected) continue
    // The public list of names follows the reference, and so may lack a tool of our own.
    if (tools.has(name)) continue

    const meant = nearest(name, serverPrefix ? mcpNames : builtInNames)
    run.warn(`There is no tool named ${name}, so naming it has no effect.${meant ? ` Did you mean ${meant}?` : ''}`)
  }
}
