import { NEWLINE } from './descriptors.js'

/** Cuts a stream of UTF-8 into lines as its chunks arrive. Unlike in `node:readline`, only `\n` ends a line. */
export class LineSplitter {
  #pending: Buffer[] = []
  #pendingBytes = 0

  /** The size of the unfinished line, for callers that limit it. */
  get pendingBytes(): number {
    return this.#pendingBytes
  }

  /** Returns the lines that this chunk completes. */
  push(bytes: Uint8Array): string[] {
    const chunk = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    const lines: string[] = []
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      if (this.#pending.length === 0) {
        lines.push(start === end ? '' : chunk.toString('utf8', start, end))
      } else {
        this.#pending.push(chunk.subarray(start, end))
        lines.push(this.flush())
      }
      start = end + 1
    }
    if (start < chunk.length) {
      this.#pending.push(chunk.subarray(start))
      this.#pendingBytes += chunk.length - start
    }
    return lines
  }

  /** Returns the unfinished line, and forgets it. */
  flush(): string {
    const parts = this.#pending
    this.#pending = []
    this.#pendingBytes = 0
    return String(parts.length === 1 ? parts[0] : Buffer.concat(parts))
  }
}
