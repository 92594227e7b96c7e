import type { AgentDefinition, SdkPluginConfig } from './agents.js'
import type { HookEvent } from './hook-events.js'
import type { HookCallbackMatcher } from './hooks.js'
import type { Host } from './host.js'
import type { McpServerConfig, OnElicitation } from './mcp.js'
import type { EffortLevel, SdkBeta, ThinkingConfig } from './models.js'
import type { CanUseTool, PermissionDeferral, PermissionMode, PermissionResult } from './permissions.js'
import type { Provider } from './provider.js'
import type { SandboxSettings } from './sandbox.js'
import type { SessionStore, SessionStoreFlush } from './sessions.js'
import type { SettingSource, Settings } from './settings.js'
import type { SpawnedProcess, SpawnOptions } from './spawn.js'
import type { OnUserDialog } from './unsupported.js'

/** The kinds of structured answer. */
export type OutputFormatType = 'json_schema'

/** What every output format has. */
export type BaseOutputFormat = { type: OutputFormatType }

/** Asks for an answer that fits a JSON Schema. */
export type JsonSchemaOutputFormat = { type: 'json_schema'; schema: Record<string, unknown> }

/** The form that the final answer must take. */
export type OutputFormat = JsonSchemaOutputFormat

/** Adjustments to built-in tools. */
export type ToolConfig = {
  askUserQuestion?: {
    /**
     * The markup in which the model writes an option's preview. It is the model's text: sanitise it before you show it.
     */
    previewFormat?: 'markdown' | 'html'
  }
}

type CustomSystemPrompt = {
  type: 'custom'
  prompt: string | string[]
  /** `true` makes a resumed session keep the prompt that it recorded, in place of this one. */
  snapshot?: boolean
}

type PresetSystemPrompt = {
  type: 'preset'
  preset: 'claude_code'
  /** Text to follow the built-in prompt. */
  append?: string
  /** Always so: what differs between machines is never in the system prompt, so that they share its cache. */
  excludeDynamicSections?: boolean
  /** `true` makes a resumed session keep the prompt that it recorded, in place of this one. */
  snapshot?: boolean
}

/** Options of `query`. A field whose value is `undefined` counts as absent. */
export type Options = {
  // The model

  /** A model's id, or an alias such as `sonnet`. */
  model?: string
  /** The model to turn to when the first is overloaded or unavailable. */
  fallbackModel?: string
  /** Your own text, or the preset for a coding agent's. Default: a minimal prompt, or on a resume the recorded one. */
  systemPrompt?: string | string[] | CustomSystemPrompt | PresetSystemPrompt
  /** How the model thinks before it answers. */
  thinking?: ThinkingConfig
  /** A budget for thinking. The older form of `thinking`. */
  maxThinkingTokens?: number
  /** How much work the model puts into a reply. */
  effort?: EffortLevel
  /** Beta features of the Messages API to turn on. */
  betas?: SdkBeta[]
  /** Makes the final answer fit a schema. It arrives as the result's `structured_output`. */
  outputFormat?: OutputFormat
  /** Reaches the model through this provider, in place of the one that `env` selects. */
  provider?: Provider

  // Limits

  /** The most replies from the model for one prompt. Past it, the result is `error_max_turns`. */
  maxTurns?: number
  /** The most to spend in US dollars, subagents included. Past it, the result is `error_max_budget_usd`. */
  maxBudgetUsd?: number
  /** A number of tokens that the model is told to pace itself by. It is not enforced. */
  taskBudget?: { total: number }
  /** Aborting it ends the query with an `AbortError`. */
  abortController?: AbortController

  // Where the agent works

  /** The working directory. Default: `process.cwd()`. */
  cwd?: string
  /** Working directories besides `cwd`. */
  additionalDirectories?: string[]
  /** The query's whole environment: it replaces `process.env` and is not merged with it. */
  env?: Record<string, string | undefined>
  /** Where tools read files and run commands. Default: this machine. */
  host?: Host
  /** Confines shell commands. An enabled sandbox that cannot be enforced is refused. */
  sandbox?: SandboxSettings
  /** Keeps WebFetch, `http` hooks and remote MCP servers with their sign-ins off this machine and private networks. */
  blockPrivateNetwork?: boolean
  /**
   * Starts this package's program, in which the agent then runs. Callbacks and in-process servers stay here. A process
   * that outlives its query gets SIGTERM after 5 seconds, and SIGKILL after 5 more.
   */
  spawnClaudeCodeProcess?: (options: SpawnOptions) => SpawnedProcess
  /** The runtime that `spawnClaudeCodeProcess` is told to start. Default: this one. */
  executable?: 'bun' | 'deno' | 'node'
  /** Arguments for that runtime. */
  executableArgs?: string[]

  // Tools

  /** The built-in tools to offer: exactly these, or all of them with the preset. Default: all. */
  tools?: string[] | { type: 'preset'; preset: 'claude_code' }
  /** Sends a call for one tool name (the key) to another tool (the value). */
  toolAliases?: Record<string, string>
  /** Adjustments to built-in tools. */
  toolConfig?: ToolConfig
  /** MCP servers by name. Their tools are called `mcp__<name>__<tool>`. */
  mcpServers?: Record<string, McpServerConfig>
  /** Uses only `mcpServers`, and no server that a file configures. */
  strictMcpConfig?: boolean
  /** Answers an MCP server that asks the user for input. */
  onElicitation?: OnElicitation
  /** Subagents by name. */
  agents?: Record<string, AgentDefinition>
  /** Runs the main conversation with this agent's prompt, tools and model. */
  agent?: string
  /** The skills that the model may use without asking. A list hides the others. */
  skills?: string[] | 'all'
  /** Folders that bring commands, agents, skills, hooks or MCP servers. */
  plugins?: SdkPluginConfig[]

  // Permissions and hooks

  /** What happens to a call that no rule settles. Default: the settings' `defaultMode`, else `default`. */
  permissionMode?: PermissionMode
  /** Rules for calls that run without asking. This does not hide other tools: `tools` does. */
  allowedTools?: string[]
  /** Rules for calls that are refused in every mode. A tool that is named whole is not offered. */
  disallowedTools?: string[]
  /** Decides calls that need approval, or defers them to a resume. With nobody to ask, such calls are refused. */
  canUseTool?: (...call: Parameters<CanUseTool>) => Promise<PermissionResult | PermissionDeferral | null>
  /** An MCP tool that decides calls that need approval, in place of `canUseTool`. */
  permissionPromptToolName?: string
  /** `none` refuses a call that needs approval, in place of asking. */
  permissionPrompts?: 'host' | 'none'
  /** Confirms that `bypassPermissions` may be used. */
  allowDangerouslySkipPermissions?: boolean
  /** In `auto` mode, asks about a call that could not be judged, in place of refusing it. */
  askWhenAutoModeCannotCheck?: boolean
  /** Your own words for how the model should work in `plan` mode. */
  planModeInstructions?: string
  /** Callbacks by event. */
  hooks?: Partial<Record<HookEvent, HookCallbackMatcher[]>>

  // Settings

  /** Whose settings, instructions, skills and agents to load. Default: all three. `[]` loads none. */
  settingSources?: SettingSource[]
  /** Settings over those of `settingSources`: an object, its JSON text, or a path from `cwd`. */
  settings?: string | Settings
  /** An administrator's policy, which other settings cannot loosen. */
  managedSettings?: Settings
  /** Reads the project's configuration from this directory, in place of `cwd`. */
  projectConfigRoot?: string
  /**
   * `true` accepts the project's allow rules. `false` loads only its instructions, its skill and agent text, and its
   * deny rules. Default: its allow rules count only if the user has marked the project as trusted.
   */
  trustProject?: boolean

  // Sessions

  /** The id of a session to go on with. On disk it is found from any `cwd`. */
  resume?: string
  /** Goes on with the latest session of this `cwd` or `projectKey`, or starts one if there is none. */
  continue?: boolean
  /** With `resume`, goes on from the message with this `uuid`, and leaves out what followed it. */
  resumeSessionAt?: string
  /**
   * With `resumeSessionAt`, the `uuid` of the one prompt that may be left out. If another would be, the query throws.
   */
  resumeDropsTurn?: string
  /**
   * With `resume` or `continue`, goes on in a copy and leaves the original as it is. Messages keep their `uuid`s.
   * Subagents and file checkpoints are copied, and the title and tag are not.
   */
  forkSession?: boolean
  /** The UUID that a new session gets. Default: a random one. */
  sessionId?: string
  /** A title for the session. */
  title?: string
  /** Files the session under this key, in place of one made from `cwd`. It is then never looked for under another. */
  projectKey?: string
  /** `false` writes no transcript to the local disk. Default: `true`. */
  persistSession?: boolean
  /**
   * Also keeps the transcript here. With `persistSession: false`, this is the only copy. A resume asks the store first,
   * and throws `store_failed` if it cannot answer. A session that only the disk has is then sent whole.
   */
  sessionStore?: SessionStore
  /** When entries go to the `sessionStore`. Default: `batched`. */
  sessionStoreFlush?: SessionStoreFlush
  /** How long a resume waits for the `sessionStore`. Default: 60,000. */
  loadTimeoutMs?: number
  /**
   * Keeps copies of files before they are changed, for `rewindFiles`. With a store, or without `persistSession`, the
   * copies go into the transcript.
   */
  enableFileCheckpointing?: boolean

  // Input and output

  /** Sends prompts as they are written, without expanding commands or `@path` in them. */
  verbatimPrompts?: boolean
  /** Also yields `stream_event` messages while a reply streams. */
  includePartialMessages?: boolean
  /** Also yields `tool_progress` messages with what a running command has printed. */
  includeCommandOutput?: boolean
  /** Also yields messages when hooks start and end. */
  includeHookEvents?: boolean
  /** Also yields the text of subagents, and not only their tool calls. */
  forwardSubagentText?: boolean
  /** Receives warnings and diagnostics. Without it, warnings go to `process.emitWarning`. */
  stderr?: (data: string) => void
  /** Turns on detailed diagnostics. */
  debug?: boolean
  /** Writes detailed diagnostics to this file. */
  debugFile?: string
  /**
   * Command-line flags, named without their dashes. `null` is a flag without a value. An unknown flag is refused. They
   * apply after the other options, and paths start from `cwd`.
   */
  extraArgs?: Record<string, string | null>

  // Accepted so that existing programs run unchanged

  /** Ignored: no prompts are suggested. */
  promptSuggestions?: boolean
  /** Ignored: a subagent's progress has no written summary. */
  agentProgressSummaries?: boolean
  /** Ignored. */
  perTaskStopAffordance?: boolean
  /** Ignored: it is never called. */
  onUserDialog?: OnUserDialog
  /** Ignored: no dialog is asked for. */
  supportedDialogKinds?: string[]
  /** Ignored: no program but this package's own is run. */
  pathToClaudeCodeExecutable?: string
  /** Ignored: there is no process to deliver them to. */
  mcpServersDelivery?: 'argv' | 'initialize'
  /** Ignored: there is no process to deliver them to. */
  pluginDelivery?: 'argv' | 'initialize'
  /** Ignored: there is no process to deliver them to. */
  settingsDelivery?: 'argv' | 'initialize'
}
