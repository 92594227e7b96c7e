import type { FileInfo } from '../../api/host.js'
import type { FileReadInput, FileReadOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError, type Workspace } from '../../ports/tool.js'
import { Semaphore } from '../../util/semaphore.js'
import { errorCode, errorMessage } from '../../util/text.js'
import { runProgram } from '../shell/program.js'
import { formatSize, readJudged } from './paths.js'
import { createLineWindow, textOutput } from './read-text.js'

const MAX_IMAGE_BYTES = 30 * 2 ** 20
/** A request may be 32 MB, and holds every document read so far in base64. */
const MAX_PDF_BYTES = 10 * 2 ** 20

type Image = Extract<FileReadOutput, { type: 'image' }>['file']

/** A query opens one image at a time, because they wait in memory for their turn to be scaled. */
const turns = new WeakMap<Workspace, Semaphore>()

export async function readImage(path: string, info: FileInfo, context: ToolContext): Promise<FileReadOutput> {
  const { workspace, signal } = context
  if (info.size > MAX_IMAGE_BYTES) {
    const limit = formatSize(MAX_IMAGE_BYTES)
    throw new ToolError(
      `${path} is ${formatSize(info.size)}; an image may be ${limit}. Make a smaller copy and read that.`,
    )
  }
  const read = async (): Promise<FileReadOutput> => {
    const bytes = await readJudged(path, context, MAX_IMAGE_BYTES)
    const file = await toImage(bytes, path, signal)
    context.reserveMedia(Buffer.byteLength(file.base64, 'base64'))
    return { type: 'image', file }
  }
  const turn = turns.get(workspace) ?? new Semaphore(1)
  turns.set(workspace, turn)
  return turn.run(read, signal)
}

/** Scales down or refuses what the API would not take. */
export async function toImage(bytes: Uint8Array, path: string, signal: AbortSignal): Promise<Image> {
  const { fitImage, identifyImage } = await import('../../util/images/index.js')
  const image = identifyImage(bytes)
  if (!image) {
    throw new ToolError(
      `${path} is not a PNG, JPEG, GIF or WebP image, whatever its name says. Check it with \`file\`.`,
    )
  }
  const shown = await fitImage(image, signal).catch((error) => {
    throw new ToolError(`${path} is ${errorMessage(error)}. Make a smaller copy and read that.`)
  })
  const dimensions = {
    originalWidth: image.width,
    originalHeight: image.height,
    displayWidth: shown.width,
    displayHeight: shown.height,
  }
  return {
    base64: Buffer.from(shown.bytes).toString('base64'),
    type: shown.type,
    originalSize: bytes.length,
    dimensions,
  }
}

export async function readPdf(input: FileReadInput, info: FileInfo, context: ToolContext): Promise<FileReadOutput> {
  const path = input.file_path
  if (input.pages) return readPages(input, input.pages, context)
  if (info.size > MAX_PDF_BYTES) {
    throw new ToolError(`${path} is ${formatSize(info.size)}, too big to read whole. Choose pages, such as "1-10".`)
  }
  context.reserveMedia(info.size)
  const bytes = Buffer.from(await readJudged(path, context, MAX_PDF_BYTES))
  if (!bytes.subarray(0, 1024).includes('%PDF-')) {
    throw new ToolError(`${path} is not a PDF, whatever its name says. Check it with \`file\`.`)
  }
  return { type: 'pdf', file: { filePath: path, base64: bytes.toString('base64'), originalSize: bytes.length } }
}

/** The PDF is parsed in a separate process, because a hostile file can be made to parse slowly. */
async function readPages(input: FileReadInput, pages: string, context: ToolContext): Promise<FileReadOutput> {
  const [, first, last = first] = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(pages) ?? []
  if (!first || !last) throw new ToolError('pages must be one page or a range, such as "3" or "1-10".')
  const real = await context.realPath(input.file_path)
  const argv = ['pdftotext', '-layout', '-enc', 'UTF-8', '-f', first, '-l', last, real, '-']
  const window = createLineWindow(input, context)
  const collect = (text: string): boolean => {
    window.add(text.replaceAll('\f', '\n'))
    return !window.isFull
  }
  const end = await runProgram(argv, '/', context, collect).catch((error) => {
    if (errorCode(error) !== 'ENOENT') throw error
    throw new ToolError('Choosing pages needs pdftotext (poppler-utils), which is not installed. Leave pages out.')
  })
  if (end.kind === 'timeout') throw new ToolError('Extracting these pages took too long. Choose fewer.')
  if (end.kind === 'exit' && end.code !== 0) throw new ToolError(`Could not read these pages: ${end.errors}`)
  if (window.lines.every((line) => line.trim() === '') && !input.offset) {
    throw new ToolError('These pages hold no text; they may be scans. Leave pages out to see the whole PDF.')
  }
  return textOutput(input, window)
}
