import { mkdir } from 'node:fs/promises'
import { dirname } from 'node:path'
import { close, fstat, NEWLINE, open, readRange, write } from '../util/descriptors.js'
import { DescriptorShare } from '../util/open-files.js'
import type { Slot } from '../util/slot-pool.js'
import { errorCode } from '../util/text.js'

// Process-wide. A file stays open between appends, so that each is one system call, until another file needs the
// descriptor.
const slots = new DescriptorShare(1 / 8)

/** Joining and encoding more at once, as a fork would, holds the event loop. */
const WRITE_LENGTH = 4 * 1024 * 1024

/** A private file that only grows, by whole lines. It takes one call at a time. */
export class LineFile {
  readonly path: string
  #fd: number | undefined
  #slot: Slot | undefined
  #closing: Promise<void> | undefined
  #endsInNewline: boolean

  constructor(path: string, { isNew }: { isNew: boolean }) {
    this.path = path
    this.#endsInNewline = isNew
  }

  get isOpen(): boolean {
    return this.#fd !== undefined
  }

  /**
   * Writes the first few megabytes of lines, removes them from the list, and returns the number of bytes written. After a failure, the list
   * holds the lines that were not written whole.
   */
  async append(lines: string[]): Promise<number> {
    let count = 0
    let bytes = Buffer.alloc(0)
    let written = 0
    try {
      await this.use(async (fd) => {
        if (!this.#endsInNewline) await endLastLine(fd)
        // Only now, so that lines which came while the file was opened go in the same write.
        count = countFitting(lines)
        bytes = Buffer.from(`${lines.slice(0, count).join('\n')}\n`)
        while (written < bytes.length) written += (await write(fd, bytes, written)).bytesWritten
      })
      this.#endsInNewline = true
      lines.splice(0, count)
      return written
    } catch (error) {
      this.#endsInNewline = false
      bytes = bytes.subarray(0, written)
      lines.splice(0, bytes.filter((byte) => byte === NEWLINE).length)
      await this.close()
      throw error
    }
  }

  /** Lends the descriptor, making the file and its folders if they are missing. */
  async use<Value>(work: (fd: number) => Promise<Value>): Promise<Value> {
    this.#slot?.setBusy()
    this.#fd ??= await this.#open()
    try {
      return await work(this.#fd)
    } finally {
      this.#slot?.setIdle(() => this.close())
    }
  }

  /** Gives the descriptor back. The next append opens the file again. */
  close(): Promise<void> | undefined {
    if (this.#fd !== undefined) {
      const slot = this.#slot
      const release = (): void => slot?.release()
      // It must not be reclaimed while it closes: by then this file may be open again.
      slot?.setBusy()
      this.#closing = close(this.#fd).then(release, release)
      this.#fd = undefined
      this.#slot = undefined
    }
    return this.#closing
  }

  async #open(): Promise<number> {
    this.#slot = await slots.take()
    try {
      return await openOrCreate(this.path)
    } catch (error) {
      this.#slot.release()
      throw error
    }
  }
}

function countFitting(lines: readonly string[]): number {
  let count = 0
  for (let length = 0; count < lines.length && length < WRITE_LENGTH; count++) length += (lines[count] as string).length
  return count
}

async function openOrCreate(path: string): Promise<number> {
  try {
    return await open(path, 'a+', 0o600)
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error
    await mkdir(dirname(path), { recursive: true, mode: 0o700 }).catch((failure) =>
      // A recursive mkdir reports a read-only or full disk as ENOENT. A plain one names the cause.
      mkdir(failure.path, { mode: 0o700 }),
    )
    return open(path, 'a+', 0o600)
  }
}

/** Ends a line that a crash or a full disk cut short. Otherwise the next line would be joined to it and lost. */
async function endLastLine(fd: number): Promise<void> {
  const { size } = await fstat(fd)
  if (size > 0 && (await readRange(fd, size - 1, size))[0] !== NEWLINE) await write(fd, Buffer.of(NEWLINE))
}
