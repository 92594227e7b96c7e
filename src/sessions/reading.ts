// The session functions that change nothing. index.ts documents them.
import { AgentKernelError } from '../api/errors.js'
import type {
  GetSessionInfoOptions,
  GetSessionMessagesOptions,
  GetSubagentMessagesOptions,
  ListSessionsOptions,
  ListSubagentsOptions,
  SDKSessionInfo,
  SessionKey,
  SessionMessage,
} from '../api/sessions.js'
import { summarizeFile } from '../stores/file-summary.js'
import { LISTING_WINDOW } from '../stores/labels.js'
import { isPlainName, SUBAGENT_PREFIX, transcriptPath } from '../stores/layout.js'
import { summarizeEntries, toSessionInfo } from '../stores/summary.js'
import { buildChain } from '../transcript/chain.js'
import type { TreeEntry } from '../transcript/entries.js'
import { mapInSlices } from '../util/time-slice.js'
import { listFiles, listStored } from './listing.js'
import { SessionRepository } from './repository.js'
import { DEFAULT_TIMEOUT_MS } from './store-calls.js'

export async function listSessions(options: ListSessionsOptions): Promise<SDKSessionInfo[]> {
  const repository = new SessionRepository(options)
  const { files, store } = repository
  const [start, end] = toRange(options)
  const selection = { most: end, includeProgrammatic: options.includeProgrammatic }
  const listed = files
    ? await listFiles(files, await repository.listProjects(files), selection)
    : await listStored(store, await repository.project(), selection, DEFAULT_TIMEOUT_MS)
  return listed.slice(start).map(({ info }) => info)
}

export async function getSessionInfo(
  sessionId: string,
  options: GetSessionInfoOptions,
): Promise<SDKSessionInfo | undefined> {
  const repository = new SessionRepository(options)
  const key = await repository.locate(sessionId)
  if (!key) return undefined
  const { files } = repository
  if (!files) return storedInfo(repository, key)
  const summary = await summarizeFile(transcriptPath(files.configDir, key), Buffer.allocUnsafe(LISTING_WINDOW))
  if (!summary) return undefined
  const data = { ...summary.data, archived: await files.isArchived(key) }
  return toSessionInfo({ sessionId, mtime: Math.floor(summary.mtime), data }, summary.size)
}

/**
 * Uses the time of the latest entry as the modification time, since asking the store would mean listing the whole
 * project.
 */
async function storedInfo(repository: SessionRepository, key: SessionKey): Promise<SDKSessionInfo | undefined> {
  const entries = await repository.load(key)
  const mtime = Date.parse(entries.findLast(({ timestamp }) => timestamp)?.timestamp ?? '') || 0
  return toSessionInfo({ sessionId: key.sessionId, mtime, data: await summarizeEntries(entries) })
}

export async function getSessionMessages(
  sessionId: string,
  options: GetSessionMessagesOptions,
): Promise<SessionMessage[]> {
  const range = toRange(options)
  const repository = new SessionRepository(options)
  const key = await repository.locate(sessionId)
  const chain = (key && (await buildChain(await repository.load(key)))) ?? []
  const messages = (await mapInSlices(chain, (entry) => toSessionMessage(entry, sessionId, options))).filter(
    (each) => each !== undefined,
  )
  return messages.filter(({ type }) => type !== 'system' || options.includeSystemMessages).slice(...range)
}

export async function listSubagents(sessionId: string, options: ListSubagentsOptions): Promise<string[]> {
  const repository = new SessionRepository(options)
  const key = await repository.locate(sessionId)
  return key ? (await repository.listSubpaths(key)).flatMap((subpath) => parseAgentId(subpath) ?? []) : []
}

export async function getSubagentMessages(
  sessionId: string,
  agentId: string,
  options: GetSubagentMessagesOptions,
): Promise<SessionMessage[]> {
  const range = toRange(options)
  const repository = new SessionRepository(options)
  const session = await repository.locate(sessionId)
  if (!session || !isPlainName(`agent-${agentId}.meta.json`)) return []
  const subpaths = repository.store.listSubkeys ? await repository.listSubpaths(session) : []
  const key = {
    ...session,
    subpath: subpaths.find((each) => parseAgentId(each) === agentId) ?? SUBAGENT_PREFIX + agentId,
  }
  const entries = await repository.load(key)
  const metadata =
    entries.findLast(({ type }) => type === 'agent_metadata') ?? (await repository.files?.readMetadata(key))
  const parents = {
    parent_tool_use_id: typeof metadata?.toolUseId === 'string' ? metadata.toolUseId : null,
    parent_agent_id: typeof metadata?.parentAgentId === 'string' ? metadata.parentAgentId : null,
  }
  return ((await buildChain(entries, { sidechain: true })) ?? [])
    .flatMap((entry) => toSessionMessage(entry, sessionId) ?? [])
    .filter(({ type }) => type !== 'system')
    .slice(...range)
    .map((message) => ({ ...message, ...parents }))
}

/** The reference puts some subagents in folders of their own under `subagents/`. */
function parseAgentId(subpath: string): string | undefined {
  return /^subagents\/(?:.*\/)?agent-([^/]+)$/.exec(subpath)?.[1]
}

function toSessionMessage(
  entry: TreeEntry,
  sessionId: string,
  { includeToolUseResults }: GetSessionMessagesOptions = {},
): SessionMessage | undefined {
  const { uuid, timestamp } = entry
  const common = { uuid, session_id: sessionId, parent_tool_use_id: null, parent_agent_id: null, timestamp }
  if (entry.type === 'system') return { type: 'system', message: undefined, ...common }
  if (entry.type === 'attachment') {
    if (entry.attachment.type !== 'queued_command') return undefined
    return { type: 'user', message: { role: 'user', content: entry.attachment.prompt }, ...common }
  }
  if (entry.type === 'user' && entry.isMeta && !entry.isCompactSummary) return undefined
  const marks = entry.type === 'user' && entry.isCompactSummary && { isCompactSummary: true }
  const output = includeToolUseResults && entry.type === 'user' ? entry.toolUseResult : undefined
  return {
    type: entry.type,
    message: entry.message,
    ...common,
    ...marks,
    ...(output !== undefined && { tool_use_result: output }),
  }
}

/** A limit of 0 is no limit, as in the reference. */
function toRange({ limit = 0, offset = 0 }: { limit?: number; offset?: number }): [number, number | undefined] {
  for (const [name, value] of Object.entries({ limit, offset })) {
    if (value >= 0 && Math.floor(value) === value) continue
    throw new AgentKernelError('invalid_argument', `${name} must be a whole number of 0 or more, but is ${value}.`)
  }
  return [offset, limit > 0 ? offset + limit : undefined]
}
