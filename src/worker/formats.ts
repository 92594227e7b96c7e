// What is stored, on either database. docs/workers.md describes it.
import type { PermissionResult, SDKMessage, SDKResultMessage } from '../api/index.js'
import type { Submission, WaitingCall } from './types.js'

/** Goes up when an older release would misread what a newer one writes. */
export const VERSION = 1

/** A job only says that a session may have work, so one too many does no harm. The sweep has no session. */
export interface WakeJob {
  sessionId?: string
}

/** A session's unfinished prompts. All but `prompts` is about the first of them. */
export interface SessionRecord {
  prompts: string[]
  /** The fence: the token of the one run whose writes are taken. */
  writer?: string
  hasRun?: true
  /** How many runs in a row ended without releasing the session, as in a crash. */
  losses?: number
  isCancelled?: true
  parked?: Omit<WaitingCall, 'sessionId' | 'promptId'>
  answer?: StoredAnswer
}

export interface StoredAnswer {
  toolUseId: string
  result: PermissionResult
}

export type SessionStatus = 'idle' | 'ready' | 'waiting'

export function sessionStatus({ prompts, parked }: SessionRecord): SessionStatus {
  if (prompts.length === 0) return 'idle'
  return parked ? 'waiting' : 'ready'
}

/** Each prompt has a log, which starts with the prompt and only grows. A cursor is a position in it. */
export type LogItem =
  QueuedPrompt | { type: 'message'; message: SDKMessage } | Stop | { type: 'resume'; answer?: StoredAnswer }

export interface QueuedPrompt extends Pick<Submission, 'agent' | 'prompt' | 'data'> {
  type: 'prompt'
  /** The submitter's OpenTelemetry context. */
  trace?: Record<string, string>
}

/**
 * How a prompt stopped. It is written atomically with the session's record, so a reader of the result finds the
 * matching state.
 */
export interface Stop {
  type: 'stop'
  state: 'waiting' | 'done' | 'failed' | 'cancelled'
  message?: SDKResultMessage
  error?: string
}
