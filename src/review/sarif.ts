// The report as a log of SARIF 2.1.0, in the form that GitHub's code scanning reads.
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { plainText } from '../presentation/plain.js'
import { plural } from '../util/text.js'
import { VERSION } from '../util/version.js'
import { CATEGORIES, type Category, type Claim, type Finding, type Report, type Severity } from './report.js'

type Level = 'error' | 'warning' | 'note'

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json'
const LEVELS: Record<Severity, Level> = { HIGH: 'error', MED: 'warning', LOW: 'note' }
const RULE_IDS = Object.keys(CATEGORIES) as Category[]
/** GitHub takes one score for a whole rule. This one it shows as "high". */
const SECURITY_SEVERITY = '8.0'
/** Not `primaryLocationLineHash`, which GitHub's upload action computes, and warns about if ours differs. */
const FINGERPRINT_KEY = 'agentKernelFindingId/v1'

export function toSarif(report: Report): object {
  const { complete, findings, root, pathPrefix, files, model, turns, costUsd, sessionId } = report
  const repository = resolve(root, pathPrefix.replace(/[^/]+/g, '..'))
  const run = {
    tool: { driver: { name: 'agent-kernel', semanticVersion: VERSION, rules: RULE_IDS.map(buildRule) } },
    originalUriBaseIds: { SRCROOT: { uri: pathToFileURL(`${repository}/`).href } },
    columnKind: 'utf16CodeUnits',
    invocations: [{ executionSuccessful: complete, toolExecutionNotifications: buildNotifications(report) }],
    // In SARIF an empty list says that the code is clean, and no list says that the tool could not tell.
    results: complete || findings.length > 0 ? findings.map((each) => buildResult(each, pathPrefix)) : undefined,
    properties: { model, turns, costUsd, sessionId, filesTotal: files.total, filesRead: files.read },
  }
  return { $schema: SCHEMA, version: '2.1.0', runs: [run] }
}

function buildRule(category: Category): object {
  const name = category.replace(/^./, (letter) => letter.toUpperCase())
  const description = `${CATEGORIES[category]}.`
  const isMinor = category === 'maintainability'
  const grade =
    category === 'security'
      ? { 'security-severity': SECURITY_SEVERITY }
      : { 'problem.severity': isMinor ? 'recommendation' : 'warning' }
  return {
    id: category,
    name,
    shortDescription: { text: `${name} fault` },
    fullDescription: { text: description },
    help: { text: `${description} A model reported this, so check it against the code before you apply its fix.` },
    defaultConfiguration: { level: isMinor ? 'note' : 'warning' },
    properties: { tags: [category], ...grade },
  }
}

function buildResult(finding: Finding, pathPrefix: string): object {
  const { id, severity, category, title, file, line, endLine, problem, fix, deleted, uncertain, secondLook } = finding
  const uri = `${pathPrefix}${file}`.toWellFormed().split('/').map(encodeURIComponent).join('/')
  const lines = [
    // The first sentence may be all that shows.
    (title.trim() || CATEGORIES[category]).replace(/(?<![.!?])$/, '.'),
    problem,
    deleted && `The change deleted this code, from line ${deleted.line} of the base commit:\n${finding.quote}`,
    uncertain && 'The model was not sure of this.',
    fix && `Fix: ${fix}`,
  ]
  return {
    ruleId: category,
    ruleIndex: RULE_IDS.indexOf(category),
    level: LEVELS[severity],
    message: buildMessage(lines.filter(Boolean).join('\n')),
    locations: [
      { physicalLocation: { artifactLocation: { uri, uriBaseId: 'SRCROOT' }, region: buildRegion(finding) } },
    ],
    partialFingerprints: { [FINGERPRINT_KEY]: id },
    properties: { severity, line, endLine, deleted, uncertain, secondLook },
  }
}

/** One line, because a pull request's check shows an alert only if all of its lines were changed. */
function buildRegion({ line, quote, deleted }: Finding): object {
  // Deleted code has no extent in today's file, so its region is empty.
  if (deleted) return { startLine: Math.max(line, 1), startColumn: 1, endLine: Math.max(line, 1), endColumn: 1 }
  const lines = quote.split('\n')
  const offset = Math.max(
    lines.findIndex((text) => text.trim()),
    0,
  )
  const endColumn = (lines[offset] ?? '').trimEnd().length + 1
  return { startLine: line + offset, startColumn: 1, endLine: line + offset, endColumn }
}

/** Findings that do not count are here too, because GitHub shows a result even if it is marked as suppressed. */
function buildNotifications(report: Report): object[] {
  const { files, pathPrefix } = report
  const notify = (level: Level, text: string): object => ({ level, message: buildMessage(text) })
  const leaveOut = (level: Level, { severity, file, line, title, problem }: Claim, why: string): object =>
    notify(level, `A ${severity} finding at ${pathPrefix}${file}:${line} is left out (${why}): ${title}\n${problem}`)
  const excluded = files.excluded.length
  return [
    ...report.shortfalls.map((text) => notify('error', text)),
    ...files.unread.map(({ file, reason }) => notify('error', `${pathPrefix}${file} was not read: ${reason}`)),
    ...report.unverified.map((each) => leaveOut('warning', each, `unverified: ${each.reason}`)),
    ...report.disproved.map((each) => leaveOut('note', each, `disproved: ${each.reason}`)),
    ...report.preexisting.map((each) => leaveOut('note', each, 'the change did not cause it')),
    ...report.known.map((each) => leaveOut('note', each, 'it is in the baseline')),
    ...report.dismissed.map((each) => leaveOut('note', each, `dismissed: ${each.reason}`)),
    ...files.denied.map((file) => notify('note', `A deny rule kept ${pathPrefix}${file} out of the review.`)),
    ...files.skipped.map((file) => notify('note', `${pathPrefix}${file} is not text that can be reviewed.`)),
    ...(excluded > 0 ? [notify('note', `The review excluded ${plural(excluded, 'file')}.`)] : []),
  ]
}

/** Viewers turn `[words](address)` into a link. */
function buildMessage(text: string): { text: string } {
  return { text: plainText(text).replaceAll('](', '] (') }
}
