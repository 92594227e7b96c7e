// The session functions that label, remove or move a session. index.ts documents them.
import { AgentKernelError } from '../api/errors.js'
import type { ImportSessionToStoreOptions, SessionMutationOptions, SessionStore } from '../api/sessions.js'
import type { Entry } from '../transcript/entries.js'
import { SessionRepository } from './repository.js'
import { collectUuids } from './resume.js'

const LONGEST_LABEL = 1000

export async function renameSession(sessionId: string, title: string, options: SessionMutationOptions): Promise<void> {
  await label(sessionId, { type: 'custom-title', customTitle: labelText('title', title) }, options)
}

export async function tagSession(
  sessionId: string,
  tag: string | null,
  options: SessionMutationOptions,
): Promise<void> {
  await label(sessionId, { type: 'tag', tag: tag === null ? '' : labelText('tag', tag) }, options)
}

export async function setArchived(
  sessionId: string,
  archived: boolean,
  options: SessionMutationOptions,
): Promise<void> {
  const repository = new SessionRepository(options)
  if (repository.files) await repository.files.setArchived(await repository.require(sessionId), archived)
  else await label(sessionId, { type: 'agent-kernel-archived', archived }, options)
}

export async function deleteSession(sessionId: string, options: SessionMutationOptions): Promise<void> {
  const repository = new SessionRepository(options)
  const remove = repository.method('delete', 'delete a session')
  const key = await repository.require(sessionId)
  await repository.call(`delete session ${sessionId}`, () => remove(key))
}

export async function importSessionToStore(
  sessionId: string,
  store: SessionStore,
  { includeSubagents = true, batchSize, ...location }: ImportSessionToStoreOptions,
): Promise<void> {
  if (batchSize !== undefined && !(batchSize >= 1)) {
    throw new AgentKernelError('invalid_argument', `batchSize must be 1 or more, but is ${batchSize}.`)
  }
  const source = new SessionRepository({ ...location, sessionStore: undefined })
  const target = new SessionRepository({ sessionStore: store })
  const session = await source.require(sessionId)
  const subpaths = includeSubagents ? await source.listSubpaths(session) : []
  for (const key of [session, ...subpaths.map((subpath) => ({ ...session, subpath }))]) {
    const metadata = key.subpath && (await source.files?.readMetadata(key))
    const entries = await source.load(key)
    if (metadata) entries.unshift({ ...metadata, type: 'agent_metadata' })
    await target.append(key, await missingFrom(await target.load(key), entries), batchSize)
  }
}

/** Lets an import be repeated, even into a store that keeps repeats, without bringing an old title back. */
async function missingFrom(stored: Entry[], entries: Entry[]): Promise<Entry[]> {
  const uuids = await collectUuids(stored)
  const others = new Set(stored.filter(({ uuid }) => uuid === undefined).map((entry) => JSON.stringify(entry)))
  const isStored = (entry: Entry): boolean =>
    entry.uuid === undefined ? others.has(JSON.stringify(entry)) : uuids.has(entry.uuid)
  const end = entries.findIndex((entry) => !isStored(entry))
  return end < 0 ? [] : entries.slice(end).filter((entry) => entry.uuid === undefined || !isStored(entry))
}

async function label(sessionId: string, entry: Entry, options: SessionMutationOptions): Promise<void> {
  const repository = new SessionRepository(options)
  await repository.append(await repository.require(sessionId), [{ ...entry, sessionId }])
}

export function labelText(name: string, value: string): string {
  const text = typeof value === 'string' ? value.trim() : ''
  if (text && text.length <= LONGEST_LABEL) return text
  throw new AgentKernelError('invalid_argument', `The ${name} must be text of 1 to ${LONGEST_LABEL} characters.`)
}
