/** Names one transcript in a store. */
export type SessionKey = {
  projectKey: string
  sessionId: string
  /** Absent for the main transcript; `subagents/agent-<id>` for a subagent's. */
  subpath?: string
}

/** One line of a transcript. A store keeps it as JSON and need not look inside. */
export type SessionStoreEntry = {
  type: string
  uuid?: string
  timestamp?: string
  [field: string]: unknown
}

/** What a store keeps beside a session so that it can be listed without being loaded. */
export type SessionSummaryEntry = {
  sessionId: string
  /** The time of the last write, in milliseconds since the epoch. */
  mtime: number
  /** Made by `foldSessionSummary`. Keep it as it is. */
  data: Record<string, unknown>
}

/** A place for transcripts other than the local disk. */
export type SessionStore = {
  /**
   * Adds entries to the end of a transcript, in order. After a failure the same entries come again, and keeping the
   * repeats is harmless.
   */
  append(key: SessionKey, entries: SessionStoreEntry[]): Promise<void>
  /**
   * Gives a whole transcript, or `null` if there is none. Keep the order of keys inside an entry (`json` or `text`, not
   * `jsonb`), or a resumed session misses the prompt cache.
   */
  load(key: SessionKey): Promise<SessionStoreEntry[] | null>
  /** Gives a project's sessions, each with the time of its last write. `continue` needs it. */
  listSessions?(projectKey: string): Promise<{ sessionId: string; mtime: number }[]>
  /**
   * Gives a project's summaries, which spares loading each session to list it. Keep what `foldSessionSummary` returns
   * on each append to a main transcript.
   */
  listSessionSummaries?(projectKey: string): Promise<SessionSummaryEntry[]>
  /** Removes a transcript. A key without `subpath` takes the session's subagents with it. */
  delete?(key: SessionKey): Promise<void>
  /** Gives each `subpath` in use under a session. Without it, a fork has no subagents. */
  listSubkeys?(key: { projectKey: string; sessionId: string }): Promise<string[]>
}

/** When entries go to a mirror: before each result and whenever 1 MB waits, or as soon as they exist. */
export type SessionStoreFlush = 'batched' | 'eager'

/** A session as it is listed. Times are in milliseconds since the epoch. */
export type SDKSessionInfo = {
  sessionId: string
  /** The title, or else the first prompt. */
  summary: string
  lastModified: number
  createdAt?: number
  /** The transcript's size in bytes, if it is a file. */
  fileSize?: number
  customTitle?: string
  firstPrompt?: string
  gitBranch?: string
  cwd?: string
  tag?: string
  archived?: boolean
}

/** A message read back from a transcript. */
export type SessionMessage = {
  type: 'user' | 'assistant' | 'system'
  uuid: string
  session_id: string
  message: unknown
  parent_tool_use_id: string | null
  parent_agent_id: string | null
  /** With `includeToolUseResults`: the tool's output as data, less any part that was too big to store. */
  tool_use_result?: unknown
}

type ProjectLocation = {
  /** The project's directory: the `cwd` that its sessions ran in. */
  dir?: string
  /** The `projectKey` that its sessions ran with, in place of the key made from `dir`. */
  projectKey?: string
  /** Where `CLAUDE_CONFIG_DIR` and `HOME` are read. Default: `process.env`. */
  env?: Record<string, string | undefined>
}

/**
 * With neither `dir` nor `projectKey`, every project on disk is searched, or in a store that of the current directory.
 * For an unknown id, functions that read give `undefined` or `[]`, and the others throw `session_not_found`.
 */
type SessionLocation = ProjectLocation & {
  /** Uses this store in place of the local disk. */
  sessionStore?: SessionStore
}

type Page = {
  /** The most items to return. */
  limit?: number
  /** How many items to skip first. */
  offset?: number
}

/** Options of `listSessions`. */
export type ListSessionsOptions = SessionLocation &
  Page & {
    /** Whether to list the sessions of the repository's other git worktrees too. Default: `true`. */
    includeWorktrees?: boolean
    /** `false` leaves only the sessions that were begun in the reference's terminal program. */
    includeProgrammatic?: boolean
  }

/** Options of `getSessionInfo`. */
export type GetSessionInfoOptions = SessionLocation

/** Options of `getSessionMessages`. */
export type GetSessionMessagesOptions = SessionLocation &
  Page & {
    /** Also gives the boundary of a compaction. */
    includeSystemMessages?: boolean
    /** Gives each tool result its `tool_use_result`, as a running query does. */
    includeToolUseResults?: boolean
  }

/** Options of `listSubagents`. */
export type ListSubagentsOptions = SessionLocation

/** Options of `getSubagentMessages`. */
export type GetSubagentMessagesOptions = SessionLocation & Page

/** Options of the functions that rename, tag, archive or delete a session. */
export type SessionMutationOptions = SessionLocation

/** Options of `forkSession`. */
export type ForkSessionOptions = SessionLocation & {
  /** The last message to copy. Default: the session's last. */
  upToMessageId?: string
  title?: string
}

/** The session that `forkSession` made. */
export type ForkSessionResult = { sessionId: string }

/** Options of `importSessionToStore`. */
export type ImportSessionToStoreOptions = ProjectLocation & {
  includeSubagents?: boolean
  /** The most entries in one `append`. */
  batchSize?: number
}

/** Options of `copyTranscriptForFork`. */
export type ForkCopyOptions = {
  /** The id that the copy's entries carry. */
  sessionId?: string
  /** The message before which the conversation is cut. */
  before?: string
  /** Stops reading at `before`. */
  endAtCut?: boolean
  /** Leaves titles out. */
  withoutNames?: boolean
  /** Renames the entries' `slug`. */
  plan?: { from: string; to: string }
}

/** What `copyTranscriptForFork` did. */
export type ForkCopyResult = {
  wasCut: boolean
  leftWorktree?: string
}
