import { type FlagTable, flags, parseArgs } from './flags.js'
import { type Arg, programName, UNKNOWN_ARG } from './words.js'

/** Variables that change how a program talks, and never what it runs. */
const HARMLESS_VARIABLE =
  /^(CI|NODE_ENV|LANG|LC_[A-Z]+|TZ|NO_COLOR|FORCE_COLOR|COLUMNS|RUST_(BACKTRACE|LOG)|PYTHON(UNBUFFERED|DONTWRITEBYTECODE)|GO(OS|ARCH))=[\w.,=-]*$/

/** Programs that run their operands as a command, with those of their flags that take a value. */
const WRAPPERS: ReadonlyMap<string, FlagTable> = new Map([
  ...['builtin', 'command', 'nohup', 'setsid', 'busybox'].map((name): [string, FlagTable] => [name, flags('')]),
  ['env', flags('-Cu= --chdir= --unset=')],
  ['exec', flags('-a=')],
  ['nice', flags('-n= --adjustment=')],
  ['stdbuf', flags('-eio=')],
  ['time', flags('-fo= --format= --output=')],
  ['timeout', flags('-ks= --kill-after= --signal=')],
  ['sudo', flags('-CDRTUghpu= --user= --group= --chdir=')],
  ['doas', flags('-Cu=')],
  ['xargs', flags('-EILPadns= -eil? --max-args= --max-procs= --delimiter= --arg-file=')],
])

export function isHarmlessVariable({ kind, value }: Arg): boolean {
  return kind === 'plain' && HARMLESS_VARIABLE.test(value)
}

/** The command behind `timeout 5` or `nice`, which change nothing about what it may do. */
export function withoutHarmlessWrapper(words: readonly Arg[]): readonly Arg[] {
  const [name, first = '', second = ''] = words.slice(0, 3).map((word) => word.value)
  let length = 0
  if (name === 'timeout' && /^\d+(\.\d+)?[smhd]?$/.test(first)) length = 2
  if (name === 'nice') length = first === '-n' && /^\d+$/.test(second) ? 3 : 1
  return /^[^-=]+$/.test(words[length]?.value ?? '') ? words.slice(length) : words
}

/** The commands that this one starts. */
export function wrappedCommands([name, ...args]: readonly Arg[]): Arg[][] {
  const program = name ? programName(name) : ''
  if (program === 'find') return commandsOfFind(args)
  const table = WRAPPERS.get(program)
  if (!table) return []
  const { operands, seen } = parseArgs(args, table, true)
  if (program === 'command' && (seen.has('-v') || seen.has('-V'))) return []
  if (program === 'env' && (seen.has('-S') || seen.has('--split-string'))) return [[UNKNOWN_ARG]]
  const start = program === 'timeout' ? 1 : operands.findIndex(({ value }) => !/^(\w+=|-$)/.test(value))
  if (start < 0 || start >= operands.length) return []
  return [[...operands.slice(start), ...(program === 'xargs' ? [UNKNOWN_ARG] : [])]]
}

function commandsOfFind(args: readonly Arg[]): Arg[][] {
  const commands: Arg[][] = []
  let open: Arg[] | undefined
  for (const arg of args) {
    if (open && /^[;+]$/.test(arg.value)) open = undefined
    else if (open) open.push(arg.value.includes('{}') ? { ...arg, kind: 'glob' } : arg)
    else if (/^-(exec|ok)(dir)?$/.test(arg.value)) {
      open = []
      commands.push(open)
    }
  }
  return commands
}

/** The words that this command runs as shell code: those of `eval` and `trap`, or the one after `sh -c`. */
export function findInlineScript([name, ...args]: readonly Arg[]): readonly Arg[] {
  const program = name ? programName(name) : ''
  const operands = args[0]?.value === '--' ? args.slice(1) : args
  if (program === 'eval') return operands
  if (program === 'trap') return operands.slice(0, -1)
  return /^(ba|da|k|z)?sh$/.test(program) ? findShellScript(args) : []
}

/** Shells do not follow getopt: a flag may start with `+`, and each `o` of a group takes a later word. */
function findShellScript(args: readonly Arg[]): Arg[] {
  let runsText = false
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as Arg
    if (!/^[-+]/.test(arg.value)) return runsText ? [arg] : []
    if (arg.value === '--rcfile' || arg.value === '--init-file') index++
    else if (!arg.value.startsWith('--')) {
      runsText ||= arg.value.includes('c')
      index += arg.value.match(/o/gi)?.length ?? 0
    }
  }
  return []
}
