import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import type { ListSessionsOptions, SessionKey, SessionStore } from '../api/sessions.js'
import { findConfigDir } from '../config/variables/folders.js'
import { FileStore } from '../stores/file.js'
import { checkProjectKey, isSessionId, toProjectKey } from '../stores/layout.js'
import { limitDepths } from '../transcript/depth.js'
import type { Entry } from '../transcript/entries.js'
import { mapInSlices, runInSlice } from '../util/time-slice.js'
import type { Project } from './listing.js'
import { sessionNotFound } from './resume.js'
import { callStore, DEFAULT_TIMEOUT_MS, nextBatch } from './store-calls.js'
import { listWorktrees } from './worktrees.js'

/** The sessions that the options of a session function point to: a store's, or those on disk. */
export class SessionRepository {
  readonly store: SessionStore
  /** Present when `store` is the local disk. */
  readonly files: FileStore | undefined
  readonly #options: ListSessionsOptions

  constructor(options: ListSessionsOptions) {
    this.#options = options
    this.store = options.sessionStore ?? new FileStore(findConfigDir(options.env ?? process.env))
    this.files = this.store instanceof FileStore ? this.store : undefined
  }

  /** The one project that the options name, which by default is that of the current directory. */
  async project(): Promise<Project> {
    const { projectKey, dir = '.' } = this.#options
    return projectKey === undefined ? projectAt(dir) : { projectKey: checkProjectKey(projectKey, 'invalid_argument') }
  }

  /** The projects to look in on disk: the one named and its repository's worktrees, or else all. */
  async listProjects(files: FileStore): Promise<Project[]> {
    const { projectKey, dir, includeWorktrees = true } = this.#options
    if (projectKey === undefined && dir === undefined) {
      return (await files.projectKeys()).map((each) => ({ projectKey: each }))
    }
    const project = await this.project()
    if (!project.cwd || !includeWorktrees) return [project]
    const worktrees = await Promise.all((await listWorktrees(project.cwd)).map(projectAt))
    return [project, ...worktrees.filter(({ cwd }) => cwd !== project.cwd)]
  }

  /** Where the session is on disk, or would be in the store. */
  async locate(sessionId: string): Promise<SessionKey | undefined> {
    if (!isSessionId(sessionId)) return undefined
    if (!this.files) return { projectKey: (await this.project()).projectKey, sessionId }
    const projectKeys = (await this.listProjects(this.files)).map(({ projectKey }) => projectKey)
    return this.files.find(sessionId, projectKeys)
  }

  /** The key of a session that is known to exist. */
  async require(sessionId: string): Promise<SessionKey> {
    const key = await this.locate(sessionId)
    if (key && (this.files || (await this.load(key)).length > 0)) return key
    throw sessionNotFound(sessionId)
  }

  async load(key: SessionKey): Promise<Entry[]> {
    return limitDepths(await this.call(`load session ${key.sessionId}`, (store) => store.load(key)))
  }

  async append(key: SessionKey, entries: Entry[], batchSize?: number): Promise<void> {
    const lines = await mapInSlices(entries, (entry) => JSON.stringify(entry))
    for (let start = 0; start < lines.length; ) {
      const batch = entries.slice(start, start + nextBatch(lines, start, batchSize).length)
      await runInSlice(() => this.call(`save session ${key.sessionId}`, (store) => store.append(key, batch)))
      start += batch.length
    }
  }

  listSubpaths(key: SessionKey): Promise<string[]> {
    const list = this.method('listSubkeys', 'list subagents')
    return this.call(`list the subagents of session ${key.sessionId}`, () => list(key))
  }

  call<Value>(action: string, work: (store: SessionStore) => Promise<Value>): Promise<Value> {
    return callStore(action, DEFAULT_TIMEOUT_MS, () => work(this.store))
  }

  /** One of the methods that a store may lack. */
  method<Name extends 'delete' | 'listSubkeys'>(name: Name, purpose: string): NonNullable<SessionStore[Name]> {
    const method = this.store[name]?.bind(this.store)
    if (method) return method as NonNullable<SessionStore[Name]>
    throw new AgentKernelError('unsupported', `To ${purpose}, the sessionStore needs the method ${name}.`)
  }
}

/** The folder may be gone, or on another machine. */
async function projectAt(dir: string): Promise<Project> {
  const cwd = await realpath(dir).catch(() => resolve(dir))
  return { projectKey: toProjectKey(cwd), cwd }
}
