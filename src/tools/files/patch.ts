import type { FileEditOutput } from '../../api/tool-io.js'
import { withPlainLineEnds } from './encoding.js'

type Hunk = FileEditOutput['structuredPatch'][number]

const CONTEXT_LINES = 3
/** The cost of a diff grows with the product of these two. Past either, the changed part is given as one hunk. */
const MAX_COMPARED_LINES = 20_000
const MAX_DIFFERENT_LINES = 500

export async function patchBetween(before: string, after: string): Promise<Hunk[]> {
  const { skipped, from, to } = withoutCommonEnds(splitLines(before), splitLines(after))
  const hunks = (await compare(from, to)) ?? [singleHunk(from, to)]
  return hunks.map((hunk) => ({ ...hunk, oldStart: hunk.oldStart + skipped, newStart: hunk.newStart + skipped }))
}

function splitLines(text: string): string[] {
  const lines = withPlainLineEnds(text).split('\n')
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
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_DIFFERENT_LINES }
  return structuredPatch('', '', joinLines(from), joinLines(to), '', '', options)?.hunks
}

function singleHunk(from: string[], to: string[]): Hunk {
  const lines = from.map((line) => `-${line}`).concat(to.map((line) => `+${line}`))
  return { oldStart: 1, oldLines: from.length, newStart: 1, newLines: to.length, lines }
}
