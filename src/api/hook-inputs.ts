import type { ExitReason, HookEvent } from './hook-events.js'
import type { McpServerProvenance } from './mcp.js'
import type { SDKAssistantMessageError } from './models.js'
import type { PermissionUpdate } from './permissions.js'

/** What every hook is told, whatever the event. */
export type BaseHookInput = {
  session_id: string
  transcript_path: string
  cwd: string
  prompt_id?: string
  permission_mode?: string
  /** Set when the event comes from inside a subagent. */
  agent_id?: string
  agent_type?: string
  model?: string
  effort?: { level: string }
  context_window?: { context_window_size: number }
}

/** One call of a batch, with its output. */
export type PostToolBatchToolCall = {
  tool_name: string
  tool_input: unknown
  tool_use_id: string
  tool_response?: unknown
}

/** Work that is still going on in the background. */
export type BackgroundTaskSummary = {
  id: string
  type: string
  status: string
  description: string
  command?: string
  agent_type?: string
  server?: string
  tool?: string
  name?: string
}

/** A prompt that is scheduled for later. Never reported. */
export type SessionCronSummary = { id: string; schedule: string; recurring: boolean; prompt: string }

type InputOf<Event extends HookEvent> = BaseHookInput & { hook_event_name: Event }

type ToolCall = {
  tool_name: string
  tool_input: unknown
  tool_use_id: string
  mcp_server?: McpServerProvenance
}

type Stopping = {
  /** True when a hook has already blocked this stop. Check it, or the run may never end. */
  stop_hook_active: boolean
  last_assistant_message?: string
  background_tasks?: BackgroundTaskSummary[]
  session_crons?: SessionCronSummary[]
}

type ModelSwitch = {
  from_model: string
  to_model: string
  requested_model: string | null
  context_tokens: number
  prompt_cache_warm: boolean
  cache_ttl: '5m' | '1h'
  /** What it costs to cache the conversation again for the new model. */
  estimated_cache_write_usd: number
  pricing: 'configured' | 'catalog' | 'default'
}

type HookTask = {
  task_id: string
  task_subject: string
  task_description?: string
  teammate_name?: string
  team_name?: string
}

type Elicitation = {
  mcp_server_name: string
  elicitation_id?: string
  mode?: 'form' | 'url'
}

/** Before a tool call with valid input is judged. Blocking refuses it. */
export type PreToolUseHookInput = InputOf<'PreToolUse'> & ToolCall

/**
 * After a tool call succeeded. `tool_response` has the tool's output type from `sdk-tools`. Blocking only tells the
 * model the reason.
 */
export type PostToolUseHookInput = InputOf<'PostToolUse'> & ToolCall & { tool_response: unknown; duration_ms?: number }

/** After a tool call ran and failed. Blocking only tells the model the reason. */
export type PostToolUseFailureHookInput = InputOf<'PostToolUseFailure'> &
  ToolCall & { error: string; is_interrupt?: boolean; duration_ms?: number }

/** After all the calls of one reply have their results. Blocking only tells the model the reason. */
export type PostToolBatchHookInput = InputOf<'PostToolBatch'> & {
  tool_calls: PostToolBatchToolCall[]
}

/** Before a call is put to the user for approval. Blocking refuses it. */
export type PermissionRequestHookInput = InputOf<'PermissionRequest'> &
  Omit<ToolCall, 'tool_use_id'> & { permission_suggestions?: PermissionUpdate[] }

/** After any refusal, that of a call to a disallowed tool too. */
export type PermissionDeniedHookInput = InputOf<'PermissionDenied'> & ToolCall & { reason: string }

/** Before a shell command in a skill's text is run. Blocking skips it. */
export type PreSkillShellCommandHookInput = InputOf<'PreSkillShellCommand'> & {
  tool_name: string
  tool_input: { command: string }
  tool_use_id: string
  command_name: string
  command_source?: string
  invoked_by: 'user' | 'claude' | 'other'
}

/** Before a prompt enters the conversation. Blocking keeps it out. */
export type UserPromptSubmitHookInput = InputOf<'UserPromptSubmit'> & {
  prompt: string
  source?: 'user' | 'sdk' | 'system' | 'loop_wakeup' | 'schedule_wakeup' | 'poll_event'
  session_title?: string
  attachments?: { type: 'image' | 'document'; media_type?: string; file_path?: string }[]
}

/** Before a `/name` prompt is turned into its text. Blocking keeps it out. */
export type UserPromptExpansionHookInput = InputOf<'UserPromptExpansion'> & {
  expansion_type: 'slash_command' | 'mcp_prompt'
  command_name: string
  command_args: string
  command_source?: string
  prompt: string
}

/** Before `canUseTool` is asked. */
export type NotificationHookInput = InputOf<'Notification'> & {
  message: string
  title?: string
  notification_type: string
}

/** Before the first turn, and after `/clear` or a compaction. */
export type SessionStartHookInput = InputOf<'SessionStart'> & {
  source: 'startup' | 'resume' | 'clear' | 'compact' | 'fork'
  session_title?: string
  seconds_since_last_response?: number
  context_tokens?: number
  prompt_cache_likely_expired?: boolean
  estimated_cache_write_usd?: number
}

/** At the end of the query, and at `/clear`. */
export type SessionEndHookInput = InputOf<'SessionEnd'> & {
  reason: ExitReason
}

/** When the model has finished its answer. Blocking makes it go on. */
export type StopHookInput = InputOf<'Stop'> & Stopping

/** When a turn ends because a request to the model failed. */
export type StopFailureHookInput = InputOf<'StopFailure'> & {
  error: SDKAssistantMessageError
  error_details?: string
  last_assistant_message?: string
}

/** At `interrupt()`, or a refusal with `interrupt`. */
export type InterruptHookInput = InputOf<'Interrupt'> & {
  source: 'user' | 'session' | 'system'
  reason: 'stop' | 'permission_denied' | 'rewind' | 'other'
  via?: 'terminal' | 'client'
}

/** Before a subagent begins. */
export type SubagentStartHookInput = InputOf<'SubagentStart'> & {
  agent_id: string
  agent_type: string
}

/** When a subagent has finished its answer. Blocking makes it go on. */
export type SubagentStopHookInput = InputOf<'SubagentStop'> &
  Stopping & { agent_id: string; agent_type: string; agent_transcript_path: string }

/**
 * Before the conversation is summarised. Blocking leaves the history as it is. Added context goes to the summary
 * request.
 */
export type PreCompactHookInput = InputOf<'PreCompact'> & {
  trigger: 'manual' | 'auto'
  custom_instructions: string | null
}

/** After the conversation was summarised. */
export type PostCompactHookInput = InputOf<'PostCompact'> & {
  trigger: 'manual' | 'auto'
  compact_summary: string
}

/** At `setModel`. Blocking rejects the change. */
export type PreModelSwitchHookInput = InputOf<'PreModelSwitch'> & ModelSwitch & { source: 'command' | 'picker' | 'sdk' }

/** After `setModel` or a fallback. */
export type PostModelSwitchHookInput = InputOf<'PostModelSwitch'> &
  ModelSwitch & { source: 'command' | 'picker' | 'sdk' | 'auto' | 'resume' }

/** When a task is added to the task list. Blocking refuses the change. */
export type TaskCreatedHookInput = InputOf<'TaskCreated'> & HookTask

/** When a task on the list is marked as completed. Blocking refuses the change. */
export type TaskCompletedHookInput = InputOf<'TaskCompleted'> & HookTask

/** When an MCP server asks the user for input. Blocking declines. */
export type ElicitationHookInput = InputOf<'Elicitation'> &
  Elicitation & { message: string; url?: string; requested_schema?: Record<string, unknown> }

/** Before the user's answer goes back to an MCP server. Blocking declines. */
export type ElicitationResultHookInput = InputOf<'ElicitationResult'> &
  Elicitation & { action: 'accept' | 'decline' | 'cancel'; content?: Record<string, unknown> }

/** When a CLAUDE.md or a rule file enters the context. */
export type InstructionsLoadedHookInput = InputOf<'InstructionsLoaded'> & {
  file_path: string
  memory_type: 'User' | 'Project' | 'Local' | 'Managed'
  load_reason: 'session_start' | 'nested_traversal' | 'path_glob_match' | 'include' | 'compact'
  globs?: string[]
  trigger_file_path?: string
  parent_file_path?: string
}

/** When the shell's directory changes. */
export type CwdChangedHookInput = InputOf<'CwdChanged'> & {
  old_cwd: string
  new_cwd: string
}

/** When an approval adds a working directory. */
export type DirectoryAddedHookInput = InputOf<'DirectoryAdded'> & {
  directory: string
  source: 'slash_command' | 'register_repo_root'
}

/** A repository's set-up run. Never fired. */
export type SetupHookInput = InputOf<'Setup'> & {
  trigger: 'init' | 'maintenance'
}

/** A member of an agent team has run out of work. Never fired. */
export type TeammateIdleHookInput = InputOf<'TeammateIdle'> & {
  teammate_name: string
  team_name: string
}

/** A settings file changed. Never fired. */
export type ConfigChangeHookInput = InputOf<'ConfigChange'> & {
  source: 'user_settings' | 'project_settings' | 'local_settings' | 'policy_settings' | 'skills'
  file_path?: string
}

/** A git worktree is wanted. Never fired. */
export type WorktreeCreateHookInput = InputOf<'WorktreeCreate'> & {
  name: string
}

/** A git worktree is no longer wanted. Never fired. */
export type WorktreeRemoveHookInput = InputOf<'WorktreeRemove'> & {
  worktree_path: string
}

/** A watched file changed. Never fired. */
export type FileChangedHookInput = InputOf<'FileChanged'> & {
  file_path: string
  event: 'change' | 'add' | 'unlink'
}

/** Text is about to be shown in a terminal. Never fired. */
export type MessageDisplayHookInput = InputOf<'MessageDisplay'> & {
  turn_id: string
  message_id: string
  index: number
  final: boolean
  delta: string
}

/** The input of any hook. Tell them apart by `hook_event_name`. */
export type HookInput =
  | PreToolUseHookInput
  | PostToolUseHookInput
  | PostToolUseFailureHookInput
  | PostToolBatchHookInput
  | PermissionRequestHookInput
  | PermissionDeniedHookInput
  | PreSkillShellCommandHookInput
  | UserPromptSubmitHookInput
  | UserPromptExpansionHookInput
  | NotificationHookInput
  | SessionStartHookInput
  | SessionEndHookInput
  | StopHookInput
  | StopFailureHookInput
  | InterruptHookInput
  | SubagentStartHookInput
  | SubagentStopHookInput
  | PreCompactHookInput
  | PostCompactHookInput
  | PreModelSwitchHookInput
  | PostModelSwitchHookInput
  | TaskCreatedHookInput
  | TaskCompletedHookInput
  | ElicitationHookInput
  | ElicitationResultHookInput
  | InstructionsLoadedHookInput
  | CwdChangedHookInput
  | DirectoryAddedHookInput
  | SetupHookInput
  | TeammateIdleHookInput
  | ConfigChangeHookInput
  | WorktreeCreateHookInput
  | WorktreeRemoveHookInput
  | FileChangedHookInput
  | MessageDisplayHookInput
