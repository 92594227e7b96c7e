import { finished } from 'node:stream/promises'
import type { HookInput, SyncHookJSONOutput } from '../api/index.js'
import type { Workspace } from '../ports/tool.js'
import { sleep } from '../util/abort.js'
import { isRecord, tryParseJson } from '../util/objects.js'

const MAX_OUTPUT_CHARS = 1_000_000
/** A child that the hook left running may hold its output open for ever. */
const DRAIN_MS = 200
const BLOCKING_EXIT_CODE = 2
const PROGRESS_EVERY_MS = 1000

interface HookStreams {
  stdout: string
  stderr: string
}

export interface CommandResult extends HookStreams {
  code: number | null
}

export async function runCommand(
  hook: { command: string; args?: string[]; env?: Record<string, string> },
  input: HookInput,
  workspace: Workspace,
  signal: AbortSignal,
  onProgress?: (soFar: HookStreams) => void,
): Promise<CommandResult> {
  const { host, root, environment } = workspace
  const env = { ...environment.env, ...hook.env, CLAUDE_PROJECT_DIR: root }
  const argv = hook.args
    ? [hook.command, ...hook.args].map((word) => withFolders(word, env))
    : ['bash', '-c', hook.command]
  const child = await host.spawn({ ...environment, argv, cwd: root, env, stdin: true }, signal)
  // What it leaves running ends with the query.
  workspace.atEnd(() => child.kill())
  let output: HookStreams | undefined = { stdout: '', stderr: '' }
  let reported: HookStreams | undefined = output
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (chunk: string) => {
      if (output && output[name].length < MAX_OUTPUT_CHARS) output = { ...output, [name]: output[name] + chunk }
    })
  }
  const progress = setInterval(() => {
    if (!output || output === reported) return
    reported = output
    onProgress?.(output)
  }, PROGRESS_EVERY_MS)
  // A hook need not read its input.
  child.stdin?.on('error', () => {}).end(JSON.stringify(input))

  const { code } = await child.exited.finally(() => clearInterval(progress))
  await Promise.race([Promise.allSettled([finished(child.stdout), finished(child.stderr)]), sleep(DRAIN_MS)])
  const result = { ...output, code }
  // The child's listeners live until the query ends, so the output is released here to free its memory.
  output = reported = undefined
  return result
}

/** These arguments do not pass through a shell, so the two variables that locate hook scripts are expanded here. */
function withFolders(word: string, env: Record<string, string>): string {
  return word.replace(/\$\{(CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT)\}/g, (written, name) => env[name] ?? written)
}

/** Reads a command's result as a callback's answer. Throws if the command failed. */
export function toHookOutput({ stdout, stderr, code }: CommandResult, input: HookInput): SyncHookJSONOutput {
  if (code === BLOCKING_EXIT_CODE) return { decision: 'block', reason: stderr.trim() }
  if (code !== 0) throw new Error(`it exited with ${code ?? 'a signal'}: ${stderr.trim()}`)

  const text = stdout.trim()
  const json = text.startsWith('{') ? tryParseJson(text) : undefined
  if (isRecord(json)) return json
  const event = input.hook_event_name
  if (event === 'SessionStart' || event === 'UserPromptSubmit') {
    return { hookSpecificOutput: { hookEventName: event, additionalContext: text } }
  }
  if (text.startsWith('{')) throw new Error('its output starts like JSON, but is not one JSON object')
  return {}
}
