import type { BashInput, BashOutput } from '../../api/tool-io.js'
import { readVariables } from '../../config/index.js'
import type { Task, TaskEnd } from '../../ports/tasks.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { LONGEST_TIMER_MS } from '../../util/deadline.js'
import { head } from '../../util/text.js'
import { canRunInBackground, MAX_BACKGROUND_SHELLS, trackBackgroundShell } from './background-limit.js'
import { watchShell } from './command.js'
import { describeFailure } from './exit-status.js'
import { startShell } from './launch.js'
import { OutputCollector } from './output.js'

const MAX_NEW_OUTPUT_BYTES = 30_000

/** How much of each command's output TaskOutput has given. */
const bytesRead = new WeakMap<Task, number>()

export async function runInBackground(input: BashInput, confined: boolean, context: ToolContext): Promise<BashOutput> {
  const { workspace, tasks, toolUseId } = context
  const { command } = input
  const variables = readVariables({ ...workspace.environment.inherited, ...workspace.environment.env })
  if (variables.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS) {
    throw new ToolError('Background commands are turned off here. Run it without run_in_background.')
  }
  if (!canRunInBackground(workspace)) {
    throw new ToolError(`${MAX_BACKGROUND_SHELLS} commands are running in the background already. Stop one first.`)
  }
  const id = newId()
  const outputFile = await workspace.spillPath(`${id}.output`)
  await workspace.host.writeFile(outputFile, new Uint8Array(), { private: true })
  context.signal.throwIfAborted()
  const shell = await startShell({ command, confined, background: true }, context)
  trackBackgroundShell(shell, workspace)
  const description = input.description || head(command, 200)
  const timeoutMs = input.timeout ? Math.min(input.timeout, LONGEST_TIMER_MS) : undefined

  tasks.start({ id, type: 'local_bash', toolUseId, description, outputFile, command }, async (signal) => {
    const output = new OutputCollector(workspace.host, 0, async () => outputFile)
    const end = await watchShell(shell, output, timeoutMs, signal)
    await output.finish()
    return taskEnd(description, end.stopped === 'abort', describeFailure(end, timeoutMs))
  })
  return {
    stdout: '',
    stderr: '',
    interrupted: false,
    isImage: false,
    backgroundTaskId: id,
    persistedOutputPath: outputFile,
  }
}

/** What a command has printed since the last such call. Of a long text it gives the end, where the outcome is. */
export async function readNewOutput(task: Task, { workspace: { host }, maxResultChars }: ToolContext): Promise<string> {
  const file = await host.stat(task.outputFile)
  if (!file) return `(${task.outputFile} has been removed)`
  const from = Math.min(bytesRead.get(task) ?? 0, file.size)
  const offset = Math.max(from, file.size - Math.min(MAX_NEW_OUTPUT_BYTES, Math.floor(maxResultChars / 2)))
  const bytes = await host.readFile(task.outputFile, { offset, length: file.size - offset })
  bytesRead.set(task, offset + bytes.length)
  const text = Buffer.from(bytes).toString().trimEnd()
  return offset > from ? `[${offset - from} bytes before this are in ${task.outputFile}]\n${text}` : text
}

export function newId(): string {
  return `b${crypto.randomUUID().slice(0, 8)}`
}

function taskEnd(description: string, wasStopped: boolean, fault: string | undefined): TaskEnd {
  const subject = `The background command "${description}"`
  if (wasStopped) return { status: 'stopped', summary: `${subject} was stopped.` }
  if (fault) return { status: 'failed', summary: `${subject} failed. ${fault}` }
  return { status: 'completed', summary: `${subject} ended with exit code 0.` }
}
