// The bodies of our comments, within GitHub's limit on their length.
import { head, plural } from '../../util/text.js'
import {
  formatBrief,
  formatFinding,
  formatFooter,
  formatHeader,
  formatList,
  listGaps,
  listUncounted,
  type ReportSection,
} from '../markdown.js'
import type { Finding, Report } from '../report.js'

/** GitHub takes 65,536 characters. Counting bytes is on the safe side, and the rest is for headings. */
const SUMMARY_BYTES = 60_000
/** So that long lists cannot crowd out the findings. */
const LIST_BYTES = 3000
const MAX_LENGTHS = { title: 200, quote: 1500, problem: 4000, fix: 4000 }

/**
 * A marker counts only as a comment's first line, where the model's words never are. It names the project's folder,
 * so that reviews of several folders can share a pull request. Whoever can post text of their choice as our account can
 * plant one, which can hide a comment but never changes the exit code.
 */
function buildMarker(kind: string, name: string): string {
  return `<!-- agent-kernel:${kind} ${encodeURIComponent(name)} -->`
}

export function findingMarker({ id }: Finding, { pathPrefix }: Report): string {
  return buildMarker('finding', pathPrefix + id)
}

export function summaryMarker({ pathPrefix }: Report): string {
  return buildMarker('summary', pathPrefix || '.')
}

export function readMarker(body: string): string {
  return body.split(/\r?\n/, 1)[0] ?? ''
}

export function buildInlineComment(finding: Finding, report: Report): string {
  return `${findingMarker(finding, report)}\n\n${formatFinding(shorten(finding), report.pathPrefix)}`
}

export function buildReviewBody(count: number, { complete }: Report): string {
  return `${plural(count, 'new finding')}${complete ? '' : ' from an INCOMPLETE review'}. The summary comment has the whole result.`
}

/** Findings with no inline comment are given in full. `overflow` holds those for which there was no room. */
export function buildSummary(report: Report, inline: ReadonlySet<Finding>): { body: string; overflow: Finding[] } {
  const { findings, pathPrefix } = report
  const listBriefly = (title: string, some: Finding[]): string[] =>
    formatCappedList({ title, items: some.map((each) => formatBrief(shorten(each), pathPrefix)) }, 3 * LIST_BYTES)
  const top = [
    summaryMarker(report),
    formatHeader(report),
    ...listGaps(report).flatMap((list) => formatCappedList(list, LIST_BYTES)),
    ...listBriefly(
      'In inline comments',
      findings.filter((each) => inline.has(each)),
    ),
  ]
  const bottom = [...listUncounted(report).flatMap((list) => formatCappedList(list, LIST_BYTES)), formatFooter(report)]

  const others = findings.filter((each) => !inline.has(each))
  const room = SUMMARY_BYTES - 3 * LIST_BYTES - Buffer.byteLength([...top, ...bottom].join('\n\n'))
  const full = takeFitting(
    others.map((each) => formatFinding(shorten(each), pathPrefix)),
    room,
  )
  const overflow = others.slice(full.length)
  const parts = [...top, ...full, ...listBriefly("More findings, in full in the job's log", overflow), ...bottom]
  return { body: parts.join('\n\n'), overflow }
}

function formatCappedList({ title, items }: ReportSection, bytes: number): string[] {
  const shown = takeFitting(items, bytes)
  const rest = items.length - shown.length
  return formatList({ title, items: rest > 0 ? [...shown, `… and ${rest} more`] : shown })
}

/** Whole pieces only: Markdown that is cut could leave code open, or let what it holds take effect. */
function takeFitting(pieces: string[], bytes: number): string[] {
  let used = 0
  return pieces.filter((piece) => {
    used += Buffer.byteLength(piece) + 3
    return used <= bytes
  })
}

function shorten(finding: Finding): Finding {
  const cut = (field: keyof typeof MAX_LENGTHS): string => {
    const text = finding[field] ?? ''
    return text.length > MAX_LENGTHS[field] ? `${head(text, MAX_LENGTHS[field])}…` : text
  }
  return { ...finding, title: cut('title'), quote: cut('quote'), problem: cut('problem'), fix: cut('fix') }
}
