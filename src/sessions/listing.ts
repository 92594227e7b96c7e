import { AgentKernelError } from '../api/errors.js'
import type { SDKSessionInfo, SessionKey, SessionStore } from '../api/sessions.js'
import { type FileStore, transcriptStems } from '../stores/file.js'
import { summarizeFile } from '../stores/file-summary.js'
import { LISTING_WINDOW } from '../stores/labels.js'
import { isSessionId, toProjectKey, transcriptPath } from '../stores/layout.js'
import { chooseSummary, type SummaryData, summarizeEntries, toSessionInfo } from '../stores/summary.js'
import { callStore } from './store-calls.js'

const READS_AT_ONCE = 16

/** A project whose sessions are wanted. With `cwd`, those of other folders that have the same key are left out. */
export interface Project {
  projectKey: string
  cwd?: string
}

export interface ListedSession {
  key: SessionKey
  info: SDKSessionInfo
  /** As precise as the source has it. */
  mtime: number
}

export interface Selection {
  /** How many of the newest are enough. */
  most?: number
  includeProgrammatic?: boolean
}

interface Candidate {
  project: Project
  sessionId: string
  mtime: number
  /** Absent if the transcript has to be read for it. */
  data?: SummaryData
  size?: number
}

type Summarize = (key: SessionKey, lane: number) => Promise<Partial<Candidate> | undefined>

/** The sessions on disk, newest first. */
export async function listFiles(files: FileStore, projects: Project[], selection: Selection): Promise<ListedSession[]> {
  const candidates: Candidate[] = []
  const folders = new Set<string>()
  for (const project of projects) {
    const names = await files.listNames(project.projectKey)
    for (const name of names) if (isSessionId(name)) folders.add(name)
    // When every file is to be opened anyway, its time is learnt then.
    const sessions =
      selection.most === undefined
        ? transcriptStems(names).map((sessionId) => ({ sessionId, mtime: 0 }))
        : await files.listSessions(project.projectKey)
    for (const session of sessions) if (isSessionId(session.sessionId)) candidates.push({ project, ...session })
  }
  const scratch: Buffer[] = []
  return select(candidates, selection, async (key, lane) => {
    scratch[lane] ??= Buffer.allocUnsafe(LISTING_WINDOW)
    const summary = await summarizeFile(transcriptPath(files.configDir, key), scratch[lane])
    if (summary && folders.has(key.sessionId)) summary.data.archived = await files.isArchived(key)
    return summary
  })
}

/** A store's sessions, newest first. Only those without a current summary are loaded. */
export async function listStored(
  store: SessionStore,
  project: Project,
  selection: Selection,
  timeoutMs: number,
): Promise<ListedSession[]> {
  if (!store.listSessions && !store.listSessionSummaries) {
    throw new AgentKernelError('invalid_option', 'To list or continue sessions, the sessionStore needs listSessions.')
  }
  const { projectKey } = project
  const [sessions, summaries = []] = await callStore(
    'list its sessions',
    timeoutMs,
    async () => [await store.listSessions?.(projectKey), await store.listSessionSummaries?.(projectKey)] as const,
  )
  const summaryById = new Map(summaries.map((summary) => [summary.sessionId, summary]))
  const candidates = (sessions ?? summaries).map(({ sessionId, mtime }): Candidate => {
    const summary = summaryById.get(sessionId)
    // Only the transcript tells who started a session, and whether one with nothing to show has any message.
    const isEnough = summary && selection.includeProgrammatic !== false && chooseSummary(summary.data) !== undefined
    return isEnough && summary.mtime >= mtime ? { project, ...summary } : { project, sessionId, mtime }
  })
  return select(candidates, selection, async (key) => {
    const entries = await callStore(`load session ${key.sessionId}`, timeoutMs, () => store.load(key))
    return entries ? { data: await summarizeEntries(entries) } : undefined
  })
}

async function select(candidates: Candidate[], selection: Selection, summarize: Summarize): Promise<ListedSession[]> {
  const { most = Number.POSITIVE_INFINITY, includeProgrammatic = true } = selection
  const queue = candidates.sort(newestFirst).values()
  const listed: ListedSession[] = []
  async function work(lane: number): Promise<void> {
    for (const candidate of queue) {
      if (listed.length >= most) return
      const { project, sessionId } = candidate
      const key = { projectKey: project.projectKey, sessionId }
      const { data, mtime, size } = candidate.data ? candidate : { ...candidate, ...(await summarize(key, lane)) }
      if (!data || isOfAnotherFolder(data, project) || (!includeProgrammatic && isProgrammatic(data))) continue
      const info = toSessionInfo({ sessionId, mtime: Math.floor(mtime), data }, size)
      if (info) listed.push({ key, info, mtime })
    }
  }
  await Promise.all(Array.from({ length: Math.min(READS_AT_ONCE, most) }, (_, lane) => work(lane)))
  return listed.sort(newestFirst).slice(0, most)
}

function newestFirst(a: { mtime: number }, b: { mtime: number }): number {
  return b.mtime - a.mtime
}

/** A session whose folder has another key altogether was moved or imported here on purpose. */
function isOfAnotherFolder({ cwd }: SummaryData, project: Project): boolean {
  if (cwd === undefined || project.cwd === undefined || cwd.normalize() === project.cwd.normalize()) return false
  return toProjectKey(cwd) === project.projectKey
}

/** The reference's terminal program records itself as the entry point; this library records none. */
function isProgrammatic({ entrypoint }: SummaryData): boolean {
  return entrypoint === undefined || entrypoint.startsWith('sdk')
}
