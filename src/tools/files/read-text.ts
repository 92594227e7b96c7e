import type { FileInfo } from '../../api/host.js'
import type { FileReadInput, FileReadOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { decodeText } from '../../util/encoding.js'
import { plural } from '../../util/text.js'
import { formatSize, readJudged } from './paths.js'
import { addShownPart } from './read-state.js'
import { CHUNK_BYTES, LineWindow, readChunks } from './window.js'

const MAX_WHOLE_BYTES = 256 * 1024
/** Past this size a file is not read to its end merely to count its lines. */
const MAX_COUNTED_BYTES = 8 * 2 ** 20
const MAX_CHARS = 100_000
const NOTICE_CHARS = 400

export type TextOutput = Extract<FileReadOutput, { type: 'text' }> & { file: { lineWasCut?: boolean } }

export async function readText(input: FileReadInput, info: FileInfo, context: ToolContext): Promise<TextOutput> {
  const { file_path: path, offset, limit } = input
  if (info.size > MAX_WHOLE_BYTES && offset === undefined && limit === undefined && !input.allow_large) {
    throw new ToolError(
      `${path} is ${formatSize(info.size)}, too big to read whole. Read a part with offset and limit, or Grep it.`,
    )
  }
  const window = createLineWindow(input, context)
  let bytes: Uint8Array | undefined
  let isCounted = true
  if (info.size <= CHUNK_BYTES) {
    bytes = await readJudged(path, context, info.size || CHUNK_BYTES)
    window.add(decodeText(bytes))
  } else {
    for await (const piece of readChunks(path, info.size, context)) {
      window.add(piece)
      isCounted = !window.isFull || info.size <= MAX_COUNTED_BYTES
      if (!isCounted) break
    }
  }
  const output = textOutput(input, window)
  const total = isCounted ? window.lineCount : Number.POSITIVE_INFINITY
  const shown = { first: output.file.startLine, count: output.file.numLines, total }
  const { seen } = context.agent
  seen.set(path, addShownPart(seen.get(path), shown, info, bytes))
  // Small models fill in every field, and then take the start of a file for all of it.
  if (limit !== undefined && output.file.startLine === 1 && limit < window.lineNumber - 1 && window.cut === 'nothing') {
    context.note(`${path} goes on after line ${limit}. Read on with offset ${limit + 1}, or leave out limit.`)
  }
  return output
}

export function charBudget({ maxResultChars }: ToolContext): number {
  return Math.max(Math.min(maxResultChars, MAX_CHARS) - NOTICE_CHARS, NOTICE_CHARS)
}

export function createLineWindow({ offset, limit }: FileReadInput, context: ToolContext): LineWindow {
  return new LineWindow(offset || 1, limit ?? Number.POSITIVE_INFINITY, charBudget(context))
}

export function textOutput(input: FileReadInput, window: LineWindow): TextOutput {
  window.end()
  const file: TextOutput['file'] = {
    filePath: input.file_path,
    content: window.lines.join('\n'),
    numLines: window.lines.length,
    startLine: input.offset || 1,
    totalLines: window.lineNumber,
  }
  if (window.cut !== 'nothing') file.truncatedByTokenCap = true
  if (window.cut === 'line') file.lineWasCut = true
  return { type: 'text', file }
}

export function presentText({ file }: TextOutput): string {
  const { content, startLine, numLines, totalLines } = file
  if (content === '' && totalLines === 1) return '(The file is empty.)'
  if (numLines === 0) return `(The file has only ${plural(totalLines, 'line')}. Use a smaller offset.)`

  const shown = content.split('\n').map((line, index) => `${startLine + index}\t${line}`)
  if (file.lineWasCut) {
    shown.push(`(Line ${startLine} is too long to show whole. Grep shows the text around a match in it.)`)
  } else if (file.truncatedByTokenCap) {
    shown.push(`(Cut short for size. Go on with offset ${startLine + numLines}.)`)
  }
  if (content.includes('\0')) {
    shown.push('(The file holds NUL bytes: it is binary, UTF-32, or UTF-16 without a byte-order mark.)')
  } else if (content.includes('\ufffd')) {
    shown.push('(\ufffd stands for bytes that are not valid UTF-8. The file may be in an older encoding.)')
  } else if (content.includes('\r')) {
    shown.push('(Some lines end in a lone carriage return, and share a number. For Edit, write that as \\r.)')
  }
  return shown.join('\n')
}
