import { cp } from 'node:fs/promises'
import { AgentKernelError } from '../api/errors.js'
import type { SessionKey, SessionStore } from '../api/sessions.js'
import { FileStore, unlessMissing } from '../stores/file.js'
import { LABEL_TYPES } from '../stores/labels.js'
import { backupsFolder, isSessionId } from '../stores/layout.js'
import { limitDepths } from '../transcript/depth.js'
import type { Entry } from '../transcript/entries.js'
import { errorMessage } from '../util/text.js'
import { forEachInSlices, mapInSlices } from '../util/time-slice.js'
import { listFiles, listStored } from './listing.js'
import type { OpenSessionInput, SessionStart } from './start.js'
import { callStore, DEFAULT_TIMEOUT_MS } from './store-calls.js'

/** Works out how a session begins whose options name one. `fresh` is its key if it turns out to be a new one. */
export async function resolveSessionStart(input: OpenSessionInput, fresh: SessionKey): Promise<SessionStart> {
  const { options } = input
  const sources = new SessionSources(input, fresh.projectKey)
  const id = options.resume || (options.continue ? await sources.latest() : undefined)
  const past = id === undefined ? undefined : await sources.load(id)
  if (id !== undefined && !past) throw sessionNotFound(id)

  const at = options.resumeSessionAt
  if (at && !past?.entries.some((entry) => entry.uuid === at)) {
    throw new AgentKernelError(
      'session_not_found',
      `No message found with message.uuid of: ${at}. Check resumeSessionAt.`,
    )
  }
  if (past && !options.forkSession) return past
  if (options.sessionId && (await sources.has(fresh))) {
    const advice = 'Pass it as resume to go on with that session, or choose another.'
    throw new AgentKernelError('session_exists', `Session ID ${fresh.sessionId} is already in use. ${advice}`)
  }
  return past ? sources.fork(past, fresh) : { source: 'startup', key: fresh, entries: [] }
}

/** Programs match the first words of this message. */
export function sessionNotFound(id: string): AgentKernelError {
  return new AgentKernelError('session_not_found', `No conversation found with session ID: ${id}`)
}

export function hasMessages(entries: readonly Entry[] | null | undefined): entries is Entry[] {
  return entries?.some(({ type, isSidechain }) => (type === 'user' || type === 'assistant') && !isSidechain) ?? false
}

export function copyBackups(configDir: string, from: string, to: string): Promise<void> {
  return unlessMissing(cp(backupsFolder(configDir, from), backupsFolder(configDir, to), { recursive: true }))
}

/** The two places where a past session can be. */
class SessionSources {
  readonly #input: OpenSessionInput
  readonly #projectKey: string
  readonly #files: FileStore
  readonly #store: SessionStore | undefined
  readonly #timeoutMs: number

  constructor(input: OpenSessionInput, projectKey: string) {
    this.#input = input
    this.#projectKey = projectKey
    this.#files = new FileStore(input.configDir)
    this.#store = input.options.sessionStore
    this.#timeoutMs = input.options.loadTimeoutMs ?? DEFAULT_TIMEOUT_MS
  }

  async latest(): Promise<string | undefined> {
    const { options, cwd } = this.#input
    const project = { projectKey: this.#projectKey, cwd: options.projectKey === undefined ? cwd : undefined }
    const [stored] = this.#store ? await listStored(this.#store, project, { most: 1 }, this.#timeoutMs) : []
    if (this.#store && options.persistSession === false) return stored?.key.sessionId
    const [local] = await this.#onDisk(() => listFiles(this.#files, [project], { most: 1 }), [])
    const isLocalNewer = local && (!stored || local.mtime > stored.mtime)
    return (isLocalNewer ? local : stored)?.key.sessionId
  }

  async has(key: SessionKey): Promise<boolean> {
    return Boolean((await this.#stored(key))?.length || (await this.#files.find(key.sessionId, [key.projectKey])))
  }

  async load(sessionId: string): Promise<SessionStart | undefined> {
    if (!isSessionId(sessionId)) return undefined
    const key = { projectKey: this.#projectKey, sessionId }
    const stored = await this.#stored(key)
    const { diskKey, ...found } = await this.#onDisk(() => this.#local(key, !stored?.length), { local: [] })
    const local = await limitDepths(found.local)
    if (!stored?.length) {
      if (!hasMessages(local)) return undefined
      return { source: 'resume', key, diskKey, entries: local, unsent: local }
    }
    const unsent = await unsentPart(local, stored)
    const entries = unsent.length > 0 ? stored.concat(unsent) : stored
    if (!hasMessages(entries)) return undefined
    const onDisk = await collectUuids(local)
    const livesInStore = stored.some((entry) => isLinked(entry) && !onDisk.has(entry.uuid))
    return { source: 'resume', key, entries, unsent, livesInStore }
  }

  async fork(past: SessionStart, key: SessionKey): Promise<SessionStart> {
    const { configDir, options, warn } = this.#input
    const copyEntries = (entries: Entry[]): Promise<Entry[]> =>
      mapInSlices(
        entries.filter((entry) => !LABEL_TYPES.includes(entry.type)),
        (entry) => ('sessionId' in entry ? { ...entry, sessionId: key.sessionId } : entry),
      )

    const [source, from] = past.livesInStore ? [this.#store, past.key] : [this.#files, past.diskKey ?? past.key]
    const subagents = new Map<string, Entry[]>()
    await callStore(`load the subagents of session ${from.sessionId}`, this.#timeoutMs, async () => {
      for (const subpath of (await source?.listSubkeys?.(from)) ?? []) {
        subagents.set(subpath, await copyEntries(await limitDepths(await source?.load({ ...from, subpath }))))
      }
    })
    if (options.persistSession !== false) {
      await copyBackups(configDir, from.sessionId, key.sessionId).catch((error) => {
        warn(`The fork cannot rewind files to before it was made: ${errorMessage(error)}`)
      })
    }
    return { source: 'fork', key, entries: await copyEntries(past.entries), subagents, livesInStore: past.livesInStore }
  }

  async #stored(key: SessionKey): Promise<Entry[] | null> {
    const store = this.#store
    if (!store) return null
    return limitDepths(await callStore(`load session ${key.sessionId}`, this.#timeoutMs, () => store.load(key)))
  }

  async #local(key: SessionKey, searchAll: boolean): Promise<{ diskKey?: SessionKey; local: Entry[] }> {
    const local = await this.#files.load(key)
    // A projectKey may stand for a tenant, so a session is never looked for outside it.
    if (local?.length || !searchAll || this.#input.options.projectKey !== undefined) return { local: local ?? [] }
    const diskKey = await this.#files.find(key.sessionId, await this.#files.projectKeys())
    return { diskKey, local: (diskKey && (await this.#files.load(diskKey))) ?? [] }
  }

  /** With a store, a disk that cannot be read is as good as an empty one. */
  async #onDisk<Value>(read: () => Promise<Value>, empty: NoInfer<Value>): Promise<Value> {
    try {
      return await read()
    } catch (cause) {
      if (this.#store) return empty
      throw new AgentKernelError('store_failed', `The session could not be read: ${errorMessage(cause)}`, { cause })
    }
  }
}

/** What the disk holds beyond the store's end. Nothing, if the session has since gone another way elsewhere. */
async function unsentPart(local: Entry[], stored: Entry[]): Promise<Entry[]> {
  if (local.length === 0) return []
  const known = await collectUuids(stored)
  const end = stored.findLast(isLinked)?.uuid
  const from = local.findLastIndex((entry) => isLinked(entry) && known.has(entry.uuid))
  const first = local.findIndex((entry, index) => index > from && isLinked(entry))
  const next = local[first]
  if (!next) return []
  const follows = local[from]?.uuid === end || (next.parentUuid ?? next.logicalParentUuid) === end
  return follows ? local.slice(first) : []
}

export function isLinked(entry: Entry): boolean {
  return entry.uuid !== undefined && entry.parentUuid !== undefined
}

export async function collectUuids(entries: readonly Entry[]): Promise<Set<string | undefined>> {
  const uuids = new Set<string | undefined>()
  await forEachInSlices(entries, ({ uuid }) => uuids.add(uuid))
  return uuids
}
