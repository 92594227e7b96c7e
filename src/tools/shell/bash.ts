import type { BashInput, BashOutput } from '../../api/tool-io.js'
import type { ToolSpec } from '../../api/wire.js'
import type { Variables } from '../../config/index.js'
import { shellFacts } from '../../permissions/shell/index.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import { LONGEST_TIMER_MS } from '../../util/deadline.js'
import { lazy } from '../../util/lazy.js'
import { present } from './present.js'

const DEFAULT_TIMEOUT_MS = 120_000
const MAX_TIMEOUT_MS = 600_000
/** Words and quotes only: nothing that could run a second command. */
const ONE_PLAIN_COMMAND = /^[^;&|<>()`$\n]*$/

const DESCRIPTION =
  'Run a command in bash, and get its output (stdout and stderr together) and any non-zero exit code. ' +
  'Each call is a new shell with no stdin or terminal: only the current directory carries over, so set variables in ' +
  'the command that needs them, and pass flags that avoid prompts and editors. Long output is cut to its start and ' +
  'end, and saved whole in a file that you can Read or Grep. To read, find, search or change files, use Read, Glob, ' +
  'Grep, Edit and Write if you have them.'
const WITH_BACKGROUND =
  'Start servers and long jobs with run_in_background, not "&". If you need ' +
  'the outcome of one, wait for it (with TaskOutput, if you have that) before you answer: the session may end with ' +
  'your answer, and everything that you started is then killed.'
const WITHOUT_BACKGROUND = 'run_in_background is turned off here, so give a long job a larger timeout.'

const loadRunner = lazy(() => import('./run.js'))

interface Timeouts {
  defaultMs: number
  maxMs: number
}

function describeInput({ defaultMs, maxMs }: Timeouts): Record<string, unknown> {
  return {
    command: { type: 'string' },
    description: { type: 'string', description: 'What it does, in a few words, for the user' },
    timeout: {
      type: 'number',
      minimum: 0,
      description: `In ms; the command is then killed. Default ${defaultMs}, at most ${maxMs}`,
    },
    run_in_background: { type: 'boolean', description: 'Return at once with a task id and an output file' },
  }
}

const OPT_OUT = {
  type: 'boolean',
  description: 'Ask to run outside the sandbox. Only after the sandbox has blocked a command that the task needs',
}

/** Shared by most queries, so that its spec is serialised once. */
const usualBash = createBash({ defaultMs: DEFAULT_TIMEOUT_MS, maxMs: MAX_TIMEOUT_MS }, false, true)

/** `canLeaveSandbox` is for a query whose sandbox the model may ask to leave. */
export function bashTool(variables: Variables, canLeaveSandbox = false): Tool {
  const { BASH_DEFAULT_TIMEOUT_MS: givenDefault, BASH_MAX_TIMEOUT_MS: givenMax } = variables
  const hasBackground = !variables.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS
  if (!givenDefault && !givenMax && !canLeaveSandbox && hasBackground) return usualBash
  const maxMs = Math.min(givenMax || Math.max(givenDefault ?? 0, MAX_TIMEOUT_MS), LONGEST_TIMER_MS)
  const defaultMs = Math.min(givenDefault || DEFAULT_TIMEOUT_MS, maxMs)
  return createBash({ defaultMs, maxMs }, canLeaveSandbox, hasBackground)
}

function createBash(timeouts: Timeouts, canLeaveSandbox: boolean, hasBackground: boolean): Tool {
  const properties = { ...describeInput(timeouts), ...(canLeaveSandbox && { dangerouslyDisableSandbox: OPT_OUT }) }
  const spec: ToolSpec = {
    name: 'Bash',
    description: `${DESCRIPTION} ${hasBackground ? WITH_BACKGROUND : WITHOUT_BACKGROUND}`,
    input_schema: { type: 'object', properties, required: ['command'], additionalProperties: false },
  }
  return defineTool<BashInput, BashOutput>({
    spec,
    concurrent: false,
    prepare(input) {
      if (input.command.trim() === '') throw new ToolError('command is empty.')
      if (input.command.includes('\0')) throw new ToolError("A command cannot hold a NUL. Print one with printf '\\0'.")
      return input
    },
    facts(input, context) {
      const { home, host, sandbox } = context.workspace
      const shellContext = {
        cwd: context.agent.cwd,
        home,
        host,
        sandboxed: isConfined(input, context) && sandbox?.autoAllows,
      }
      return shellFacts(input.command, shellContext)
    },
    async run(input, context) {
      const { runInBackground, runInForeground } = await loadRunner()
      const confined = isConfined(input, context)
      if (input.run_in_background) return runInBackground(input, confined, context)
      return runInForeground(input, confined, Math.min(input.timeout || timeouts.defaultMs, timeouts.maxMs), context)
    },
    present,
  })
}

function isConfined(
  { command, dangerouslyDisableSandbox }: BashInput,
  { workspace: { sandbox } }: ToolContext,
): boolean {
  if (!sandbox || (dangerouslyDisableSandbox && sandbox.allowsOptOut)) return false
  const line = command.trim()
  const isExcluded =
    ONE_PLAIN_COMMAND.test(line) && sandbox.excluded.some((start) => `${line} `.startsWith(`${start} `))
  return !isExcluded
}
