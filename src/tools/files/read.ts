import type { FileInfo } from '../../api/host.js'
import type { FileReadInput, FileReadOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import { isNotebook } from './notebook.js'
import { absolute, notFound, pathFacts, requireRegularFile } from './paths.js'
import { type Cell, presentCells, presentImageFile, presentPdf } from './present-media.js'
import { toReadState } from './read-state.js'
import { presentText, readText } from './read-text.js'

const IMAGE = /\.(png|jpe?g|gif|webp)$/i
const PDF = /\.pdf$/i
const BINARY =
  /\.(7z|a|avi|avif|bmp|bz2|class|dll|dmg|docx?|dylib|exe|flac|gz|heic|ico|iso|jar|mkv|mov|mp[34]|node|o|od[pst]|ogg|otf|parquet|pptx?|psd|pyc|rar|so|sqlite3?|tar|tgz|tiff?|ttf|wasm|wav|webm|whl|woff2?|xlsx?|xz|zip|zst)$/i

export const read: Tool = defineTool<FileReadInput, FileReadOutput>({
  spec: {
    name: 'Read',
    description:
      'Read a file. Text comes back as lines of the form NUMBER<tab>TEXT; the number and tab are not in the file. ' +
      'Also shows images, PDFs and Jupyter notebooks. Read a file whole unless it is big, and ask for several files ' +
      'in one reply when you know that you need them. Not for directories: use Glob.',
    input_schema: {
      type: 'object',
      properties: {
        file_path: { type: 'string', description: 'Absolute, or relative to the current directory' },
        offset: { type: 'integer', minimum: 0, description: 'First line (or notebook cell) to show, from 1' },
        limit: { type: 'integer', minimum: 1, description: 'How many to show' },
        pages: { type: 'string', description: 'PDF only: just the text of these pages, such as "3" or "1-10"' },
        allow_large: { type: 'boolean', description: 'Show as much as fits of a file over 256 KB' },
      },
      required: ['file_path'],
      additionalProperties: false,
    },
  },
  concurrent: true,
  prepare: (input, context) => ({ ...input, file_path: absolute(input.file_path, context) }),
  facts: (input, context) => pathFacts('read', input.file_path, context),

  async run(given, context) {
    const path = absolute(given.file_path, context)
    const input = { ...given, file_path: path }
    const info = await context.workspace.host.stat(await context.realPath(path))
    if (!info) throw notFound(path, context)
    requireRegularFile(path, info)
    if (BINARY.test(path)) throw new ToolError(`${path} is a binary file. Inspect it with a program in Bash.`)
    if (info.size === 0) return readText(input, info, context)
    if (isNotebook(path)) return (await import('./read-notebook.js')).readNotebook(input, info, context)
    return IMAGE.test(path) || PDF.test(path) ? readMedia(input, info, context) : readText(input, info, context)
  },

  present(output) {
    switch (output.type) {
      case 'text':
        return presentText(output)
      case 'image':
        return presentImageFile(output.file)
      case 'pdf':
        return presentPdf(output.file.base64)
      case 'notebook':
        return presentCells(output.file.cells as Cell[])
      default:
        return JSON.stringify(output.file)
    }
  },
})

async function readMedia(input: FileReadInput, info: FileInfo, context: ToolContext): Promise<FileReadOutput> {
  const path = input.file_path
  const { readImage, readPdf } = await import('./read-media.js')
  const output = await (PDF.test(path) ? readPdf(input, info, context) : readImage(path, info, context))
  context.agent.seen.set(path, toReadState(info))
  return output
}
