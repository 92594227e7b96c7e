const MAX_MARK_BYTES = 65_536

export interface MarkListener {
  data(bytes: Buffer): void
  mark(text: string): void
}

/** Separates the remote shell's marks from the output around them, however the stream is cut into chunks. */
export class MarkSplitter {
  readonly #opening: Buffer
  readonly #listener: MarkListener
  #held: Buffer = Buffer.alloc(0)

  constructor(word: string, listener: MarkListener) {
    this.#opening = Buffer.from(`\x01${word}`)
    this.#listener = listener
  }

  add(chunk: Buffer): void {
    let bytes = this.#held.length > 0 ? Buffer.concat([this.#held, chunk]) : chunk
    for (;;) {
      const start = bytes.indexOf(this.#opening)
      const plain = start >= 0 ? start : this.#startOfPartialOpening(bytes)
      if (plain > 0) this.#listener.data(bytes.subarray(0, plain))
      const end = start >= 0 ? bytes.indexOf(0, start) : -1
      if (end < 0) {
        this.#held = bytes.subarray(plain, plain + MAX_MARK_BYTES)
        return
      }
      this.#listener.mark(bytes.toString('utf8', start + this.#opening.length, end))
      bytes = bytes.subarray(end + 1)
    }
  }

  /** Only bytes that could still become a mark are held back, so that a program's reply is never delayed. */
  #startOfPartialOpening(bytes: Buffer): number {
    const from = Math.max(bytes.length - this.#opening.length, 0)
    const start = from + bytes.subarray(from).lastIndexOf(1)
    const rest = bytes.subarray(start)
    return start >= from && rest.equals(this.#opening.subarray(0, rest.length)) ? start : bytes.length
  }
}
