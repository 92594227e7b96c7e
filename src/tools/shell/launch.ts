import { posix } from 'node:path'
import type { HostCommand, HostProcess } from '../../api/host.js'
import { type ToolContext, ToolError, type Workspace } from '../../ports/tool.js'
import { unlessAborted } from '../../util/abort.js'
import { quoteForShell } from '../../util/shell-words.js'
import { errorCode } from '../../util/text.js'
import type { Profile, StartupScript } from './profile.js'

const VARIABLES = { CLAUDECODE: '1', GIT_EDITOR: 'true' }
const NO_PROFILE: Profile = { env: {}, setup: '' }
/** A kept shell reads a byte at a time, so a new shell is faster for a longer command. */
const MAX_KEPT_COMMAND_CHARS = 16_384

/** The last directory is reported through a descriptor that scripts are unlikely to use for something else. */
const PROLOGUE = `unset CDPATH; shopt -s expand_aliases; trap '{ printf "\\0"; builtin pwd -P; } 2>/dev/null >&117' EXIT;`
const READ_SETUP = 'eval "$(command -p cat)" >/dev/null 2>&1; exec </dev/null;'

/**
 * Both streams go to stdout, to keep their order. They pass through a pipe, because Linux cannot open Node's sockets
 * by a name such as /dev/stderr. The copier gets a moment to end, so that it is not left an orphan.
 */
function wrapForNewShell(script: string, hasSetup: boolean): string {
  return [
    `exec 117>&2 2>/dev/null; ${hasSetup ? READ_SETUP : ''}`,
    '[ -p /dev/fd/1 -a -w /dev/fd/1 ] || [ ! -e /dev/fd/1 ] || exec > >(PATH=/usr/bin:/bin:$PATH; exec cat 117>&-);',
    `(exec 2>&1; ${script}); code=$?; exec >&-; PATH=/usr/bin:/bin:$PATH;`,
    'for _ in {1..25}; do kill -0 $! && sleep 0.001 || break; done; exit $code',
  ].join(' ')
}

export interface LaunchOptions {
  command: string
  confined: boolean
  background: boolean
}

type ShellCommand = Omit<HostCommand, 'argv'>

/** A query's profiles, inside the sandbox and outside, with what they were made from. */
const profiles = new WeakMap<Workspace, { key: string; loaded: Map<boolean, Promise<Profile>> }>()

/** Starts a command. Its output comes on `stdout`, and its last directory on `stderr`, after a NUL. */
export async function startShell(launch: LaunchOptions, context: ToolContext): Promise<HostProcess> {
  const { workspace, agent, signal } = context
  const { env, inherited, owner } = workspace.environment
  // The permission check took `~` to be this folder, and `cd` to ignore CDPATH.
  const base = { cwd: agent.cwd, env: { ...VARIABLES, ...env, HOME: workspace.home }, inherited, owner }
  const profile = await unlessAborted(getProfile({ ...base, cwd: workspace.root }, launch.confined, context), signal)
  let shell: HostProcess
  try {
    shell = await spawnShell(launch, { ...base, env: { ...base.env, ...profile.env } }, profile.setup, context)
  } catch (error) {
    throw await explain(error, context)
  }
  const cancel = workspace.atEnd(shell.kill.bind(shell))
  void shell.gone?.then(cancel)
  return shell
}

async function spawnShell(
  { command, confined, background }: LaunchOptions,
  base: ShellCommand,
  setup: string,
  { workspace, signal }: ToolContext,
): Promise<HostProcess> {
  const script = `${PROLOGUE} eval -- ${quoteForShell(command)}`
  // The sandbox's policy may change between two calls, so each confined one gets a new shell.
  if (!confined && !background && command.length <= MAX_KEPT_COMMAND_CHARS) {
    const forked = await (await workspace.keptShells)?.run({ ...base, setup, script }, signal)
    if (forked) return forked
    signal.throwIfAborted()
  }
  const argv = ['bash', '--norc', '-c', wrapForNewShell(script, setup !== '')]
  const plain: HostCommand = { ...base, argv, stdin: setup !== '', lasting: background }
  const toRun = (confined && (await workspace.sandbox?.confine(plain))) || plain
  const shell = await workspace.host.spawn(toRun, background ? undefined : signal)
  shell.stdin?.on('error', () => {}).end(setup)
  return shell
}

function getProfile(base: ShellCommand, confined: boolean, context: ToolContext): Promise<Profile> {
  const { workspace } = context
  const key = JSON.stringify([base.env, workspace.shellStartup])
  let known = profiles.get(workspace)
  if (known?.key !== key) {
    known = { key, loaded: new Map() }
    profiles.set(workspace, known)
  }
  const profile = known.loaded.get(confined) ?? findProfile(base, confined, context)
  known.loaded.set(confined, profile)
  return profile
}

async function findProfile(base: ShellCommand, confined: boolean, context: ToolContext): Promise<Profile> {
  const { host, home, shellStartup } = context.workspace
  const { readsBashrc, envFile, hookScripts } = shellStartup
  const bashrc = posix.join(home, '.bashrc')
  const scripts: StartupScript[] = []
  if (readsBashrc && (await host.stat(bashrc).catch(() => undefined))?.kind === 'file') {
    scripts.push({ name: '~/.bashrc', path: bashrc, isBashrc: true })
  }
  if (envFile) scripts.push({ name: `CLAUDE_ENV_FILE (${envFile})`, path: posix.resolve(base.cwd, envFile) })
  for (const text of hookScripts) scripts.push({ name: "a SessionStart hook's CLAUDE_ENV_FILE", text })
  if (scripts.length === 0) return NO_PROFILE
  const { loadProfile } = await import('./profile.js')
  return loadProfile(scripts, base, confined, context)
}

async function explain(error: unknown, { workspace, agent }: ToolContext): Promise<unknown> {
  const code = errorCode(error)
  if (code === 'E2BIG') return new ToolError('The command is too long to run. Write it to a file, and run that.')
  if (code !== 'ENOENT' && code !== 'ENOTDIR') return error
  const lost = agent.cwd
  if ((await workspace.host.stat(lost))?.kind === 'folder')
    return new ToolError('bash is not installed, or not on PATH.')
  agent.cwd = workspace.root
  return new ToolError(`Nothing was run, because ${lost} no longer exists. The current directory is now ${agent.cwd}.`)
}
