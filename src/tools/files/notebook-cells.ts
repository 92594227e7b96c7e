// Cells are changed in the notebook's text. Parsing it and writing it out again would respell numbers and escapes.
import type { NotebookEditInput } from '../../api/tool-io.js'
import { ToolError } from '../../ports/tool.js'
import { cellId, joinMultiline, type Notebook, parseNotebook } from './notebook.js'
import type { CellRange, NotebookOutline } from './notebook-outline.js'
import type { TextRange } from './replace.js'

const MAX_LISTED_IDS = 30

type RawCell = Record<string, unknown>

export interface CellChange {
  text: string
  language: string
  id: string
  type: string
  oldSource?: string
}

export async function changeCell(text: string, path: string, input: NotebookEditInput): Promise<CellChange> {
  const notebook = await parseNotebook(text, path)
  const layout = new NotebookLayout(text, notebook.outline)
  const { language } = notebook
  if (input.edit_mode === 'insert') {
    if (!input.cell_type) throw new ToolError('To insert a cell, give cell_type: "code" or "markdown".')
    const index = input.cell_id ? findCellIndex(notebook, input.cell_id) + 1 : 0
    const id = notebook.hasIds ? crypto.randomUUID().slice(0, 8) : undefined
    const cell = buildCell(input.cell_type, { id, metadata: {} }, input.new_source)
    return { text: layout.insert(index, cell), language, id: cellId(cell, index), type: input.cell_type }
  }

  const index = findCellIndex(notebook, input.cell_id)
  const old = notebook.cells[index] as RawCell
  const found = { language, id: cellId(old, index), type: String(old.cell_type), oldSource: joinMultiline(old.source) }
  if (input.edit_mode === 'delete') return { ...found, text: layout.remove(index) }
  const type = input.cell_type ?? found.type
  return { ...found, type, text: layout.replace(index, old, buildCell(type, old, input.new_source)) }
}

function findCellIndex({ cells }: Notebook, id: string | undefined): number {
  const named = cells.findIndex((cell) => id !== undefined && cell.id === id)
  const index = named >= 0 ? named : Number(/^cell-(\d+)$/.exec(id ?? '')?.[1])
  if (index < cells.length) return index
  const ids = cells.slice(0, MAX_LISTED_IDS).map(cellId).join(', ') || 'none'
  const fault = id === undefined ? 'cell_id is required, except to insert.' : `No cell has the id "${id}".`
  throw new ToolError(`${fault} The first cells are: ${ids}.`)
}

/** A cell of this type and source, which keeps what else `base` has if the format allows it. */
function buildCell(type: string, base: RawCell, source: string): RawCell {
  const { outputs: _outputs, execution_count: _count, attachments, ...rest } = base
  const own = type === 'code' ? { execution_count: null, outputs: [] } : { attachments }
  const cell = { ...rest, ...own, cell_type: type, source: source.match(/[^\n]*\n|[^\n]+/g) ?? [] }
  const fields = Object.entries(cell).filter(([, value]) => value !== undefined)
  // Jupyter sorts the keys.
  return Object.fromEntries(fields.sort(([a], [b]) => (a < b ? -1 : 1)))
}

/** Where the cells are in a notebook's text, and how that text is indented. */
class NotebookLayout {
  readonly #text: string
  readonly #list: TextRange
  readonly #cells: CellRange[]
  readonly #lineEnd: string
  readonly #indent: string

  constructor(text: string, { list, cells }: NotebookOutline) {
    const [, lineEnd = '', indent = ''] = /^\s*\{(\r?\n)([ \t]{1,16})/.exec(text) ?? []
    this.#text = text
    this.#list = list
    this.#cells = cells
    this.#lineEnd = lineEnd
    this.#indent = indent
  }

  insert(index: number, cell: RawCell): string {
    const json = this.#break(2) + this.#format(cell, 2)
    const previous = this.#cells[index - 1]
    if (previous) return splice(this.#text, previous.end, previous.end, `,${json}`)
    const start = this.#list.start + 1
    if (this.#cells.length > 0) return splice(this.#text, start, start, `${json},`)
    return splice(this.#text, start, this.#list.end - 1, json + this.#break(1))
  }

  remove(index: number): string {
    const previous = this.#cells[index - 1]
    const cell = this.#cells[index] as CellRange
    const next = this.#cells[index + 1]
    if (next) return splice(this.#text, cell.start, next.start, '')
    if (previous) return splice(this.#text, previous.end, cell.end, '')
    return splice(this.#text, this.#list.start, this.#list.end, '[]')
  }

  /** Only the fields that differ are rewritten, unless the cell gains or loses a field. */
  replace(index: number, old: RawCell, cell: RawCell): string {
    const node = this.#cells[index] as CellRange
    if (String(Object.keys(old).sort()) !== String(Object.keys(cell))) {
      return splice(this.#text, node.start, node.end, this.#format(cell, 2))
    }
    let text = this.#text
    for (const [key, value] of [...node.fields].sort(([, a], [, b]) => b.start - a.start)) {
      if (cell[key] !== old[key]) text = splice(text, value.start, value.end, this.#format(cell[key], 3))
    }
    return text
  }

  #format(value: unknown, depth: number): string {
    return JSON.stringify(value, null, this.#indent).replaceAll('\n', this.#break(depth))
  }

  #break(depth: number): string {
    return this.#lineEnd + this.#indent.repeat(depth)
  }
}

function splice(text: string, start: number, end: number, insertion: string): string {
  return text.slice(0, start) + insertion + text.slice(end)
}
