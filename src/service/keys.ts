// Clients' keys. Each is a small file and no row, so that they can be managed while a server holds the database.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto'
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { errorCode } from '../util/text.js'
import { createId, creationTime, isId } from './ids.js'

export const DEFAULT_WORKSPACE = 'default'
const KEY_FORM = /^ak_([\da-f]{32})_[\w-]+$/

export interface KeyInfo {
  id: string
  workspace: string
}

interface KeyFile {
  version: 1
  workspace: string
  sha256: string
}

// A key is 256 random bits, so a slow hash would add nothing.
const hash = (key: string): Buffer => createHash('sha256').update(key).digest()

export class Keys {
  readonly #folder: string
  readonly #givenHash: Buffer | undefined

  /** `givenKey` is the operator's own, for the default workspace. It is not stored. */
  constructor(dataFolder: string, givenKey?: string) {
    this.#folder = join(dataFolder, 'keys')
    this.#givenHash = givenKey === undefined ? undefined : hash(givenKey)
  }

  async create(workspace: string): Promise<KeyInfo & { key: string }> {
    if (!/^[a-z\d_-]{1,64}$/.test(workspace)) {
      throw new Error("A workspace's name is 1 to 64 small letters, digits, hyphens and underscores.")
    }
    const id = createId('key')
    const key = `ak_${id.slice(-32)}_${randomBytes(32).toString('base64url')}`
    const file: KeyFile = { version: 1, workspace, sha256: hash(key).toString('hex') }
    const path = join(this.#folder, id)
    await mkdir(this.#folder, { recursive: true, mode: 0o700 })
    await writeFile(`${path}.new`, JSON.stringify(file), { mode: 0o600, flush: true })
    await rename(`${path}.new`, path)
    return { id, workspace, key }
  }

  async list(): Promise<(KeyInfo & { createdAt: string })[]> {
    const ids = (await readdir(this.#folder).catch(unlessMissing)) ?? []
    const keys = []
    for (const id of ids.sort()) {
      const file = await this.#read(id)
      if (file) keys.push({ id, workspace: file.workspace, createdAt: creationTime(id) })
    }
    return keys
  }

  async revoke(id: string): Promise<void> {
    if (!(await this.#read(id))) throw new Error(`There is no key with that id in ${this.#folder}.`)
    await rm(join(this.#folder, id))
  }

  /** The file is read each time, so that a revoked key stops at once on every server. */
  async identify(key: string): Promise<KeyInfo | undefined> {
    const offered = hash(key)
    if (this.#givenHash && timingSafeEqual(offered, this.#givenHash)) {
      return { id: 'key_environment', workspace: DEFAULT_WORKSPACE }
    }
    const id = `key_${KEY_FORM.exec(key)?.[1]}`
    const file = await this.#read(id)
    if (!file || !timingSafeEqual(offered, Buffer.from(file.sha256, 'hex'))) return undefined
    return { id, workspace: file.workspace }
  }

  async #read(id: string): Promise<KeyFile | undefined> {
    const text = isId('key', id) ? await readFile(join(this.#folder, id), 'utf8').catch(unlessMissing) : undefined
    return text === undefined ? undefined : JSON.parse(text)
  }
}

function unlessMissing(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT') throw error
  return undefined
}
