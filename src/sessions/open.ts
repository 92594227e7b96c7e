import { randomUUID } from 'node:crypto'
import { AgentKernelError } from '../api/errors.js'
import type { Options } from '../api/index.js'
import type { Journal } from '../ports/journal.js'
import {
  checkProjectKey,
  EXTENSION,
  isSessionId,
  SUBAGENT_PREFIX,
  toProjectKey,
  transcriptStem,
} from '../stores/layout.js'
import type { Entry } from '../transcript/entries.js'
import { errorCode } from '../util/text.js'
import { forEachInSlices } from '../util/time-slice.js'
import { DiskWriter } from './disk-writer.js'
import { type JournalTargets, SessionJournal } from './journal.js'
import type { OpenSessionInput, SessionStart } from './start.js'
import { StoreWriter } from './store-writer.js'

export interface OpenSession {
  id: string
  source: SessionStart['source']
  /** All past entries. Nothing here holds on to them. */
  entries: Entry[]
  journal: Journal
  /** The session's own folder on the local disk, which may not exist yet; absent when nothing goes to disk. */
  folder: string | undefined
  /** The journal of a subagent's transcript, which the caller closes. */
  subagent(agentId: string): Journal
}

/** Starts, resumes or forks a session. A new one touches neither disk nor store before its first entry. */
export async function openSession(input: OpenSessionInput): Promise<OpenSession> {
  const { options, configDir } = input
  checkOptions(options)
  const projectKey = options.projectKey ?? toProjectKey(input.cwd)
  const key = { projectKey, sessionId: options.sessionId ?? randomUUID() }
  const start: SessionStart =
    options.resume || options.continue || options.sessionId
      ? await (await import('./resume.js')).resolveSessionStart(input, key)
      : { source: 'startup', key, entries: [] }

  const { source, entries } = start
  const id = start.key.sessionId
  const stem = transcriptStem(configDir, start.diskKey ?? start.key)
  const createTargets = loadTargetFactory(input, start)
  const subJournal = subJournals(createTargets)
  const targets = createTargets(undefined, source === 'resume' ? entries : undefined)
  const journal = new SessionJournal(targets.path, targets, titleEntry(options.title, id, entries))

  if (start.unsent && targets.store)
    await forEachInSlices(start.unsent, (entry) => targets.store?.add(JSON.stringify(entry)))
  if (source === 'fork') {
    for (const [subpath, copy] of start.subagents ?? []) await (await fill(subJournal(subpath), copy)).close()
    await fill(journal, entries)
  }
  const folder = options.persistSession === false ? undefined : stem
  return { id, source, entries, journal, folder, subagent: subJournals(createTargets, SUBAGENT_PREFIX) }
}

type TargetFactory = (
  subpath: string | undefined,
  past: readonly Entry[] | undefined,
) => JournalTargets & { path: string }

// The returned closures last as long as the query. They are made here, away from the past entries, so that those can be
// garbage collected.
function loadTargetFactory(
  input: OpenSessionInput,
  { key, diskKey = key, livesInStore }: Pick<SessionStart, 'key' | 'diskKey' | 'livesInStore'>,
): TargetFactory {
  const { sessionStore: store, sessionStoreFlush, persistSession = true } = input.options

  const eager = sessionStoreFlush === 'eager' || !persistSession || livesInStore === true
  function warn(text: string, cause?: unknown): void {
    input.warn(text)
    const code = errorCode(cause)
    if (code === 'ENOSPC' || code === 'EDQUOT') input.onDiskFull(code, key.sessionId)
  }
  return (subpath, past) => {
    const path = transcriptStem(input.configDir, subpath ? { ...diskKey, subpath } : diskKey) + EXTENSION
    const disk = persistSession ? new DiskWriter(path, warn, past) : undefined
    if (!store) return { path, disk }
    const mirror = new StoreWriter({
      store,
      key: subpath ? { ...key, subpath } : key,
      eager,
      required: !persistSession,
      report: input.onMirrorError,
    })
    return livesInStore ? { path, store: mirror, rescue: disk } : { path, store: mirror, disk }
  }
}

function subJournals(createTargets: TargetFactory, prefix = ''): (name: string) => Journal {
  return (name) => {
    const targets = createTargets(prefix + name, [])
    return new SessionJournal(targets.path, targets)
  }
}

async function fill(journal: Journal, entries: readonly Entry[]): Promise<Journal> {
  await forEachInSlices(entries, (entry) => journal.append(entry))
  return journal
}

/** A session that has a title keeps it: `renameSession` changes one. */
function titleEntry(title: string | undefined, sessionId: string, entries: readonly Entry[]): Entry | undefined {
  if (!title?.trim() || entries.some((entry) => entry.type === 'custom-title')) return undefined
  return { type: 'custom-title', customTitle: title.trim(), sessionId }
}

function checkOptions(options: Options): void {
  const { sessionId, resume, sessionStoreFlush, projectKey } = options
  const refuse = (message: string): never => {
    throw new AgentKernelError('invalid_option', message)
  }
  if (projectKey !== undefined) checkProjectKey(projectKey, 'invalid_option')
  if (sessionId !== undefined && !isSessionId(sessionId)) {
    refuse(`sessionId must be a UUID, such as crypto.randomUUID() makes, but is ${JSON.stringify(sessionId)}.`)
  }
  if (sessionId && (resume || options.continue) && sessionId !== resume && !options.forkSession) {
    refuse('sessionId names a new session, so with resume or continue it needs forkSession: true.')
  }
  if (options.resumeSessionAt && !resume && !options.continue) refuse('resumeSessionAt needs resume or continue.')
  if (sessionStoreFlush !== undefined && sessionStoreFlush !== 'batched' && sessionStoreFlush !== 'eager') {
    refuse(`sessionStoreFlush must be 'batched' or 'eager', but is ${JSON.stringify(sessionStoreFlush)}.`)
  }
}
