import type { Options, SessionKey } from '../api/index.js'
import type { Entry } from '../transcript/entries.js'

export interface OpenSessionInput {
  options: Options
  /** With links resolved. */
  cwd: string
  configDir: string
  onMirrorError(error: string, key: SessionKey): void
  onDiskFull(code: 'ENOSPC' | 'EDQUOT', sessionId: string): void
  warn(text: string): void
}

/** How a session begins. */
export interface SessionStart {
  source: 'startup' | 'resume' | 'fork'
  key: SessionKey
  /** The key of the session's folder on disk, where that is not `key`. */
  diskKey?: SessionKey
  entries: Entry[]
  /** The session came from the store, and the disk has no whole copy to add to. */
  livesInStore?: boolean
  /** What only the disk has, after an outage or from before the store was in use. */
  unsent?: Entry[]
  /** Of a fork: the subagents' transcripts to copy, by subpath. */
  subagents?: Map<string, Entry[]>
}
