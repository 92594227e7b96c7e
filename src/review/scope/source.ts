// The text of the files under review.
import { stat } from 'node:fs/promises'
import { localHost } from '../../hosts/index.js'
import { decodeText } from '../../util/encoding.js'
import type { FileChange } from './hunks.js'

export const MAX_FILE_BYTES = 16 * 2 ** 20
export const MAX_TOTAL_BYTES = 256 * 2 ** 20

/** As many as git looks at to tell a binary file. */
const SAMPLE_BYTES = 8000
const NOT_TEXT = /(?![\t\n\r\f])[\p{Cc}\ufffd]/gu

export interface SourceFile {
  /** From the project's root. */
  path: string
  /** None, if a change deleted the file. */
  lines: string[]
  change?: FileChange
}

export class NotText extends Error {}

export class TooLarge extends Error {
  constructor() {
    super(`it is over ${MAX_FILE_BYTES / 2 ** 20} MiB`)
  }
}

export function tooMuch(): Error {
  return new Error(`There is over ${MAX_TOTAL_BYTES / 2 ** 20} MiB to review. Name fewer paths, or use --exclude.`)
}

export async function readText(path: string): Promise<string> {
  const info = await stat(path)
  if (!info.isFile()) throw new NotText()
  const isTooLarge = info.size > MAX_FILE_BYTES
  const text = toText(await localHost().readFile(path, { length: isTooLarge ? SAMPLE_BYTES : info.size }))
  if (isTooLarge) throw new TooLarge()
  return text
}

/** A NUL alone does not make a file binary: a script still runs with one in a comment. */
export function toText(bytes: Uint8Array): string {
  const sample = decodeText(bytes.subarray(0, SAMPLE_BYTES))
  if (sample.includes('\0') && (sample.match(NOT_TEXT)?.length ?? 0) > sample.length / 10) throw new NotText()
  return decodeText(bytes)
}

export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/)
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines
}
