// Carries a plan out. Code deals out the work and holds the findings; the model only reads and judges.
import { randomUUID } from 'node:crypto'
import { plural } from '../util/text.js'
import { AgentPool, type ReviewJob } from './agents.js'
import { AuditLog } from './audit.js'
import { Budget } from './budget.js'
import { type FindingLists, Findings } from './findings.js'
import { Ledger } from './ledger.js'
import { FindingLocator } from './locator.js'
import type { Observer } from './observer.js'
import type { Plan } from './plan.js'
import { type FileLedger, type Report, reaches } from './report.js'
import { createSearchJob } from './search.js'
import { createVerifyJob } from './verify.js'

/** Where a project's deny rules come from. The folder itself changes if it is a link. */
const RULE_SOURCES = ['.claude', '.claude/settings.json']

/** Rejects only if the audit log cannot be opened. What goes wrong later is a shortfall in the report. */
export async function review(
  plan: Plan,
  auditPath: string | undefined,
  observer: Observer,
  signal: AbortSignal,
): Promise<Report> {
  const { root, subject, scope, groups, config } = plan
  const { model } = config
  const ledger = new Ledger(scope)
  const locator = new FindingLocator(root, subject.pathPrefix, scope.files, config.isReadDenied)
  const findings = new Findings(locator, plan.triage, Boolean(subject.change), (each) => observer.onFinding?.(each))
  const budget = new Budget(plan.maxBudgetUsd ?? Infinity)

  function* searches(): Generator<ReviewJob> {
    for (const group of groups) {
      yield createSearchJob(group, plan, findings, (failure, hasRun) => {
        ledger.record(group, failure)
        if (hasRun) observer.onGroupEnd?.(group, failure)
      })
    }
  }
  function* checks(): Generator<ReviewJob> {
    const wanted = findings.counted.filter(({ finding }) => plan.verify === 'all' || finding.severity === 'HIGH')
    for (const [index, entry] of wanted.entries())
      yield createVerifyJob(entry, index + 1, plan, (name) => observer.onSecondLook?.(entry, name))
  }

  const audit = groups.length > 0 ? await openAuditLog(auditPath, config.configDir) : undefined
  const pool = audit && new AgentPool(plan, budget, audit, observer, signal)
  if (pool) {
    const { filesTotal } = ledger
    observer.onStart?.(plan, () => ({ filesRead: ledger.filesRead, filesTotal, spentUsd: budget.spentUsd }))
    try {
      await pool.run(searches())
      if (plan.verify !== 'none') await pool.run(checks())
    } finally {
      await audit.close()
    }
  }

  const [lists, files] = [findings.toLists(), ledger.toReport()]
  const shortfalls = [...new Set([...ledger.failures, ...findShortfalls(plan, lists, files)])]
  if (audit?.failure && !shortfalls.includes(audit.failure)) shortfalls.push(audit.failure)
  return {
    version: 1,
    complete: shortfalls.length === 0 && files.unread.length === 0,
    shortfalls,
    ...lists,
    root,
    pathPrefix: subject.pathPrefix,
    change: subject.change ? { base: subject.change.base, head: subject.change.head } : null,
    failOn: plan.failOn ?? null,
    files,
    model: model.id,
    turns: pool?.turns ?? 0,
    costUsd: model.price || !pool ? budget.spentUsd : null,
    sessionId: audit?.sessionId ?? null,
    auditLog: audit?.path ?? null,
  }
}

function openAuditLog(path: string | undefined, configDir: string): Promise<AuditLog> {
  return path ? AuditLog.open(path, randomUUID()) : AuditLog.openDefault(configDir, randomUUID())
}

function findShortfalls(
  { subject, scope, failOn }: Plan,
  { findings, unverified }: FindingLists,
  files: FileLedger,
): string[] {
  const shortfalls = [...subject.shortfalls]
  if (scope.unreadable.length > 0)
    shortfalls.push(`${plural(scope.unreadable.length, 'file')} could not be read. Use --exclude if that is right.`)
  if (files.denied.length > 0 && files.total === 0)
    shortfalls.push('Deny rules cover every file that was to be reviewed.')
  else if (files.denied.length > 0 && RULE_SOURCES.some((path) => subject.change?.touched.has(path)))
    shortfalls.push('The change alters .claude/settings.json, and deny rules keep part of it out.')

  // Had its place been found, the review would have failed. So it cannot pass.
  const threshold = failOn ?? 'HIGH'
  if (reaches(unverified, threshold) && !reaches(findings, threshold))
    shortfalls.push('Its gravest finding is malformed, or at a place that does not exist.')
  return shortfalls
}
