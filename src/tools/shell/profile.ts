// What ~/.bashrc and CLAUDE_ENV_FILE define. They run once, in a shell of their own, and calls get only their
// variables, functions and aliases. So one that prints, hangs, exits, or sets options or traps cannot break a call.
import type { HostCommand } from '../../api/host.js'
import { withoutSecrets } from '../../config/index.js'
import { isKnownProgram } from '../../permissions/shell/index.js'
import type { ToolContext } from '../../ports/tool.js'
import { unlessAborted } from '../../util/abort.js'
import { withDeadline } from '../../util/deadline.js'
import { quoteForShell } from '../../util/shell-words.js'
import { errorMessage } from '../../util/text.js'

const TIMEOUT_MS = 10_000
const MAX_DUMP_CHARS = 8 * 2 ** 20
/** These belong to bash or to us, or would make a line mean something other than the permission check took it to. */
const RESERVED_VARIABLE =
  /^(_|_ak_.*|BASH.*|COMP_.*|HIST.*|PS\d|PROMPT_COMMAND|S?RANDOM|SECONDS|EPOCH.*|LINENO|PIPESTATUS|FUNCNAME|DIRSTACK|OPT(IND|ARG)|SHELLOPTS|SHLVL|(OLD)?PWD|HOME|IFS|CDPATH|GLOBIGNORE|POSIXLY_CORRECT|TMOUT|COLUMNS|LINES|AGENT_KERNEL_TREE)$/

const CLEAN_TEXT = String.raw`$'1s/^\xef\xbb\xbf//; s/\r$//'`

/** Prints records of three fields, each ended by a NUL: the kind, the name and the definition. */
const DUMP = String.raw`
_ak_script=$1; shift
_ak_variables() {
  for _ak_name in $(\compgen -v); do
    printf '%s\0%s\0' "$1" "$_ak_name"; declare -p "$_ak_name"; printf '\0'
  done
}
_ak_dump() {
  builtin set +eux; builtin trap - DEBUG ERR RETURN EXIT; IFS=$' \t\n'
  builtin unset -f $(\builtin compgen -b) command_not_found_handle
  set -f
  _ak_variables variable
  for _ak_name in $(\compgen -e); do printf 'export\0%s\0%s\0' "$_ak_name" "${'$'}{!_ak_name}"; done
  for _ak_name in $(\compgen -A function); do
    printf 'function\0%s\0' "$_ak_name"; declare -f -- "$_ak_name"; printf '\0'
  done
  for _ak_name in $(\compgen -a); do
    case $(\type -at -- "$_ak_name") in *file* | *builtin* | *keyword*) continue ;; esac
    printf 'alias\0%s\0' "$_ak_name"; alias -- "$_ak_name"; printf '\0'
  done
  printf 'end\0\0\0'
}
unset HISTFILE; set +H
_ak_setup=$(command -p cat); exec </dev/null
{
  eval "$_ak_setup"; printf '\0start\0'; _ak_variables before
  eval "$_ak_script" >/dev/null 2>&1 || :
  _ak_dump
} 2>/dev/null`

export interface Profile {
  /** Exported variables. They travel as a command's environment, from which the sandbox withholds what it must. */
  env: Record<string, string>
  /** A script that defines the rest. */
  setup: string
}

export type StartupScript = ({ path: string } | { text: string }) & {
  /** For the message if it fails. */
  name: string
  /** Written for the user's terminal and not for us, so it gives way to the query's own variables. */
  isBashrc?: boolean
}

type Definitions = Record<'before' | 'variable' | 'export' | 'function' | 'alias', Map<string, string>>

/** Runs each script on top of those before it. One that does not reach its end is left out, and reported. */
export async function loadProfile(
  scripts: readonly StartupScript[],
  base: Omit<HostCommand, 'argv'>,
  confined: boolean,
  context: ToolContext,
): Promise<Profile> {
  let profile: Profile = { env: {}, setup: '' }
  for (const script of scripts) {
    try {
      // Most ~/.bashrc files return at once unless the shell is interactive.
      const flags = script.isBashrc ? '-ic' : '-c'
      const argv = ['bash', '--norc', flags, DUMP, 'bash', await toShellCode(script, context)]
      const plain = { ...base, argv, env: { ...base.env, ...profile.env }, stdin: true }
      const command = (confined && (await context.workspace.sandbox?.confine(plain))) || plain
      const found = parseDump(await readDump(command, profile.setup, context))
      profile = await extendProfile(profile, found, script.isBashrc ? base : undefined)
    } catch (error) {
      const text = `Commands run without what ${script.name} defines: ${errorMessage(error)}`
      context.workspace.warn(text)
      context.note(text)
    }
  }
  return profile
}

async function toShellCode(script: StartupScript, { workspace }: ToolContext): Promise<string> {
  if ('text' in script) return script.text
  const bytes = await workspace.host.readFile(script.path, { length: 4096 })
  const path = quoteForShell(script.path)
  // bash would take a BOM or a CR for part of a word.
  const needsCleaning = bytes.includes(0x0d) || bytes[0] === 0xef
  const source = needsCleaning ? `/dev/stdin <<<"$(LC_ALL=C command -p sed ${CLEAN_TEXT} ${path})"` : path
  return `[ -r ${path} ] || exit; . ${source}`
}

async function readDump(command: HostCommand, setup: string, { workspace }: ToolContext): Promise<string> {
  const shell = await workspace.host.spawn(command)
  // What the script starts, such as an ssh-agent, lasts as long as the query.
  const cancel = workspace.atEnd(() => shell.kill())
  void shell.gone?.then(cancel)
  shell.stdin?.on('error', () => {}).end(setup)
  shell.stderr.resume()
  const dump = new Promise<string>((resolve, reject) => {
    let text = ''
    shell.stdout.setEncoding('utf8').on('data', (chunk: string) => {
      if (text.length > MAX_DUMP_CHARS) return reject(new Error(`it defines over ${MAX_DUMP_CHARS} characters.`))
      text += chunk
      if (text.endsWith('\0end\0\0\0')) resolve(text)
    })
    for (const event of ['end', 'close', 'error'])
      shell.stdout.on(event, () => reject(new Error('it is out of reach, or ends the shell.')))
  })
  const limit = { ms: TIMEOUT_MS, message: `it did not finish in ${TIMEOUT_MS / 1000} seconds.`, signals: [] }
  return withDeadline(limit, (signal) => unlessAborted(dump, signal)).catch((error: unknown) => {
    shell.kill()
    throw error
  })
}

function parseDump(dump: string): Definitions {
  const found = { before: new Map(), variable: new Map(), export: new Map(), function: new Map(), alias: new Map() }
  const fields = dump.slice(dump.indexOf('\0start\0') + '\0start\0'.length).split('\0')
  for (let index = 0; index + 2 < fields.length; index += 3) {
    found[fields[index] as keyof Definitions]?.set(fields[index + 1], fields[index + 2])
  }
  return found
}

/** `own` has the variables that the script may not replace. It may always add to PATH. */
async function extendProfile(
  earlier: Profile,
  found: Definitions,
  own: Pick<HostCommand, 'env'> | undefined,
): Promise<Profile> {
  const env = { ...earlier.env }
  const lines: string[] = []
  const notSecret = withoutSecrets({ ...Object.fromEntries(found.variable), ...Object.fromEntries(found.export) })
  const isTaken = (name: string): boolean =>
    RESERVED_VARIABLE.test(name) || (own !== undefined && name !== 'PATH' && Object.hasOwn(own.env ?? {}, name))

  for (const name of found.before.keys()) {
    if (!found.variable.has(name) && !isTaken(name)) lines.push(`unset ${name}`)
  }
  for (const [name, declaration] of found.variable) {
    if (isTaken(name) || found.before.get(name) === declaration || (own && !(name in notSecret))) continue
    const exported = found.export.get(name)
    if (exported === undefined) lines.push(declaration)
    else env[name] = exported
  }
  // A line that the permission check understood must run the programs that it names.
  for (const kind of ['function', 'alias'] as const) {
    for (const [name, definition] of found[kind]) {
      if (!name.startsWith('_ak_') && !(await isKnownProgram(name))) lines.push(definition)
    }
  }
  if (lines.length === 0) return { env, setup: earlier.setup }
  // Each is parsed alone, so that one which bash cannot read back costs only itself.
  const definitions = lines.map((line) => `eval ${quoteForShell(line)}`).join('\n')
  return { env, setup: `${earlier.setup}shopt -s extglob\n${definitions}\nshopt -u extglob\n` }
}
