// The session functions that copy a session. index.ts documents them.
import { randomUUID } from 'node:crypto'
import { mkdir, readFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import type { Writable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { AgentKernelError } from '../api/errors.js'
import type { ForkCopyOptions, ForkCopyResult, ForkSessionOptions, ForkSessionResult } from '../api/sessions.js'
import { LABEL_TYPES } from '../stores/labels.js'
import { EXTENSION, isPlainName } from '../stores/layout.js'
import { entryBatches } from '../stores/lines.js'
import { summarizeEntries, toSessionInfo } from '../stores/summary.js'
import { limitDepth } from '../transcript/depth.js'
import type { Entry } from '../transcript/entries.js'
import { isRecord } from '../util/objects.js'
import { errorCode, errorMessage } from '../util/text.js'
import { forEachInSlices, mapInSlices } from '../util/time-slice.js'
import { CHECKPOINT_TYPES } from './checkpoints.js'
import { labelText } from './mutations.js'
import { SessionRepository } from './repository.js'
import { copyBackups, hasMessages, isLinked, sessionNotFound } from './resume.js'

const NOT_FORKED = [...LABEL_TYPES, 'cost-state']
const NAME_TYPES = ['custom-title', 'ai-title', 'agent-name']

/** The fields, of an entry or of a compaction's metadata, that name other entries. */
const LINKS = ['uuid', 'parentUuid', 'logicalParentUuid', 'leafUuid', 'messageId', 'sourceToolAssistantUUID']
const PRESERVED_LINKS = ['headUuid', 'tailUuid', 'anchorUuid', 'uuids', 'allUuids']
const LINK_HOLDERS = ['compactMetadata', 'preservedSegment', 'preservedMessages']

export async function forkSession(sourceId: string, options: ForkSessionOptions): Promise<ForkSessionResult> {
  const title = options.title?.trim() && labelText('title', options.title)
  const repository = new SessionRepository(options)
  const source = await repository.locate(sourceId)
  const entries = source && (await repository.load(source))
  if (!source || !hasMessages(entries)) throw sessionNotFound(sourceId)

  const sessionId = randomUUID()
  const kept = upTo(options.upToMessageId, entries).filter(({ type }) => !NOT_FORKED.includes(type))
  const fresh = new Map<unknown, string>()
  await forEachInSlices(kept, ({ uuid }) => uuid && fresh.set(uuid, randomUUID()))
  const copy = await mapInSlices(kept, (entry): Entry => {
    const origin = isLinked(entry) && { forkedFrom: { sessionId: sourceId, messageUuid: entry.uuid } }
    return { ...relinked(entry, fresh), type: entry.type, sessionId, ...origin }
  })
  const info = toSessionInfo({ sessionId, mtime: 0, data: await summarizeEntries(entries) })
  const customTitle = title || `${info?.summary} (fork)`
  if (repository.files) await copyBackups(repository.files.configDir, sourceId, sessionId)
  await repository.append({ ...source, sessionId }, [...copy, { type: 'custom-title', customTitle, sessionId }])
  return { sessionId }
}

function upTo(messageId: string | undefined, entries: Entry[]): Entry[] {
  if (messageId === undefined) return entries
  const end = entries.findIndex(({ uuid }) => uuid === messageId) + 1
  if (end === 0) {
    throw new AgentKernelError('invalid_argument', `The session has no message ${messageId}, given as upToMessageId.`)
  }
  // A rewind has to undo the later changes to files as well.
  const checkpoints = entries.slice(end).filter(({ type }) => CHECKPOINT_TYPES.includes(type))
  return [...entries.slice(0, end), ...checkpoints, { type: 'last-prompt', leafUuid: messageId }]
}

function relinked(fields: Record<string, unknown>, fresh: Map<unknown, string>): Record<string, unknown> {
  const renamed = (uuid: unknown): unknown => (Array.isArray(uuid) ? uuid.map(renamed) : (fresh.get(uuid) ?? uuid))
  const copy = { ...fields }
  for (const [name, value] of Object.entries(fields)) {
    if (LINKS.includes(name) || PRESERVED_LINKS.includes(name)) copy[name] = renamed(value)
    else if (LINK_HOLDERS.includes(name) && isRecord(value)) copy[name] = relinked(value, fresh)
  }
  return copy
}

export async function copyTranscriptForFork(
  source: AsyncIterable<Uint8Array>,
  destination: Writable,
  options: ForkCopyOptions,
): Promise<ForkCopyResult> {
  const result: ForkCopyResult = { wasCut: false }
  async function* copy(): AsyncGenerator<string> {
    for await (const batch of entryBatches(source)) {
      for (const entry of batch) {
        result.wasCut ||= options.before !== undefined && entry.uuid === options.before
        if (result.wasCut || (options.withoutNames && NAME_TYPES.includes(entry.type))) continue
        yield `${JSON.stringify(adapted(limitDepth(entry), options, result))}\n`
      }
      if (result.wasCut && options.endAtCut) return
    }
  }
  await pipeline(copy, destination)
  return result
}

function adapted(entry: Entry, { sessionId, plan }: ForkCopyOptions, result: ForkCopyResult): Entry {
  if (sessionId && 'sessionId' in entry) entry.sessionId = sessionId
  if (plan && entry.slug === plan.from) entry.slug = plan.to
  if (entry.type !== 'worktree-state') return entry
  // Two sessions must not both own a worktree.
  const path = isRecord(entry.worktreeSession) && entry.worktreeSession.worktreePath
  if (typeof path === 'string') result.leftWorktree = path
  else delete result.leftWorktree
  return { ...entry, worktreeSession: null }
}

export interface CopySubagentsOptions {
  /** The paths of the two main transcripts. */
  sourceFile: string
  forkFile: string
  agentIds: readonly string[]
  /** Writes one file. Its folder has been made. */
  createFile(folder: string, name: string, content: string): Promise<void>
  /** Is told of each file that could not be copied. */
  warn(message: string): void
}

export async function copySubagentsForFork(options: CopySubagentsOptions): Promise<void> {
  const subagentsFolder = (file: string): string => join(dirname(file), basename(file, EXTENSION), 'subagents')
  const [from, to] = [subagentsFolder(options.sourceFile), subagentsFolder(options.forkFile)]
  for (const name of options.agentIds.flatMap((id) => [`agent-${id}.meta.json`, `agent-${id}${EXTENSION}`])) {
    if (!isPlainName(name)) continue
    try {
      const content = await readFile(join(from, name), 'utf8')
      await mkdir(to, { recursive: true, mode: 0o700 })
      await options.createFile(to, name, content)
    } catch (error) {
      const isOptional = errorCode(error) === 'ENOENT' && !name.endsWith(EXTENSION)
      if (!isOptional) options.warn(`${name} was not copied to the fork: ${errorMessage(error)}`)
    }
  }
}
