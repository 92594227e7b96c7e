import type { UUID } from 'node:crypto'
import type { SDKContextUsage } from './context-usage.js'
import type { Envelope, InReplyTo } from './envelope.js'
import type { SDKAssistantMessageError } from './models.js'
import type { SDKMessageOrigin } from './origin.js'
import type { BetaMessage, BetaRawMessageStreamEvent, MessageParam } from './peer-types.js'
import type { SDKRateLimitEvent } from './rate-limits.js'
import type { SDKResultMessage } from './results.js'
import type {
  SDKAPIRetryMessage,
  SDKCommandsChangedMessage,
  SDKCompactBoundaryMessage,
  SDKElicitationCompleteMessage,
  SDKHookProgressMessage,
  SDKHookResponseMessage,
  SDKHookStartedMessage,
  SDKInformationalMessage,
  SDKLocalCommandOutputMessage,
  SDKMirrorErrorMessage,
  SDKModelRefusalFallbackMessage,
  SDKModelRefusalNoFallbackMessage,
  SDKPermissionDeniedMessage,
  SDKSessionStateChangedMessage,
  SDKSessionWritesLostMessage,
  SDKStatusMessage,
  SDKSystemMessage,
  SDKThinkingTokensMessage,
} from './system-messages.js'
import type {
  SDKBackgroundTasksChangedMessage,
  SDKTaskNotificationMessage,
  SDKTaskProgressMessage,
  SDKTaskStartedMessage,
  SDKTaskUpdatedMessage,
} from './task-messages.js'
import type {
  SDKAuthStatusMessage,
  SDKControlRequestProgressMessage,
  SDKFilesPersistedEvent,
  SDKMemoryRecallMessage,
  SDKNotificationMessage,
  SDKPluginInstallMessage,
  SDKWorkerShuttingDownMessage,
} from './unsent-messages.js'

/** Anything that a query yields. Tell them apart by `type`, then by `subtype`. */
export type SDKMessage =
  | SDKAssistantMessage
  | SDKUserMessage
  | SDKUserMessageReplay
  | SDKPartialAssistantMessage
  | SDKResultMessage
  | SDKToolProgressMessage
  | SDKToolUseSummaryMessage
  | SDKPromptSuggestionMessage
  | SDKConversationResetMessage
  | SessionEventMessage
  | TaskEventMessage
  | UnsentMessage

type SessionEventMessage =
  | SDKSystemMessage
  | SDKStatusMessage
  | SDKSessionStateChangedMessage
  | SDKCompactBoundaryMessage
  | SDKAPIRetryMessage
  | SDKModelRefusalFallbackMessage
  | SDKModelRefusalNoFallbackMessage
  | SDKThinkingTokensMessage
  | SDKPermissionDeniedMessage
  | SDKHookStartedMessage
  | SDKHookProgressMessage
  | SDKHookResponseMessage
  | SDKLocalCommandOutputMessage
  | SDKCommandsChangedMessage
  | SDKInformationalMessage
  | SDKElicitationCompleteMessage
  | SDKMirrorErrorMessage
  | SDKSessionWritesLostMessage

type TaskEventMessage =
  | SDKTaskStartedMessage
  | SDKTaskProgressMessage
  | SDKTaskUpdatedMessage
  | SDKTaskNotificationMessage
  | SDKBackgroundTasksChangedMessage

type UnsentMessage =
  | SDKRateLimitEvent
  | SDKAuthStatusMessage
  | SDKNotificationMessage
  | SDKMemoryRecallMessage
  | SDKPluginInstallMessage
  | SDKFilesPersistedEvent
  | SDKWorkerShuttingDownMessage
  | SDKControlRequestProgressMessage

type Nested = {
  /** The id of the Agent call that this message comes from inside, or `null` in the main conversation. */
  parent_tool_use_id: string | null
}

type FromSubagent = {
  agent_id?: string
  subagent_type?: string
  task_description?: string
}

/** One block of what the model said or called. The blocks of a reply share `message.id` and repeat its `usage`. */
export type SDKAssistantMessage = Envelope &
  Nested &
  FromSubagent &
  InReplyTo & {
    type: 'assistant'
    message: BetaMessage
    /** Set when the message reports a failed request. The model never sees such a message. */
    error?: SDKAssistantMessageError
    request_id?: string
    timestamp?: string
    /** The reply was cut short by an interrupt. */
    aborted?: true
    /** Earlier messages that this one replaces. */
    supersedes?: UUID[]
    context_usage?: SDKContextUsage
  }

/** One event of a reply that is still streaming. Sent only with `includePartialMessages`. */
export type SDKPartialAssistantMessage = Envelope &
  Nested &
  InReplyTo & {
    type: 'stream_event'
    event: BetaRawMessageStreamEvent
    /** The time to the first token, in milliseconds. */
    ttft_ms?: number
  }

type UserTurn = Nested & {
  type: 'user'
  message: MessageParam
  /** With a tool result: the tool's output as data (see `sdk-tools`), or a string if the call failed. */
  tool_use_result?: unknown
  /** The text was written by the library, not by the user. */
  isSynthetic?: boolean
  /**
   * For input that arrives during a turn. `next`, the default, sends it with the next tool results, `later` keeps it
   * for the next turn, and `now` interrupts the turn. Messages that wait through a turn are answered together.
   */
  priority?: 'now' | 'next' | 'later'
  /** `false` adds the input to the conversation without starting a turn. */
  shouldQuery?: boolean
  origin?: SDKMessageOrigin
  timestamp?: string
  client_composed?: true
}

/**
 * Input for the model: a prompt that the caller sends, or a tool result that the query yields.
 *
 * A prompt's `uuid` is named in its result's `user_message_uuids`, and is not added again if the conversation holds it.
 * A prompt with no text asks to finish the last turn.
 */
export type SDKUserMessage = UserTurn &
  Partial<Envelope> &
  FromSubagent & {
    pasted_content?: MessageParam['content'][]
    inline_pastes?: string[]
  }

/** The caller's own input, echoed ahead of its answer. Sent only with the `replay-user-messages` flag. */
export type SDKUserMessageReplay = UserTurn & Envelope & { isReplay: true; file_attachments?: unknown[] }

/** A sign of life from a tool call, every 30 seconds. With `includeCommandOutput`, also as a command prints. */
export type SDKToolProgressMessage = Envelope &
  Nested & {
    type: 'tool_progress'
    tool_use_id: string
    tool_name: string
    elapsed_time_seconds: number
    description?: string
    heartbeat?: boolean
    /** With `includeCommandOutput`: the last 2,000 characters that the command has printed so far. */
    output_tail?: string
    task_id?: string
    subagent_type?: string
    subagent_retry?: {
      agent_id: string
      attempt: number
      max_retries: number
      retry_delay_ms: number
      error_status: number | null
      error_category: string
    }
  }

/** One line that sums up several tool calls. Never sent. */
export type SDKToolUseSummaryMessage = Envelope & {
  type: 'tool_use_summary'
  summary: string
  preceding_tool_use_ids: string[]
}

/** A guess at the user's next prompt. Never sent. */
export type SDKPromptSuggestionMessage = Envelope & { type: 'prompt_suggestion'; suggestion: string }

/** The conversation was emptied by `/clear`, and goes on under a new id. The old session can still be resumed. */
export type SDKConversationResetMessage = Envelope & {
  type: 'conversation_reset'
  new_conversation_id: UUID
  trigger?: 'clear' | 'plan_mode_exit' | 'fresh_session' | 'onboarding'
  user_message_uuid?: string
  timestamp?: string
}
