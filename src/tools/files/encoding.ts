import { ToolError } from '../../ports/tool.js'
import { detectEncoding } from '../../util/encoding.js'
import { forEachChunk } from '../../util/time-slice.js'

const MAX_INPUT_LINES = 200_000

/** A file's text, and the way to store another text in the same form. */
export interface DecodedFile {
  text: string
  encode(text: string): Uint8Array
}

/** Refuses what would not be written back byte for byte. */
export function decodeExactly(bytes: Uint8Array, path: string): DecodedFile {
  const encoding = detectEncoding(bytes)
  let whole: string
  try {
    whole = new TextDecoder(encoding, { fatal: true, ignoreBOM: true }).decode(bytes)
  } catch {
    throw new ToolError(
      `${path} is not valid ${encoding.toUpperCase()}, so editing it as text would damage it. ` +
        'Change it with a Bash command that works on bytes, or convert it with iconv first.',
    )
  }
  const mark = whole.startsWith('\ufeff') ? '\ufeff' : ''
  return { text: whole.slice(mark.length), encode: (text) => encode(mark + text, encoding) }
}

function encode(text: string, encoding: string): Uint8Array {
  if (encoding === 'utf-8') return Buffer.from(text)
  const units = Buffer.from(text, 'utf16le')
  return encoding === 'utf-16be' ? units.swap16() : units
}

export function requireWholeCharacters(field: string, text: string): void {
  if (!text.isWellFormed()) throw new ToolError(`${field} holds half of a surrogate pair. Send the whole character.`)
}

/** Whether a lone CR ends each line, as on old Macs. Beside any LF, one is more likely from a progress bar. */
export function isCrOnly(text: string): boolean {
  return text.includes('\r') && !text.includes('\n')
}

export async function swapLineEnds(text: string, from: '\r' | '\n'): Promise<string> {
  const pieces: string[] = []
  await forEachChunk(text.length, (start, end) => {
    const lines = text.slice(start, end).split(from)
    pieces.push(lines.join(from === '\r' ? '\n' : '\r'))
  })
  return pieces.join('')
}

export async function withPlainLineEnds(text: string): Promise<string> {
  if (!text.includes('\r')) return text
  const pieces: string[] = []
  await forEachChunk(text.length, (start, end) => {
    const piece = text.slice(start, text.startsWith('\r\n', end - 1) ? end - 1 : end)
    pieces.push(piece.split('\r\n').join('\n'))
  })
  return pieces.join('')
}

/** The line breaks in front of a position. */
export async function countLineBreaks(text: string, before = text.length): Promise<number> {
  let count = 0
  await forEachChunk(before, (start, end) => {
    const piece = text.slice(start, end)
    for (let at = piece.indexOf('\n'); at >= 0; at = piece.indexOf('\n', at + 1)) count++
  })
  return count
}

/** Refuses a text that would be too slow to take apart. It is more than a model can write in one reply. */
export async function requireFewLines(field: string, text: string): Promise<void> {
  if ((await countLineBreaks(text)) <= MAX_INPUT_LINES) return
  throw new ToolError(`${field} may have at most ${MAX_INPUT_LINES} lines. Make the change in parts.`)
}
