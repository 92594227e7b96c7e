// The little that workers need of PostgreSQL or Redis, besides BullMQ. Every write is one atomic step.
import type * as BullMQ from 'bullmq'
import type { SessionKey, SessionStore, SessionStoreEntry } from '../api/index.js'
import { callStore } from '../sessions/store-calls.js'
import type { SessionRecord, SessionStatus, WakeJob } from './formats.js'
import type { Ticket } from './types.js'

export const TIMEOUT_MS = 30_000

export interface Database {
  readonly store: Required<SessionStore>
  /** A session that is not there has the revision 0 and no record. */
  read(sessionIds: string[]): Promise<{ revision: number; record?: string }[]>
  /** Replaces a record, and adds to the end of a log, if the record is still at `revision`. */
  commit(sessionId: string, revision: number, record: SessionRecord, log?: LogLine): Promise<boolean>
  /** Removes a record and its logs, if it is still at `revision`. */
  remove(sessionId: string, revision: number): Promise<boolean>
  /** The sessions in a state whose ids sort after `after`, in order. */
  list(state: Exclude<SessionStatus, 'idle'>, after: string, limit: number): Promise<string[]>

  readLog(ticket: Ticket, from: number, limit: number): Promise<string[]>
  lastInLog(ticket: Ticket): Promise<{ position: number; line: string } | undefined>

  // These two write nothing, and resolve to false, unless `writer` is the session's.
  /** Lines whose positions are taken are skipped, so that it can be repeated. */
  appendToLog(writer: string, ticket: Ticket, from: number, lines: string[]): Promise<boolean>
  appendToTranscript(writer: string, key: SessionKey, entries: SessionStoreEntry[]): Promise<boolean>

  readonly jobs: Pick<BullMQ.Queue<WakeJob>, 'addBulk' | 'upsertJobScheduler' | 'waitUntilReady'>
  consume(processor: (job: { data: WakeJob }) => Promise<void>, options: ConsumerOptions): Consumer
  close(): Promise<void>
}

export interface LogLine {
  promptId: string
  line: string
}

export type ConsumerOptions = Omit<BullMQ.WorkerOptions, 'connection'>
export type Consumer = Pick<BullMQ.Worker, 'close' | 'pause' | 'waitUntilReady'>

export interface DatabaseOptions {
  url: string
  queue: string
  /** The name of the queue in BullMQ. */
  jobQueue: string
  bullmq: typeof BullMQ
  onError(error: Error): void
}

/** Calls the database with a timeout. Any failure has the code `store_failed`. */
export function callDatabase<Value>(call: () => Promise<Value>): Promise<Value> {
  return callStore('serve the queue', TIMEOUT_MS, call)
}
