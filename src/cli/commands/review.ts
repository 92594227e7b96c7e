import { InvalidArgumentError, Option } from 'commander'
import { jsonOf } from '../../presentation/plain.js'
import { Screen } from '../../presentation/screen.js'
import { Progress } from '../../review/progress.js'
import { type Report, reaches, SEVERITIES, type Severity } from '../../review/report.js'
import { DEFAULT_LIMITS, type Request, review } from '../../review/review.js'
import { sarifOf } from '../../review/sarif.js'
import { summaryOf, textOf } from '../../review/text.js'
import { messageOf } from '../../util/text.js'
import { commandNamed, parse, wholeNumber } from './parsing.js'

const EXIT = { passed: 0, findings: 1, notStarted: 2, incomplete: 3 }

const AFTERWORD = `
Examples:
  agent-kernel review src
  agent-kernel review --diff origin/main --fail-on high --format sarif > review.sarif

Exit codes:
  0  The review is complete, and no finding reaches --fail-on
  1  A finding reaches --fail-on
  2  The review could not begin
  3  The review is incomplete`

interface Flags extends Omit<Request, 'paths' | 'signal'> {
  format: 'text' | 'json' | 'sarif'
  failOn?: Severity
  quiet?: boolean
}

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  try {
    return await runReview(args, signal)
  } catch (cause) {
    // Not 1, which a CI job would take for a verdict on the code.
    throw Object.assign(new Error(messageOf(cause), { cause }), { exitCode: EXIT.notStarted })
  }
}

async function runReview(args: string[], signal: AbortSignal): Promise<number> {
  const { maxTurns, maxBudgetUsd } = DEFAULT_LIMITS
  const command = commandNamed('review')
    .description('Has a model review code. It reads only the project, and changes and runs nothing.')
    .argument('[paths...]', 'files and folders to review (default: the whole project)')
    .option('--diff <ref>', 'review only what has changed since the checkout parted from this git ref')
    .option('-C, --cwd <folder>', "the project's folder", '.')
    .addOption(
      new Option('--format <format>', 'the form of the report').choices(['text', 'json', 'sarif']).default('text'),
    )
    .option('--fail-on <severity>', 'exit with 1 on a finding this grave: high, med or low', severity)
    .option('--model <name>', "a model's id, or an alias such as sonnet")
    .option('--max-turns <count>', `the most replies from each agent (default: ${maxTurns})`, wholeNumber)
    .option('--max-budget-usd <dollars>', `the most to spend (default: ${maxBudgetUsd})`, amount)
    .option('--subagents', 'share the work between two subagents (default: if there is much to review)')
    .option('--no-subagents', 'never do so')
    .option('--audit-log <file>', 'where to append a line for each tool call')
    .option('-q, --quiet', 'show no progress')
    .addHelpText('after', AFTERWORD)
  if (!parse(command, args)) return EXIT.passed

  const { format, failOn, quiet, ...request } = command.opts<Flags>()
  const [output, log] = [new Screen(process.stdout), new Screen(process.stderr)]
  const progress = new Progress(log)
  const observer = quiet ? { begin() {}, see() {}, warn: progress.warn.bind(progress) } : progress
  const report = await review({ ...request, paths: command.args, signal }, observer).finally(() => progress.end())

  output.write(
    format === 'text' ? textOf(report, output) : `${jsonOf(format === 'json' ? report : sarifOf(report), 2)}\n`,
  )
  if (format !== 'text' && !(quiet && report.complete)) log.write(`${summaryOf(report, log)}\n`)
  signal.throwIfAborted()
  return exitCodeOf(report, failOn)
}

function exitCodeOf({ complete, findings }: Report, failOn: Severity | undefined): number {
  if (!complete) return EXIT.incomplete
  return failOn && reaches(findings, failOn) ? EXIT.findings : EXIT.passed
}

function severity(text: string): Severity {
  const name = text.trim().toUpperCase().replace('MEDIUM', 'MED')
  const found = SEVERITIES.find((each) => each === name)
  if (!found) throw new InvalidArgumentError('Give high, med or low.')
  return found
}

function amount(text: string): number {
  const usd = Number(text.replace(/^\$/, ''))
  if (!(usd > 0 && Number.isFinite(usd))) throw new InvalidArgumentError('Give a number above 0, such as 0.5.')
  return usd
}
