// Finds a finding's code in a pull request's diff. One comment outside the diff makes GitHub refuse a whole review.
import type { Finding } from '../report.js'

type Side = 'LEFT' | 'RIGHT'

export interface Placement {
  path: string
  side: Side
  startLine: number
  line: number
}

export interface PullRequestFile {
  path: string
  /** Absent for a binary file or a very large diff. */
  patch: string | undefined
}

interface PatchLine {
  number: number
  text: string
  isChanged: boolean
}

interface PatchMatch {
  /** The number that the quote's first line has in the diff, or would have. */
  start: number
  /** The part of the quote that the hunk shows. */
  lines: PatchLine[]
}

/**
 * @param isAtHead Whether the pull request's head was reviewed. If its merge commit was, lines may have other numbers
 * than in the diff.
 */
export function placeFinding(
  finding: Finding,
  { path, patch }: PullRequestFile,
  isAtHead: boolean,
): Placement | undefined {
  const side = finding.deleted ? 'LEFT' : 'RIGHT'
  const quote = finding.quote.split('\n').map(normalize)
  const matches = parseHunks(patch ?? '', side).flatMap((hunk) => findMatches(quote, hunk))
  const exact = matches.find(({ start }) => start === (finding.deleted ?? finding).line)
  const match = exact ?? (isAtHead ? undefined : chooseMovedMatch(matches, quote.length))
  // Only deleted lines are on the left.
  const lines = match?.lines.filter(({ isChanged }) => isChanged || side === 'RIGHT') ?? []
  const [first, last] = [lines[0], lines.at(-1)]
  return first && last && { path, side, startLine: first.number, line: last.number }
}

/** None if the code is there twice: a comment on the wrong copy is worse than one in the summary. */
function chooseMovedMatch(matches: PatchMatch[], quoteLength: number): PatchMatch | undefined {
  const changed = matches.filter(({ lines }) => lines.some(({ isChanged }) => isChanged))
  const whole = changed.filter(({ lines }) => lines.length === quoteLength)
  const partial = changed.filter(({ lines }) => lines.some(({ text }) => /\w/.test(text)))
  const candidates = whole.length > 0 ? whole : partial
  // A quote that is longer than a hunk may match in several, all from the same start.
  return candidates.every(({ start }) => start === candidates[0]?.start) ? candidates[0] : undefined
}

/** The quote may stick out at either end of the hunk. */
function findMatches(quote: string[], hunk: PatchLine[]): PatchMatch[] {
  const matches: PatchMatch[] = []
  for (let offset = 1 - quote.length; offset < hunk.length; offset++) {
    const from = Math.max(offset, 0)
    const first = hunk[from]
    if (!first || first.text !== quote[from - offset]) continue
    const lines = hunk.slice(from, offset + quote.length)
    if (lines.every(({ text }, index) => text === quote[from - offset + index]))
      matches.push({ start: first.number - (from - offset), lines })
  }
  return matches
}

/** Each hunk's lines as they are in the old file or in the new one. */
function parseHunks(patch: string, side: Side): PatchLine[][] {
  const mark = side === 'LEFT' ? '-' : '+'
  const hunks: PatchLine[][] = []
  let number = 0
  for (const line of patch.split('\n')) {
    const header = /^@@ -(\d+)(?:,\d+)? \+(\d+)/.exec(line)
    if (header) {
      number = Number(header[side === 'LEFT' ? 1 : 2])
      hunks.push([])
    } else if (line[0] === mark || line[0] === ' ') {
      hunks.at(-1)?.push({ number: number++, text: normalize(line.slice(1)), isChanged: line[0] === mark })
    }
  }
  return hunks
}

function normalize(line: string): string {
  return line.replace(/^\ufeff/, '').trimEnd()
}
