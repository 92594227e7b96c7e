import { plainLine, plainRow } from '../presentation/plain.js'
import { dollars, type Screen, type Style } from '../presentation/screen.js'
import { head, plural } from '../util/text.js'
import { type Claim, type Finding, type Report, SEVERITIES, type Severity } from './report.js'

export const SEVERITY_COLOURS: Record<Severity, Style> = { HIGH: 'red', MED: 'yellow', LOW: 'cyan' }

const MAX_NAMED_FILES = 5
const MAX_CODE_CHARS = 200
const MAX_CODE_ROWS = 8
const MAX_NAMED_UNREAD = 200

const APART = [
  ['unverified', 'Not counted, because they could not be placed:'],
  ['disproved', 'Not counted, because a second look disproved them:'],
  ['preexisting', 'Not counted, because the change did not cause them:'],
  ['dismissed', 'Not counted, because they are dismissed:'],
] as const

type ListedClaim = Claim & Partial<Finding> & { reason?: string }

export function toText(report: Report, screen: Screen): string {
  const width = String(report.findings.length).length
  const parts = report.findings.map((each, index) => formatEntry(`${index + 1}.`.padStart(width + 1), each, screen))
  for (const [list, heading] of APART) {
    if (report[list].length > 0)
      parts.push(screen.wrap(heading), ...report[list].map((each) => formatEntry('-', each, screen)))
  }
  return `${[...parts, summarize(report, screen)].join('\n\n')}\n`
}

/** The verdict, why the review is incomplete if it is, what was left out, and what it took. */
export function summarize(report: Report, screen: Screen): string {
  const { files, known, turns, costUsd, auditLog } = report
  const prose = (text: string): string => screen.wrap(plainLine(text))
  const lines = [screen.paint('bold', prose(verdict(report)))]
  for (const shortfall of report.shortfalls) lines.push(screen.paint('red', prose(`Reason: ${shortfall}`)))

  const name = (label: string, names: readonly string[], most = MAX_NAMED_FILES): void => {
    const more = names.length > most ? ` and ${names.length - most} more` : ''
    if (names.length > 0) lines.push(prose(`${label}: ${names.slice(0, most).join(', ')}${more}`))
  }
  const paths = (entries: readonly { file: string }[]): string[] => entries.map(({ file }) => file)
  name('Not reviewed', paths(files.unread), MAX_NAMED_UNREAD)
  name('Excluded', paths(files.excluded))
  name('Left out by deny rules', files.denied)
  name('Left out as not text', files.skipped)
  if (known.length > 0) lines.push(prose(`The baseline holds back ${plural(known.length, 'known finding')}.`))
  if (auditLog) {
    const cost = costUsd === null ? 'unknown' : dollars(costUsd)
    lines.push(prose(`Read ${files.read} of ${plural(files.total, 'file')}. Cost: ${cost}. Turns: ${turns}.`))
    lines.push(screen.paint('dim', `Audit log: ${plainLine(auditLog)}`))
  }
  return lines.join('\n')
}

export function verdict(report: Report): string {
  const { complete, findings, files } = report
  const counts = SEVERITIES.map((severity) => [findings.filter((each) => each.severity === severity).length, severity])
  const kinds = counts.flatMap(([count, severity]) => (count ? `${count} ${severity}` : [])).join(', ')
  const found = `${plural(findings.length, 'finding')}: ${kinds}.`
  if (!complete) return `INCOMPLETE REVIEW${findings.length > 0 ? `, with ${found}` : '.'}`
  if (findings.length > 0) return found
  if (files.total === 0) {
    const what =
      files.excluded.length > 0 ? 'Nothing but excluded files' : files.skipped.length > 0 ? 'No text' : 'Nothing'
    return `${what} has changed, so there is nothing to review.`
  }
  if (report.known.length > 0 || APART.some(([list]) => report[list].length > 0)) return 'No findings that count.'
  return files.denied.length > 0 ? 'No findings in what was read.' : 'No findings.'
}

function formatEntry(mark: string, finding: ListedClaim, screen: Screen): string {
  const { severity, file, line, title, problem, fix, reason, deleted, uncertain, secondLook } = finding
  const indent = ' '.repeat(mark.length + 1)
  const place = screen.paint('bold', `${plainLine(file)}:${line}`)
  const notes = [
    deleted && `deleted, was line ${deleted.line}`,
    (uncertain || secondLook === 'unsure') && 'uncertain',
    secondLook === 'failed' && 'no second look',
  ].filter(Boolean)
  const heading = `${mark} ${screen.paint(SEVERITY_COLOURS[severity], severity)} ${place} ${plainLine(title)}`
  // In a CI job's log a line that starts with "::" is a command, so no line starts with the model's words.
  const labelled = (label: string, text: string): string => screen.wrap(`${label}: ${plainLine(text)}`, indent)
  const block = (label: string, rows: readonly string[]): string =>
    [`${indent}${label}:`, ...rows.map((row) => `${indent}| ${plainRow(row)}`)].join('\n')

  const lines = [notes.length > 0 ? `${heading} (${notes.join(', ')})` : heading]
  const code = quoteRows(finding.quote)
  if (code.length > 1) lines.push(block('Code', code))
  else if (code[0]) lines.push(`${indent}Code: ${plainLine(code[0])}`)
  if (problem !== title) lines.push(labelled('Problem', problem))
  if (finding.secondLookReason) lines.push(labelled(`Second look, ${secondLook}`, finding.secondLookReason))
  if (reason) lines.push(labelled('Why not', reason))
  else if (fix?.includes('\n')) lines.push(block('Fix', fix.split('\n')))
  else if (fix) lines.push(labelled('Fix', fix))
  return lines.join('\n')
}

function quoteRows(quote: string): string[] {
  const rows = quote.split('\n').filter((row) => row.trim())
  const shown = rows.slice(0, MAX_CODE_ROWS).map((row) => head(row, MAX_CODE_CHARS))
  return rows.length > MAX_CODE_ROWS ? [...shown, '...'] : shown
}
