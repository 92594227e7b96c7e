// Finds the text that an Edit names, and works out the new content or why there is none.
import type { FileEditInput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { changedSinceRead, type ExistingFile, MAX_CHANGED_BYTES, requireContent } from './change.js'
import {
  countLineBreaks,
  decodeExactly,
  isCrOnly,
  requireFewLines,
  swapLineEnds,
  withPlainLineEnds,
} from './encoding.js'
import { formatSize, notFound } from './paths.js'
import { findAll, replaceSpans, type TextRange } from './replace.js'

const MAX_MATCHES = 100_000
const MAX_LISTED_MATCHES = 10

export interface EditPlan {
  bytes: Uint8Array
  before: string | null
  after: string
}

export async function planEdit(
  path: string,
  existing: ExistingFile | undefined,
  input: FileEditInput,
  context: ToolContext,
): Promise<EditPlan> {
  const { old_string: wanted, new_string: replacement } = input
  if (!existing && wanted !== '') throw notFound(path, context)
  if (!existing) return { bytes: Buffer.from(replacement), before: null, after: replacement }
  await requireFewLines('old_string', wanted)
  await requireFewLines('new_string', replacement)
  const { text: before, encode } = decodeExactly(requireContent(existing, path), path)
  const swapsEnds = isCrOnly(before) && !wanted.includes('\r')
  const text = swapsEnds ? await swapLineEnds(before, '\r') : before
  const spans = await findMatches(text, input)
  if (existing.isStale && spans.length !== 1) throw changedSinceRead(path)
  if (spans.length === 0) throw await noMatch(path, text, wanted)
  if (spans.length > 1 && !input.replace_all) throw await manyMatches(path, text, spans)
  if (spans.length * (replacement.length - wanted.length) > MAX_CHANGED_BYTES) {
    throw new ToolError(`This would add over ${formatSize(MAX_CHANGED_BYTES)} to ${path}. Do it with Bash.`)
  }
  const changed = await replaceSpans(text, spans, wanted, replacement)
  const after = swapsEnds ? await swapLineEnds(await withPlainLineEnds(changed), '\n') : changed
  return { bytes: encode(after), before, after }
}

async function findMatches(
  text: string,
  { old_string: wanted, replace_all: all }: FileEditInput,
): Promise<TextRange[]> {
  if (wanted === '') return text === '' ? [{ start: 0, end: 0 }] : []
  if (!all) return findAll(text, wanted, MAX_LISTED_MATCHES + 1)
  const spans = await findAll(text, wanted, MAX_MATCHES + 1)
  if (spans.length <= MAX_MATCHES) return spans
  throw new ToolError(`old_string occurs over ${MAX_MATCHES} times. Replace it with sed in Bash.`)
}

async function noMatch(path: string, text: string, wanted: string): Promise<ToolError> {
  if (wanted === '') return new ToolError(`${path} is not empty, so old_string must be some of its text.`)
  if (text.includes('\0')) {
    return new ToolError(`old_string is not in ${path}, which holds NUL bytes and may be UTF-16 or UTF-32. Use Bash.`)
  }
  return new ToolError(`old_string is not in ${path}. ${await likelyCause(text, wanted)}`)
}

async function likelyCause(text: string, wanted: string): Promise<string> {
  if (/^ *\d+\t/.test(wanted)) return 'Leave out the line number and tab that Read puts before each line.'
  const longestLine = wanted
    .split('\n')
    .map((line) => line.trim())
    .reduce((longest, line) => (line.length > longest.length ? line : longest))
  const [part] = longestLine === '' ? [] : await findAll(text, longestLine, 1)
  if (!part) return 'Read that part again and copy it exactly, with its quotes and spaces.'
  const [line] = await lineNumbers(text, [part.start])
  return `Part of it is at line ${line}. Read the lines around that and copy them exactly, with their tabs and spaces.`
}

async function manyMatches(path: string, text: string, spans: TextRange[]): Promise<ToolError> {
  const starts = spans.slice(0, MAX_LISTED_MATCHES).map(({ start }) => start)
  const count = spans.length > MAX_LISTED_MATCHES ? `over ${MAX_LISTED_MATCHES}` : spans.length
  return new ToolError(
    `old_string occurs ${count} times in ${path} (lines ${(await lineNumbers(text, starts)).join(', ')}). ` +
      'Take in more of the text around the one that you mean, or set replace_all.',
  )
}

async function lineNumbers(text: string, risingPositions: number[]): Promise<number[]> {
  const lines: number[] = []
  for (const [index, position] of risingPositions.entries()) {
    const breaks = await countLineBreaks(text.slice(risingPositions[index - 1], position))
    lines.push((lines.at(-1) ?? 1) + breaks)
  }
  return lines
}
