import type { HookInput } from './hook-inputs.js'
import type { HookJSONOutput } from './hook-outputs.js'

/** A hook that runs in the caller's process. Return `{}` to change nothing. */
export type HookCallback = (
  input: HookInput,
  toolUseID: string | undefined,
  options: { signal: AbortSignal },
) => Promise<HookJSONOutput>

/** Hooks for one event that share a matcher. */
export interface HookCallbackMatcher {
  /** A pattern for the event's subject, such as `Write|Edit` for a tool's name. Default: everything. */
  matcher?: string
  hooks: HookCallback[]
  /** How long each hook may take, in seconds. */
  timeout?: number
  /** Whether the action goes ahead when a hook throws or runs out of time. */
  onFailure?: 'continue' | 'block'
}
