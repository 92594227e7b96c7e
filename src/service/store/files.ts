// Uploads and outputs. The bytes are kept under the file's id, so a name is never part of a path.
import { link, readdir, rename, rm, stat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { createId, creationTime, idBoundary } from '../ids.js'
import type { FileMetadata } from '../wire.js'
import { Collection } from './collection.js'
import type { Sql } from './database.js'

export const MAX_FILE_BYTES = 500 * 2 ** 20
/** The subfolder for bytes that are still arriving. */
export const INCOMING = 'incoming'
/** Far longer than any upload may take, here or on another server with the same folder. */
const ABANDONED_MS = 86_400_000

export interface StoredFile extends FileMetadata {
  /** For an output: its size and time of change, by which the next look tells whether it is new. */
  outputVersion?: string
}

export type FileFields = Pick<StoredFile, 'filename' | 'mime_type' | 'scope' | 'outputVersion'>

export class Files {
  readonly metadata: Collection<StoredFile>
  readonly #folder: string

  constructor(sql: Sql, folder: string) {
    this.metadata = new Collection(sql, 'file', 'file')
    this.#folder = folder
  }

  path(id: string): string {
    return join(this.#folder, id)
  }

  /** The file is listed only once all of its bytes are on disk. */
  async add(workspace: string, fields: FileFields, bytes: AsyncIterable<Uint8Array>): Promise<StoredFile> {
    await this.#removeAbandoned()
    const id = createId('file')
    const draft = join(this.#folder, INCOMING, id)
    try {
      // Not a pipeline, which can fail before its file is opened, and so before there is one to remove.
      await writeFile(draft, bytes, { flag: 'wx', flush: true })
      await rename(draft, this.path(id))
    } catch (error) {
      await rm(draft, { force: true })
      throw error
    }
    return this.#register(workspace, id, fields)
  }

  /** A session's own copy, which outlasts the original. The two share their bytes. */
  async copyToSession(workspace: string, file: StoredFile, sessionId: string): Promise<StoredFile> {
    const id = createId('file')
    await link(this.path(file.id), this.path(id))
    const { filename, mime_type } = file
    return this.#register(workspace, id, { filename, mime_type, scope: { type: 'session', id: sessionId } })
  }

  async listInSession(workspace: string, sessionId: string): Promise<StoredFile[]> {
    const files: StoredFile[] = []
    const pages = this.metadata.scan(workspace, { parent: sessionId }, { order: 'asc', limit: 1000 })
    for await (const page of pages) files.push(...page)
    return files
  }

  async remove(workspace: string, id: string): Promise<void> {
    await this.metadata.remove(workspace, id)
    await rm(this.path(id), { force: true })
  }

  /** Removes what a server that was killed had begun to store. */
  async #removeAbandoned(): Promise<void> {
    const folder = join(this.#folder, INCOMING)
    const boundary = idBoundary('file', Date.now() - ABANDONED_MS)
    for (const id of await readdir(folder)) if (id < boundary) await rm(join(folder, id), { force: true })
  }

  async #register(workspace: string, id: string, fields: FileFields): Promise<StoredFile> {
    const { size } = await stat(this.path(id))
    const fixed = { id, type: 'file', created_at: creationTime(id), downloadable: true, expires_at: null } as const
    const file = { ...fixed, size_bytes: size, scope: null, ...fields }
    await this.metadata.add(workspace, file, fields.scope?.id)
    return file
  }
}
