import { setImmediate } from 'node:timers/promises'
import { LABEL_TYPES, LISTING_WINDOW, scanLabels } from '../stores/labels.js'
import { LineFile } from '../stores/line-file.js'
import { limitDepth } from '../transcript/depth.js'
import type { Entry } from '../transcript/entries.js'
import { fstat, readRange } from '../util/descriptors.js'
import { errorMessage } from '../util/text.js'
import { BACKLOG_FULL, LARGEST_BACKLOG, totalLength } from './backlog.js'

type WarnWithCause = (text: string, cause?: unknown) => void

/** Keeps a transcript's file up to date. A failure is a warning: the lines wait, and go with the next. */
export class DiskWriter {
  readonly #file: LineFile
  readonly #warn: WarnWithCause
  readonly #lines: string[] = []
  #writing: Promise<void> | undefined
  #state: 'working' | 'failing' | 'stopped' = 'working'
  #hasWarned = false
  /** The latest label of each type, as its line. */
  #labels: Map<string, string> | undefined
  /** The file's size when the labels were last checked, if known, and the bytes that we have added since. */
  #checkedSize: number | undefined
  #addedBytes = 0

  /** `past` is what the file holds; without it, the file is known to be new. */
  constructor(path: string, warn: WarnWithCause, past?: readonly Entry[]) {
    this.#file = new LineFile(path, { isNew: !past })
    this.#warn = warn
    this.#checkedSize = past ? undefined : 0
    for (const type of LABEL_TYPES) {
      const label = past?.findLast((entry) => entry.type === type)
      if (label) this.#noteLabel(label)
    }
  }

  add(entry: Entry, line: string): void {
    if (this.#state === 'stopped') return
    this.#noteLabel(entry)
    this.#lines.push(line)
    this.#writing ??= this.#drain()
  }

  written(): Promise<void> | undefined {
    return this.#writing
  }

  /** Tries once more what is waiting, and gives the descriptor back. */
  async flush(): Promise<void> {
    if (this.#lines.length > 0) this.#writing ??= this.#drain()
    while (this.#writing) await this.#writing
    void this.#file.close()
  }

  async close(): Promise<void> {
    await this.flush()
    if (!this.#writing) await this.#file.close()
  }

  async #drain(): Promise<void> {
    // Lets all of a reply's entries go in one write. Opening the file is wait enough.
    if (this.#file.isOpen) await setImmediate()
    try {
      // Each attempt serialises the whole backlog, so a disk that is failing is first tried with one line.
      if (this.#state === 'failing') await this.#probe()
      while (this.#lines.length > 0) {
        this.#addedBytes += await this.#file.append(this.#lines)
        if (this.#checkedSize === undefined || this.#addedBytes > LISTING_WINDOW / 2) await this.#restateLabels()
      }
    } catch (error) {
      this.#fail(error)
    }
    this.#writing = undefined
  }

  async #probe(): Promise<void> {
    this.#addedBytes += await this.#file.append(this.#lines.slice(0, 1))
    this.#lines.shift()
    this.#state = 'working'
  }

  #fail(error: unknown): void {
    const cannot = `The transcript ${this.#file.path} cannot be written`
    this.#state = totalLength(this.#lines) > LARGEST_BACKLOG ? 'stopped' : 'failing'
    if (!this.#hasWarned) {
      this.#hasWarned = true
      this.#warn(
        `${cannot} (${errorMessage(error)}). The run goes on, and is saved if the disk recovers before it ends. ` +
          'CLAUDE_CONFIG_DIR chooses another folder; persistSession: false turns transcripts off.',
        error,
      )
    }
    if (this.#state === 'stopped') {
      this.#lines.length = 0
      this.#warn(`${cannot}, and ${BACKLOG_FULL}.`)
    }
  }

  /**
   * A listing reads only the two ends of a file, so the labels are written again before they get too far from its end.
   */
  async #restateLabels(): Promise<void> {
    this.#checkedSize = await this.#file.use(async (fd) => {
      const { size } = await fstat(fd)
      const start = this.#checkedSize ?? Math.max(0, size - this.#addedBytes - LISTING_WINDOW)
      // Someone else has written too, perhaps to rename the session.
      if (size - start > this.#addedBytes) {
        for (const entry of await scanLabels(await readRange(fd, start, size))) this.#noteLabel(entry)
      }
      return size
    })
    this.#addedBytes = 0
    const labels = [...(this.#labels?.values() ?? [])]
    // Labels too long to be seen there would otherwise be repeated without end.
    const isWorthIt = this.#checkedSize > LISTING_WINDOW / 2 && 3 * totalLength(labels) < LISTING_WINDOW / 4
    if (isWorthIt) this.#lines.push(...labels)
  }

  #noteLabel(entry: Entry): void {
    if (!LABEL_TYPES.includes(entry.type)) return
    this.#labels ??= new Map()
    this.#labels.set(entry.type, JSON.stringify(limitDepth(entry)))
  }
}
