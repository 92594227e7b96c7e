// Cells are changed in the notebook's text. Parsing it and writing it out again would respell numbers and escapes.
import { findNodeAtLocation, type Node, parseTree } from 'jsonc-parser'
import type { NotebookEditInput } from '../../api/tool-io.js'
import { ToolError } from '../../ports/tool.js'
import { cellId, joinMultiline, type Notebook, parseNotebook } from './notebook.js'

const MAX_LISTED_IDS = 30

type RawCell = Record<string, unknown>

export interface CellChange {
  text: string
  language: string
  id: string
  type: string
  oldSource?: string
}

export function changeCell(text: string, path: string, input: NotebookEditInput): CellChange {
  const notebook = parseNotebook(text, path)
  const layout = new NotebookLayout(text)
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
  readonly #list: Node
  readonly #cells: Node[]
  readonly #lineEnd: string
  readonly #indent: string

  constructor(text: string) {
    const [, lineEnd = '', indent = ''] = /^\s*\{(\r?\n)([ \t]+)/.exec(text) ?? []
    this.#text = text
    this.#list = findNodeAtLocation(parseTree(text) as Node, ['cells']) as Node
    this.#cells = this.#list.children ?? []
    this.#lineEnd = lineEnd
    this.#indent = indent
  }

  insert(index: number, cell: RawCell): string {
    const json = this.#break(2) + this.#format(cell, 2)
    const previous = this.#cells[index - 1]
    if (previous) return splice(this.#text, endOffset(previous), endOffset(previous), `,${json}`)
    const start = this.#list.offset + 1
    if (this.#cells.length > 0) return splice(this.#text, start, start, `${json},`)
    return splice(this.#text, start, endOffset(this.#list) - 1, json + this.#break(1))
  }

  remove(index: number): string {
    const previous = this.#cells[index - 1]
    const cell = this.#cells[index] as Node
    const next = this.#cells[index + 1]
    if (next) return splice(this.#text, cell.offset, next.offset, '')
    if (previous) return splice(this.#text, endOffset(previous), endOffset(cell), '')
    return splice(this.#text, this.#list.offset, endOffset(this.#list), '[]')
  }

  /** Only the fields that differ are rewritten, unless the cell gains or loses a field. */
  replace(index: number, old: RawCell, cell: RawCell): string {
    const node = this.#cells[index] as Node
    if (String(Object.keys(old).sort()) !== String(Object.keys(cell))) {
      return splice(this.#text, node.offset, endOffset(node), this.#format(cell, 2))
    }
    let text = this.#text
    for (const field of (node.children ?? []).toReversed()) {
      const [{ value: key }, value] = field.children as [Node, Node]
      if (cell[key] !== old[key]) text = splice(text, value.offset, endOffset(value), this.#format(cell[key], 3))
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

function endOffset(node: Node): number {
  return node.offset + node.length
}

function splice(text: string, start: number, end: number, insertion: string): string {
  return text.slice(0, start) + insertion + text.slice(end)
}
