import type { FileWriteInput, FileWriteOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, ToolError } from '../../ports/tool.js'
import { decodeText } from '../../util/encoding.js'
import { applyChange, changedSinceRead, checkChange, type ExistingFile, type Planner, planChange } from './change.js'
import { requireWholeCharacters } from './encoding.js'
import { reportChange } from './patch.js'
import { absolute, pathFacts } from './paths.js'

export const write: Tool = defineTool<FileWriteInput, FileWriteOutput>({
  spec: {
    name: 'Write',
    description:
      'Create a file, with any missing directories, or replace all of a file that you have read whole. ' +
      'The content is stored exactly as given. To change part of a file, use Edit.',
    input_schema: {
      type: 'object',
      properties: { file_path: { type: 'string' }, content: { type: 'string' } },
      required: ['file_path', 'content'],
      additionalProperties: false,
    },
  },
  concurrent: false,

  async prepare(input, context) {
    const path = absolute(input.file_path, context)
    await checkChange(path, context, planner(path, input.content))
    return { ...input, file_path: path }
  },

  facts: (input, context) => pathFacts('write', input.file_path, context),

  async preview({ file_path, content }, context) {
    const { existing } = await planChange(file_path, context, planner(file_path, content))
    if (existing && !existing.bytes) return []
    return (await reportChange(existing?.bytes ? decodeText(existing.bytes) : null, content)).structuredPatch
  },

  async run({ file_path, content }, context) {
    const filePath = absolute(file_path, context)
    const { existing } = await applyChange(filePath, context, planner(filePath, content))
    const report = existing?.bytes
      ? await reportChange(decodeText(existing.bytes), content)
      : { originalFile: null, structuredPatch: [], ...(existing && { contentOmitted: true }) }
    const type = existing ? 'update' : 'create'
    return { type, filePath, content, ...report, userModified: false }
  },

  present: ({ type, filePath }) => `${type === 'create' ? 'Created' : 'Replaced'} ${filePath}.`,
})

function planner(path: string, content: string): Planner<{ bytes: Uint8Array; existing: ExistingFile | undefined }> {
  requireWholeCharacters('content', content)
  return (existing) => {
    if (existing?.isStale) throw changedSinceRead(path)
    const [unread] = existing?.unread ?? []
    if (unread) {
      throw new ToolError(
        `You have read only part of ${path}, and Write would discard the rest. Nothing was changed. ` +
          `Read on with offset ${unread.first}, or change a part with Edit. To discard it unread, delete it first.`,
      )
    }
    return { bytes: Buffer.from(content), existing }
  }
}
