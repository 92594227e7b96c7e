// The change that a tool call makes to a file, as rows that any front end can draw.
import type { StructuredPatch } from '../api/tool-io.js'
import { isRecord } from '../util/objects.js'
import type { ToolCall } from './tool-call.js'
import { visibleText } from './visible.js'

export interface DiffRow {
  /** A `gap` stands for the unchanged lines between two hunks. */
  kind: 'added' | 'removed' | 'context' | 'gap'
  /** In the old file for a removed line, else in the new. Absent if it is not known. */
  line?: number
  /** With its control characters spelled out. */
  text: string
}

export interface Diff {
  rows: DiffRow[]
  added: number
  removed: number
}

/**
 * The diff of an Edit, Write or NotebookEdit, and `undefined` for any other call. `output` is its `tool_use_result`, or
 * anything else with a `structuredPatch`. Without one, the diff shows what the input alone tells.
 */
export function diffOfCall({ name, input }: ToolCall, output?: unknown): Diff | undefined {
  if (!isRecord(input) || !['Edit', 'Write', 'NotebookEdit'].includes(name)) return undefined
  const { structuredPatch, old_source } = isRecord(output) ? output : {}
  if (isPatch(structuredPatch) && structuredPatch.length > 0) return count(structuredPatch.flatMap(toRows))

  const added = toLines(input.edit_mode === 'delete' ? '' : (input.new_string ?? input.content ?? input.new_source))
  if (name === 'Write') return count(added.map((text, index) => ({ kind: 'added', line: index + 1, text })))
  return count(compareEnds(toLines(input.old_string ?? old_source), added))
}

/** A model repeats the lines around its change, to say where that is. They are context, and no part of the change. */
function compareEnds(before: string[], after: string[]): DiffRow[] {
  const most = Math.min(before.length, after.length)
  let [first, last] = [0, 0]
  while (first < most && before[first] === after[first]) first++
  while (first + last < most && before.at(-1 - last) === after.at(-1 - last)) last++
  // Then the change is in a line end, which no row shows.
  if (first === before.length && first === after.length) first = 0
  const rows = (kind: DiffRow['kind'], lines: string[]): DiffRow[] => lines.map((text) => ({ kind, text }))
  return [
    ...rows('context', after.slice(0, first)),
    ...rows('removed', before.slice(first, before.length - last)),
    ...rows('added', after.slice(first, after.length - last)),
    ...rows('context', after.slice(after.length - last)),
  ]
}

function toRows({ oldStart, newStart, lines }: StructuredPatch[number], index: number): DiffRow[] {
  const rows: DiffRow[] = index > 0 ? [{ kind: 'gap', text: '' }] : []
  let [oldLine, newLine] = [oldStart, newStart]
  for (const line of lines) {
    const text = visibleText(line.slice(1))
    if (line.startsWith('-')) rows.push({ kind: 'removed', line: oldLine++, text })
    else if (line.startsWith('+')) rows.push({ kind: 'added', line: newLine++, text })
    else if (!line.startsWith('\\')) {
      rows.push({ kind: 'context', line: newLine++, text })
      oldLine++
    }
  }
  return rows
}

function toLines(text: unknown): string[] {
  if (typeof text !== 'string' || text === '') return []
  return text
    .replace(/\r?\n$/, '')
    .split(/\r?\n/)
    .map(visibleText)
}

function count(rows: DiffRow[]): Diff {
  const countOf = (kind: DiffRow['kind']): number => rows.filter((row) => row.kind === kind).length
  return { rows, added: countOf('added'), removed: countOf('removed') }
}

/** A hook or another program may have written the output. */
function isPatch(value: unknown): value is StructuredPatch {
  const isHunk = (hunk: unknown): boolean =>
    isRecord(hunk) && Array.isArray(hunk.lines) && hunk.lines.every((line) => typeof line === 'string')
  return Array.isArray(value) && value.every(isHunk)
}
