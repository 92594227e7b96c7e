import type { HookInput } from './hook-inputs.js'
import type { HookJSONOutput } from './hook-outputs.js'

/**
 * A hook that runs in the caller's process, in the async context of its `query()`. Return `{}` to change nothing. An
 * interrupt does not wait for it, and aborts `signal`.
 */
export type HookCallback = (
  input: HookInput,
  toolUseID: string | undefined,
  options: { signal: AbortSignal },
) => Promise<HookJSONOutput>

/** Hooks for one event that share a matcher. */
export interface HookCallbackMatcher {
  /**
   * Exact names such as `Write|Edit`, or else a regular expression, for the event's subject: the tool's name, or a
   * field such as `agent_type`, `source` or `trigger`. Default: everything.
   */
  matcher?: string
  hooks: HookCallback[]
  /** How long each hook may take, in seconds. Default: 600, and 5 for `SessionEnd`. */
  timeout?: number
  /**
   * With `block`, any failure blocks the action, as does returning nothing, except on `Stop`, `SubagentStop` and the
   * `PostTool…` events. Otherwise a hook that throws is only a warning. One that times out always blocks `PreToolUse`,
   * `PreSkillShellCommand`, `UserPromptSubmit` and `UserPromptExpansion`.
   */
  onFailure?: 'continue' | 'block'
}
