// The little that workers need of a database. Every write is one atomic step.
import type { SessionKey, SessionStore, SessionStoreEntry } from '../api/index.js'
import { callStore } from '../sessions/store-calls.js'
import type { SessionRecord, SessionStatus, WakeJob } from './formats.js'
import type { Ticket } from './types.js'

export const TIMEOUT_MS = 30_000

/** The three parts of a queue. Only `database` holds what must not be lost. */
export interface Backend {
  readonly database: Database
  readonly jobs: JobQueue
  readonly channel: Channel
  close(): Promise<void>
}

export interface Database {
  readonly store: Pick<Required<SessionStore>, 'load' | 'delete'>
  /** A session that is not there has the revision 0 and no record. */
  read(sessionIds: string[]): Promise<{ revision: number; record?: string }[]>
  /** Replaces a record, and adds to the ends of its logs, if the record is still at `revision`. */
  commit(sessionId: string, revision: number, record: SessionRecord, lines: LogLine[]): Promise<boolean>
  /** Removes a record and its logs, if it is still at `revision`. */
  remove(sessionId: string, revision: number, record: SessionRecord): Promise<boolean>
  /** The sessions in a state whose ids sort after `after`, in order. */
  list(state: Exclude<SessionStatus, 'idle'>, after: string, limit: number): Promise<string[]>
  /** The sessions that are older than `before`, newest first. `state` is a hint: others may be among them. */
  listByAge(filter: { owner?: string; state?: SessionStatus }, before: SessionAge, limit: number): Promise<SessionAge[]>

  readLog(ticket: Ticket, from: number, limit: number): Promise<string[]>
  lastInLog(ticket: Ticket): Promise<{ position: number; line: string } | undefined>
  /** The lines of all of a session's logs in the order of their writing, from beyond the cursor `after`. */
  readSessionLog(sessionId: string, after: number, order: 'asc' | 'desc', limit: number): Promise<SessionLine[]>
  /** The cursor of each session's last line: 0 if it has none, and `null` if the session is not there. */
  readLastCursors(sessionIds: string[]): Promise<(number | null)[]>

  // These two write nothing, and resolve to false, unless `writer` is the session's.
  /** Lines whose positions are taken are skipped, so that it can be repeated. */
  appendToLog(writer: string, ticket: Ticket, from: number, lines: string[]): Promise<boolean>
  appendToTranscript(writer: string, key: SessionKey, entries: SessionStoreEntry[]): Promise<boolean>
}

export interface LogLine {
  promptId: string
  line: string
}

export interface SessionLine extends LogLine {
  cursor: number
}

export interface SessionAge {
  createdAt: number
  sessionId: string
}

/** Hands each session that may have work to one worker. It may lose a job, since a sweep makes it again. */
export interface JobQueue {
  /** A session has one job at a time. If that one is running, another follows it. */
  wake(sessionIds: string[]): Promise<void>
  /** A job whose processor rejects comes again. One worker gets a sweep every two `lockMs`. */
  consume(processor: (job: WakeJob) => Promise<void>, options: ConsumerOptions): Promise<Consumer>
}

export interface ConsumerOptions {
  concurrency: number
  lockMs: number
}

export interface Consumer {
  /** Takes no more jobs, and does not wait for those that it has. */
  pause(): Promise<void>
  close(force: boolean): Promise<void>
}

/** Carries texts to every process of the queue, in order, and at most once. */
export interface Channel {
  send(texts: string[]): Promise<void>
  /** `onGap` is called when texts may have been lost. */
  listen(onText: (text: string) => void, onGap: () => void): Promise<void>
}

export interface BackendOptions {
  url: string
  queue: string
  onError(error: Error): void
}

/** Calls the database with a timeout. Any failure has the code `store_failed`. */
export function callDatabase<Value>(call: () => Promise<Value>): Promise<Value> {
  return callStore('serve the queue', TIMEOUT_MS, call)
}
