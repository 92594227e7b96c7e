// How a call, its diff and its output are written.
import { truncateToWidth } from '@earendil-works/pi-tui'
import type { Diff, DiffRow } from '../../presentation/diff.js'
import { plainText } from '../../presentation/plain.js'
import { summarizeCall, type ToolCall } from '../../presentation/tool-call.js'
import { head, plural } from '../../util/text.js'
import { paint } from '../style.js'

const MARKS = {
  running: paint('dim', '○'),
  asking: paint('yellow', '?'),
  done: paint('green', '●'),
  failed: paint('red', '✗'),
}
const SIGNS = { added: '+', removed: '-', context: ' ' }
const PREVIEW_LINES = 3

export function renderHeader(call: ToolCall, cwd: string, state: keyof typeof MARKS, detail = ''): string {
  const { title, subject } = summarizeCall(call, cwd)
  return [MARKS[state], paint('bold', title), subject, paint('dim', detail)].filter(Boolean).join(' ')
}

export function describeDiff({ added, removed }: Diff): string {
  return `+${added} -${removed}`
}

export function renderDiff({ rows }: Diff, maxRows = Infinity): string[] {
  const shown = rows.slice(0, maxRows)
  const digits = String(shown.reduce((most, { line = 0 }) => Math.max(most, line), 0)).length
  const lines = shown.map((row) => renderDiffRow(row, digits))
  return rows.length > maxRows ? [...lines, renderOmission(rows.length - maxRows)] : lines
}

function renderDiffRow({ kind, line, text }: DiffRow, digits: number): string {
  if (kind === 'gap') return paint('dim', `  ${'⋮'.padStart(digits)}`)
  const signed = `${SIGNS[kind]} ${text}`
  const body = kind === 'context' ? signed : paint(kind === 'added' ? 'green' : 'red', signed)
  return `  ${paint('dim', String(line ?? '').padStart(digits))} ${body}`
}

/** A progress bar rewrites its line after a carriage return, so only what follows the last one counts. */
export function toOutputLines(text: string): string[] {
  const lines = text.trimEnd().split(/\r?\n/)
  return lines.map((line) => plainText(line.slice(line.trimEnd().lastIndexOf('\r') + 1)))
}

/** The start and the end of an output, a row for each line, and whether that leaves anything out. */
export function renderPreview(text: string, columns: number): { lines: string[]; isCut: boolean } {
  const all = toOutputLines(text).filter((line) => line.trim() !== '')
  const omitted = all.length > 2 * PREVIEW_LINES + 1 ? all.length - 2 * PREVIEW_LINES : 0
  const kept = all.toSpliced(PREVIEW_LINES, omitted).map((line) => `  ${line.replaceAll('\t', '  ')}`)
  const clipped = kept.map((line) => truncateToWidth(paint('dim', head(line, 4 * columns)), columns, '…'))
  return {
    lines: omitted > 0 ? clipped.toSpliced(PREVIEW_LINES, 0, renderOmission(omitted)) : clipped,
    isCut: omitted > 0 || clipped.some((line) => line.includes('…')),
  }
}

function renderOmission(count: number): string {
  return paint('dim', `  … ${plural(count, 'more line')} (Ctrl-O)`)
}
