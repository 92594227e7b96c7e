import type { HostProcess } from '../../api/host.js'
import type { BashInput, BashOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { isWithin } from '../../util/paths.js'
import { newId } from './background.js'
import { canRunInBackground, MAX_BACKGROUND_SHELLS, trackBackgroundShell } from './background-limit.js'
import { watchShell } from './command.js'
import { describeFailure, foundNothing } from './exit-status.js'
import { startShell } from './launch.js'
import { LiveOutput } from './live-output.js'
import { OutputCollector } from './output.js'
import { present } from './present.js'

export { runInBackground } from './background.js'

const MAX_INLINE_BYTES = 30_000
const NOTICE_CHARS = 500
const BLOCKED =
  /read-only|permission denied|not permitted|no such file|busy|unreachable|resolve|connect|EROFS|EAI_AGAIN/i
const SANDBOX_HINT =
  '(It ran in a sandbox, which limits the files and network that it can reach. ' +
  'Outside the working directories, only $TMPDIR keeps files from one command to the next.)'

export async function runInForeground(
  input: BashInput,
  confined: boolean,
  timeoutMs: number,
  context: ToolContext,
): Promise<BashOutput> {
  const { workspace, signal } = context
  const maxInline = Math.min(MAX_INLINE_BYTES, Math.max(context.maxResultChars - NOTICE_CHARS, NOTICE_CHARS))
  const output = new OutputCollector(workspace.host, maxInline, () => workspace.spillPath(`${newId()}.output`))
  const shell = await startShell({ command: input.command, confined, background: false }, context)
  const live = context.reportOutput && new LiveOutput(context.reportOutput)
  const end = await watchShell(shell, output, timeoutMs, signal, live)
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
