import type { UUID } from 'node:crypto'
import type { SlashCommand } from './agents.js'
import type { SystemEnvelope } from './envelope.js'
import type {
  ApiKeySource,
  EffortLevel,
  FastModeDisabledReason,
  FastModeState,
  SDKAssistantMessageError,
} from './models.js'
import type { PermissionMode } from './permissions.js'
import type { SessionKey } from './sessions.js'

/** Opens a turn: the session's id, and all that the agent has to work with. */
export type SDKSystemMessage = SystemEnvelope<'init'> & {
  cwd: string
  model: string
  effort?: EffortLevel | null
  betas?: string[]
  permissionMode: PermissionMode
  tools: string[]
  mcp_servers: { name: string; status: string; source?: string }[]
  agents?: string[]
  skills: string[]
  slash_commands: string[]
  terminal_slash_commands?: string[]
  plugins: { name: string; path: string; version?: string }[]
  plugin_errors?: { plugin: string; type: string; message: string; path?: string }[]
  output_style: string
  apiKeySource: ApiKeySource
  claude_code_version: string
  capabilities?: string[]
  fast_mode_state?: FastModeState
  fast_mode_disabled_reason?: FastModeDisabledReason
}

/** What the loop is busy with, or `null` for nothing in particular. */
export type SDKStatus = 'compacting' | 'requesting' | null

/** The loop's activity or the permission mode changed. */
export type SDKStatusMessage = SystemEnvelope<'status'> & {
  status: SDKStatus
  permissionMode?: PermissionMode
  compact_result?: 'success' | 'failed'
  compact_error?: string
}

/** The session began or ceased to work or wait. Sent only with `CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1`. */
export type SDKSessionStateChangedMessage = SystemEnvelope<'session_state_changed'> & {
  state: 'idle' | 'running' | 'requires_action'
}

/** The conversation up to here was replaced by a summary. */
export type SDKCompactBoundaryMessage = SystemEnvelope<'compact_boundary'> & {
  compact_metadata: {
    trigger: 'manual' | 'auto'
    pre_tokens: number
    post_tokens?: number
    duration_ms?: number
    /** The recent messages that were kept as they were. */
    preserved_segment?: { head_uuid: UUID; anchor_uuid: UUID; tail_uuid: UUID }
    preserved_messages?: { anchor_uuid: UUID; uuids: UUID[] }
  }
}

/** A request to the model failed, and will be sent again. */
export type SDKAPIRetryMessage = SystemEnvelope<'api_retry'> & {
  attempt: number
  max_retries: number
  retry_delay_ms: number
  /** The HTTP status, or `null` if there was no response. */
  error_status: number | null
  error: SDKAssistantMessageError
  no_response?: { waited_ms: number; retry_wait_ms: number }
}

type Refusal = {
  content: string
  original_model: string
  request_id: string | null
  api_refusal_category?: string | null
  api_refusal_explanation?: string | null
  refused_user_message_uuid?: string | null
}

/** The model declined to answer, and another one takes over. */
export type SDKModelRefusalFallbackMessage = SystemEnvelope<'model_refusal_fallback'> &
  Refusal & {
    trigger: 'refusal'
    fallback_model: string
    direction: 'retry' | 'revert' | 'sticky'
    scope?: 'session' | 'local'
    retracted_message_uuids?: string[]
  }

/** The model declined to answer, and there is no other to try. */
export type SDKModelRefusalNoFallbackMessage = SystemEnvelope<'model_refusal_no_fallback'> & Refusal

/** An estimate of how much the model has thought so far. */
export type SDKThinkingTokensMessage = SystemEnvelope<'thinking_tokens'> & {
  estimated_tokens: number
  estimated_tokens_delta: number
  user_message_uuid?: string
}

/** A tool call was refused, and not by a person. */
export type SDKPermissionDeniedMessage = SystemEnvelope<'permission_denied'> & {
  tool_name: string
  tool_use_id: string
  /** What the model was told. */
  message: string
  agent_id?: string
  decision_reason_type?: string
  decision_reason?: string
}

type HookRun = { hook_id: string; hook_name: string; hook_event: string }

type HookOutput = { output: string; stdout: string; stderr: string }

/** A command hook began. Sent with `includeHookEvents`, and always for `SessionStart`. */
export type SDKHookStartedMessage = SystemEnvelope<'hook_started'> & HookRun

/** What a running hook has printed. */
export type SDKHookProgressMessage = SystemEnvelope<'hook_progress'> & HookRun & HookOutput

/** A hook ended. */
export type SDKHookResponseMessage = SystemEnvelope<'hook_response'> &
  HookRun &
  HookOutput & {
    outcome: 'success' | 'error' | 'cancelled'
    exit_code?: number
  }

/** The output of a command that was answered without the model. */
export type SDKLocalCommandOutputMessage = SystemEnvelope<'local_command_output'> & { content: string }

/** The list of commands changed. `commands` is the whole new list. */
export type SDKCommandsChangedMessage = SystemEnvelope<'commands_changed'> & { commands: SlashCommand[] }

/** Text for the user, such as a hook's `systemMessage` or a fault in a settings file. */
export type SDKInformationalMessage = SystemEnvelope<'informational'> & {
  content: string
  level: 'info' | 'notice' | 'suggestion' | 'warning'
  tool_use_id?: string
  prevent_continuation?: boolean
  tag?: string
}

/** An MCP server says that the user has finished on the page that it sent them to. */
export type SDKElicitationCompleteMessage = SystemEnvelope<'elicitation_complete'> & {
  mcp_server_name: string
  elicitation_id: string
}

/** Entries could not be written to the `sessionStore`. */
export type SDKMirrorErrorMessage = SystemEnvelope<'mirror_error'> & { error: string; key: SessionKey }

/** The disk is full, so some of the session was not saved. */
export type SDKSessionWritesLostMessage = SystemEnvelope<'session_writes_lost'> & {
  error_code: 'ENOSPC' | 'EDQUOT'
  lost: ('transcript' | 'global_config')[]
  transcript_session_ids?: string[]
}
