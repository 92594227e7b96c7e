// What a review came to. `--format json` prints a `Report` as it is, so its fields are a promise.

/**
 * The gravest first. `HIGH` is a security hole, lost data, or a crash or hang in normal use. `MED` is a wrong result,
 * leak or stall that needs unusual conditions. `LOW` works, but is likely to cause a fault.
 */
export const SEVERITIES = ['HIGH', 'MED', 'LOW'] as const

export type Severity = (typeof SEVERITIES)[number]

/** Few and fixed, because a finding's id and its SARIF rule are made from one. */
export const CATEGORIES = {
  security: 'Injection, a missing access check, an exposed secret or another way in for an attacker',
  correctness: 'A wrong result, lost data or a crash',
  reliability: 'A hang, a race, a leak or an error that is not handled',
  performance: 'Time or memory that grows faster than the job needs',
  maintainability: 'Code that is likely to mislead whoever changes it next',
} as const

export type Category = keyof typeof CATEGORIES

/** A finding as the model gave it. */
export interface Claim {
  severity: Severity
  category: Category
  title: string
  /** From the project's root. */
  file: string
  line: number
  endLine: number
  quote: string
  problem: string
  /** Prose or code, of any number of lines. */
  fix?: string
  /** The model was in doubt, and no second look has settled it. */
  uncertain?: true
}

/** A claim whose place exists. Its `quote` is the file's own text from `line` to `endLine`. */
export interface Finding extends Claim {
  /** Made from the file, the category and the code, so that it outlasts moved lines and new wording. */
  id: string
  /**
   * The quoted lines are ones that the change deleted, and these were their numbers in the base commit. `line` is then
   * where they stood in today's file, or the same number if the file is gone.
   */
  deleted?: { line: number; endLine: number }
  /** What the second look came to, if one was wanted. */
  secondLook?: 'confirmed' | 'unsure' | 'failed'
  /** What it saw. */
  secondLookReason?: string
}

export type WithReason<Subject> = Subject & { reason: string }

/** A file is read when all of it, or all of its hunks, was in requests to which the model gave its final report. */
export interface FileLedger {
  /** The files that were to be reviewed: `read` of them were, and the others are `unread`. */
  total: number
  read: number
  unread: WithReason<{ file: string }>[]
  /** Left out as vendored, generated and the like, or by a pattern. */
  excluded: WithReason<{ file: string }>[]
  /** Left out, because a deny rule covers them. */
  denied: string[]
  /** Left out, because they are not text: binary files, submodules and the like. */
  skipped: string[]
}

export interface Report {
  version: 1
  /**
   * Every file was read, no decisive finding lacks a place, the audit log is whole, and deny rules did not hide the
   * project, or part of a change that also alters them.
   */
  complete: boolean
  /** Why it is not complete. */
  shortfalls: string[]
  /** The ones that count for `--fail-on`, the gravest first. Those of the five lists below do not. */
  findings: Finding[]
  /** Their place does not exist. */
  unverified: WithReason<Claim>[]
  /** A second look showed them to be wrong. */
  disproved: WithReason<Finding>[]
  /** In a review of a change, faults that it did not cause. */
  preexisting: Finding[]
  /** They are in the baseline. */
  known: Finding[]
  /** A comment in the code dismisses them, or their file is excluded. */
  dismissed: WithReason<Finding>[]
  root: string
  /** The path from the repository's root to `root`: empty, or ending in a slash. */
  pathPrefix: string
  /** The commits of a change. What is not yet committed was reviewed too. */
  change: { base: string; head: string } | null
  /** The threshold, from the flag or the config file. */
  failOn: Severity | null
  files: FileLedger
  model: string
  /** The replies of all agents together. */
  turns: number
  /** `null` if the model's price is unknown. */
  costUsd: number | null
  /** The first group's session. `null`, like `auditLog`, if there was nothing to ask the model. */
  sessionId: string | null
  auditLog: string | null
}

export function reaches(findings: readonly Claim[], severity: Severity): boolean {
  return findings.some((finding) => rank(finding.severity) <= rank(severity))
}

export function rank(severity: Severity): number {
  return SEVERITIES.indexOf(severity)
}
