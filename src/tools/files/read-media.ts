import type { FileInfo } from '../../api/host.js'
import type { FileReadInput, FileReadOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { errorCode } from '../../util/text.js'
import { runProgram } from '../shell/program.js'
import { formatSize } from './paths.js'
import { createLineWindow, textOutput } from './read-text.js'

/** 5 MB in base64. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20
const MAX_IMAGE_SIDE = 8000
/** A request may be 32 MB, and holds every document read so far in base64. */
const MAX_PDF_BYTES = 10 * 2 ** 20

type Image = Extract<FileReadOutput, { type: 'image' }>['file']

const MEDIA_TYPES: Record<string, Image['type']> = {
  jpg: 'image/jpeg',
  png: 'image/png',
  gif: 'image/gif',
  webp: 'image/webp',
}

export async function readImage(path: string, info: FileInfo, context: ToolContext): Promise<FileReadOutput> {
  if (info.size > MAX_IMAGE_BYTES) throw imageTooBig(path, formatSize(info.size))
  context.reserveMedia(info.size)
  const bytes = await context.workspace.host.readFile(path, { length: MAX_IMAGE_BYTES })
  return { type: 'image', file: await toImage(bytes, path) }
}

/** Refuses what the API would, because one bad image fails every later request. */
export async function toImage(bytes: Uint8Array, path: string): Promise<Image> {
  if (bytes.length > MAX_IMAGE_BYTES) throw imageTooBig(path, formatSize(bytes.length))
  const { type: format = '', width = 0, height = 0 } = await readImageHeader(bytes)
  const type = MEDIA_TYPES[format]
  if (!type || !(width > 0 && height > 0)) {
    throw new ToolError(
      `${path} is not a PNG, JPEG, GIF or WebP image, whatever its name says. Check it with \`file\`.`,
    )
  }
  if (Math.max(width, height) > MAX_IMAGE_SIDE) throw imageTooBig(path, `${width}x${height} pixels`)
  const dimensions = { originalWidth: width, originalHeight: height, displayWidth: width, displayHeight: height }
  return { base64: Buffer.from(bytes).toString('base64'), type, originalSize: bytes.length, dimensions }
}

async function readImageHeader(bytes: Uint8Array): Promise<{ type?: string; width?: number; height?: number }> {
  // Only these four formats reach the library, so that its other parsers never see untrusted bytes.
  const start = Buffer.from(bytes.subarray(0, 12)).toString('latin1')
  if (!/^(\x89PNG|\xff\xd8|GIF8|RIFF.{4}WEBP)/s.test(start)) return {}
  const { imageMeta } = await import('image-meta')
  try {
    return imageMeta(bytes)
  } catch {
    return {}
  }
}

function imageTooBig(path: string, size: string): ToolError {
  const limits = `${formatSize(MAX_IMAGE_BYTES)} and ${MAX_IMAGE_SIDE} pixels a side`
  return new ToolError(`${path} is ${size}; an image may be ${limits}. Make a smaller copy and read that.`)
}

export async function readPdf(input: FileReadInput, info: FileInfo, context: ToolContext): Promise<FileReadOutput> {
  const path = input.file_path
  if (input.pages) return readPages(input, input.pages, context)
  if (info.size > MAX_PDF_BYTES) {
    throw new ToolError(`${path} is ${formatSize(info.size)}, too big to read whole. Choose pages, such as "1-10".`)
  }
  context.reserveMedia(info.size)
  const bytes = Buffer.from(await context.workspace.host.readFile(path, { length: MAX_PDF_BYTES }))
  if (!bytes.subarray(0, 1024).includes('%PDF-')) {
    throw new ToolError(`${path} is not a PDF, whatever its name says. Check it with \`file\`.`)
  }
  return { type: 'pdf', file: { filePath: path, base64: bytes.toString('base64'), originalSize: bytes.length } }
}

/** The PDF is parsed in a separate process, because a hostile file can be made to parse slowly. */
async function readPages(input: FileReadInput, pages: string, context: ToolContext): Promise<FileReadOutput> {
  const [, first, last = first] = /^\s*(\d+)\s*(?:-\s*(\d+)\s*)?$/.exec(pages) ?? []
  if (!first || !last) throw new ToolError('pages must be one page or a range, such as "3" or "1-10".')
  const argv = ['pdftotext', '-layout', '-enc', 'UTF-8', '-f', first, '-l', last, input.file_path, '-']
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
