import type { HookEvent } from './hook-events.js'
import type { PermissionBehavior, PermissionUpdate } from './permissions.js'

/** What a hook returns. */
export type HookJSONOutput = AsyncHookJSONOutput | SyncHookJSONOutput

/** Says that the hook goes on by itself, and that the run need not wait for it. */
export type AsyncHookJSONOutput = {
  async: true
  asyncTimeout?: number
}

/** A hook's answer. Every field is optional. */
export type SyncHookJSONOutput = {
  /**
   * `false` ends the turn, from `PreToolUse` (the call does not run), the `PostTool…` events, `UserPromptSubmit` and
   * `Stop`. From a call in a foreground subagent it ends the parent's turn too.
   */
  continue?: boolean
  /** Why the run ends, with `continue: false`. */
  stopReason?: string
  /** `block` refuses what the event announces: a call, a prompt or a stop. */
  decision?: 'approve' | 'block'
  /** The reason for `decision`. */
  reason?: string
  /** Text for the user, not the model. */
  systemMessage?: string
  /** Ignored: there is no screen. */
  suppressOutput?: boolean
  /** Ignored: there is no screen. */
  terminalSequence?: string
  hookSpecificOutput?: HookSpecificOutput
}

/**
 * A hook's verdict on a call. `defer` parks the call until the session is resumed. Among several hooks, `deny` wins
 * over `defer`, `ask` and `allow`, in that order.
 */
export type HookPermissionDecision = PermissionBehavior | 'defer'

type OutputOf<Event extends HookEvent> = { hookEventName: Event }

type AddedContext = {
  /** Text for the model. */
  additionalContext?: string
}

type CallDecision = {
  permissionDecision?: HookPermissionDecision
  permissionDecisionReason?: string
  /** Takes the place of the call's input. It is validated and put to the rules. Of several, the last listed wins. */
  updatedInput?: Record<string, unknown>
}

type ElicitationAnswer = {
  action?: 'accept' | 'decline' | 'cancel'
  content?: Record<string, unknown>
}

/** Settles a tool call, or changes its input. */
export type PreToolUseHookSpecificOutput = OutputOf<'PreToolUse'> & CallDecision & AddedContext

/** Adds to what the model is told of a call, or replaces it. */
export type PostToolUseHookSpecificOutput = OutputOf<'PostToolUse'> &
  AddedContext & {
    /** Takes the place of the tool's output. It must have the shape of `tool_response`. */
    updatedToolOutput?: unknown
    /** The same, for MCP tools only. */
    updatedMCPToolOutput?: unknown
    /** Ignored: the model that judges calls in `auto` mode sees nothing of results. */
    classifierContext?: string
  }

/** Adds to what the model is told of a failed call. */
export type PostToolUseFailureHookSpecificOutput = OutputOf<'PostToolUseFailure'> & AddedContext

/** Adds text after the results of a batch. */
export type PostToolBatchHookSpecificOutput = OutputOf<'PostToolBatch'> & AddedContext

/** Answers a permission request in the user's place. */
export type PermissionRequestHookSpecificOutput = OutputOf<'PermissionRequest'> & {
  decision:
    | { behavior: 'allow'; updatedInput?: Record<string, unknown>; updatedPermissions?: PermissionUpdate[] }
    | { behavior: 'deny'; message?: string; interrupt?: boolean }
}

/** Tells the model that it may try a refused call again. */
export type PermissionDeniedHookSpecificOutput = OutputOf<'PermissionDenied'> & { retry?: boolean }

/** Settles a skill's shell command, or changes it. */
export type PreSkillShellCommandHookSpecificOutput = OutputOf<'PreSkillShellCommand'> & CallDecision

/** Adds text to a prompt. `sessionTitle` and `suppressOriginalPrompt` are ignored. */
export type UserPromptSubmitHookSpecificOutput = OutputOf<'UserPromptSubmit'> &
  AddedContext & { sessionTitle?: string; suppressOriginalPrompt?: boolean }

/** Adds text to an expanded prompt. `suppressOriginalPrompt` is ignored. */
export type UserPromptExpansionHookSpecificOutput = OutputOf<'UserPromptExpansion'> &
  AddedContext & { suppressOriginalPrompt?: boolean }

/** Ignored: a notification adds nothing to the conversation. */
export type NotificationHookSpecificOutput = OutputOf<'Notification'> & AddedContext

/** Adds text to the start of a session. The fields besides `additionalContext` are ignored. */
export type SessionStartHookSpecificOutput = OutputOf<'SessionStart'> &
  AddedContext & {
    initialUserMessage?: string
    sessionTitle?: string
    watchPaths?: string[]
    reloadSkills?: boolean
  }

/** Adds text when the model stops. */
export type StopHookSpecificOutput = OutputOf<'Stop'> & AddedContext

/** Adds text to a subagent's first message. */
export type SubagentStartHookSpecificOutput = OutputOf<'SubagentStart'> & AddedContext

/** Adds text when a subagent stops. */
export type SubagentStopHookSpecificOutput = OutputOf<'SubagentStop'> & AddedContext

/** Allows or refuses a change of model. */
export type PreModelSwitchHookSpecificOutput = OutputOf<'PreModelSwitch'> & {
  permissionDecision?: PermissionBehavior
  permissionDecisionReason?: string
}

/** Adds text for the new model. */
export type PostModelSwitchHookSpecificOutput = OutputOf<'PostModelSwitch'> & AddedContext

/** Answers an MCP server in the user's place. */
export type ElicitationHookSpecificOutput = OutputOf<'Elicitation'> & ElicitationAnswer

/** Changes the user's answer to an MCP server. */
export type ElicitationResultHookSpecificOutput = OutputOf<'ElicitationResult'> & ElicitationAnswer

/** Names files to watch. Without effect, since `FileChanged` is never fired. */
export type CwdChangedHookSpecificOutput = OutputOf<'CwdChanged'> & { watchPaths?: string[] }

/** The output for `Setup`, which is never fired. */
export type SetupHookSpecificOutput = OutputOf<'Setup'> & AddedContext

/** The output for `WorktreeCreate`, which is never fired. */
export type WorktreeCreateHookSpecificOutput = OutputOf<'WorktreeCreate'> & { worktreePath: string }

/** The output for `FileChanged`, which is never fired. */
export type FileChangedHookSpecificOutput = OutputOf<'FileChanged'> & { watchPaths?: string[] }

/** The output for `MessageDisplay`, which is never fired. */
export type MessageDisplayHookSpecificOutput = OutputOf<'MessageDisplay'> & { displayContent?: string }

/** The part of an answer that depends on the event. Tell them apart by `hookEventName`. */
export type HookSpecificOutput =
  | PreToolUseHookSpecificOutput
  | PostToolUseHookSpecificOutput
  | PostToolUseFailureHookSpecificOutput
  | PostToolBatchHookSpecificOutput
  | PermissionRequestHookSpecificOutput
  | PermissionDeniedHookSpecificOutput
  | PreSkillShellCommandHookSpecificOutput
  | UserPromptSubmitHookSpecificOutput
  | UserPromptExpansionHookSpecificOutput
  | NotificationHookSpecificOutput
  | SessionStartHookSpecificOutput
  | StopHookSpecificOutput
  | SubagentStartHookSpecificOutput
  | SubagentStopHookSpecificOutput
  | PreModelSwitchHookSpecificOutput
  | PostModelSwitchHookSpecificOutput
  | ElicitationHookSpecificOutput
  | ElicitationResultHookSpecificOutput
  | CwdChangedHookSpecificOutput
  | SetupHookSpecificOutput
  | WorktreeCreateHookSpecificOutput
  | FileChangedHookSpecificOutput
  | MessageDisplayHookSpecificOutput
