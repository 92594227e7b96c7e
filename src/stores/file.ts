import { createReadStream } from 'node:fs'
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { join, sep } from 'node:path'
import type { SessionKey, SessionStore, SessionStoreEntry } from '../api/sessions.js'
import { stat } from '../util/descriptors.js'
import { isRecord } from '../util/objects.js'
import { errorCode } from '../util/text.js'
import { backupsFolder, EXTENSION, projectsFolder, transcriptPath, transcriptStem } from './layout.js'
import { LineFile } from './line-file.js'
import { entryBatches, withoutRepeats } from './lines.js'

/** The transcripts on the local disk. An append does not read the file, so repeats are dropped when it is loaded. */
export class FileStore implements SessionStore {
  readonly configDir: string

  constructor(configDir: string) {
    this.configDir = configDir
  }

  async append(key: SessionKey, entries: SessionStoreEntry[]): Promise<void> {
    if (entries.length === 0) return
    const file = new LineFile(transcriptPath(this.configDir, key), { isNew: false })
    const lines = entries.map((entry) => JSON.stringify(entry))
    while (lines.length > 0) await file.append(lines)
    await file.close()
  }

  async load(key: SessionKey): Promise<SessionStoreEntry[] | null> {
    const chunks = createReadStream(transcriptPath(this.configDir, key), { highWaterMark: 512 * 1024 })
    return (await unlessMissing(readEntries(chunks))) ?? null
  }

  async listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]> {
    const ids = transcriptStems(await this.listNames(projectKey))
    const times = await Promise.all(ids.map((sessionId) => this.modifiedAt({ projectKey, sessionId })))
    return ids.flatMap((sessionId, index) => (times[index] === undefined ? [] : { sessionId, mtime: times[index] }))
  }

  async delete(key: SessionKey): Promise<void> {
    await rm(transcriptPath(this.configDir, key), { force: true })
    if (key.subpath) return
    for (const folder of [transcriptStem(this.configDir, key), backupsFolder(this.configDir, key.sessionId)]) {
      await rm(folder, { recursive: true, force: true })
    }
  }

  async listSubkeys({ projectKey, sessionId }: SessionKey): Promise<string[]> {
    const names = await unlessMissing(
      readdir(transcriptStem(this.configDir, { projectKey, sessionId }), { recursive: true }),
    )
    return transcriptStems(names).map((name) => name.replaceAll(sep, '/'))
  }

  async projectKeys(): Promise<string[]> {
    return (await unlessMissing(readdir(projectsFolder(this.configDir)))) ?? []
  }

  /** The transcripts and the sessions' own folders of a project. */
  async listNames(projectKey: string): Promise<string[]> {
    return (await unlessMissing(readdir(join(projectsFolder(this.configDir), projectKey)))) ?? []
  }

  /** What the reference keeps beside a subagent's transcript, where a store has an `agent_metadata` entry. */
  readMetadata(key: SessionKey): Promise<Record<string, unknown> | undefined> {
    return readNote(`${transcriptStem(this.configDir, key)}.meta.json`)
  }

  async isArchived(key: SessionKey): Promise<boolean | undefined> {
    const archived = (await readNote(join(transcriptStem(this.configDir, key), 'archived.json')))?.archived
    return typeof archived === 'boolean' ? archived : undefined
  }

  async setArchived(key: SessionKey, archived: boolean): Promise<void> {
    const folder = transcriptStem(this.configDir, key)
    await mkdir(folder, { recursive: true, mode: 0o700 })
    const note = { archived, at: new Date().toISOString(), by: 'sdk' }
    await writeFile(join(folder, 'archived.json'), JSON.stringify(note), { mode: 0o600 })
  }

  /** `undefined` if there is no such transcript, or it is empty. */
  async modifiedAt(key: SessionKey): Promise<number | undefined> {
    const stats = await unlessMissing(stat(transcriptPath(this.configDir, key)))
    return stats?.isFile() && stats.size > 0 ? stats.mtimeMs : undefined
  }

  /** Finds a session under one of these project keys, in their order. */
  async find(sessionId: string, projectKeys: readonly string[]): Promise<SessionKey | undefined> {
    const keys = projectKeys.map((projectKey) => ({ projectKey, sessionId }))
    const times = await Promise.allSettled(keys.map((key) => this.modifiedAt(key)))
    return keys[times.findIndex((time) => time.status === 'fulfilled' && time.value !== undefined)]
  }
}

async function readEntries(chunks: AsyncIterable<Uint8Array>): Promise<SessionStoreEntry[]> {
  const entries: SessionStoreEntry[] = []
  const seen = new Set<string>()
  for await (const batch of entryBatches(chunks)) {
    for (const entry of withoutRepeats(batch, seen)) entries.push(entry)
  }
  return entries
}

/** Reads a small JSON file. Returns `undefined` if it is missing or damaged. */
async function readNote(path: string): Promise<Record<string, unknown> | undefined> {
  const note: unknown = await readFile(path, 'utf8')
    .then(JSON.parse)
    .catch(() => undefined)
  return isRecord(note) ? note : undefined
}

export function transcriptStems(names: string[] = []): string[] {
  return names.filter((name) => name.endsWith(EXTENSION)).map((name) => name.slice(0, -EXTENSION.length))
}

export function unlessMissing<Value>(work: Promise<Value>): Promise<Value | undefined> {
  return work.catch((error) => {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined
    throw error
  })
}
