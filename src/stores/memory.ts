import type { SessionKey, SessionStore, SessionStoreEntry, SessionSummaryEntry } from '../api/sessions.js'
import { mapInSlices } from '../util/time-slice.js'
import { withoutRepeats } from './lines.js'
import { foldSessionSummary } from './summary.js'

interface StoredSession {
  /** By subpath, which is empty for the main transcript. Held as JSON, so that no caller's object is shared. */
  transcripts: Map<string, { lines: string[]; uuids: Set<string> }>
  summary?: SessionSummaryEntry
}

/** A session store for tests and experiments. Its sessions end with the process. */
export class InMemorySessionStore implements SessionStore {
  readonly #projects = new Map<string, Map<string, StoredSession>>()
  #lastWrite = 0

  /** The number of sessions. */
  get size(): number {
    return [...this.#projects.keys()].flatMap((projectKey) => this.#summaries(projectKey)).length
  }

  async append(key: SessionKey, entries: SessionStoreEntry[]): Promise<void> {
    if (entries.length === 0) return
    const project = ensure(this.#projects, key.projectKey, () => new Map<string, StoredSession>())
    const session = ensure(project, key.sessionId, (): StoredSession => ({ transcripts: new Map() }))
    const transcript = ensure(session.transcripts, key.subpath ?? '', () => ({ lines: [], uuids: new Set<string>() }))
    const fresh = withoutRepeats(entries, transcript.uuids)
    for (const entry of fresh) transcript.lines.push(JSON.stringify(entry))
    if (key.subpath) return
    // Writes within one millisecond still list in their order.
    this.#lastWrite = Math.max(Date.now(), this.#lastWrite + 1)
    session.summary = foldSessionSummary(session.summary, key, fresh, { mtime: this.#lastWrite })
  }

  async load(key: SessionKey): Promise<SessionStoreEntry[] | null> {
    const lines = this.#session(key)?.transcripts.get(key.subpath ?? '')?.lines ?? []
    return lines.length > 0 ? mapInSlices([...lines], (line) => JSON.parse(line)) : null
  }

  async listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]> {
    return this.#summaries(projectKey).map(({ sessionId, mtime }) => ({ sessionId, mtime }))
  }

  async listSessionSummaries(projectKey: string): Promise<SessionSummaryEntry[]> {
    return structuredClone(this.#summaries(projectKey))
  }

  async delete(key: SessionKey): Promise<void> {
    if (key.subpath) this.#session(key)?.transcripts.delete(key.subpath)
    else this.#projects.get(key.projectKey)?.delete(key.sessionId)
  }

  async listSubkeys(key: { projectKey: string; sessionId: string }): Promise<string[]> {
    return [...(this.#session(key)?.transcripts.keys() ?? [])].filter((subpath) => subpath !== '')
  }

  /** A transcript's entries; none if there is no such transcript. */
  getEntries(key: SessionKey): SessionStoreEntry[] {
    const transcript = this.#session(key)?.transcripts.get(key.subpath ?? '')
    return transcript?.lines.map((line) => JSON.parse(line)) ?? []
  }

  /** Forgets every session. */
  clear(): void {
    this.#projects.clear()
  }

  #session({ projectKey, sessionId }: SessionKey): StoredSession | undefined {
    return this.#projects.get(projectKey)?.get(sessionId)
  }

  #summaries(projectKey: string): SessionSummaryEntry[] {
    return [...(this.#projects.get(projectKey)?.values() ?? [])].flatMap((session) => session.summary ?? [])
  }
}

function ensure<Value>(map: Map<string, Value>, key: string, make: () => NoInfer<Value>): Value {
  const value = map.get(key) ?? make()
  map.set(key, value)
  return value
}
