// A notebook may hold millions of numbers for a plot, and parsing those would stall the process. So its text is first
// scanned, in steps, for where the cells are and for what a parse can leave out.
import { ToolError } from '../../ports/tool.js'
import { tryParseJson } from '../../util/objects.js'
import { forEachChunk } from '../../util/time-slice.js'
import type { TextRange } from './replace.js'

const MAX_CELLS = 20_000
const MAX_CELL_FIELDS = 100
const MAX_PARSED_VALUES = 250_000
/** Data with fewer values than this is parsed, and so checked, even if it is not used. */
const MIN_SKIPPED_VALUES = 100
/** The length of the path `cells`, index, `outputs`, index, `data`, media type. */
const MAX_PATH = 6
const SHOWN_TYPES: readonly unknown[] = ['text/plain', 'image/png', 'image/jpeg']
const QUOTE = 0x22
const BACKSLASH = 0x5c
const END_OF_SCALAR = /[\s",:[\]{}]|$/g

type JsonPath = unknown[]

export interface CellRange extends TextRange {
  /** Where each value is. Of a repeated key the last counts, as for `JSON.parse`. */
  fields: Map<string, TextRange>
}

export interface NotebookOutline {
  /** The text, with `null` for big data that is not used. */
  json: string
  list: TextRange
  cells: CellRange[]
}

/** The ranges mean nothing unless `json` turns out to be a valid notebook. */
export async function outlineNotebook(text: string, file: string): Promise<NotebookOutline> {
  const tooMany = (what: string): ToolError =>
    new ToolError(`${file} has over ${what}, too many to open. Take cells out of it with jq in Bash.`)
  const outline: NotebookOutline = { json: '', list: { start: 0, end: 0 }, cells: [] }
  let cells: CellRange[] = []
  let fields = new Map<string, TextRange>()
  let copied = 0
  let skippedValues = 0

  const walker = new JsonWalker(text, (path, range, values) => {
    if (values >= MIN_SKIPPED_VALUES && isUnused(path)) {
      outline.json += `${text.slice(copied, range.start)}null`
      copied = range.end
      skippedValues += values
    }
    if (path[0] !== 'cells') return
    if (path.length === 3 && fields.set(String(path[2]), range).size > MAX_CELL_FIELDS) {
      throw tooMany(`${MAX_CELL_FIELDS} fields in a cell`)
    } else if (path.length === 2) {
      if (cells.push({ ...range, fields }) > MAX_CELLS) throw tooMany(`${MAX_CELLS} cells`)
      fields = new Map()
    } else if (path.length === 1) {
      outline.list = range
      outline.cells = cells
      cells = []
    }
  })
  await forEachChunk(text.length, (_, end) => walker.walkTo(end))
  if (walker.values - skippedValues > MAX_PARSED_VALUES) throw tooMany(`${MAX_PARSED_VALUES} lines and other values`)
  outline.json += text.slice(copied)
  return outline
}

/** The state of widgets, and outputs in a form that Read does not show. An edit keeps either as text, or drops it. */
function isUnused(path: JsonPath): boolean {
  if (path.length === 2) return path[0] === 'metadata' && path[1] === 'widgets'
  const isOutputData = path.length === MAX_PATH && path[0] === 'cells' && path[2] === 'outputs' && path[4] === 'data'
  return isOutputData && !SHOWN_TYPES.includes(path[5])
}

/** Hears of a value at its end, with the number of values that it consists of. */
type ValueListener = (path: JsonPath, range: TextRange, values: number) => void

/** Finds the values near the top of a JSON text. It does not check the syntax. */
class JsonWalker {
  values = 0
  readonly #text: string
  readonly #onValue: ValueListener
  #at = 0
  #depth = 0
  /** The key or index in each open container down to `MAX_PATH`. It is `undefined` while a key is awaited. */
  readonly #path: JsonPath = []
  readonly #open: { start: number; valuesBefore: number }[] = []

  constructor(text: string, onValue: ValueListener) {
    this.#text = text
    this.#onValue = onValue
  }

  walkTo(end: number): void {
    while (this.#at < end) {
      const start = this.#at++
      const char = this.#text[start] as string
      if (char === '{' || char === '[') this.#enter(start, char === '[' ? 0 : undefined)
      else if (char === '}' || char === ']') this.#leave()
      else if (char === ',') this.#next()
      else if (char > ' ' && char !== ':') this.#readScalar(start, char === '"')
    }
  }

  #enter(start: number, firstKey: number | undefined): void {
    if (this.#depth <= MAX_PATH) this.#open.push({ start, valuesBefore: this.values })
    if (this.#depth < MAX_PATH) this.#path.push(firstKey)
    this.#depth++
    this.values++
  }

  #leave(): void {
    if (this.#depth === 0) return
    this.#depth--
    if (this.#depth < MAX_PATH) this.#path.pop()
    const open = this.#depth <= MAX_PATH && this.#open.pop()
    if (open) this.#onValue(this.#path, { start: open.start, end: this.#at }, this.values - open.valuesBefore)
  }

  #next(): void {
    if (this.#depth === 0 || this.#depth > MAX_PATH) return
    const key = this.#path.pop()
    this.#path.push(typeof key === 'number' ? key + 1 : undefined)
  }

  #readScalar(start: number, isString: boolean): void {
    END_OF_SCALAR.lastIndex = this.#at
    this.#at = isString ? findStringEnd(this.#text, start) : (END_OF_SCALAR.exec(this.#text)?.index ?? this.#at)
    if (this.#depth > 0 && this.#depth <= MAX_PATH && this.#path.at(-1) === undefined) {
      this.#path[this.#depth - 1] = this.#readKey(start)
      return
    }
    this.values++
    if (this.#depth <= MAX_PATH) this.#onValue(this.#path, { start, end: this.#at }, 1)
  }

  #readKey(start: number): unknown {
    const key = this.#text.slice(start + 1, this.#at - 1)
    return key.includes('\\') ? String(tryParseJson(`"${key}"`)) : key
  }
}

/** The position after the string whose opening quote is at `start`. */
function findStringEnd(json: string, start: number): number {
  for (let at = start + 1; at < json.length; at++) {
    const code = json.charCodeAt(at)
    if (code === QUOTE) return at + 1
    if (code === BACKSLASH) at++
  }
  return json.length
}
