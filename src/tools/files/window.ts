import type { ToolContext } from '../../ports/tool.js'
import { detectEncoding } from '../../util/encoding.js'
import { head } from '../../util/text.js'
import { isCrOnly } from './encoding.js'
import { readJudged } from './paths.js'

export const CHUNK_BYTES = 2 ** 20

/** Collects some lines of a text that arrives in pieces, keeping nothing else of it. */
export class LineWindow {
  readonly lines: string[] = []
  /** What was left out for size: nothing, whole lines, or even the end of the first line. */
  cut: 'nothing' | 'lines' | 'line' = 'nothing'
  /** The number of the line that is arriving. */
  lineNumber = 1
  readonly #first: number
  readonly #limit: number
  #room: number
  #unfinished = ''
  #isInLine = false
  /** The first piece decides. */
  #lineEnd: string | undefined

  /** `room` is in characters, line numbers included. */
  constructor(first: number, limit: number, room: number) {
    this.#first = first
    this.#limit = limit
    this.#room = room
  }

  get isFull(): boolean {
    return this.cut !== 'nothing' || this.lines.length >= this.#limit
  }

  /** The lines so far. The nothing after a last line break is not one. */
  get lineCount(): number {
    return this.#isInLine ? this.lineNumber : this.lineNumber - 1
  }

  get #isCollecting(): boolean {
    return this.lineNumber >= this.#first && !this.isFull
  }

  add(text: string): void {
    // A CR at the very end of a piece may be half of a CRLF.
    this.#lineEnd ??= isCrOnly(text.slice(0, -1)) && !text.endsWith('\n') ? '\r' : '\n'
    if (text) this.#isInLine = !text.endsWith(this.#lineEnd)
    let start = 0
    for (let end = text.indexOf(this.#lineEnd); end >= 0; end = text.indexOf(this.#lineEnd, start)) {
      if (this.#isCollecting) this.#finishLine(text.slice(start, end))
      this.lineNumber++
      start = end + 1
    }
    if (!this.#isCollecting) return
    this.#unfinished += text.slice(start)
    if (this.#unfinished.length > this.#room) this.#finishLine('')
  }

  end(): void {
    if (this.#isCollecting) this.#finishLine('')
  }

  #finishLine(rest: string): void {
    const whole = this.#unfinished + rest
    const line = whole.endsWith('\r') ? whole.slice(0, -1) : whole
    this.#unfinished = ''
    const room = this.#room - `${this.lineNumber}\t\n`.length
    this.#room = room - line.length
    if (this.#room >= 0) {
      this.lines.push(line)
    } else if (this.lines.length > 0) {
      this.cut = 'lines'
    } else {
      this.lines.push(head(line, room))
      this.cut = 'line'
    }
  }
}

/** The text of a file of any size, a piece at a time. */
export async function* readChunks(path: string, size: number, context: ToolContext): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined
  for (let offset = 0; offset < size; offset += CHUNK_BYTES) {
    context.signal.throwIfAborted()
    const bytes = await readJudged(path, context, CHUNK_BYTES, offset)
    decoder ??= new TextDecoder(detectEncoding(bytes))
    yield decoder.decode(bytes, { stream: offset + CHUNK_BYTES < size })
  }
}
