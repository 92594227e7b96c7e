// What is stored, as JSON, on every database. The files in databases/ have the tables and keys that hold it.
// A record changes only if its revision has not. What release 0.1.0 logged is in `messages`, but not in `history`.
import { randomUUID } from 'node:crypto'
import type { SDKResultMessage } from '../api/index.js'
import type { DeferredCall } from '../ports/supervisor.js'
import type { CallAnswer, SessionEventBody, SessionTotals, Submission, WaitingCall } from './types.js'

/** Goes up when an older release would misread what a newer one writes. */
export const VERSION = 1

/** The `promptId` of the log that holds what clients add, which belongs to no prompt. */
export const SESSION_LOG = ''

/** A job only says that a session may have work, so one too many does no harm. The sweep has no session. */
export interface WakeJob {
  sessionId?: string
}

export interface SessionRecord extends TurnRecord {
  /** The unfinished ones, in order. */
  prompts: string[]
  owner?: string
  createdAt?: number
  updatedAt?: number
  totals?: SessionTotals
  /** The last turn that ended did so as `failed`. */
  hasFailed?: true
  isClosed?: true
}

/** What a record says of its first prompt. It is dropped when that one ends. */
export interface TurnRecord {
  /** The fence: the token of the one run whose writes are taken. */
  writer?: string
  hasRun?: true
  /** How many runs in a row ended without releasing the session, as in a crash. */
  losses?: number
  isCancelled?: true
  /** The `data` of each interrupt, to be logged when the turn has ended. */
  interrupts?: { data?: unknown }[]
  /** The prompts that have been given to its turn. */
  joined?: string[]
  /** `calls` has all that still wait. Release 0.1.0 wrote only `call`, which is the first. */
  parked?: Pick<WaitingCall, 'agent' | 'call' | 'since'> & { calls?: DeferredCall[] }
  answers?: StoredAnswer[]
  /** Written by release 0.1.0, in place of `answers`. */
  answer?: StoredAnswer
}

export interface StoredAnswer {
  toolUseId: string
  result: CallAnswer
}

export type SessionStatus = 'idle' | 'ready' | 'waiting'

export const NO_TOTALS: SessionTotals = { costUsd: 0, modelUsage: {}, activeMs: 0 }

export function parseRecord(stored: string | undefined): SessionRecord {
  if (!stored) return { prompts: [] }
  const { answer, ...record }: SessionRecord = JSON.parse(stored)
  return answer ? { ...record, answers: [answer] } : record
}

export function sessionStatus({ prompts, parked }: SessionRecord): SessionStatus {
  if (prompts.length === 0) return 'idle'
  return parked ? 'waiting' : 'ready'
}

export function listParkedCalls({ parked }: SessionRecord): DeferredCall[] {
  return parked ? (parked.calls ?? [{ ...parked.call, needs: 'approval' }]) : []
}

/**
 * Each prompt has a log, which starts with the prompt and only grows. The session's history is the items of all its logs
 * that have an `id`, in the order of their writing.
 */
export type LogItem = QueuedPrompt | { type: 'resume' } | ((LoggedEvent | Stop) & Partial<EventStamp>)

export type LoggedEvent =
  | Exclude<SessionEventBody, { type: 'stop' | 'prompt' }>
  /** A prompt has entered the conversation. */
  | { type: 'begin'; prompt: Submission['prompt']; data?: unknown }

interface EventStamp {
  id: string
  time: number
}

export interface QueuedPrompt extends Pick<Submission, 'agent' | 'prompt' | 'data' | 'joinsTurn'> {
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
  waiting?: string[]
  totals?: SessionTotals
}

/** Makes an item part of the session's history. */
export function stamp(item: LoggedEvent | Stop, id: string = randomUUID()): LogItem {
  return { ...item, id, time: Date.now() }
}
