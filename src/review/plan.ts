// All that is settled before the first request: what is reviewed, in which groups, and under which limits.
import { delimiter, isAbsolute, join } from 'node:path'
import { type Options, type ResolvedConfig, resolveConfig } from '../index.js'
import type { Environment } from '../util/objects.js'
import { CHARS_PER_TOKEN, type Estimate, estimateCost } from './budget.js'
import { loadConfig, type ReviewConfig, type VerifyLevel } from './config.js'
import type { Triage } from './findings.js'
import { type Group, makeGroups } from './groups.js'
import { describeChange, writeAssignment, writeSystemPrompt } from './prompt.js'
import type { Severity } from './report.js'
import { loadMarks } from './scope/attributes.js'
import { openChange } from './scope/change.js'
import { createExcluder, type PathRule } from './scope/exclusions.js'
import { loadScope, type Scope } from './scope/index.js'
import { compileGlob } from './scope/patterns.js'
import { openProject } from './scope/project.js'
import type { Subject } from './scope/subject.js'
import { resolveTarget } from './scope/target.js'
import { createTriage, loadBaseline } from './triage.js'

export const DEFAULT_LIMITS = { maxTurns: 50, maxBudgetUsd: 2 }

/** A model reads a long text with less care. A group also never takes more than a quarter of the window. */
const MAX_GROUP_CHARS = 60_000
/** The tools' descriptions, which every request carries. */
const TOOL_CHARS = 4000
const INSTRUCTION_FILE = /(^|\/)(CLAUDE\.md|AGENTS\.md|\.claude\/rules\/.*)$/i

const CONFINED = {
  trustProject: false,
  settingSources: ['user', 'project'],
  permissionMode: 'dontAsk',
  strictMcpConfig: true,
  verbatimPrompts: true,
  // A CI job's token is in .git/config.
  disallowedTools: ['Edit', 'Write', 'Bash', 'Read(.git)', 'Read(.env)', 'Read(.env.local)', 'Read(.env.*.local)'],
  settings: {
    // The user's own hooks would run in the stranger's folder, where `npm test` runs the stranger's code.
    disableAllHooks: true,
    // An answer proves that the code was seen only if no summary can have taken its place.
    autoCompactEnabled: false,
    permissions: { blockReadsOutsideWorkingDirectories: true },
  },
  sandbox: { enabled: false },
} satisfies Options

export interface ReviewRequest {
  cwd: string
  paths: readonly string[]
  diff?: string
  pullRequest?: { title: string; body: string }
  /** The commit that the report will be posted on. */
  expectedHead?: string
  /** In the order given: the last that matches a file decides. */
  globs: readonly { flag: '--exclude' | '--include'; glob: string }[]
  baseline?: string
  failOn?: Severity
  verify?: VerifyLevel
  model?: string
  maxTurns?: number
  maxBudgetUsd?: number
  /** `false` runs one agent at a time. */
  subagents?: boolean
}

export interface Plan {
  root: string
  title: string
  subject: Subject
  scope: Scope
  groups: Group[]
  config: ResolvedConfig
  /** What all of its queries have in common. */
  options: Options
  systemPrompt: string
  /** The old text of the instruction files that a change alters. */
  baseInstructions: string[]
  instructions: ReviewConfig['instructions']
  triage: Triage
  failOn: Severity | undefined
  verify: VerifyLevel
  maxTurns: number
  /** Absent if the model's price is unknown. */
  maxBudgetUsd: number | undefined
  isParallel: boolean
  writeAssignment(group: Group): string
  estimate(prompt: string): Estimate
}

/** Makes no request. Rejects if the review cannot begin. */
export async function planReview(
  request: ReviewRequest,
  warn: (text: string) => void,
  signal: AbortSignal,
): Promise<Plan> {
  const { diff, maxTurns = DEFAULT_LIMITS.maxTurns } = request
  const target = await resolveTarget(request.cwd, request.paths)
  const { root } = target
  const config = await resolveConfig({ ...CONFINED, cwd: root, model: request.model, stderr: warn })
  const maxBudgetUsd = chooseBudget(request, config)

  const surroundings = { env: withAbsolutePath(config.commandEnv), signal, isDenied: config.isReadDenied }
  const subject = await (diff === undefined
    ? openProject(target, surroundings)
    : openChange(target, diff, surroundings, request.expectedHead))
  const { rules, instructions, failOn, verify } = await loadConfig(subject, warn)
  const baseline =
    request.baseline === undefined ? undefined : await loadBaseline(request.baseline, root, subject, warn)
  const ofBaseline = { matches: (path: string) => path === baseline?.path, reason: 'the baseline' }
  const allRules = [ofBaseline, ...rules, ...compileFlags(request, subject, warn)]
  const exclude = createExcluder(allRules, await loadMarks(subject), target.paths)
  const scope = await loadScope(root, subject, exclude, surroundings)
  if (!subject.change && scope.files.length + scope.unreadable.length + scope.denied.length === 0) {
    const paths = target.paths.map((path) => join(root, path)).join(', ')
    const [first] = scope.excluded
    const hint = first ? ` Use --include for files such as ${first.file} (${first.reason}).` : ''
    throw new Error(`There is nothing to review in ${paths}. Empty, binary and git-ignored files do not count.${hint}`)
  }

  const groupChars = Math.min(MAX_GROUP_CHARS, Math.floor(config.model.contextWindow / 4) * CHARS_PER_TOKEN)
  const change = subject.change && {
    allPaths: scope.files.map(({ path }) => path),
    description: describeChange(
      [
        ['The pull request', [request.pullRequest?.title, request.pullRequest?.body].join('\n')],
        ['The commit messages', subject.change.messages.join('\n\n')],
      ],
      groupChars / 10,
    ),
  }
  const { claudeMdExcludes, baseInstructions } = await pinInstructions(root, subject, config)
  const systemPrompt = writeSystemPrompt(Boolean(change), baseInstructions)
  const settings = { ...CONFINED.settings, claudeMdExcludes }
  return {
    root,
    title: `Review of ${diff === undefined ? target.paths.join(', ') : `the changes since ${diff}`}`,
    subject,
    scope,
    groups: makeGroups(scope.files, groupChars),
    config,
    options: { ...CONFINED, settings, cwd: root, model: config.modelName, maxTurns },
    systemPrompt,
    baseInstructions,
    instructions,
    triage: createTriage(exclude, baseline),
    failOn: request.failOn ?? failOn,
    verify: request.verify ?? verify ?? 'high',
    maxTurns,
    maxBudgetUsd,
    isParallel: request.subagents ?? true,
    writeAssignment: (group) => writeAssignment(group, instructions, change),
    estimate: (prompt) => estimateCost(TOOL_CHARS + systemPrompt.length + prompt.length, config.model.price),
  }
}

function chooseBudget({ maxBudgetUsd }: ReviewRequest, { model }: ResolvedConfig): number | undefined {
  if (model.price) return maxBudgetUsd ?? DEFAULT_LIMITS.maxBudgetUsd
  if (maxBudgetUsd === undefined) return undefined
  throw new Error(
    `--max-budget-usd cannot be kept, because the price of ${model.id} is unknown. Set AGENT_KERNEL_PRICE to "input,output" in dollars per million tokens.`,
  )
}

function compileFlags({ globs }: ReviewRequest, { paths, change }: Subject, warn: (text: string) => void): PathRule[] {
  return globs.map(({ flag, glob }) => {
    const matches = compileGlob(glob)
    // Most changes touch nothing that a job's standing patterns are about.
    if (!change && !paths.some((path) => matches(path))) warn(`${flag} ${glob} matches no file.`)
    return { matches, reason: flag === '--exclude' ? `${flag} ${glob}` : undefined }
  })
}

/** Swaps the instruction files that a change alters for their text in the base commit. */
async function pinInstructions(
  root: string,
  { change, readTrusted }: Subject,
  { isReadDenied }: ResolvedConfig,
): Promise<{ claudeMdExcludes: string[]; baseInstructions: string[] }> {
  const altered = [...(change?.touched.keys() ?? [])].filter((path) => INSTRUCTION_FILE.test(path))
  const texts = await readTrusted(altered.filter((path) => !isReadDenied(join(root, path))))
  return {
    claudeMdExcludes: altered.map((path) => join(root, path).replace(/[*[\]{}()!\\]/g, '?')),
    baseInstructions: [...texts].map(([path, text]) => `The project's instructions, from ${path}:\n${text}`),
  }
}

/** Programs are started in the project, so an empty or relative entry of PATH would find the project's own `git`. */
function withAbsolutePath({ PATH = '', ...rest }: Environment): Environment {
  const folders = PATH.split(delimiter).filter(isAbsolute)
  return folders.length > 0 ? { ...rest, PATH: folders.join(delimiter) } : rest
}
