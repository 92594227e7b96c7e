import type { FileEditInput, FileEditOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import {
  applyChange,
  changedSinceRead,
  checkChange,
  MAX_CHANGED_BYTES,
  type Planner,
  requireContent,
} from './change.js'
import { decodeExactly, requireWholeCharacters } from './encoding.js'
import { isNotebook } from './notebook.js'
import { patchBetween } from './patch.js'
import { absolute, formatSize, notFound, pathFacts } from './paths.js'
import { findAll, replaceSpans, type TextRange } from './replace.js'

const MAX_MATCHES = 100_000
const MAX_LISTED_MATCHES = 10

export const edit: Tool = defineTool<FileEditInput, FileEditOutput>({
  spec: {
    name: 'Edit',
    description:
      'Replace exact text in a file that you have read. old_string must match the file character for character, ' +
      'indentation included and without the line numbers that Read adds, and must occur exactly once: take in just ' +
      'enough of the lines around it to make it unique. A failed edit changes nothing, and a successful one needs no ' +
      'second Read.',
    input_schema: {
      type: 'object',
      properties: {
        file_path: { type: 'string' },
        old_string: { type: 'string' },
        new_string: { type: 'string', description: 'Empty to delete old_string' },
        replace_all: { type: 'boolean', description: 'Replace every occurrence, as for a rename' },
      },
      required: ['file_path', 'old_string', 'new_string'],
      additionalProperties: false,
    },
  },
  concurrent: false,

  async prepare(input, context) {
    const path = absolute(input.file_path, context)
    await checkChange(path, context, planner(path, input, context))
    return { ...input, file_path: path }
  },

  facts: (input, context) => pathFacts('write', input.file_path, context),

  async run(input, context) {
    const filePath = absolute(input.file_path, context)
    const { before, after } = await applyChange(filePath, context, planner(filePath, input, context))
    return {
      filePath,
      oldString: input.old_string,
      newString: input.new_string,
      originalFile: before,
      structuredPatch: await patchBetween(before ?? '', after),
      replaceAll: input.replace_all ?? false,
      userModified: false,
    }
  },

  present({ filePath, originalFile, replaceAll }) {
    if (originalFile === null) return `Created ${filePath}.`
    return replaceAll ? `Replaced every occurrence in ${filePath}.` : `Edited ${filePath}.`
  },
})

interface EditPlan {
  bytes: Uint8Array
  before: string | null
  after: string
}

function planner(path: string, input: FileEditInput, context: ToolContext): Planner<EditPlan> {
  const { old_string: wanted, new_string: replacement } = input
  if (isNotebook(path)) throw new ToolError(`${path} is a notebook. Change its cells with NotebookEdit.`)
  if (wanted === replacement) throw new ToolError('old_string and new_string are the same, so nothing would change.')
  requireWholeCharacters('old_string', wanted)
  requireWholeCharacters('new_string', replacement)

  return (existing) => {
    if (!existing && wanted !== '') throw notFound(path, context)
    if (!existing) return { bytes: Buffer.from(replacement), before: null, after: replacement }
    const { text, encode } = decodeExactly(requireContent(existing, path), path)
    const spans = findMatches(text, input)
    if (existing.isStale && spans.length !== 1) throw changedSinceRead(path)
    if (spans.length === 0) throw noMatch(path, text, wanted)
    if (spans.length > 1 && !input.replace_all) throw manyMatches(path, text, spans)
    if (spans.length * (replacement.length - wanted.length) > MAX_CHANGED_BYTES) {
      throw new ToolError(`This would add over ${formatSize(MAX_CHANGED_BYTES)} to ${path}. Do it with Bash.`)
    }
    const after = replaceSpans(text, spans, wanted, replacement)
    return { bytes: encode(after), before: text, after }
  }
}

function findMatches(text: string, { old_string: wanted, replace_all: all }: FileEditInput): TextRange[] {
  if (wanted === '') return text === '' ? [{ start: 0, end: 0 }] : []
  if (!all) return findAll(text, wanted, MAX_LISTED_MATCHES + 1)
  const spans = findAll(text, wanted, MAX_MATCHES + 1)
  if (spans.length <= MAX_MATCHES) return spans
  throw new ToolError(`old_string occurs over ${MAX_MATCHES} times. Replace it with sed in Bash.`)
}

function noMatch(path: string, text: string, wanted: string): ToolError {
  if (wanted === '') return new ToolError(`${path} is not empty, so old_string must be some of its text.`)
  if (text.includes('\0')) {
    return new ToolError(`old_string is not in ${path}, which holds NUL bytes and may be UTF-16 or UTF-32. Use Bash.`)
  }
  return new ToolError(`old_string is not in ${path}. ${likelyCause(text, wanted)}`)
}

function likelyCause(text: string, wanted: string): string {
  if (/^ *\d+\t/.test(wanted)) return 'Leave out the line number and tab that Read puts before each line.'
  const longestLine = wanted
    .split('\n')
    .map((line) => line.trim())
    .reduce((longest, line) => (line.length > longest.length ? line : longest))
  const [part] = longestLine === '' ? [] : findAll(text, longestLine, 1)
  if (!part) return 'Read that part again and copy it exactly, with its quotes and spaces.'
  const [line] = lineNumbers(text, [part.start])
  return `Part of it is at line ${line}. Read the lines around that and copy them exactly, with their tabs and spaces.`
}

function manyMatches(path: string, text: string, spans: TextRange[]): ToolError {
  const starts = spans.slice(0, MAX_LISTED_MATCHES).map(({ start }) => start)
  const count = spans.length > MAX_LISTED_MATCHES ? `over ${MAX_LISTED_MATCHES}` : spans.length
  return new ToolError(
    `old_string occurs ${count} times in ${path} (lines ${lineNumbers(text, starts).join(', ')}). ` +
      'Take in more of the text around the one that you mean, or set replace_all.',
  )
}

function lineNumbers(text: string, risingPositions: number[]): number[] {
  let line = 1
  let next = text.indexOf('\n')
  return risingPositions.map((position) => {
    for (; next >= 0 && next < position; next = text.indexOf('\n', next + 1)) line++
    return line
  })
}
