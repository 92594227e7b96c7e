import type { FileEditInput, FileEditOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import { lazy } from '../../util/lazy.js'
import { applyChange, checkChange, type Planner, planChange } from './change.js'
import type { EditPlan } from './edit-plan.js'
import { requireWholeCharacters } from './encoding.js'
import { isNotebook } from './notebook.js'
import { reportChange } from './patch.js'
import { absolute, pathFacts } from './paths.js'

const loadPlanner = lazy(() => import('./edit-plan.js'))

export const edit: Tool = defineTool<FileEditInput, FileEditOutput>({
  spec: {
    name: 'Edit',
    description:
      'Replace exact text in a file that you have read. old_string must match the file character for character, ' +
      'indentation included and without the line numbers that Read adds, and must occur exactly once: take in just ' +
      'enough of the lines around it to make it unique. A failed edit changes nothing, and a successful one needs no ' +
      'second Read.',
    input_schema: {
      type: 'object',
      properties: {
        file_path: { type: 'string' },
        old_string: { type: 'string' },
        new_string: { type: 'string', description: 'Empty to delete old_string' },
        replace_all: { type: 'boolean', description: 'Replace every occurrence, as for a rename' },
      },
      required: ['file_path', 'old_string', 'new_string'],
      additionalProperties: false,
    },
  },
  concurrent: false,

  async prepare(input, context) {
    const path = absolute(input.file_path, context)
    await checkChange(path, context, planner(path, input, context))
    return { ...input, file_path: path }
  },

  facts: (input, context) => pathFacts('write', input.file_path, context),

  async preview(input, context) {
    const { before, after } = await planChange(input.file_path, context, planner(input.file_path, input, context))
    return (await reportChange(before, after)).structuredPatch
  },

  async run(input, context) {
    const filePath = absolute(input.file_path, context)
    const { before, after } = await applyChange(filePath, context, planner(filePath, input, context))
    return {
      filePath,
      oldString: input.old_string,
      newString: input.new_string,
      ...(await reportChange(before, after)),
      replaceAll: input.replace_all ?? false,
      userModified: false,
    }
  },

  present({ filePath, originalFile, oldString, replaceAll }) {
    if (originalFile === null && oldString === '') return `Created ${filePath}.`
    return replaceAll ? `Replaced every occurrence in ${filePath}.` : `Edited ${filePath}.`
  },
})

function planner(path: string, input: FileEditInput, context: ToolContext): Planner<EditPlan> {
  const { old_string: wanted, new_string: replacement } = input
  if (isNotebook(path)) throw new ToolError(`${path} is a notebook. Change its cells with NotebookEdit.`)
  if (wanted === replacement) throw new ToolError('old_string and new_string are the same, so nothing would change.')
  requireWholeCharacters('old_string', wanted)
  requireWholeCharacters('new_string', replacement)
  return async (existing) => (await loadPlanner()).planEdit(path, existing, input, context)
}
