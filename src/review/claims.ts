// The form in which the model reports, and the near misses that are taken for it.
import { isRecord } from '../util/objects.js'
import { head } from '../util/text.js'
import { CATEGORIES, type Category, type Claim, SEVERITIES, type Severity } from './report.js'

const MAX_TITLE_CHARS = 150
const MAX_TEXT_CHARS = 10_000

export const FINDING_SCHEMA = {
  type: 'object',
  properties: {
    title: { type: 'string', description: 'The fault, in a few words' },
    file: { type: 'string', description: 'The path, from the working directory' },
    line: { type: 'integer', description: 'Where the quote starts' },
    endLine: { type: 'integer' },
    quote: { type: 'string', description: 'The one to five lines at fault, copied exactly, without their numbers' },
    problem: { type: 'string', description: 'The input or state that triggers it, and what then happens' },
    fix: { type: 'string', description: 'Short, in words or code' },
    category: { type: 'string', enum: Object.keys(CATEGORIES) },
    severity: { type: 'string', enum: SEVERITIES },
    uncertain: { type: 'boolean', description: 'You could not confirm it' },
  },
  required: ['title', 'file', 'line', 'quote', 'problem', 'category', 'severity'],
}

export const CHANGE_FINDING_SCHEMA = {
  ...FINDING_SCHEMA,
  properties: {
    ...FINDING_SCHEMA.properties,
    preexisting: { type: 'boolean', description: 'It was just as wrong before the change' },
  },
}

const SEVERITY_WORDS: [Severity, RegExp][] = [
  ['HIGH', /^(high|critical|blocker|severe|error)$/],
  ['MED', /^(med|medium|moderate|warning)$/],
  ['LOW', /^(low|minor|info|note|nit)$/],
]

const CATEGORY_WORDS: [Category, RegExp][] = [
  ['security', /secur|inject|auth|vuln|xss|secret/],
  ['reliability', /reliab|race|concurr|leak|hang|error|resource/],
  ['performance', /perf|memory|slow/],
  ['maintainability', /maintain|style|readab|doc|test/],
]

export interface ParsedClaim {
  claim: Claim
  isPreexisting: boolean
  /** Why it cannot count as it is. */
  fault?: string
}

export function parseSeverity(given: unknown): Severity | undefined {
  const word = String(given).toLowerCase().replace(/\W/g, '')
  return SEVERITY_WORDS.find(([, words]) => words.test(word))?.[0]
}

/** Takes a list, one finding, or either of them as JSON text. `undefined` for anything else. */
export function parseClaims(given: unknown): ParsedClaim[] | undefined {
  if (typeof given === 'string') {
    try {
      return parseClaims(JSON.parse(given))
    } catch {
      return undefined
    }
  }
  if (!Array.isArray(given)) return isRecord(given) ? parseClaims([given]) : undefined
  return given.filter((item) => item !== null).map((item) => parseClaim(isRecord(item) ? item : { problem: item }))
}

export function isYes(value: unknown): boolean {
  return /^(true|yes)$/i.test(String(value))
}

function parseClaim(given: Record<string, unknown>): ParsedClaim {
  const fields = new Map(Object.entries(given).map(([key, value]) => [key.toLowerCase().replace(/[-_]/g, ''), value]))
  const text = (...names: string[]): string => names.map((name) => toText(fields.get(name))).find(Boolean) ?? ''

  const [, file = '', lineInName = ''] = /^(.*?)(?::(\d+(?:[-:]\d+)?))?$/s.exec(text('file', 'path', 'filepath')) ?? []
  const [line = 0, last = line] = (text('line', 'startline', 'lines') || lineInName).match(/\d+/g)?.map(Number) ?? []
  const problem = text('problem', 'description', 'message', 'title').trim()
  const fix = text('fix', 'suggestion')
    .replace(/^\s*\n/, '')
    .trimEnd()
  const category = text('category').toLowerCase()
  const severity = parseSeverity(fields.get('severity'))

  const claim: Claim = {
    // A grade that cannot be read must not pass for a harmless one.
    severity: severity ?? 'HIGH',
    category: CATEGORY_WORDS.find(([, words]) => words.test(category))?.[0] ?? 'correctness',
    title: head((text('title') || problem.replace(/(?<=\.)\s.*/s, '')).replace(/\s+/g, ' ').trim(), MAX_TITLE_CHARS),
    file: file.trim(),
    line,
    endLine: Math.max(line, Number(text('endline')) || last),
    quote: text('quote', 'code', 'snippet'),
    problem,
    ...(fix && { fix }),
    ...(isYes(fields.get('uncertain')) && { uncertain: true }),
  }
  const fault = !severity ? 'its severity is not HIGH, MED or LOW' : !problem ? 'it names no problem' : undefined
  return { claim, isPreexisting: isYes(fields.get('preexisting')), fault }
}

function toText(value: unknown): string {
  if (Array.isArray(value)) return toText(value.filter((each) => typeof each !== 'object').join('\n'))
  return typeof value === 'string' || typeof value === 'number' ? head(String(value), MAX_TEXT_CHARS) : ''
}
