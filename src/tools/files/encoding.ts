import { ToolError } from '../../ports/tool.js'
import { detectEncoding } from '../../util/encoding.js'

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

export function withPlainLineEnds(text: string): string {
  return text.replaceAll('\r\n', '\n')
}
