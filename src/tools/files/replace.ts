import { forEachChunk, forEachInSlices, yieldIfDue } from '../../util/time-slice.js'
import { withPlainLineEnds } from './encoding.js'

const LINES_PER_STEP = 10_000

export interface TextRange {
  start: number
  end: number
}

/**
 * The places where `wanted` occurs, overlapping ones too, up to `most` of them.
 * Read shows no carriage returns, so unless `wanted` has one, its `\n` also matches CRLF.
 */
export async function findAll(text: string, wanted: string, most: number): Promise<TextRange[]> {
  const searched = wanted.includes('\r') ? text : await withPlainLineEnds(text)
  const starts = await findOffsets(searched, wanted, most)
  const ends = starts.map((start) => start + wanted.length)
  // Matches may overlap, so their starts and their ends are mapped apart.
  if (searched.length < text.length) for (const positions of [starts, ends]) await restoreOffsets(text, positions)
  return starts.map((start, index) => ({ start, end: ends[index] as number }))
}

/** Knuth, Morris and Pratt's search. On repetitive text `indexOf` takes the product of the two lengths. */
async function findOffsets(text: string, wanted: string, most: number): Promise<number[]> {
  if (wanted.length > text.length) return []
  const fallBack = new Uint32Array(wanted.length + 1)
  const advance = (matched: number, unit: number): number => {
    let length = matched
    while (length > 0 && wanted.charCodeAt(length) !== unit) length = fallBack[length] as number
    return wanted.charCodeAt(length) === unit ? length + 1 : 0
  }
  await forEachChunk(wanted.length, (start, end) => {
    for (let at = start || 1; at < end; at++) fallBack[at + 1] = advance(fallBack[at] as number, wanted.charCodeAt(at))
  })

  const starts: number[] = []
  let matched = 0
  await forEachChunk(text.length, (start, end) => {
    for (let at = start; at < end && starts.length < most; at++) {
      matched = advance(matched, text.charCodeAt(at))
      if (matched === wanted.length) starts.push(at + 1 - matched)
    }
    return starts.length === most
  })
  return starts
}

/** Turns rising positions in the text with plain line ends into those in the text as it is. */
async function restoreOffsets(text: string, positions: number[]): Promise<void> {
  let dropped = 0
  let next = text.indexOf('\r\n')
  for (const [index, position] of positions.entries()) {
    while (next >= 0 && next < position + dropped) {
      if (++dropped % LINES_PER_STEP === 0) await yieldIfDue()
      next = text.indexOf('\r\n', next + 2)
    }
    positions[index] = position + dropped
  }
}

/** Replaces each span that does not overlap an earlier one. */
export async function replaceSpans(
  text: string,
  spans: TextRange[],
  wanted: string,
  replacement: string,
): Promise<string> {
  const isLiteral = wanted.includes('\r') || replacement.includes('\r') || !text.includes('\r\n')
  const pieces: string[] = []
  let done = 0
  const lastBreak = text.lastIndexOf('\n')
  let nextBreak = -1
  await forEachInSlices(spans, ({ start, end }) => {
    if (start < done) return
    if (nextBreak < end) nextBreak = end > lastBreak ? lastBreak : text.indexOf('\n', end)
    const lineEnd = text[nextBreak - 1] === '\r' ? '\r\n' : '\n'
    pieces.push(text.slice(done, start))
    pieces.push(isLiteral ? replacement : matchLineEndings(text.slice(start, end), replacement, lineEnd))
    done = end
  })
  pieces.push(text.slice(done))
  return pieces.join('')
}

/** Lines that are the same at the end keep their own line ends; the others take those of the old lines in order. */
function matchLineEndings(old: string, replacement: string, lineEnd: string): string {
  const oldEnds = old.match(/\r?\n/g) ?? []
  const oldLines = old.split(/\r?\n/)
  const lines = replacement.split('\n')
  const added = lines.length - oldLines.length
  const most = Math.min(lines.length, oldLines.length)
  let kept = 0
  while (kept < most && lines.at(-1 - kept) === oldLines.at(-1 - kept)) kept++
  const lastChanged = Math.max(oldLines.length - kept - 1, 0)
  const lineEndingAt = (index: number): string => {
    if (index === lines.length - 1) return ''
    const oldIndex = index >= lines.length - kept ? index - added : Math.min(index, lastChanged)
    return oldEnds[oldIndex] ?? oldEnds.at(-1) ?? lineEnd
  }
  return lines.map((line, index) => line + lineEndingAt(index)).join('')
}
