import { ToolError } from '../../ports/tool.js'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import type { NotebookOutline } from './notebook-outline.js'

export interface Notebook {
  cells: Record<string, unknown>[]
  language: string
  /** Cells have ids from format 4.5 on, and may not have them before. */
  hasIds: boolean
  outline: NotebookOutline
}

export function isNotebook(path: string): boolean {
  return /\.ipynb$/i.test(path)
}

/** Big data that no tool shows or rewrites, such as a plot's, is `null` in the cells. */
export async function parseNotebook(text: string, path: string): Promise<Notebook> {
  const { outlineNotebook } = await import('./notebook-outline.js')
  const outline = await outlineNotebook(text, path)
  let json: unknown
  try {
    json = JSON.parse(outline.json)
  } catch (error) {
    throw new ToolError(`${path} is not valid JSON (${errorMessage(error)}). Look at it with Grep or Bash.`)
  }
  if (!isRecord(json) || !Array.isArray(json.cells) || !json.cells.every(isRecord)) {
    throw new ToolError(`${path} has no list of cells, so it is not a notebook of format 4. Look at it with Bash.`)
  }
  const metadata = json.metadata as
    | { language_info?: { name?: string }; kernelspec?: { language?: string } }
    | undefined
  return {
    cells: json.cells,
    language: String(metadata?.language_info?.name ?? metadata?.kernelspec?.language ?? 'python'),
    hasIds: Number(json.nbformat) > 4 || Number(json.nbformat_minor) >= 5,
    outline,
  }
}

export function cellId(cell: Record<string, unknown>, index: number): string {
  return typeof cell.id === 'string' ? cell.id : `cell-${index}`
}

/** A notebook stores a text either whole or as a list of lines. */
export function joinMultiline(text: unknown, separator = ''): string {
  if (Array.isArray(text)) return text.join(separator)
  return typeof text === 'string' ? text : ''
}
