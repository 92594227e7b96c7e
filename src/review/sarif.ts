import { pathToFileURL } from 'node:url'
import { plainText } from '../presentation/plain.js'
import { VERSION } from '../util/version.js'
import { type Finding, type Report, rankOf, SEVERITIES, type Severity } from './report.js'

const SCHEMA = 'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json'

const RULES: Record<Severity, { level: string; text: string }> = {
  HIGH: { level: 'error', text: 'A security hole, lost data or a crash' },
  MED: { level: 'warning', text: 'Wrong behaviour in some cases' },
  LOW: { level: 'note', text: 'Code that is hard to maintain' },
}

/** The report as a log of SARIF 2.1.0. */
export function sarifOf(report: Report): object {
  const { complete, shortfalls, findings, unverified, root, files, model, turns, costUsd, sessionId } = report
  const rules = SEVERITIES.map((id) => ({
    id,
    shortDescription: { text: RULES[id].text },
    defaultConfiguration: { level: RULES[id].level },
  }))
  const toolExecutionNotifications = [
    ...shortfalls.map((text) => notice('error', text)),
    ...unverified.map(({ severity, file, line, reason, problem }) =>
      notice('warning', `A ${severity} finding at ${file}:${line} is left out, because ${reason}: ${problem}`),
    ),
    ...files.denied.map((file) => notice('note', `A deny rule kept ${file} out of the review.`)),
    ...files.skipped.map((file) => notice('note', `${file} has changed, but is not text that can be reviewed.`)),
  ]
  const run = {
    tool: { driver: { name: 'agent-kernel', semanticVersion: VERSION, rules } },
    originalUriBaseIds: { PROJECTROOT: { uri: pathToFileURL(`${root}/`).href } },
    invocations: [{ executionSuccessful: complete, toolExecutionNotifications }],
    // In SARIF an empty list says that the code is clean, and no list says that the tool could not tell.
    results: complete || findings.length > 0 ? findings.map(resultOf) : undefined,
    properties: { model, turns, costUsd, sessionId, filesTotal: files.total, filesRead: files.read },
  }
  return { $schema: SCHEMA, version: '2.1.0', runs: [run] }
}

function resultOf({ severity, file, line, problem, fix }: Finding): object {
  const uri = file.split('/').map(encodeURIComponent).join('/')
  const physicalLocation = { artifactLocation: { uri, uriBaseId: 'PROJECTROOT' }, region: { startLine: line } }
  return {
    ruleId: severity,
    ruleIndex: rankOf(severity),
    level: RULES[severity].level,
    message: messageOf(`${problem || RULES[severity].text}${fix ? `\nFix: ${fix}` : ''}`),
    locations: [{ physicalLocation }],
  }
}

function notice(level: string, text: string): object {
  return { level, message: messageOf(text) }
}

/** Viewers turn `[words](address)` into a link. */
function messageOf(text: string): { text: string } {
  return { text: plainText(text).replaceAll('](', '] (') }
}
