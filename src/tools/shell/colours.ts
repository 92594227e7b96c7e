// biome-ignore-all lint/suspicious/noControlCharactersInRegex: escape sequences are made of them
const ESCAPE = 0x1b
/** Colours and cursor moves, links and titles, and the choice of a character set. */
const SEQUENCE = /\x1b(?:\[[0-?]{0,64}[ -/]?[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([0-9A-Z])/g
const UNFINISHED = /\x1b(?:\[[0-?]{0,64}[ -/]?|\][^\x07\x1b\n]{0,2000}\x1b?|\()?$/

/** Removes a terminal's escape sequences from a stream of bytes, even one that is split between two chunks. */
export class EscapeFilter {
  #held = ''

  filter(chunk: Buffer): Buffer {
    if (!this.#held && !chunk.includes(ESCAPE)) return chunk
    // Latin-1 keeps every byte as it is.
    const text = (this.#held + chunk.toString('latin1')).replace(SEQUENCE, '')
    this.#held = UNFINISHED.exec(text)?.[0] ?? ''
    return Buffer.from(text.slice(0, text.length - this.#held.length), 'latin1')
  }

  /** What looked like the start of a sequence when the stream ended. */
  flush(): Buffer {
    return Buffer.from(this.#held, 'latin1')
  }
}
