import { type Command, InvalidArgumentError, Option } from 'commander'
import { readProcessVariables } from '../../config/index.js'
import { toSafeJson } from '../../presentation/plain.js'
import { Screen } from '../../presentation/screen.js'
import { parseSeverity } from '../../review/claims.js'
import { VERIFY_LEVELS } from '../../review/config.js'
import { gitHubTarget, publish, readPullRequest } from '../../review/github/index.js'
import { toMarkdown } from '../../review/markdown.js'
import { DEFAULT_LIMITS, planReview, type ReviewRequest } from '../../review/plan.js'
import { describePlan, toPreview } from '../../review/preview.js'
import { Progress } from '../../review/progress.js'
import { type Report, reaches, type Severity } from '../../review/report.js'
import { review } from '../../review/review.js'
import { toSarif } from '../../review/sarif.js'
import { summarize, toText } from '../../review/text.js'
import { toEnvironment } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import { createCommand, parse, wholeNumber } from './parsing.js'

const EXIT = { passed: 0, findings: 1, notStarted: 2, incomplete: 3, notDelivered: 4 }

const HELP_FOOTER = `
Examples:
  agent-kernel review src --dry-run
  agent-kernel review --diff origin/main --fail-on high --format sarif > review.sarif

Exit codes:
  0  The review is complete, and no finding reaches --fail-on
  1  A finding reaches --fail-on
  2  The review could not begin
  3  The review is incomplete
  4  It would have been 0, but --github could not post it`

const FORMATS = {
  text: toText,
  json: (report: Report) => `${toSafeJson(report, 2)}\n`,
  sarif: (report: Report) => `${toSafeJson(toSarif(report), 2)}\n`,
  markdown: (report: Report) => `${toMarkdown(report).trimEnd()}\n`,
}

interface ReviewFlags extends Omit<ReviewRequest, 'paths' | 'globs' | 'pullRequest' | 'expectedHead'> {
  format: keyof typeof FORMATS
  auditLog?: string
  dryRun?: boolean
  github?: boolean
  quiet?: boolean
}

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  try {
    return await runReview(args, signal)
  } catch (cause) {
    // Not 1, which a CI job would take for a verdict on the code.
    throw Object.assign(new Error(errorMessage(cause), { cause }), { exitCode: EXIT.notStarted })
  }
}

async function runReview(args: string[], signal: AbortSignal): Promise<number> {
  const globs: ReviewRequest['globs'][number][] = []
  const command = defineCommand(globs)
  if (!parse(command, args)) return EXIT.passed
  const { format, auditLog, dryRun, github, quiet, ...flags } = command.opts<ReviewFlags>()
  if (dryRun && format !== 'text' && format !== 'json') throw new Error('--dry-run prints only text or json.')

  const [output, log] = [new Screen(process.stdout), new Screen(process.stderr)]
  const progress = new Progress(log)
  const warn = (text: string): void => progress.warn(text)
  const variables = readProcessVariables()
  const pullRequest = github || flags.diff !== undefined ? await readPullRequest(variables) : undefined
  const target = github ? gitHubTarget(variables, pullRequest, toEnvironment(process.env)) : undefined
  const diff = flags.diff ?? pullRequest?.baseSha
  const expectedHead = github ? pullRequest?.headSha : undefined
  const plan = await planReview({ ...flags, diff, pullRequest, expectedHead, globs, paths: command.args }, warn, signal)
  if (dryRun) {
    output.write(format === 'json' ? `${toSafeJson(toPreview(plan), 2)}\n` : describePlan(plan))
    return EXIT.passed
  }

  const report = await review(plan, auditLog, quiet ? { warn } : progress, signal).finally(() => progress.end())
  output.write(FORMATS[format](report, output))
  if (format !== 'text' && !(quiet && report.complete)) log.write(`${summarize(report, log)}\n`)
  signal.throwIfAborted()
  const isDelivered =
    !target || (await publish(report, target, { signal, warn, log: (line) => log.write(`${line}\n`) }))
  signal.throwIfAborted()

  if (!report.complete) return EXIT.incomplete
  if (report.failOn && reaches(report.findings, report.failOn)) return EXIT.findings
  return isDelivered ? EXIT.passed : EXIT.notDelivered
}

/** `--exclude` and `--include` go into one list, because their order matters. */
function defineCommand(globs: ReviewRequest['globs'][number][]): Command {
  const { maxTurns, maxBudgetUsd } = DEFAULT_LIMITS
  const addGlob = (flag: '--exclude' | '--include') => (glob: string) => {
    if (!/^\s*[^\s!]/.test(glob)) throw new InvalidArgumentError('Give a glob, such as "docs/**", with no ! before it.')
    globs.push({ flag, glob })
  }
  return createCommand('review')
    .description('Has a model review code. It reads only the project, and changes and runs nothing.')
    .argument('[paths...]', 'files and folders to review (default: the whole project)')
    .option('--diff <ref>', 'review only what has changed since the checkout parted from this git ref')
    .option('-C, --cwd <folder>', "the project's folder", '.')
    .option('--exclude <glob>', 'leave these files out; may be repeated', addGlob('--exclude'))
    .option('--include <glob>', 'bring back files that would be left out; may be repeated', addGlob('--include'))
    .option('--dry-run', 'list the groups, what is left out and the likely cost, and ask no model')
    .addOption(new Option('--format <format>', 'the form of the report').choices(Object.keys(FORMATS)).default('text'))
    .option('--github', 'also post it on the pull request; implies --diff against its base')
    .option('--fail-on <severity>', 'exit with 1 on a finding this grave: high, med or low', severity)
    .option('--baseline <report>', 'hold back the findings that are in this earlier JSON report')
    .addOption(
      new Option('--verify <which>', 'the findings that get a second look (default: high)').choices(VERIFY_LEVELS),
    )
    .option('--model <name>', "a model's id, or an alias such as sonnet")
    .option('--max-turns <count>', `the most replies from each agent (default: ${maxTurns})`, wholeNumber)
    .option('--max-budget-usd <dollars>', `the most to spend (default: ${maxBudgetUsd})`, amount)
    .option('--subagents', 'run several agents at once (the default)')
    .option('--no-subagents', 'run one at a time')
    .option('--audit-log <file>', 'where to append a line for each tool call')
    .option('-q, --quiet', 'show no progress')
    .addHelpText('after', HELP_FOOTER)
}

function severity(text: string): Severity {
  const found = parseSeverity(text)
  if (!found) throw new InvalidArgumentError('Give high, med or low.')
  return found
}

function amount(text: string): number {
  const usd = Number(text.replace(/^\$/, ''))
  if (!(usd > 0 && Number.isFinite(usd))) throw new InvalidArgumentError('Give a number above 0, such as 0.5.')
  return usd
}
