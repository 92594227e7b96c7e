import type { FileWriteInput, FileWriteOutput } from '../../api/tool-io.js'
import { defineTool, type Tool } from '../../ports/tool.js'
import { decodeText } from '../../util/encoding.js'
import { applyChange, changedSinceRead, checkChange, type ExistingFile, type Planner } from './change.js'
import { requireWholeCharacters } from './encoding.js'
import { patchBetween } from './patch.js'
import { absolute, pathFacts } from './paths.js'

export const write: Tool = defineTool<FileWriteInput, FileWriteOutput>({
  spec: {
    name: 'Write',
    description:
      'Create a file, with any missing directories, or replace all of a file that you have read. ' +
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

  async run({ file_path, content }, context) {
    const filePath = absolute(file_path, context)
    const { existing } = await applyChange(filePath, context, planner(filePath, content))
    const originalFile = existing?.bytes ? decodeText(existing.bytes) : null
    const structuredPatch = originalFile === null ? [] : await patchBetween(originalFile, content)
    const type = existing ? 'update' : 'create'
    return { type, filePath, content, structuredPatch, originalFile, userModified: false }
  },

  present: ({ type, filePath }) => `${type === 'create' ? 'Created' : 'Replaced'} ${filePath}.`,
})

function planner(path: string, content: string): Planner<{ bytes: Uint8Array; existing: ExistingFile | undefined }> {
  requireWholeCharacters('content', content)
  return (existing) => {
    if (existing?.isStale) throw changedSinceRead(path)
    return { bytes: Buffer.from(content), existing }
  }
}
