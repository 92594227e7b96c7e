// The review agent: a query that can only read, and only within the project.
import { randomUUID } from 'node:crypto'
import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { delimiter, isAbsolute, join } from 'node:path'
import type { ModelSpec } from '../api/provider.js'
import { type Options, query, type SDKMessage } from '../index.js'
import { isHidden } from '../permissions/index.js'
import { setupOf } from '../query/setup.js'
import { CHARS_PER_TOKEN } from '../transcript/tokens.js'
import { onAbort } from '../util/abort.js'
import type { Environment } from '../util/objects.js'
import { AuditLog } from './audit.js'
import { check } from './findings.js'
import { assignmentOf, delegationOf, namesOf, READ_TOOLS, SCHEMA, SYSTEM_PROMPT, subagentsFor } from './prompt.js'
import type { Report } from './report.js'
import { type Scope, type Surroundings, scopeOfChange, scopeOfFiles, targetOf } from './scope.js'
import { type Limits, Supervisor } from './supervisor.js'

export const DEFAULT_LIMITS = { maxTurns: 50, maxBudgetUsd: 2 }

/** Of a diff in the prompt. It never takes more than a quarter of the window. */
const MAX_PROMPT_CHARS = 100_000

const CONFINED: Options = {
  trustProject: false,
  settingSources: ['user', 'project'],
  permissionMode: 'dontAsk',
  strictMcpConfig: true,
  // A CI job's token is in .git/config.
  disallowedTools: ['Edit', 'Write', 'Bash', 'Read(.git)', 'Read(.env)', 'Read(.env.local)', 'Read(.env.*.local)'],
  // The user's own hooks would run in the stranger's folder, where `npm test` runs the stranger's code.
  settings: { disableAllHooks: true, permissions: { blockReadsOutsideWorkingDirectories: true } },
  sandbox: { enabled: false },
}

export interface Request extends Partial<Limits> {
  cwd: string
  paths: readonly string[]
  diff?: string
  model?: string
  /** By default, for a large review only. */
  subagents?: boolean
  auditLog?: string
  signal: AbortSignal
}

export interface Observer {
  begin(scope: Scope, model: ModelSpec, limits: Limits): void
  see(message: SDKMessage, soFar: Pick<Report, 'turns' | 'costUsd'>): void
  warn(text: string): void
}

interface Plan {
  request: Request
  scope: Scope
  model: ModelSpec
  limits: Limits
  options: Options
  surroundings: Surroundings
  audit: AuditLog
  /** A folder that the agent may read, for a diff that is too long for the prompt. */
  scratch?: string
}

/** Rejects if the review cannot begin. What goes wrong later is a shortfall in the report. */
export async function review(request: Request, observer: Observer): Promise<Report> {
  const { diff, signal } = request
  const target = await targetOf(request.cwd, request.paths)
  const sessionId = randomUUID()
  const options = { ...CONFINED, cwd: target.root, model: request.model, sessionId }
  const { runtime, model } = await setupOf({ ...options, stderr: () => {} })
  const limits = limitsOf(request, model)

  const isDenied = (path: string): boolean => isHidden(runtime.run.authority.policy, path)
  const surroundings = { env: withAbsolutePath(runtime.workspace.environment.inherited), signal, isDenied }
  const scope = await (diff === undefined
    ? scopeOfFiles(target, surroundings)
    : scopeOfChange(target, diff, surroundings))
  if (scope.files.length === 0) return emptyReport(scope, model)

  const audit = await (request.auditLog
    ? AuditLog.open(request.auditLog)
    : AuditLog.openDefault(runtime.places.configDir, sessionId))
  const plan: Plan = { request, scope, model, limits, options, surroundings, audit }
  try {
    if ((scope.change?.patch.length ?? 0) > roomFor(model))
      plan.scratch = await realpath(await mkdtemp(join(tmpdir(), 'agent-kernel-review-')))
    observer.begin(scope, model, limits)
    return { ...emptyReport(scope, model), ...(await carryOut(plan, observer)), sessionId, auditLog: audit.path }
  } finally {
    await Promise.all([audit.close(), plan.scratch && rm(plan.scratch, { recursive: true, force: true })])
  }
}

/** Programs are started in the project, so an empty or relative entry of PATH would find the project's own `git`. */
function withAbsolutePath({ PATH = '', ...rest }: Environment): Environment {
  const folders = PATH.split(delimiter).filter(isAbsolute)
  return folders.length > 0 ? { ...rest, PATH: folders.join(delimiter) } : rest
}

function limitsOf({ maxTurns = DEFAULT_LIMITS.maxTurns, maxBudgetUsd }: Request, model: ModelSpec): Limits {
  if (model.price) return { maxTurns, maxBudgetUsd: maxBudgetUsd ?? DEFAULT_LIMITS.maxBudgetUsd }
  if (maxBudgetUsd === undefined) return { maxTurns }
  throw new Error(
    `--max-budget-usd cannot be kept, because the price of ${model.id} is unknown. Set AGENT_KERNEL_PRICE to "input,output" in dollars per million tokens.`,
  )
}

function roomFor({ contextWindow }: ModelSpec): number {
  return Math.min(MAX_PROMPT_CHARS, (contextWindow / 4) * CHARS_PER_TOKEN)
}

async function carryOut(plan: Plan, observer: Observer): Promise<Partial<Report>> {
  const { request, scope, model, limits, surroundings, audit, scratch } = plan
  const patchFile = scratch && join(scratch, 'changes.diff')
  if (patchFile) await writeFile(patchFile, scope.change?.patch ?? '')
  const assignment = assignmentOf(scope, roomFor(model), patchFile)
  const agents = (request.subagents ?? scope.isLarge) ? subagentsFor(limits.maxTurns) : undefined
  const supervisor = new Supervisor({
    ...limits,
    root: scope.root,
    model,
    assignment,
    agents: Object.keys(agents ?? {}),
    shown: scope.change && !patchFile ? scope.change.patched : [],
    audit,
    check: (findings) => check(findings, scope.root, surroundings),
  })

  const abortController = new AbortController()
  const stopListening = onAbort(request.signal, () => abortController.abort())
  const options: Options = {
    ...plan.options,
    ...limits,
    systemPrompt: SYSTEM_PROMPT,
    outputFormat: { type: 'json_schema', schema: SCHEMA },
    tools: agents ? [...READ_TOOLS, 'Agent'] : READ_TOOLS,
    agents,
    additionalDirectories: scratch ? [scratch] : [],
    hooks: supervisor.hooks,
    title: `Review of ${request.diff === undefined ? namesOf(scope.paths) : `the changes since ${request.diff}`}`,
    forwardSubagentText: true,
    stderr: (text) => observer.warn(text),
    abortController,
  }
  let failure: unknown
  try {
    const prompt = agents ? `${assignment}\n\n${delegationOf(Object.keys(agents))}` : assignment
    for await (const message of query({ prompt, options })) {
      supervisor.see(message)
      observer.see(message, supervisor)
    }
  } catch (error) {
    failure = request.signal.aborted ? 'It was interrupted.' : error
  }
  stopListening()

  const { answer, turns, costUsd, filesRead } = supervisor
  const shortfalls = [...shortfallsOf(scope), ...supervisor.shortfalls(failure)]
  const files = { ...filesOf(scope), read: scope.files.filter((file) => filesRead.has(file)).length }
  return { complete: shortfalls.length === 0, shortfalls, ...answer, files, turns, costUsd }
}

function emptyReport(scope: Scope, model: ModelSpec): Report {
  const shortfalls = shortfallsOf(scope)
  return {
    version: 1,
    complete: shortfalls.length === 0,
    shortfalls,
    findings: [],
    unverified: [],
    root: scope.root,
    files: filesOf(scope),
    model: model.id,
    turns: 0,
    costUsd: 0,
    sessionId: null,
    auditLog: null,
  }
}

function shortfallsOf({ files, denied, change }: Scope): string[] {
  if (denied.length === 0) return []
  if (files.length === 0) return ['Deny rules cover every file that was to be reviewed.']
  return change?.altersRules ? ['The change alters .claude/settings.json, and deny rules keep part of it out.'] : []
}

function filesOf({ files, denied, skipped }: Scope): Report['files'] {
  return { total: files.length, read: 0, denied, skipped }
}
