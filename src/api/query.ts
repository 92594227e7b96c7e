import type { AgentInfo, SdkPluginConfig, SlashCommand } from './agents.js'
import type { SDKControlGetContextUsageResponse } from './context-usage.js'
import type { McpServerConfig, McpServerStatus, McpSetServersResult } from './mcp.js'
import type { SDKMessage, SDKUserMessage } from './messages.js'
import type {
  AccountInfo,
  EffortLevel,
  FastModeDisabledReason,
  FastModeState,
  ModelInfo,
  ThinkingDisplay,
} from './models.js'
import type { PermissionMode } from './permissions.js'
import type { Settings } from './settings.js'
import type { SDKControlGetUsageResponse } from './unsupported.js'

type SettingsPatch = { [Key in keyof Settings]?: (Key extends 'effortLevel' ? EffortLevel : Settings[Key]) | null }

/**
 * A running agent. Iterate over it for its messages; leaving the loop early releases all that it holds.
 * Its methods answer whether or not anybody is iterating.
 */
export interface Query extends AsyncGenerator<SDKMessage, void> {
  /**
   * Ends the turn and its running calls. Streamed text is kept, and each open call gets an error result. The session
   * goes on to any waiting input, so call `cancelQueuedMessages` first to stop everything.
   */
  interrupt(): Promise<SDKControlInterruptResponse | undefined>
  /**
   * Ends the query, with its commands, subagents and MCP servers. There is no result and no error. `await return()`
   * also waits for the clean-up.
   */
  close(): void
  /** Adds more input to the session. */
  streamInput(stream: AsyncIterable<SDKUserMessage>): Promise<void>
  /** Takes back the input that is still waiting for its turn, and gives it in order. */
  cancelQueuedMessages(): Promise<SDKUserMessage[]>
  /**
   * Runs a line for the user as Bash would, in the session's shell, host and sandbox. Deny rules hold, but nobody is
   * asked, no tool hook runs, and the model is not told.
   */
  runShellCommand(command: string, options?: ShellCommandOptions): Promise<ShellCommandResult>

  /** Changes the permission mode. */
  setPermissionMode(mode: PermissionMode): Promise<SDKControlSetPermissionModeResponse | undefined>
  /** Changes the model for the requests that follow. Without a name, goes back to the default. */
  setModel(model?: string): Promise<void>
  /** Changes the budget for thinking. `null` removes it. */
  setMaxThinkingTokens(
    maxThinkingTokens: number | null,
    thinkingDisplay?: ThinkingDisplay | 'highlights' | null,
  ): Promise<void>
  /** Changes keys of the `settings` option for the rest of the session. `null` removes a key. */
  applyFlagSettings(settings: SettingsPatch): Promise<void>
  /**
   * Writes keys to a settings file, with effect at once. It merges objects, replaces lists and removes a key that is
   * `null`. Nothing is written to a file that is malformed, is not UTF-8, has the key twice, or is a link out of the
   * project.
   */
  updateSettings(source: 'localSettings' | 'userSettings', settings: Record<string, unknown>): Promise<void>

  /** Waits for the session to be ready, and says what it offers. */
  initializationResult(): Promise<SDKControlInitializeResponse>
  /** The same as `initializationResult`: there is no connection to make again. */
  reinitialize(): Promise<SDKControlInitializeResponse>
  /** Lists the commands and skills that a prompt can call. */
  supportedCommands(): Promise<SlashCommand[]>
  /** Lists the models that can be chosen. */
  supportedModels(): Promise<ModelInfo[]>
  /** Lists the subagents. */
  supportedAgents(): Promise<AgentInfo[]>
  /** Says how the model is reached. */
  accountInfo(): Promise<AccountInfo>
  /** Says what fills the context window, without a request: the last reply's count, plus an estimate of the rest. */
  getContextUsage(options?: { detail?: 'summary' | 'full' }): Promise<SDKControlGetContextUsageResponse>
  /** Refused: it reports on a claude.ai plan. A result message has the usage and cost. */
  usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET(options?: {
    skipBehaviors?: boolean
  }): Promise<SDKControlGetUsageResponse>

  /** Gives the state of each MCP server. */
  mcpServerStatus(): Promise<McpServerStatus[]>
  /** Replaces the servers that earlier calls of this method added. */
  setMcpServers(servers: Record<string, McpServerConfig>): Promise<McpSetServersResult>
  /** Connects to a server afresh. */
  reconnectMcpServer(serverName: string): Promise<void>
  /** Turns a server on or off. */
  toggleMcpServer(serverName: string, enabled: boolean): Promise<void>
  /** Gives one server's tools a permission mode of their own. `null` removes it. */
  setMcpPermissionModeOverride(serverName: string, mode: 'default' | 'auto' | null): Promise<{ warning?: string }>
  /** Reads a resource from a server. */
  readMcpResource(serverName: string, uri: string): Promise<SDKControlMcpReadResourceResponse>

  /** Reads a file. Gives `null` if it is missing, or if Read could not open it unasked. */
  readFile(
    path: string,
    options?: { maxBytes?: number; encoding?: 'utf-8' | 'base64' },
  ): Promise<SDKControlReadFileResponse | null>
  /** Counts a file as read, so that it can be edited, provided that it has not changed since `mtime`. */
  seedReadState(path: string, mtime: number): Promise<void>
  /** Puts files back as they were at a user message. Needs `enableFileCheckpointing`. */
  rewindFiles(userMessageId: string, options?: { dryRun?: boolean }): Promise<RewindFilesResult>

  /** Stops a subagent or a background command. */
  stopTask(taskId: string): Promise<void>
  /** Moves one foreground subagent, or all of them, to the background. Says whether there was any to move. */
  backgroundTasks(toolUseId?: string): Promise<boolean>

  /** Reads the skills again. */
  reloadSkills(): Promise<SDKControlReloadSkillsResponse>
  /** Reads the plugins again. */
  reloadPlugins(options?: {
    addPlugins?: SdkPluginConfig[]
    holdOnCacheImpact?: boolean
    refuseIfBusy?: boolean
  }): Promise<SDKControlReloadPluginsResponse>
  /** Reads the output styles again. */
  reloadOutputStyles(): Promise<SDKControlReloadOutputStylesResponse>
}

/** A query that has its options and waits for its prompt, as `startup` gives it. */
export interface WarmQuery extends AsyncDisposable {
  /** Starts the query. Call it once. */
  query(prompt: string | AsyncIterable<SDKUserMessage>): Query
  /** Gives it up without a prompt. */
  close(): void
}

/** What a session offers. */
export type SDKControlInitializeResponse = {
  commands: SlashCommand[]
  agents: AgentInfo[]
  models: ModelInfo[]
  account: AccountInfo
  output_style: string
  available_output_styles: string[]
  /** The session's id, which its messages will carry. */
  session_id?: string
  current_permission_mode?: PermissionMode
  /** The session starts by taking up a call that was parked. */
  resumes_deferred_tool?: true
  hooks_applied?: boolean
  hook_on_failure_supported?: boolean
  plugins_applied?: boolean
  settings_applied?: boolean
  mcp_servers_applied?: boolean
  claude_code_version?: string
  fast_mode_state?: FastModeState
  fast_mode_disabled_reason?: FastModeDisabledReason
}

/** What became of the waiting input at an interrupt, by `uuid`. */
export type SDKControlInterruptResponse = { still_queued: string[]; cancelled?: string[] }

/** Options of `runShellCommand`. */
export type ShellCommandOptions = {
  /** Ends the command, and rejects with the signal's reason. */
  signal?: AbortSignal
  /** Gets the last 2,000 characters that it has printed so far, up to ten times a second. */
  onOutput?: (outputTail: string) => void
}

/** How a command ended, in the words of a Bash result: its output, after the exit code if that is not 0. */
export type ShellCommandResult = { output: string; isError: boolean }

/** The mode that is now in force. */
export type SDKControlSetPermissionModeResponse = { mode?: PermissionMode }

/** A resource's content, as text or as base64 in `blob`. */
export type SDKControlMcpReadResourceResponse = {
  contents: { uri: string; mimeType?: string; text?: string; blob?: string; _meta?: Record<string, unknown> }[]
}

/** A file's content. */
export type SDKControlReadFileResponse = {
  contents: string
  absPath: string
  /** The file is longer than `maxBytes`. */
  truncated?: boolean
  encoding?: 'base64'
  /** Some bytes were not valid text. */
  lossy?: boolean
}

/** What `rewindFiles` changed or, in a dry run, would change. */
export type RewindFilesResult = {
  canRewind: boolean
  error?: string
  filesChanged?: string[]
  insertions?: number
  deletions?: number
  /** Files left alone because a link or a folder has taken their place. */
  skippedLinks?: number
  /** Files left alone because their backup is gone, or they were too large or could not be read. */
  skippedForFailedBackup?: number
}

/** The skills after a reload. */
export type SDKControlReloadSkillsResponse = { skills: SlashCommand[] }

/** What the session offers after its plugins were reloaded. */
export type SDKControlReloadPluginsResponse = {
  commands: SlashCommand[]
  agents: AgentInfo[]
  plugins: { name: string; path: string; source?: string; version?: string }[]
  mcpServers: McpServerStatus[]
  error_count: number
  held?: boolean
  cache_impact?: {
    mcp_servers_added: string[]
    mcp_servers_removed: string[]
    lsp_tool_change: 'adds' | 'may-add' | 'removes' | 'may-remove' | null
  }
}

/** The names of the output styles after a reload. */
export type SDKControlReloadOutputStylesResponse = { available_output_styles: string[] }
