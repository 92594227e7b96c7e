import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import type { FolderEntry, Host } from '../api/host.js'
import { decodeText, isMisencoded } from '../util/encoding.js'
import { errorMessage } from '../util/text.js'
import { runInSlice } from '../util/time-slice.js'
import { stepsBelow } from './paths.js'

const MIB = 1024 * 1024
const MAX_FILE_BYTES = 4 * MIB
/** A quarter of a million tokens. */
const MAX_MARKDOWN_BYTES = MIB
const MAX_TOTAL_BYTES = 64 * MIB
const MAX_VISITS = 20_000
const MARKDOWN = /\.md$/i

export interface TextFile {
  path: string
  /** With links resolved. */
  real: string
  /** Without a byte-order mark or colour codes, and with `\n` for every line end. */
  text: string
}

/** The bytes of a file, or `undefined` if there is none. Throws if it cannot be read or is too large. */
export async function readBytes(host: Host, path: string, limit = MAX_FILE_BYTES): Promise<Uint8Array | undefined> {
  const size = await checkFileSize(host, path, limit)
  return size === undefined ? undefined : host.readFile(path, { length: size })
}

async function checkFileSize(host: Host, path: string, limit: number): Promise<number | undefined> {
  const info = await host.stat(path)
  if (info?.kind !== 'file') return undefined
  if (info.size > limit) throw new Error(`it is larger than ${limit / MIB} MiB`)
  return info.size
}

function decodeMarkdown(bytes: Uint8Array): string {
  const text = decodeText(bytes)
  if (text.includes('\0')) throw new Error('it is not text. Save it as UTF-8')
  return stripVTControlCharacters(text.replace(/\r\n?/g, '\n'))
}

export function describeMisencoding(path: string): string {
  return `${path} is not valid UTF-8, so some of its characters are misread. Save it as UTF-8.`
}

/** Reads one owner's Markdown files, up to a limit for them all. What it cannot read it reports and leaves out. */
export class ConfigFileReader {
  readonly #host: Host
  readonly #warn: (text: string) => void
  readonly #isHidden: ((path: string) => boolean) | undefined
  readonly #realFolders = new Map<string, Promise<string>>()
  readonly #maxBytes: number
  #bytes = 0
  #visitsLeft = MAX_VISITS
  #exhausted = false

  constructor(
    host: Host,
    warn: (text: string) => void,
    isHidden?: (path: string) => boolean,
    maxBytes = MAX_TOTAL_BYTES,
  ) {
    this.#host = host
    this.#warn = warn
    this.#maxBytes = maxBytes
    this.#isHidden = isHidden
  }

  /** With `within`, the file must really lie in that folder, whatever links lead to it. */
  read(path: string, within?: string): Promise<TextFile | undefined> {
    return this.#read(path, within, false)
  }

  /** As `read`, for a path that another file chose. */
  readImport(path: string, within?: string): Promise<TextFile | undefined> {
    return this.#read(path, within, true)
  }

  #read(path: string, within: string | undefined, isImport: boolean): Promise<TextFile | undefined> {
    return this.#attempt(path, async () => {
      const size = await checkFileSize(this.#host, path, MAX_MARKDOWN_BYTES)
      if (size === undefined) return undefined
      const real = await this.#locate(path, within)
      // A rule such as Read(*.md) is not aimed at CLAUDE.md itself, but no link or import may get round Read(.env).
      const isCovered = (isImport || real !== path) && (await runInSlice(() => this.#isHidden?.(real)))
      if (isCovered) throw new Error('a deny rule covers it')
      this.#bytes += size
      if (this.#isExhausted(path)) return undefined
      const bytes = await this.#host.readFile(real, { length: size, noFollow: true })
      const text = await runInSlice(() => decodeMarkdown(bytes))
      if (isMisencoded(bytes)) this.#warn(describeMisencoding(path))
      return { path, real, text }
    })
  }

  /** A folder's entries, by name. */
  async list(folder: string, within?: string): Promise<FolderEntry[]> {
    return (await this.#open(folder, within))?.entries ?? []
  }

  /** Every `.md` file at or below a path, in order. */
  async readAll(start: string, within?: string): Promise<TextFile[]> {
    const paths = MARKDOWN.test(start) ? [start] : await this.#markdownBelow(start, within, [])
    const files = await Promise.all(paths.map((path) => this.read(path, within)))
    return files.filter((file) => file !== undefined)
  }

  async #markdownBelow(folder: string, within: string | undefined, above: string[]): Promise<string[]> {
    const opened = await this.#open(folder, within)
    if (!opened || above.includes(opened.real)) return []
    const found = opened.entries.map(({ name, kind }) => {
      if (kind === 'folder') return this.#markdownBelow(join(folder, name), within, [...above, opened.real])
      return MARKDOWN.test(name) ? [join(folder, name)] : []
    })
    return (await Promise.all(found)).flat()
  }

  #open(folder: string, within: string | undefined): Promise<{ real: string; entries: FolderEntry[] } | undefined> {
    return this.#attempt(folder, async () => {
      const entries = (await this.#host.list(folder)).filter(({ name }) => !name.startsWith('.'))
      if (entries.length === 0) return undefined
      if (entries.length > MAX_VISITS) throw new Error(`it holds more than ${MAX_VISITS} files`)
      entries.sort((a, b) => (a.name < b.name ? -1 : 1))
      return { real: await this.#locate(folder, within), entries }
    })
  }

  async #locate(path: string, within: string | undefined): Promise<string> {
    const real = await this.#host.realPath(path)
    if (within === undefined) return real
    const realFolder = this.#realFolders.get(within) ?? this.#host.realPath(within)
    this.#realFolders.set(within, realFolder)
    const steps = stepsBelow(await realFolder, real)
    if (!steps) throw new Error(`it leads outside ${within}`)
    // What is in .git was not checked out, and in CI it holds the token that fetched the repository.
    if (steps.some((step) => step.toLowerCase() === '.git')) throw new Error('it leads into .git')
    return real
  }

  async #attempt<Value>(path: string, work: () => Promise<Value | undefined>): Promise<Value | undefined> {
    this.#visitsLeft--
    if (this.#isExhausted(path)) return undefined
    try {
      return await runInSlice(work)
    } catch (error) {
      this.#warn(`${path} was not loaded: ${errorMessage(error)}.`)
      return undefined
    }
  }

  #isExhausted(path: string): boolean {
    if (!this.#exhausted && (this.#bytes > this.#maxBytes || this.#visitsLeft < 0)) {
      this.#exhausted = true
      const limits = `${MAX_VISITS} files or ${this.#maxBytes / MIB} MiB`
      this.#warn(`${path} and the files after it were not loaded: together they are more than ${limits}.`)
    }
    return this.#exhausted
  }
}
