import type { McpServerConfigForProcessTransport } from './mcp.js'
import type { EffortLevel } from './models.js'
import type { PermissionMode } from './permissions.js'

/** A server for an agent: the name of one that the query has, or new ones by name. */
export type AgentMcpServerSpec = string | Record<string, McpServerConfigForProcessTransport>

/**
 * An agent that the model can hand work to, or that the main conversation can run as. As a subagent it cannot ask the
 * user questions, change `plan` mode or use the task list, and its background commands end with it.
 */
export type AgentDefinition = {
  /** Tells the model when to use the agent. */
  description: string
  /** The agent's system prompt. It also gets CLAUDE.md and its task, and nothing of its parent's prompt or history. */
  prompt: string
  /** Narrows the parent's tools to these. Only the name counts, so `Bash(git *)` keeps all of Bash. */
  tools?: string[]
  /** A name takes a tool away, and a rule such as `Bash(git push *)` refuses calls. */
  disallowedTools?: string[]
  /** An alias, an id or `inherit`. Default: the parent's model. The model's `Agent` call can name another. */
  model?: string
  /** Default: the main agent's. */
  effort?: EffortLevel | number
  /** Applies beside the query's mode, and the stricter answer holds. */
  permissionMode?: PermissionMode
  /** Default: no limit. The query's own `maxTurns` does not count a subagent's replies. */
  maxTurns?: number
  /** Servers that are named here for the first time start and stop with the agent. */
  mcpServers?: AgentMcpServerSpec[]
  /** Skills whose text the agent starts with. */
  skills?: string[]
  /** Ignored: the first message is always the query's prompt. */
  initialPrompt?: string
  /** Runs the agent in the background, unless the call says otherwise. A subagent's subagents never are. */
  background?: boolean
  /** Starts the agent without the CLAUDE.md files. */
  omitClaudeMd?: boolean
  /** Ignored: the query's own window holds. */
  autoCompactWindow?: number
  /** Ignored: an agent keeps nothing between runs. */
  memory?: 'user' | 'project' | 'local'
  /** Ignored. */
  observer?: string
  /** Ignored. */
  observerMessage?: string
  criticalSystemReminder_EXPERIMENTAL?: string
}

/** An agent as it is listed. */
export type AgentInfo = {
  name: string
  description: string
  model?: string
}

/** A command or skill that a prompt can call as `/name`. */
export type SlashCommand = {
  name: string
  description: string
  /** The arguments that it takes, to show to a user. */
  argumentHint: string
  aliases?: string[]
  builtin?: boolean
}

/**
 * A folder that brings commands, agents, skills, hooks or MCP servers. Its manifest's keys `commands`, `agents`,
 * `skills`, `outputStyles`, `hooks` and `mcpServers` add more paths. Its `bin/` goes at the end of the `PATH`, unless
 * the host is another machine. In `pluginConfigs` its id is `NAME@inline`, and a shell line gets those options as
 * `$CLAUDE_PLUGIN_OPTION_KEY`.
 */
export type SdkPluginConfig = {
  type: 'local'
  path: string
  /** Leaves out the plugin's MCP servers. */
  skipMcpDiscovery?: boolean
}
