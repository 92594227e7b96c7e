import { randomUUID } from 'node:crypto'
import type { Readable } from 'node:stream'
import type { HostProcess } from '../api/host.js'
import type { HookInput } from '../api/index.js'
import type { CommandHook } from '../ports/project.js'
import type { Workspace } from '../ports/tool.js'
import { unlessAborted } from '../util/abort.js'
import { fillPlaceholders } from '../util/placeholders.js'
import { MAX_OUTPUT_CHARS } from './output.js'

const PROGRESS_EVERY_MS = 1000

/**
 * Node connects a child to sockets, which Linux cannot open by a name such as /dev/stdin, so the hook gets pipes.
 * Its output stands between two marks. That leaves out what `BASH_ENV` prints, and tells when the output is complete
 * even if the hook has left a child that holds the pipes open.
 * The copiers get a moment to end, because a container without an init process never reaps an orphan.
 */
const LAUNCHER = `set +e; unset BASH_ENV
exec < <(exec cat); _in=$!; exec > >(exec cat); _out=$!; exec 2> >(exec cat >&2); _err=$!
mark() { printf %s "$0"; printf %s "$0" >&2; }
mark; (exec -- "$@"); code=$?; mark
exec </dev/null >/dev/null 2>&1
for _ in {1..50}; do kill -0 $_in || kill -0 $_out || kill -0 $_err || break; sleep 0.002; done
exit $code`

interface HookStreams {
  stdout: string
  stderr: string
}

export interface CommandResult extends HookStreams {
  /** `null` if the hook did not run to its end. */
  code: number | null
}

/** What a SessionStart hook writes to the file named by `CLAUDE_ENV_FILE` sets up the shell of later commands. */
export const runCommand: typeof spawnHook = (hook, input, workspace, ...rest) => {
  if (input.hook_event_name !== 'SessionStart') return spawnHook(hook, input, workspace, ...rest)
  return workspace.withEnvFile(JSON.stringify([hook.command, hook.args, hook.env]), (path) =>
    spawnHook({ ...hook, env: { ...hook.env, CLAUDE_ENV_FILE: path } }, input, workspace, ...rest),
  )
}

async function spawnHook(
  hook: CommandHook & { env?: Record<string, string> },
  input: HookInput,
  workspace: Workspace,
  signal: AbortSignal,
  onProgress: (soFar: HookStreams) => void,
): Promise<CommandResult> {
  const { host, root, environment } = workspace
  const env = { ...environment.env, CLAUDE_PROJECT_DIR: root, ...hook.env }
  // Without --norc, bash takes a socket on stdin for a remote login, and reads ~/.bashrc.
  const program = hook.args
    ? [hook.command, ...hook.args].map((word) => fillPlaceholders(word, env))
    : ['bash', '--norc', '-c', hook.command]
  const mark = randomUUID()
  const argv = ['bash', '--norc', '-c', LAUNCHER, mark, ...program]
  const child = await host.spawn({ ...environment, argv, cwd: root, env, stdin: true }, signal)
  killAtEnd(child, workspace)

  const [stdout, stderr] = [new MarkedOutput(child.stdout, mark), new MarkedOutput(child.stderr, mark)]
  let reportedLength = 0
  const progress = setInterval(() => {
    const length = stdout.text.length + stderr.text.length
    if (length > reportedLength) onProgress({ stdout: stdout.text, stderr: stderr.text })
    reportedLength = length
  }, PROGRESS_EVERY_MS)
  // A hook need not read its input.
  child.stdin?.on('error', () => {}).end(JSON.stringify(input))

  const { code } = await child.exited.finally(() => clearInterval(progress))
  if (code === null) child.kill()
  const completed = await unlessAborted(Promise.all([stdout.completed, stderr.completed]), signal).catch(() => [false])
  return { stdout: stdout.take(), stderr: stderr.take(), code: completed.every(Boolean) ? code : null }
}

/** What the hook leaves running ends with the query. */
function killAtEnd(child: HostProcess, workspace: Workspace): void {
  const cancel = workspace.atEnd(() => child.kill())
  void child.gone?.then(cancel)
}

/** Collects what a stream holds between two marks. */
class MarkedOutput {
  /** False if the stream ended before the second mark. */
  readonly completed: Promise<boolean>
  text = ''
  #marksSeen = 0
  /** The end of the last chunk, if it could be the start of a mark. */
  #held = ''

  constructor(stream: Readable, mark: string) {
    this.completed = new Promise((resolve) => {
      for (const event of ['end', 'close', 'error']) stream.on(event, () => resolve(false))
      stream.setEncoding('utf8').on('data', (chunk: string) => {
        if (this.#marksSeen < 2) this.#add(chunk, mark)
        if (this.#marksSeen >= 2) resolve(true)
      })
    })
  }

  /** Releases the text, since the stream's listeners may live until the query ends. */
  take(): string {
    const { text } = this
    this.text = ''
    return text
  }

  #add(chunk: string, mark: string): void {
    const text = this.#held + chunk
    let heldLength = text.endsWith(mark) ? 0 : mark.length - 1
    while (heldLength > 0 && !text.endsWith(mark.slice(0, heldLength))) heldLength--
    this.#held = mark.slice(0, heldLength)
    const parts = text.slice(0, text.length - heldLength).split(mark)
    for (const [index, part] of parts.entries()) {
      if (index > 0) this.#marksSeen++
      if (this.#marksSeen === 1 && this.text.length <= MAX_OUTPUT_CHARS) this.text += part
    }
  }
}
