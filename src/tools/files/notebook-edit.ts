import type { NotebookEditInput, NotebookEditOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import { applyChange, changedSinceRead, checkChange, type Planner, planChange, requireContent } from './change.js'
import { decodeExactly, requireFewLines } from './encoding.js'
import { isNotebook } from './notebook.js'
import type { CellChange } from './notebook-cells.js'
import { MAX_REPORTED_CHARS, reportChange } from './patch.js'
import { absolute, notFound, pathFacts } from './paths.js'

const DONE: Record<string, string> = { replace: 'Replaced', insert: 'Inserted', delete: 'Deleted' }

export const notebookEdit: Tool = defineTool<NotebookEditInput, NotebookEditOutput>({
  spec: {
    name: 'NotebookEdit',
    description:
      'Replace, insert or delete one cell of a Jupyter notebook that you have read. Replacing a cell clears its outputs.',
    input_schema: {
      type: 'object',
      properties: {
        notebook_path: { type: 'string' },
        new_source: { type: 'string', description: 'The whole source of the cell; empty to delete' },
        cell_id: { type: 'string', description: 'As Read shows it. A new cell goes after it, or first if left out' },
        cell_type: { type: 'string', enum: ['code', 'markdown'], description: 'Required to insert' },
        edit_mode: { type: 'string', enum: ['replace', 'insert', 'delete'], description: 'Default: replace' },
      },
      required: ['notebook_path', 'new_source'],
      additionalProperties: false,
    },
  },
  concurrent: false,

  async prepare(input, context) {
    const path = absolute(input.notebook_path, context)
    await checkChange(path, context, planner(path, input, context))
    return { ...input, notebook_path: path }
  },

  facts: (input, context) => pathFacts('write', input.notebook_path, context),

  async preview(input, context) {
    const { notebook_path: path, edit_mode: mode, new_source: source } = input
    const { oldSource } = await planChange(path, context, planner(path, input, context))
    return (await reportChange(oldSource ?? null, mode === 'delete' ? '' : source)).structuredPatch
  },

  async run(input, context) {
    const path = absolute(input.notebook_path, context)
    const changed = await applyChange(path, context, planner(path, input, context))
    const isBig = Math.max(changed.before.length, changed.text.length) > MAX_REPORTED_CHARS
    return {
      notebook_path: path,
      cell_id: changed.id,
      cell_type: changed.type as NotebookEditOutput['cell_type'],
      edit_mode: input.edit_mode ?? 'replace',
      language: changed.language,
      new_source: input.new_source,
      old_source: changed.oldSource,
      original_file: isBig ? '' : changed.before,
      updated_file: isBig ? '' : changed.text,
      ...(isBig && { contentOmitted: true }),
      error: '',
    }
  },

  present: (output) => `${DONE[output.edit_mode]} cell ${output.cell_id} in ${output.notebook_path}.`,
})

type NotebookEditPlan = CellChange & { bytes: Uint8Array; before: string }

function planner(path: string, input: NotebookEditInput, context: ToolContext): Planner<NotebookEditPlan> {
  if (!isNotebook(path)) throw new ToolError(`${path} is not a .ipynb notebook. Change it with Edit.`)
  return async (existing) => {
    if (!existing) throw notFound(path, context)
    if (existing.isStale) throw changedSinceRead(path)
    await requireFewLines('new_source', input.new_source)
    const { text, encode } = decodeExactly(requireContent(existing, path), path)
    const { changeCell } = await import('./notebook-cells.js')
    const changed = await changeCell(text, path, input)
    return { ...changed, bytes: encode(changed.text), before: text }
  }
}
