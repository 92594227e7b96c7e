import type {
  ModelUsage,
  Options,
  PermissionResult,
  SDKDeferredToolUse,
  SDKMessage,
  SDKResultMessage,
  SDKUserMessage,
} from '../api/index.js'
import type { JsonSchema, Reply, ToolContent } from '../api/wire.js'

/** A database in one file, from `openSqlite`. The workers and clients of one process share it. */
export interface SqliteDatabase extends AsyncDisposable {
  /** Runs SQL of your own, as a `pg` pool does: `$1` is the first value. It resolves once its changes are on disk. */
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>
  /** Close its workers and clients first. */
  close(): Promise<void>
}

/** What workers and their clients must agree on. */
export interface QueueOptions {
  /** A `postgres://` or `redis://` URL, or an open file. The queue and the transcripts are both kept there. */
  database: string | SqliteDatabase
  /**
   * Keeps one group of workers apart from others, and is the `projectKey` of its sessions. Default: `default`. Every
   * worker of a queue needs all of its agents.
   */
  queue?: string
}

/** Names a prompt that was accepted. It is plain data, good on any machine. */
export interface Ticket {
  sessionId: string
  promptId: string
}

/** The options of `query`, less those by which a worker keeps the session. */
export type WorkerAgentOptions = Omit<
  Options,
  | 'abortController'
  | 'continue'
  | 'forkSession'
  | 'persistSession'
  | 'projectKey'
  | 'resume'
  | 'resumeSessionAt'
  | 'sessionId'
  | 'sessionStore'
> &
  RunOptions

/** What an agent may set besides the options of `query`. */
export interface RunOptions {
  /** Tools that the worker does not run. A call waits until a client answers with its result. */
  externalTools?: { name: string; description: string; inputSchema: JsonSchema }[]
  /** Once a call of a reply waits, the others are judged too. The prompt goes on when all that wait have an answer. */
  deferTogether?: boolean
  /** Passes a reply's text to subscribers as it is written. */
  streamDeltas?: boolean
  /** JSON to log with each call of a tool and with its result, as the event's `tool`. */
  describeTool?: (name: string) => unknown
}

/** What an agent's function is told. */
export interface WorkerAgentContext extends Ticket {
  data: unknown
  /** What the session had cost before this prompt. */
  earlierCostUsd: number
  /** Has `cleanUp` awaited after the query's end, before clients hear of it. The latest goes first. */
  atEnd(cleanUp: () => void | Promise<void>): void
}

/**
 * Makes the options for a prompt. It is called again whenever a worker takes the prompt up. If it throws, the prompt
 * fails.
 */
export type WorkerAgent = (prompt: WorkerAgentContext) => WorkerAgentOptions | Promise<WorkerAgentOptions>

/** Options of `startWorker`. */
export interface WorkerOptions extends QueueOptions {
  agents: Record<string, WorkerAgent>
  /** How many sessions run at once. Default: 10. */
  concurrency?: number
  /** How long a worker may be silent before its sessions go to others. Default: 30,000. */
  lockMs?: number
  /** How many workers in a row may be lost while they run a prompt before it fails. Default: 5. */
  maxAttempts?: number
  /** Told of trouble that the worker gets over by itself, such as a lost connection. Default: `process.emitWarning`. */
  onError?: (error: Error) => void
}

/** A worker that is taking prompts. It never ends your process, so give that a liveness probe. */
export interface Worker extends AsyncDisposable {
  /** Takes no more, hands each session over before its next request to the model, and disconnects. */
  close(): Promise<void>
}

/** What `submit` takes. */
export interface Submission {
  /** The name of one of the workers' agents. */
  agent: string
  prompt: SDKUserMessage['message']['content']
  /** The session to go on with, or the UUID to start one under. Default: a new session. */
  sessionId?: string
  /**
   * A submission that is repeated with the same key, and the same `sessionId` or none, gets the first one's ticket. One
   * that differs is refused.
   */
  idempotencyKey?: string
  /** JSON for the agent's function, such as the id of a tenant. It is stored, so it should hold no secret. */
  data?: unknown
  /** Whose session it is, for `sessions`. It is set once, and a submission that names another is refused. */
  owner?: string
  /** If the same agent's turn is running, the model gets this with its next request, and both prompts end together. */
  joinsTurn?: boolean
}

/** Where a prompt stands. */
export interface PromptStatus {
  state: 'queued' | 'running' | 'waiting' | 'done' | 'failed' | 'cancelled'
  /** If the prompt is waiting or has ended, and its run came as far as a result. */
  result?: SDKResultMessage
  /** Why it failed. */
  error?: string
}

/** A call that is parked until somebody answers. */
export interface WaitingCall extends Ticket {
  agent: string
  call: SDKDeferredToolUse
  /** A call of an external tool needs its `result`. */
  needs: 'approval' | 'result'
  /** When it was parked, in milliseconds since the epoch. */
  since: number
}

/** An answer that stands in for running the call. */
export interface ToolResultAnswer {
  behavior: 'result'
  content: ToolContent
  isError?: boolean
}

export type CallAnswer = PermissionResult | ToolResultAnswer

/** What a session had used when its last run ended. */
export interface SessionTotals {
  costUsd: number
  modelUsage: Record<string, ModelUsage>
  /** The time that its runs took. */
  activeMs: number
}

/** Where a session stands. Times are milliseconds since the epoch. */
export interface SessionState {
  sessionId: string
  owner?: string
  /** `running` includes the wait for a worker. */
  state: 'idle' | 'running' | 'waiting' | 'closed'
  /** 0 if it is older than this field. */
  createdAt: number
  updatedAt: number
  waiting: WaitingCall[]
  totals: SessionTotals
  /** Set from the end of a turn that failed until the end of the next. */
  hasFailed?: true
}

/** One entry of a session's log. `cursor` grows from each to the next, and a prompt's `id` is its `promptId`. */
export type SessionEvent = { id: string; cursor: number; time: number } & SessionEventBody

export type SessionEventBody =
  | { type: 'run_started'; promptId: string; reason: 'prompt' | 'answer' | 'hand_over' | 'takeover' }
  | { type: 'prompt'; prompt: Submission['prompt']; data?: unknown }
  | { type: 'request_started' }
  /** With `isError`, the reply was broken or withheld, and none of its calls is in the log. */
  | { type: 'request_ended'; startId: string; usage?: Reply['usage']; isError: boolean }
  | { type: 'message'; message: SDKMessage; tool?: unknown }
  /** `waiting` has the ids of the calls that the session still waits for, and is empty if it runs. */
  | { type: 'answer'; toolUseId: string; answer: CallAnswer; data?: unknown; waiting: string[]; totals: SessionTotals }
  | { type: 'interrupt'; data?: unknown }
  | { type: 'note'; data: unknown }
  | ({ type: 'stop'; promptId: string; waiting: string[]; totals: SessionTotals } & PromptStatus)

/** A piece of the block that the event `id` will hold. Pieces are not stored, have no gaps, and may stop early. */
export interface SessionDelta {
  type: 'delta'
  id: string
  /** Counts the block's pieces from 0. */
  index: number
  /** A `thinking` block has one piece, with no text. */
  block: 'text' | 'thinking'
  text: string
}

/** Submits and follows prompts. It runs no agent, and holds nothing that another client would need. */
export interface Client extends AsyncDisposable {
  /** Resolves once the prompt is stored. If it rejects the prompt may be stored too, so repeat it with its key. */
  submit(submission: Submission): Promise<Ticket>
  /**
   * Yields what `query` yields for the prompt, until it has ended or is waiting. `after` is the `cursor` of the last
   * message that was seen. Throws `run_failed` if the prompt failed, and `AbortError` if it was cancelled. To stop
   * reading does not stop the prompt.
   *
   * Each run starts with an `init` message. A result's `num_turns` and `total_cost_usd` go on over runs, while its
   * `usage`, durations and `permission_denials` are those of the last. Messages such as `stream_event` from a worker's
   * last moment can be missing.
   */
  messages(
    ticket: Ticket,
    options?: { after?: number; signal?: AbortSignal },
  ): AsyncGenerator<SDKMessage & { cursor: number }, void>
  status(ticket: Ticket): Promise<PromptStatus>
  /** Drops the prompt, or has it interrupted. Resolves to false if it had already ended. */
  cancel(ticket: Ticket): Promise<boolean>
  /** Yields every call in the queue that waits for an answer. */
  waiting(): AsyncGenerator<WaitingCall, void>
  /**
   * Answers as `canUseTool` would have, or with the call's result. Resolves to false if the call is not waiting: the
   * first answer wins. With `early`, the answer to a logged call that has no result is kept for when it would wait.
   *
   * Hooks and deny rules may still refuse the call. `updatedPermissions` for the `session` last only for that run.
   */
  answer(
    waiting: { sessionId: string; call: { id: string } },
    answer: CallAnswer,
    options?: { early?: boolean; data?: unknown },
  ): Promise<boolean>

  /** Makes a session that has no prompt yet. It does nothing to one that exists. */
  createSession(session: { sessionId: string; owner?: string }): Promise<void>
  /** Yields the sessions that match, newest first, or those of `sessionIds` that exist, in that order. */
  sessions(filter?: {
    owner?: string
    state?: SessionState['state']
    sessionIds?: string[]
  }): AsyncGenerator<SessionState, void>
  /** Yields the session's events so far. It starts beyond the cursor `after`, in the direction of `order`. */
  history(sessionId: string, options?: { after?: number; order?: 'asc' | 'desc' }): AsyncGenerator<SessionEvent, void>
  /** Gives the events that follow the cursor `after`, or the present, until the session is deleted. */
  subscribe(
    sessionId: string,
    options?: { after?: number; signal?: AbortSignal },
  ): Promise<AsyncGenerator<SessionEvent | SessionDelta, void>>
  /** The accepted prompts that are not in the history yet, in order. */
  queued(sessionId: string): Promise<(Ticket & Pick<Submission, 'prompt' | 'data'>)[]>
  /** Ends the current turn, if there is one. Its prompt stays in the conversation, and later ones still run. */
  interrupt(sessionId: string, options?: { data?: unknown }): Promise<void>
  /** Adds JSON of your own to the history. */
  addNote(sessionId: string, data: unknown): Promise<void>
  /** Has a session that is not running refuse all further prompts. Those that wait are cancelled. */
  closeSession(sessionId: string): Promise<void>
  /** Removes a session's transcript, messages and idempotency keys. All of its prompts must have ended. */
  deleteSession(sessionId: string): Promise<void>
  close(): Promise<void>
}
