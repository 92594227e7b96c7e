// The report as Markdown, and the pieces from which the comments on a pull request are made.
import { dollars } from '../presentation/screen.js'
import { plural } from '../util/text.js'
import { blockText, codeBlock, codeSpan, hasFence, inlineText } from './markdown-text.js'
import type { Claim, Finding, Report } from './report.js'
import { verdict } from './text.js'

/** A part of the report beside the findings. Its items are Markdown. */
export interface ReportSection {
  title: string
  items: string[]
}

export function toMarkdown(report: Report): string {
  const parts = [
    formatHeader(report),
    ...listGaps(report).flatMap(formatList),
    ...report.findings.map((finding) => formatFinding(finding, report.pathPrefix)),
    ...listUncounted(report).flatMap(formatList),
    formatFooter(report),
  ]
  return `${parts.join('\n\n')}\n`
}

export function formatHeader(report: Report): string {
  const heading = `## Code review: ${inlineText(verdict(report))}`
  if (report.complete) return heading
  return `${heading}\n\n> [!WARNING]\n> This review is incomplete. The code may have faults that are not listed here.`
}

export function formatFooter({ files, change, model, costUsd }: Report): string {
  const commit = change ? ` at ${codeSpan(change.head.slice(0, 12))}` : ''
  const cost = costUsd === null ? 'unknown' : dollars(costUsd)
  const by = model ? ` Model: ${codeSpan(model)}.` : ''
  return `Reviewed ${files.read} of ${plural(files.total, 'file')}${commit}.${by} Cost: ${cost}.`
}

export function formatFinding(finding: Finding, pathPrefix: string): string {
  const { severity, title, category, quote, problem, fix } = finding
  const facts = [formatLocation(finding, pathPrefix), category, describeCertainty(finding)]
  return [
    `### ${severity}: ${inlineText(title)}`,
    facts.filter(Boolean).join(' · '),
    quote.trim() && codeBlock(quote),
    blockText(problem),
    fix?.trim() && formatFix(fix),
  ]
    .filter(Boolean)
    .join('\n\n')
}

/** A finding in one line. */
export function formatBrief(claim: Claim | Finding, pathPrefix: string): string {
  return `**${claim.severity}** ${formatLocation(claim, pathPrefix)} ${inlineText(claim.title)}`
}

/** No block at all for an empty list. */
export function formatList({ title, items }: ReportSection): string[] {
  return items.length > 0 ? [`### ${title}`, items.map((item) => `- ${item}`).join('\n')] : []
}

/** What the review should have done and did not. */
export function listGaps({ shortfalls, files, pathPrefix }: Report): ReportSection[] {
  return [
    { title: 'Why it is incomplete', items: shortfalls.map(inlineText) },
    { title: 'Unread files', items: files.unread.map((each) => formatFile(each, pathPrefix)) },
  ]
}

export function listUncounted(report: Report): ReportSection[] {
  const { files, pathPrefix } = report
  const formatClaim = (claim: Claim & { reason?: string }): string =>
    `${formatBrief(claim, pathPrefix)}  \n  ${inlineText(claim.problem)}${claim.reason ? ` (Not counted: ${inlineText(claim.reason)})` : ''}`
  const leftOut = [
    ...files.denied.map((file) => ({ file, reason: 'a deny rule covers it' })),
    ...files.skipped.map((file) => ({ file, reason: 'not text' })),
    ...files.excluded,
  ]
  return [
    { title: 'Unverified: their place does not exist', items: report.unverified.map(formatClaim) },
    { title: 'Disproved by a second look', items: report.disproved.map(formatClaim) },
    { title: 'Preexisting: not caused by this change', items: report.preexisting.map(formatClaim) },
    { title: 'Known from the baseline', items: report.known.map((each) => formatBrief(each, pathPrefix)) },
    { title: 'Dismissed', items: report.dismissed.map(formatClaim) },
    { title: 'Files left out', items: leftOut.map((each) => formatFile(each, pathPrefix)) },
  ]
}

function formatFile({ file, reason }: { file: string; reason: string }, pathPrefix: string): string {
  return `${codeSpan(pathPrefix + file)} (${inlineText(reason)})`
}

function formatLocation(claim: Claim | Finding, pathPrefix: string): string {
  const deleted = 'deleted' in claim ? claim.deleted : undefined
  const { line, endLine } = deleted ?? claim
  const place = codeSpan(`${pathPrefix}${claim.file}:${line}${endLine > line ? `-${endLine}` : ''}`)
  return deleted ? `${place} (deleted)` : place
}

function formatFix(fix: string): string {
  if (hasFence(fix)) return `**Fix:**\n\n${blockText(fix)}`
  // Several bare lines may be code, whose indentation only a block keeps.
  return fix.trim().includes('\n') ? `**Fix:**\n\n${codeBlock(fix)}` : `**Fix:** ${inlineText(fix)}`
}

function describeCertainty({ uncertain, secondLook }: Finding): string | undefined {
  if (secondLook === 'confirmed') return 'confirmed by a second look'
  if (secondLook === 'unsure') return 'a second look could not settle it'
  if (secondLook === 'failed') return `${uncertain ? 'uncertain, and ' : ''}the second look failed`
  return uncertain && 'uncertain'
}
