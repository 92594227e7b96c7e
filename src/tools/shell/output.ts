import type { Host } from '../../api/host.js'
import { errorMessage } from '../../util/text.js'
import { EscapeFilter } from './colours.js'

export const MAX_OUTPUT_BYTES = 100 * 2 ** 20
/** With this much not yet written, the command is made to wait. */
const MAX_BACKLOG_BYTES = 2 ** 20
const MAX_PREVIEW_BYTES = 3000

export interface CollectedOutput {
  /** All of the output, or only its start and end. */
  text: string
  /** Where all of it is. */
  file?: { path: string; size: number }
}

/** A command's output: in memory while it is small, and from then on in a file, with its two ends kept at hand. */
export class OutputCollector {
  readonly #host: Host
  readonly #maxInline: number
  readonly #previewBytes: number
  readonly #makeFile: () => Promise<string>
  readonly #escapes = new EscapeFilter()
  #received = 0
  #size = 0
  #backlog: Buffer[] = []
  #backlogBytes = 0
  #start: Buffer = Buffer.alloc(0)
  #end: Buffer = Buffer.alloc(0)
  #path: string | undefined
  #fault: string | undefined
  #writing: Promise<void> | undefined

  /** Up to `maxInline` bytes need no file. */
  constructor(host: Host, maxInline: number, makeFile: () => Promise<string>) {
    this.#host = host
    this.#maxInline = maxInline
    this.#previewBytes = Math.min(MAX_PREVIEW_BYTES, Math.floor(maxInline / 3))
    this.#makeFile = makeFile
  }

  get isOverLimit(): boolean {
    return this.#received > MAX_OUTPUT_BYTES
  }

  /** Returns a promise if no more should be added until it has resolved. */
  add(chunk: Buffer): Promise<void> | undefined {
    if (this.isOverLimit) return undefined
    this.#received += chunk.length
    return this.#keep(this.#escapes.filter(chunk))
  }

  #keep(chunk: Buffer): Promise<void> | undefined {
    if (chunk.length === 0) return undefined
    this.#size += chunk.length
    this.#backlog.push(chunk)
    this.#backlogBytes += chunk.length
    if (this.#size > this.#maxInline) this.#writing ??= this.#writeBacklog()
    return this.#backlogBytes > MAX_BACKLOG_BYTES ? this.#writing : undefined
  }

  async finish(): Promise<CollectedOutput> {
    void this.#keep(this.#escapes.flush())
    if (this.#size <= this.#maxInline) return { text: Buffer.concat(this.#backlog).toString().replace(/\n$/, '') }
    await this.#writing
    // A character that the cut split is dropped.
    const start = this.#start.toString().replace(/\ufffd$/, '')
    const end = this.#end.toString().replace(/^\ufffd+|\n$/g, '')
    const text = `${start}\n[...]\n${end}`
    if (this.#path && !this.#fault) return { text, file: { path: this.#path, size: this.#size } }
    return {
      text: `(Only the start and end of ${this.#size} bytes, which could not be saved: ${this.#fault})\n${text}`,
    }
  }

  async #writeBacklog(): Promise<void> {
    do {
      const bytes = Buffer.concat(this.#backlog)
      this.#backlog = []
      this.#backlogBytes = 0
      if (this.#start.length === 0) this.#start = Buffer.from(bytes.subarray(0, this.#previewBytes))
      const last = Buffer.concat([this.#end, bytes.subarray(Math.max(bytes.length - this.#previewBytes, 0))])
      this.#end = last.subarray(Math.max(last.length - this.#previewBytes, 0))
      await this.#append(bytes)
    } while (this.#backlog.length > 0)
    this.#writing = undefined
  }

  async #append(bytes: Buffer): Promise<void> {
    if (this.#fault) return
    try {
      this.#path ??= await this.#makeFile()
      await this.#host.writeFile(this.#path, bytes, { append: true, private: true })
    } catch (error) {
      this.#fault = errorMessage(error)
    }
  }
}
