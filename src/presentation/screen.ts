import type { WriteStream } from 'node:tty'
import { styleText } from 'node:util'
import wrapAnsi from 'wrap-ansi'

export type Style = 'bold' | 'dim' | 'red' | 'yellow' | 'green' | 'cyan'

const MIN_COLUMNS = 20
/** Longer lines are hard to read. */
const MAX_PROSE_COLUMNS = 100

/** How text is laid out for one stream: coloured and wrapped on a terminal, and left as it is in a pipe. */
export class Screen {
  readonly isTerminal: boolean
  readonly #stream: WriteStream

  constructor(stream: WriteStream) {
    this.#stream = stream
    this.isTerminal = stream.isTTY === true && process.env.TERM !== 'dumb'
  }

  get columns(): number {
    return this.isTerminal ? Math.max(this.#stream.columns || 80, MIN_COLUMNS) : Infinity
  }

  write(text: string): void {
    this.#stream.write(text)
  }

  paint(style: Style, text: string): string {
    return this.isTerminal && this.#stream.hasColors() ? styleText(style, text, { validateStream: false }) : text
  }

  /** Breaks a plain line between words. */
  wrap(line: string, indent = ''): string {
    if (!this.isTerminal) return indent + line
    const width = Math.min(this.columns, MAX_PROSE_COLUMNS) - indent.length - 1
    const rows = line.trim() ? wrapAnsi(line, width).split('\n') : []
    return rows.map((row) => indent + row).join('\n')
  }

  /** Cuts a plain line to one row, less `taken` columns. The middle goes, since a path's end says the most. */
  fit(line: string, taken = 0): string {
    const characters = [...line]
    const width = Math.max(this.columns - taken - 1, 8)
    if (characters.length <= width) return line
    const start = Math.floor(width / 3)
    return `${characters.slice(0, start).join('')}…${characters.slice(start + 1 - width).join('')}`
  }
}

export function dollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`
}
