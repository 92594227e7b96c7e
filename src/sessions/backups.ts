import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { gunzip, gzip } from 'node:zlib'
import type { Host } from '../api/host.js'

export const LARGEST_FILE = 64 * 1024 * 1024
/** Backups in the transcript are also in memory for as long as the query runs. In characters of base64. */
const MOST_INLINE = 64 * 1024 * 1024

/** How a transcript refers to the content of a file. `gzip` is the content itself, the first time that it is inline. */
export interface BackupRef {
  sha256: string
  gzip?: string
}

/** The past contents of files, by their hash: in a folder, or else in the transcript. */
export class Backups {
  readonly #local: Host
  readonly #folder: string
  readonly #onDisk: boolean
  readonly #inline = new Map<string, string>()
  #inlineLength = 0

  constructor(local: Host, folder: string, onDisk: boolean) {
    this.#local = local
    this.#folder = folder
    this.#onDisk = onDisk
  }

  remember({ sha256, gzip: packed }: BackupRef): void {
    if (typeof packed !== 'string' || this.#inline.has(sha256)) return
    this.#inline.set(sha256, packed)
    this.#inlineLength += packed.length
  }

  async put(bytes: Uint8Array): Promise<BackupRef> {
    const sha256 = hashBytes(bytes)
    if (this.#inline.has(sha256)) return { sha256 }
    if (this.#onDisk && (await this.#wrote(sha256, bytes))) return { sha256 }
    const content = { sha256, gzip: (await promisify(gzip)(bytes)).toString('base64') }
    if (this.#inlineLength + content.gzip.length > MOST_INLINE)
      throw new Error('The transcript holds too many backups.')
    this.remember(content)
    return content
  }

  /** Rejects if the backup is gone or damaged. */
  async get(sha256: string): Promise<Uint8Array> {
    const packed = this.#inline.get(sha256)
    const bytes =
      packed === undefined
        ? await this.#local.readFile(join(this.#folder, sha256), { length: LARGEST_FILE })
        : await promisify(gunzip)(Buffer.from(packed, 'base64'), { maxOutputLength: LARGEST_FILE })
    if (hashBytes(bytes) !== sha256) throw new Error('The backup is damaged.')
    return bytes
  }

  #wrote(sha256: string, bytes: Uint8Array): Promise<boolean> {
    return this.#local.writeFile(join(this.#folder, sha256), bytes, { private: true }).then(
      () => true,
      () => false,
    )
  }
}

function hashBytes(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('hex')
}
