// Finished text is written once, and is the terminal's from then on. Only a few live rows below it are ever repainted.
import type { WriteStream } from 'node:tty'
import { CURSOR_MARKER, renderFakeCursor, truncateToWidth, visibleWidth } from '@earendil-works/pi-tui'

export interface Frame {
  /** The caret is where a row has `CURSOR_MARKER`. */
  rows: string[]
  /**
   * Keeps the real cursor hidden at the first row, and draws the caret. A terminal rewraps its rows before it reports a
   * resize, and only from the first row can a frame that is painted in between find its place.
   */
  parksCursor: boolean
}

const FRAME_MS = 16
/** One synchronised update, with the cursor hidden. */
const BEGIN = '\x1b[?2026h\x1b[?25l'
const END = '\x1b[?2026l'
const SHOW_CURSOR = '\x1b[?25h'
/** So that a row which the terminal measures wider than we do cannot become two. */
const WRAP_OFF = '\x1b[?7l'
const WRAP_ON = '\x1b[?7h'
const ERASE_ROW = '\x1b[2K'
/** From the second column, because tmux takes an erase from the screen's corner as a cue to save that screen. */
const ERASE_DOWN = `${ERASE_ROW}\x1b[C\x1b[J\r`
/** Callers clean what they show. This is for whatever they miss: any control character but a style, tab or line end. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is there to find them
const STRAY_CONTROL = /(?!\x1b\[[\d;]*m|[\t\n])\p{Cc}/gu
const [CARET_START = '', CARET_END = ''] = renderFakeCursor('\0').split('\0')

export class Display {
  readonly #output: WriteStream
  readonly #render: () => Frame
  #unwritten = ''
  #painted: string[] = []
  #cursor = { row: 0, column: 0 }
  #paintedColumns = 0
  #paintedAt = 0
  #cancelPaint: (() => void) | undefined
  #isPaused = true

  constructor(output: WriteStream, render: () => Frame) {
    this.#output = output
    this.#render = render
  }

  get columns(): number {
    return this.#output.columns || 80
  }

  get rows(): number {
    return this.#output.rows || 24
  }

  /** Adds lines to the scrollback. The terminal wraps them, so they reflow and copy as they were written. */
  print(text: string): void {
    this.#unwritten += `${text.replace(STRAY_CONTROL, '')}\n`
    this.requestPaint()
  }

  requestPaint(): void {
    if (this.#cancelPaint || this.#isPaused) return
    const waitMs = this.#paintedAt + FRAME_MS - performance.now()
    if (waitMs > 0) {
      const timer = setTimeout(() => this.paint(), waitMs)
      this.#cancelPaint = () => clearTimeout(timer)
    } else {
      const immediate = setImmediate(() => this.paint())
      this.#cancelPaint = () => clearImmediate(immediate)
    }
  }

  paint(): void {
    if (!this.#isPaused) this.#write(this.#render())
  }

  resume(): void {
    this.#isPaused = false
    this.paint()
  }

  /** Writes what is finished and takes the live rows away, for another program to go on below. */
  pause(): void {
    if (this.#isPaused) return
    this.#isPaused = true
    this.#write({ rows: [], parksCursor: true })
  }

  #write(frame: Frame): void {
    this.#cancelPaint?.()
    this.#cancelPaint = undefined
    const { rows, caret } = this.#layOut(frame)
    const startsOver = this.#unwritten !== '' || this.#paintedColumns !== this.columns || rows.length === 0
    const kept = startsOver ? [] : this.#painted

    let text = `${BEGIN}${up(this.#rowsAboveCursor())}\r`
    if (startsOver) text += ERASE_DOWN + this.#unwritten
    text += WRAP_OFF + rows.map((row, index) => (row === kept[index] ? '' : ERASE_ROW + row)).join('\r\n')
    if (kept.length > rows.length) text += `\r\n${ERASE_DOWN}${up(1)}`
    this.#cursor = caret ?? { row: 0, column: 0 }
    text += `${WRAP_ON}${up(rows.length - 1 - this.#cursor.row)}\x1b[${this.#cursor.column + 1}G`
    this.#output.write(`${text}${caret ? SHOW_CURSOR : ''}${END}`)

    this.#unwritten = ''
    this.#painted = rows
    this.#paintedColumns = this.columns
    this.#paintedAt = performance.now()
  }

  /** The rows that fit, each clipped to the width. A row that scrolled off the top could never be erased. */
  #layOut({ rows: all, parksCursor }: Frame): { rows: string[]; caret?: { row: number; column: number } } {
    const height = Math.max(this.rows - 1, 1)
    const caretRow = all.findIndex((row) => row.includes(CURSOR_MARKER))
    const first = Math.max(Math.min(all.length - height, caretRow < 0 ? Infinity : caretRow), 0)
    const [caretOn, caretOff] = parksCursor ? ['\x1b[7m', '\x1b[27m'] : ['', '']
    const clean = (row: string): string =>
      row
        .replace(CURSOR_MARKER, '')
        .replace(CARET_START, caretOn)
        .replace(CARET_END, caretOff)
        .replace(/[\t\n]/g, '  ')
        .replace(STRAY_CONTROL, '')

    const rows = all.slice(first, first + height).map((row) => truncateToWidth(clean(row).trimEnd(), this.columns, '…'))
    if (parksCursor || caretRow < 0) return { rows }
    const [before = ''] = all[caretRow]?.split(CURSOR_MARKER) ?? []
    return { rows, caret: { row: caretRow - first, column: Math.min(visibleWidth(clean(before)), this.columns - 1) } }
  }

  /** A terminal that has become narrower has wrapped the rows that no longer fit. */
  #rowsAboveCursor(): number {
    const { row, column } = this.#cursor
    if (this.columns >= this.#paintedColumns) return row
    const heights = this.#painted.slice(0, row).map((each) => Math.ceil(visibleWidth(each) / this.columns) || 1)
    const textBefore = Math.min(column, Math.max(visibleWidth(this.#painted[row] ?? '') - 1, 0))
    return heights.reduce((sum, height) => sum + height, Math.floor(textBefore / this.columns))
  }
}

function up(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : ''
}
