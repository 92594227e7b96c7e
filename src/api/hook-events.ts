import type { EXIT_REASONS, HOOK_EVENTS } from './constants.js'

/** A moment in a run at which hooks are called. */
export type HookEvent = (typeof HOOK_EVENTS)[number]

/** Why a session ended. */
export type ExitReason = (typeof EXIT_REASONS)[number]
