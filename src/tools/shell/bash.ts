import type { HostProcess } from '../../api/host.js'
import type { BashInput, BashOutput } from '../../api/tool-io.js'
import type { ToolSpec } from '../../api/wire.js'
import type { Variables } from '../../config/index.js'
import { shellFacts } from '../../permissions/shell/index.js'
import { defineTool, type Tool, type ToolContext, ToolError } from '../../ports/tool.js'
import { LONGEST_TIMER_MS } from '../../util/deadline.js'
import { isWithin } from '../../util/paths.js'
import { formatSize } from '../files/paths.js'
import { newId, runInBackground } from './background.js'
import { canRunInBackground, MAX_BACKGROUND_SHELLS, trackBackgroundShell } from './background-limit.js'
import { startShell, watchShell } from './command.js'
import { describeFailure, foundNothing } from './exit-status.js'
import { OutputCollector } from './output.js'

const DEFAULT_TIMEOUT_MS = 120_000
const MAX_TIMEOUT_MS = 600_000
const MAX_INLINE_BYTES = 30_000
const NOTICE_CHARS = 500
/** Words and quotes only: nothing that could run a second command. */
const ONE_PLAIN_COMMAND = /^[^;&|<>()`$\n]*$/
const BLOCKED =
  /read-only|permission denied|not permitted|no such file|busy|unreachable|resolve|connect|EROFS|EAI_AGAIN/i
const SANDBOX_HINT =
  '(It ran in a sandbox, which limits the files and network that it can reach. ' +
  'Outside the working directories, only $TMPDIR keeps files from one command to the next.)'

const DESCRIPTION =
  'Run a command in bash, and get its output (stdout and stderr together) and any non-zero exit code. ' +
  'Each call is a new shell with no stdin or terminal: only the current directory carries over, so set variables in ' +
  'the command that needs them, and pass flags that avoid prompts and editors. Long output is cut to its start and ' +
  'end, and saved whole in a file that you can Read or Grep. To read, find, search or change files, use Read, Glob, ' +
  'Grep, Edit and Write if you have them. Start servers and long jobs with run_in_background, not "&"; you are told ' +
  'when one ends, so do not poll or sleep. Everything that you start is ended with the session.'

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
const usualBash = createBash({ defaultMs: DEFAULT_TIMEOUT_MS, maxMs: MAX_TIMEOUT_MS }, false)

/** `canLeaveSandbox` is for a query whose sandbox the model may ask to leave. */
export function bashTool(variables: Variables, canLeaveSandbox = false): Tool {
  const { BASH_DEFAULT_TIMEOUT_MS: givenDefault, BASH_MAX_TIMEOUT_MS: givenMax } = variables
  if (!givenDefault && !givenMax && !canLeaveSandbox) return usualBash
  const maxMs = Math.min(givenMax || Math.max(givenDefault ?? 0, MAX_TIMEOUT_MS), LONGEST_TIMER_MS)
  return createBash({ defaultMs: Math.min(givenDefault || DEFAULT_TIMEOUT_MS, maxMs), maxMs }, canLeaveSandbox)
}

function createBash(timeouts: Timeouts, canLeaveSandbox: boolean): Tool {
  const properties = { ...describeInput(timeouts), ...(canLeaveSandbox && { dangerouslyDisableSandbox: OPT_OUT }) }
  const spec: ToolSpec = {
    name: 'Bash',
    description: DESCRIPTION,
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
    run(input, context) {
      const confined = isConfined(input, context)
      if (input.run_in_background) return runInBackground(input, confined, context)
      return run(input, confined, Math.min(input.timeout || timeouts.defaultMs, timeouts.maxMs), context)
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

async function run(input: BashInput, confined: boolean, timeoutMs: number, context: ToolContext): Promise<BashOutput> {
  const { workspace, signal } = context
  const maxInline = Math.min(MAX_INLINE_BYTES, Math.max(context.maxResultChars - NOTICE_CHARS, NOTICE_CHARS))
  const output = new OutputCollector(workspace.host, maxInline, () => workspace.spillPath(`${newId()}.output`))
  const shell = await startShell({ command: input.command, confined, background: false }, context)
  const end = await watchShell(shell, output, timeoutMs, signal)
  const { text, file } = await output.finish()
  signal.throwIfAborted()
  if (end.leftChildren && !end.stopped) keepOrEnd(shell, context)
  if (end.cwd !== undefined && end.cwd !== context.agent.cwd) await moveTo(end.cwd, context)

  const result: BashOutput = { stdout: text, stderr: '', interrupted: false, isImage: false }
  if (file) Object.assign(result, { persistedOutputPath: file.path, persistedOutputSize: file.size })
  if (foundNothing(input.command, end, text)) return { ...result, returnCodeInterpretation: 'No matches found' }
  const fault = describeFailure(end, timeoutMs)
  if (!fault) return result
  const hint = confined && BLOCKED.test(text) ? `\n${SANDBOX_HINT}` : ''
  throw new ToolError(`${fault}\n${present(result)}${hint}`)
}

function keepOrEnd(shell: HostProcess, context: ToolContext): void {
  if (canRunInBackground(context.workspace)) {
    trackBackgroundShell(shell, context.workspace)
  } else {
    shell.kill()
    context.note(
      `What that command left running was ended, because ${MAX_BACKGROUND_SHELLS} others are running already.`,
    )
  }
}

async function moveTo(reported: string, context: ToolContext): Promise<void> {
  const { workspace, agent } = context
  // The command can write any report it likes, and later permission checks start from this directory.
  const cwd = reported.startsWith('/') ? await workspace.host.realPath(reported).catch(() => '') : ''
  const isInside = workspace.directories().some((folder) => isWithin(cwd, folder))
  agent.cwd = isInside ? cwd : workspace.root
  if (!isInside) context.note(`The shell left the working directories, so its next command starts in ${agent.cwd}.`)
}

function present(output: BashOutput): string {
  const { backgroundTaskId: id, persistedOutputPath: path, persistedOutputSize: size = 0 } = output
  if (id) return `Running in the background as task ${id}. Its output is going to ${path} (Read it for progress).`
  const text = [output.stdout, output.stderr].filter((part) => part.trim() !== '').join('\n')
  if (path) return `All ${formatSize(size)} of the output is in ${path} (Read or Grep it). Its start and end:\n${text}`
  return text || `(${output.returnCodeInterpretation ?? 'No output'})`
}
