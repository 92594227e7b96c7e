import type { Envelope, InReplyTo } from './envelope.js'
import type { FastModeDisabledReason, FastModeState, ModelUsage, NonNullableUsage } from './models.js'
import type { SDKMessageOrigin } from './origin.js'

/** The last message of a turn: how it ended and what it cost. */
export type SDKResultMessage = SDKResultSuccess | SDKResultError

type ResultBase = Envelope &
  InReplyTo & {
    type: 'result'
    is_error: boolean
    /** The main agent's replies in this turn. */
    num_turns: number
    duration_ms: number
    /** The time spent waiting for the model. */
    duration_api_ms: number
    /** Why the model's last reply ended. */
    stop_reason: string | null
    /** Why the loop ended. */
    terminal_reason?: TerminalReason
    /**
     * An estimate from list prices, for the whole session: earlier runs, subagents, summaries and broken streams too.
     */
    total_cost_usd: number
    /** The main agent's tokens in this turn. */
    usage: NonNullableUsage
    /** Tokens and cost by model, for all that `total_cost_usd` covers. */
    modelUsage: Record<string, ModelUsage>
    /** The calls of any agent that were refused since the last result. */
    permission_denials: SDKPermissionDenial[]
    /** Inputs that are still waiting for their turn. */
    queued_turn_count?: number
    result_index?: number
    /** What started the turn. Its `kind` is `task-notification` for the report of background work. */
    origin?: SDKMessageOrigin
    fast_mode_state?: FastModeState
    fast_mode_disabled_reason?: FastModeDisabledReason
  }

/** A turn that ran to its end. Check `is_error` too: a failed request to the model also ends this way. */
export type SDKResultSuccess = ResultBase & {
  subtype: 'success'
  /** The text of the last reply. */
  result: string
  /** The answer that fits `outputFormat`. */
  structured_output?: unknown
  /** The call that waits for the session to be resumed. */
  deferred_tool_use?: SDKDeferredToolUse
  /** The HTTP status of the request that failed. */
  api_error_status?: number | null
  /** The command that was answered without the model. */
  local_command?: string
  /** The time to the first token, in milliseconds. */
  ttft_ms?: number
}

/** A turn that was stopped by a limit, an interrupt or a fault. */
export type SDKResultError = ResultBase & {
  subtype: 'error_during_execution' | 'error_max_turns' | 'error_max_budget_usd' | 'error_max_structured_output_retries'
  errors: string[]
  startup_failure_reason?: SDKStartupFailureReason
}

/** A tool call that was refused. */
export type SDKPermissionDenial = {
  tool_name: string
  tool_use_id: string
  tool_input: Record<string, unknown>
  /** Why `auto` mode refused the call without having judged it. */
  auto_mode_unchecked?: 'no_check_in_session' | 'no_verdict' | 'nobody_to_ask'
}

/** A tool call that was parked. */
export type SDKDeferredToolUse = {
  id: string
  name: string
  input: Record<string, unknown>
}

/**
 * Why the loop ended. These occur:
 *
 * - In a `success`: `completed`, `hook_stopped`, `stop_hook_prevented` and `tool_deferred`.
 * - In a `success` with `is_error`: `api_error`, `prompt_too_long`, `model_error` and `turn_setup_failed`.
 * - At a limit: `max_turns`, `budget_exhausted` and `structured_output_retry_exhausted`.
 * - At an interrupt: `aborted_streaming` and `aborted_tools`.
 */
export type TerminalReason =
  | 'blocking_limit'
  | 'rapid_refill_breaker'
  | 'prompt_too_long'
  | 'image_error'
  | 'model_error'
  | 'api_error'
  | 'malformed_tool_use_exhausted'
  | 'aborted_streaming'
  | 'aborted_tools'
  | 'stop_hook_prevented'
  | 'hook_stopped'
  | 'tool_deferred'
  | 'max_turns'
  | 'background_requested'
  | 'conversation_ended'
  | 'completed'
  | 'budget_exhausted'
  | 'five_hour_line_reached'
  | 'structured_output_retry_exhausted'
  | 'tool_deferred_unavailable'
  | 'turn_setup_failed'

/** Why a session could not start. Most of these cannot happen in a library. */
export type SDKStartupFailureReason =
  | 'org_pin_api_key_conflict'
  | 'provider_not_allowed'
  | 'org_verify_failed'
  | 'org_pin_mismatch'
  | 'managed_settings_invalid'
  | 'remote_settings_required_unavailable'
  | 'gateway_signin_required'
  | 'gateway_access_denied'
  | 'proxy_invalid'
  | 'temp_dir_unusable'
  | 'cwd_unavailable'
  | 'shell_tool_missing'
  | 'session_held_by_background'
  | 'worktree_resume_refused'
  | 'worktree_unverified'
  | 'cli_version_too_old'
  | 'bypass_root'
  | 'org_config_required_unavailable'
  | 'org_config_refused'
  | 'sandbox_required_unavailable'
  | 'initialize_not_first'
  | 'config_file_invalid'
  | 'managed_settings_not_delivered'
  | 'initialize_fields_not_delivered'
  | 'sideload_flags_disabled'
  | 'resume_target_not_found'
  | 'consumer_terms_review_in_terminal'
  | 'consumer_terms_accept_on_web'
  | 'org_signin_ended'
