// A tool call and its outcome, each in one line. Inputs come from a model, so no field is taken to be what it should.
import { isRecord } from '../util/objects.js'
import { head, plural } from '../util/text.js'
import { visibleText } from './visible.js'

export interface ToolCall {
  name: string
  input: unknown
}

/** Each part is one line, free of control characters. */
export interface CallSummary {
  /** The tool, with its server if it has one. */
  title: string
  /** What it works on: a path, a command, a pattern. Empty if there is nothing to name. */
  subject: string
}

const MAX_CHARS = 300

/** The field that says what a built-in tool works on. A plan is too long for a line. */
const SUBJECT_FIELDS = new Map([
  ['Agent', 'description'],
  ['Bash', 'command'],
  ['Edit', 'file_path'],
  ['ExitPlanMode', ''],
  ['Glob', 'pattern'],
  ['Grep', 'pattern'],
  ['NotebookEdit', 'notebook_path'],
  ['Read', 'file_path'],
  ['Skill', 'skill'],
  ['Task', 'description'],
  ['TaskCreate', 'subject'],
  ['ToolSearch', 'query'],
  ['WebFetch', 'url'],
  ['WebSearch', 'query'],
  ['Write', 'file_path'],
])

/** Paths inside `cwd` are given relative to it. */
export function summarizeCall({ name, input }: ToolCall, cwd?: string): CallSummary {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? []
  const subject = findSubject(name, isRecord(input) ? input : {}, cwd)
  return { title: toLine(server ? `${tool} (${server})` : name), subject: toLine(subject) }
}

/** What a call came to, where a count says more than the start of its text. `output` is its `tool_use_result`. */
export function summarizeOutput({ name }: ToolCall, output: unknown): string | undefined {
  const { file, numFiles, numLines, mode, backgroundTaskId } = isRecord(output) ? output : {}
  if (name === 'Read' && isRecord(file) && typeof file.numLines === 'number') {
    // Read counts what follows the last line end as a line.
    return plural(file.numLines - Number(String(file.content).endsWith('\n')), 'line')
  }
  if (name === 'Grep' && mode === 'content' && typeof numLines === 'number') return plural(numLines, 'line')
  if ((name === 'Glob' || name === 'Grep') && typeof numFiles === 'number') return plural(numFiles, 'file')
  if (name === 'Bash' && backgroundTaskId) return 'in the background'
  return undefined
}

export function relativePath(path: string, cwd: string | undefined): string {
  if (path === cwd) return '.'
  return cwd && path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path
}

function findSubject(name: string, input: Record<string, unknown>, cwd: string | undefined): string {
  const field = SUBJECT_FIELDS.get(name)
  if (field === undefined) return listScalars(input)
  const value = input[field]
  if (typeof value !== 'string') return ''
  if (field.endsWith('_path')) return relativePath(value, cwd)
  return field === 'pattern' && typeof input.path === 'string' ? `${value} in ${relativePath(input.path, cwd)}` : value
}

function listScalars(input: Record<string, unknown>): string {
  const scalars = Object.entries(input).filter(([, value]) => typeof value !== 'object')
  return scalars.map(([key, value]) => `${key}: ${head(String(value), MAX_CHARS)}`).join(', ')
}

function toLine(text: string): string {
  const start = head(text, MAX_CHARS)
  // A line end is marked, since in a command it starts another one.
  const line = visibleText(start.trim().replace(/\s*\n\s*/g, ' ↵ ')).replaceAll('\t', ' ')
  return start.length < text.length ? `${line}…` : line
}
