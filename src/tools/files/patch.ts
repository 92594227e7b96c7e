import type { FileEditOutput, StructuredPatch } from '../../api/tool-io.js'
import { countLineBreaks, isCrOnly, swapLineEnds, withPlainLineEnds } from './encoding.js'

type Hunk = StructuredPatch[number]
type ChangeReport = Pick<FileEditOutput, 'originalFile' | 'structuredPatch' | 'contentOmitted'>

/** The most of a file that an output repeats. Outputs are queued, copied to hooks and sent over pipes. */
export const MAX_REPORTED_CHARS = 4 * 2 ** 20
const MAX_REPORTED_LINES = 100_000
const CONTEXT_LINES = 3
/** The cost of a diff grows with the product of these two. Past either, the changed part is given as one hunk. */
const MAX_COMPARED_LINES = 20_000
const MAX_DIFFERENT_LINES = 500
const MAX_COMPARE_MS = 100
const BLOCK_CHARS = 4096

/** What a program is told of a change, less what is too big. */
export async function reportChange(before: string | null, after: string): Promise<ChangeReport> {
  const patch = await patchBetween(await withLineFeeds(before ?? ''), await withLineFeeds(after))
  const isBig = before !== null && before.length > MAX_REPORTED_CHARS
  const report = { originalFile: isBig ? null : before, structuredPatch: patch ?? [] }
  return isBig || !patch ? { ...report, contentOmitted: true } : report
}

async function withLineFeeds(text: string): Promise<string> {
  return isCrOnly(text) ? swapLineEnds(text, '\r') : text
}

async function patchBetween(before: string, after: string): Promise<Hunk[] | undefined> {
  const { start, tail } = findChangedPart(before, after)
  const oldLines = await splitLines(before.slice(start, before.length - tail))
  const newLines = oldLines && (await splitLines(after.slice(start, after.length - tail)))
  if (!oldLines || !newLines) return undefined
  const { skipped, from, to } = withoutCommonEnds(oldLines, newLines)
  const hunks = (await compare(from, to)) ?? [singleHunk(from, to)]
  const shift = skipped + (await countLineBreaks(before, start))
  // A copy, because a slice of a string keeps all of that string alive.
  return structuredClone(hunks).map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + shift,
    newStart: hunk.newStart + shift,
  }))
}

/** How much at the start and at the end is the same in both texts, in whole lines and less the lines of context. */
function findChangedPart(before: string, after: string): { start: number; tail: number } {
  const most = Math.min(before.length, after.length)
  const leading = measureMatch(most, (from, to) => before.slice(from, to) === after.slice(from, to))
  const fromEnd = (text: string, from: number, to: number): string => text.slice(text.length - to, text.length - from)
  const trailing = measureMatch(most - leading, (from, to) => fromEnd(before, from, to) === fromEnd(after, from, to))

  let lastBreak = leading
  let end = before.length - trailing
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    lastBreak = lastBreak > 0 ? before.lastIndexOf('\n', lastBreak - 1) : -1
    end = before.indexOf('\n', end) + 1 || before.length
  }
  return { start: lastBreak + 1, tail: before.length - end }
}

/** The length of the longest run from 0 that matches. Whole blocks come first, since they compare far faster. */
function measureMatch(most: number, matches: (from: number, to: number) => boolean): number {
  let length = 0
  for (const step of [BLOCK_CHARS, 1]) {
    while (length + step <= most && matches(length, length + step)) length += step
  }
  return length
}

/** `undefined` if the text is too big to report. */
async function splitLines(text: string): Promise<string[] | undefined> {
  if (text.length > MAX_REPORTED_CHARS || (await countLineBreaks(text)) > MAX_REPORTED_LINES) return undefined
  const lines = (await withPlainLineEnds(text)).split('\n')
  if (lines.at(-1) === '') lines.pop()
  return lines
}

function withoutCommonEnds(from: string[], to: string[]): { skipped: number; from: string[]; to: string[] } {
  const most = Math.min(from.length, to.length)
  let leading = 0
  while (leading < most && from[leading] === to[leading]) leading++
  let trailing = 0
  while (leading + trailing < most && from.at(-1 - trailing) === to.at(-1 - trailing)) trailing++
  const skipped = Math.max(leading - CONTEXT_LINES, 0)
  const dropped = Math.max(trailing - CONTEXT_LINES, 0)
  return { skipped, from: from.slice(skipped, from.length - dropped), to: to.slice(skipped, to.length - dropped) }
}

async function compare(from: string[], to: string[]): Promise<Hunk[] | undefined> {
  if (from.length + to.length > MAX_COMPARED_LINES) return undefined
  const { structuredPatch } = await import('diff')
  const joinLines = (lines: string[]): string => lines.map((line) => `${line}\n`).join('')
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_DIFFERENT_LINES, timeout: MAX_COMPARE_MS }
  return structuredPatch('', '', joinLines(from), joinLines(to), '', '', options)?.hunks
}

function singleHunk(from: string[], to: string[]): Hunk {
  const lines = from.map((line) => `-${line}`).concat(to.map((line) => `+${line}`))
  return { oldStart: 1, oldLines: from.length, newStart: 1, newLines: to.length, lines }
}
