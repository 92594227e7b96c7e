import { plainLine } from '../presentation/plain.js'
import { dollars, type Screen, type Style } from '../presentation/screen.js'
import { plural } from '../util/text.js'
import { type Finding, type Report, SEVERITIES, type Severity } from './report.js'

const COLOURS: Record<Severity, Style> = { HIGH: 'red', MED: 'yellow', LOW: 'cyan' }
const MAX_NAMED_FILES = 5

export function textOf(report: Report, screen: Screen): string {
  const { findings, unverified } = report
  const width = String(findings.length).length
  const parts = findings.map((finding, index) => entryOf(`${index + 1}.`.padStart(width + 1), finding, screen))
  if (unverified.length > 0) {
    parts.push(screen.wrap('Not counted, because their places do not exist:'))
    parts.push(
      ...unverified.map((each) => entryOf('?', { ...each, problem: `(${each.reason}) ${each.problem}` }, screen)),
    )
  }
  return `${[...parts, summaryOf(report, screen)].join('\n\n')}\n`
}

/** The verdict, why the review is incomplete if it is, and what it took. */
export function summaryOf(report: Report, screen: Screen): string {
  const { files, turns, costUsd, auditLog } = report
  const prose = (text: string): string => screen.wrap(plainLine(text))
  const lines = [screen.paint('bold', prose(verdictOf(report)))]
  for (const shortfall of report.shortfalls) lines.push(screen.paint('red', prose(`Reason: ${shortfall}`)))
  if (files.denied.length > 0) lines.push(prose(`Left out by deny rules: ${someOf(files.denied)}`))
  if (files.skipped.length > 0) lines.push(prose(`Left out as not text: ${someOf(files.skipped)}`))
  if (auditLog) {
    const cost = costUsd === null ? 'unknown' : dollars(costUsd)
    lines.push(prose(`Read ${files.read} of ${plural(files.total, 'file')}. Cost: ${cost}. Turns: ${turns}.`))
    lines.push(screen.paint('dim', `Audit log: ${plainLine(auditLog)}`))
  }
  return lines.join('\n')
}

function someOf(files: readonly string[]): string {
  const more = files.length > MAX_NAMED_FILES ? ` and ${files.length - MAX_NAMED_FILES} more` : ''
  return `${files.slice(0, MAX_NAMED_FILES).join(', ')}${more}`
}

function verdictOf({ complete, findings, files }: Report): string {
  const counts = SEVERITIES.map((severity) => [findings.filter((each) => each.severity === severity).length, severity])
  const kinds = counts.flatMap(([count, severity]) => (count ? `${count} ${severity}` : [])).join(', ')
  const found = `${plural(findings.length, 'finding')}: ${kinds}.`
  if (!complete) return `INCOMPLETE REVIEW${findings.length > 0 ? `, with ${found}` : '.'}`
  if (findings.length > 0) return found
  if (files.total === 0)
    return `${files.skipped.length > 0 ? 'No text' : 'Nothing'} has changed, so there is nothing to review.`
  return files.read < files.total + files.denied.length + files.skipped.length
    ? 'No findings in what was read.'
    : 'No findings.'
}

function entryOf(mark: string, { severity, file, line, problem, fix }: Finding, screen: Screen): string {
  const indent = ' '.repeat(mark.length + 1)
  const place = screen.paint('bold', `${plainLine(file)}:${line}`)
  const heading = `${mark} ${screen.paint(COLOURS[severity], severity)} ${place}`
  // In a CI job's log a line that starts with "::" is a command, so there no line starts with the model's words.
  const body = screen.isTerminal ? `\n${screen.wrap(plainLine(problem), indent)}` : ` ${plainLine(problem)}`
  return `${heading}${body}${fix ? `\n${screen.wrap(`Fix: ${plainLine(fix)}`, indent)}` : ''}`
}
