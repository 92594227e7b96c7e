// Hunks are made from the two texts, so that neither `.gitattributes` nor an encoding can make git withhold them.
import { diffArrays } from 'diff'

const CONTEXT_LINES = 10
/** Comparing takes time that grows with the square of this. Past it, the differing part counts as replaced whole. */
const MAX_EDITS = 4000

export interface DiffLine {
  sign: '+' | '-' | ' '
  /** In the base commit for a deleted line, and otherwise in today's file. */
  number: number
  /** In today's file. For a deleted line, the number of the line that now follows it. */
  position: number
  text: string
}

export interface FileChange {
  status: 'added' | 'deleted' | 'modified'
  /** What the lines do not show: a new name, a new mode. */
  notes: string[]
  baseLines: string[]
  hunks: DiffLine[][]
}

export function computeHunks(before: string[], after: string[]): DiffLine[][] {
  const lines: DiffLine[] = []
  let [old, position] = [1, 1]
  for (const [sign, texts] of compare(before, after)) {
    for (const text of texts) {
      lines.push({ sign, number: sign === '-' ? old : position, position, text })
      if (sign !== '+') old++
      if (sign !== '-') position++
    }
  }

  const ranges: [start: number, end: number][] = []
  for (const [index, { sign }] of lines.entries()) {
    if (sign === ' ') continue
    const [last, start, end] = [ranges.at(-1), Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1]
    if (last && start <= last[1]) last[1] = end
    else ranges.push([start, end])
  }
  return ranges.map(([start, end]) => lines.slice(start, end))
}

function compare(before: string[], after: string[]): [DiffLine['sign'], string[]][] {
  const parts = before.length > 0 && after.length > 0 && diffArrays(before, after, { maxEditLength: MAX_EDITS })
  if (parts) return parts.map(({ added, removed, value }) => [added ? '+' : removed ? '-' : ' ', value])

  const shorter = Math.min(before.length, after.length)
  let [head, tail] = [0, 0]
  while (head < shorter && before[head] === after[head]) head++
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++
  return [
    [' ', before.slice(0, head)],
    ['-', before.slice(head, before.length - tail)],
    ['+', after.slice(head, after.length - tail)],
    [' ', after.slice(after.length - tail)],
  ]
}

/** Whether any of these lines of today's file is new, or borders on lines that were deleted. */
export function touchesChange({ hunks }: FileChange, line: number, endLine: number): boolean {
  // A file that only has a new name or mode has no line to prefer.
  if (hunks.length === 0) return true
  return hunks.some((hunk) =>
    hunk.some(({ sign, position }, index) => {
      if (sign === '+') return position >= line && position <= endLine
      const endsDeletion = sign === '-' && (hunk[index + 1]?.sign ?? ' ') === ' '
      return endsDeletion && position >= line && position - 1 <= endLine
    }),
  )
}
