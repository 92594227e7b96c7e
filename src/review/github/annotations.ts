// Findings as workflow commands in a job's log, which GitHub shows on the pull request with no token.
import { plainLine } from '../../presentation/plain.js'
import { plural } from '../../util/text.js'
import { plainLines } from '../markdown-text.js'
import type { Finding, Report, Severity } from '../report.js'

const LEVELS: Record<Severity, string> = { HIGH: 'error', MED: 'warning', LOW: 'notice' }
/** GitHub drops a step's further annotations of a level without a word. */
const MAX_PER_LEVEL = 10

export interface JobLog {
  /** Writes a line to the job's log as it is. */
  log(line: string): void
  warn(text: string): void
}

export function annotate(findings: readonly Finding[], report: Report, { log, warn }: JobLog): void {
  const counts: Record<Severity, number> = { HIGH: 0, MED: 0, LOW: 0 }
  if (!report.complete) {
    counts.HIGH++
    log(formatCommand('error', { title: 'Incomplete review' }, report.shortfalls.join('\n')))
  }
  let unannotated = 0
  for (const { severity, title, file, line, endLine, quote, problem, fix, deleted } of findings) {
    const path = report.pathPrefix + file
    const message = [problem, deleted && `Deleted code:\n${quote}`, fix && `Fix: ${fix}`].filter(Boolean).join('\n')
    if (++counts[severity] <= MAX_PER_LEVEL) {
      const place = { file: path, line, endLine: deleted ? line : endLine }
      log(formatCommand(LEVELS[severity], { ...place, title: plainLine(`${severity}: ${title}`) }, message))
    } else {
      unannotated++
      log(plainLine(`${severity} ${path}:${line} ${title}: ${message}`))
    }
  }
  if (unannotated > 0)
    warn(
      `GitHub shows ${MAX_PER_LEVEL} annotations of each level for a step and 50 for a job, so only the log has the other ${plural(unannotated, 'finding')}.`,
    )
}

function formatCommand(level: string, properties: Record<string, string | number>, message: string): string {
  const pairs = Object.entries(properties).map(
    ([name, value]) => `${name}=${plainLines(String(value)).replace(/[%\n:,]/g, encodeURIComponent)}`,
  )
  return `::${level} ${pairs.join(',')}::${plainLines(message).replace(/[%\n]/g, encodeURIComponent)}`
}
