import { withPlainLineEnds } from './encoding.js'

export interface TextRange {
  start: number
  end: number
}

/**
 * The places where `wanted` occurs, overlapping ones too, up to `most` of them.
 * Read shows no carriage returns, so unless `wanted` has one, its `\n` also matches CRLF.
 */
export function findAll(text: string, wanted: string, most: number): TextRange[] {
  const searched = wanted.includes('\r') ? text : withPlainLineEnds(text)
  const starts = findOffsets(searched, wanted, most)
  if (searched.length === text.length) return starts.map((start) => ({ start, end: start + wanted.length }))
  // Each mapper takes only rising positions, and matches may overlap, so starts and ends have one each.
  const mapStart = createOffsetMapper(text)
  const mapEnd = createOffsetMapper(text)
  return starts.map((start) => ({ start: mapStart(start), end: mapEnd(start + wanted.length) }))
}

/** Knuth, Morris and Pratt's search. On repetitive text `indexOf` takes the product of the two lengths. */
function findOffsets(text: string, wanted: string, most: number): number[] {
  const fallBack = new Uint32Array(wanted.length + 1)
  const advance = (matched: number, unit: number): number => {
    let length = matched
    while (length > 0 && wanted.charCodeAt(length) !== unit) length = fallBack[length] as number
    return wanted.charCodeAt(length) === unit ? length + 1 : 0
  }
  for (let at = 1; at < wanted.length; at++) fallBack[at + 1] = advance(fallBack[at] as number, wanted.charCodeAt(at))

  const starts: number[] = []
  for (let at = 0, matched = 0; at < text.length && starts.length < most; at++) {
    matched = advance(matched, text.charCodeAt(at))
    if (matched === wanted.length) starts.push(at + 1 - matched)
  }
  return starts
}

/** Maps rising positions in the text with plain line ends back to the text as it is. */
function createOffsetMapper(text: string): (position: number) => number {
  let dropped = 0
  let next = text.indexOf('\r\n')
  return (position) => {
    while (next >= 0 && next < position + dropped) {
      dropped++
      next = text.indexOf('\r\n', next + 2)
    }
    return position + dropped
  }
}

/** Replaces each span that does not overlap an earlier one. */
export function replaceSpans(text: string, spans: TextRange[], wanted: string, replacement: string): string {
  const isLiteral = wanted.includes('\r') || replacement.includes('\r') || !text.includes('\r\n')
  let result = ''
  let done = 0
  const lastBreak = text.lastIndexOf('\n')
  let nextBreak = -1
  for (const { start, end } of spans) {
    if (start < done) continue
    if (nextBreak < end) nextBreak = end > lastBreak ? lastBreak : text.indexOf('\n', end)
    const lineEnd = text[nextBreak - 1] === '\r' ? '\r\n' : '\n'
    result += text.slice(done, start)
    result += isLiteral ? replacement : matchLineEndings(text.slice(start, end), replacement, lineEnd)
    done = end
  }
  return result + text.slice(done)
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
