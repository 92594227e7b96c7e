import { type FlagTable, flags, parseArgs } from './flags.js'
import { type Arg, isHarmlessVariable, programName, UNKNOWN_ARG } from './words.js'

/** Programs that run their operands as a command, with their flags. */
export const WRAPPERS: ReadonlyMap<string, FlagTable> = new Map([
  ...['builtin', 'nohup', 'busybox', 'unbuffer'].map((name): [string, FlagTable] => [name, flags('')]),
  ['command', flags('-pvV')],
  ['setsid', flags('-cfw')],
  ['env', flags('-0i -Cu= --chdir= --unset=')],
  ['exec', flags('-cl -a=')],
  ['nice', flags('-# -n= --adjustment=')],
  ['ionice', flags('-t -cn= --class= --classdata=')],
  ['taskset', flags('-ac --cpu-list')],
  ['chrt', flags('-Rabdfior -DPT= --batch --fifo --idle --other --rr')],
  ['flock', flags('-Fenosux -Ew= --timeout= --wait= --conflict-exit-code= --nonblock --shared --exclusive')],
  ['chroot', flags('--userspec= --groups=')],
  ['caffeinate', flags('-dimsu -tw=')],
  ['stdbuf', flags('-eio=')],
  ['time', flags('-pv -fo= --format= --output=')],
  ['timeout', flags('-v -ks= --kill-after= --signal= --foreground --preserve-status')],
  ['sudo', flags('-EHn -CDRTUghpu= --user= --group= --chdir=')],
  ['doas', flags('-n -Cu=')],
  ['xargs', flags('-0rt -EILPadns= -eil? --null --max-args= --max-procs= --delimiter= --arg-file=')],
])

/** Wrappers whose first operand is their own: a time, a lock, a root, a set of processors or a priority. */
const OWN_OPERAND: Readonly<Record<string, RegExp>> = {
  timeout: /^/,
  flock: /^/,
  chroot: /^/,
  taskset: /^/,
  chrt: /^\d/,
}

export interface Unwrapped {
  /** The commands that it starts. */
  commands: Arg[][]
  /** The arguments that are not known to belong to those. */
  rest: readonly Arg[]
}

/** The command behind `timeout 5`, `nice` or `env CI=1`, which change nothing about what it may do. */
export function withoutHarmlessWrapper(words: readonly Arg[]): readonly Arg[] {
  const [name, first = '', second = ''] = words.slice(0, 3).map((word) => word.value)
  let length = 0
  if (name === 'timeout' && /^\d+(\.\d+)?[smhd]?$/.test(first)) length = 2
  if (name === 'nice') length = first === '-n' && /^\d+$/.test(second) ? 3 : 1
  if (name === 'env' && first.includes('='))
    length = Math.max(
      0,
      words.findIndex((word, index) => index > 0 && !isHarmlessVariable(word)),
    )
  return /^[^-=]+$/.test(words[length]?.value ?? '') ? words.slice(length) : words
}

export function unwrap([name, ...args]: readonly Arg[]): Unwrapped {
  const program = name ? programName(name) : ''
  if (program === 'find') return { commands: findExecCommands(args), rest: [] }
  const table = WRAPPERS.get(program)
  if (!table) return { commands: [], rest: args }
  const { operands, seen, known } = parseArgs(args, table, true)
  if (program === 'command' && (seen.has('-v') || seen.has('-V'))) return { commands: [], rest: [] }
  if (program === 'env' && (seen.has('-S') || seen.has('--split-string')))
    return { commands: [[UNKNOWN_ARG]], rest: [] }

  const own = OWN_OPERAND[program]?.test(operands[0]?.value ?? '') ? 1 : 0
  const start = operands.findIndex(({ value }, index) => index >= own && !/^(\w+=|-$)/.test(value))
  const inner = start < 0 ? [] : operands.slice(start)
  if (program === 'flock' && /^(-c|--command)$/.test(inner[0]?.value ?? '')) {
    return { commands: [[toWord('sh'), toWord('-c'), ...inner.slice(1)]], rest: [] }
  }
  const startsShell = program === 'chroot' || (/^(sudo|doas)$/.test(program) && (seen.has('-s') || seen.has('-i')))
  if (inner.length === 0) return { commands: startsShell ? [[toWord('sh')]] : [], rest: args }
  return {
    commands: [program === 'xargs' ? withInput(inner, args) : inner],
    // A flag that is not known may have taken what looks like the command for its value.
    rest: known ? args.slice(0, -inner.length) : args,
  }
}

function toWord(value: string): Arg {
  return { text: value, value, kind: 'plain' }
}

/** `xargs` adds its input to the command, or with `-I` puts it in place of a mark. */
function withInput(command: readonly Arg[], args: readonly Arg[]): Arg[] {
  const own = args.slice(0, -command.length).map(({ value }) => value)
  const index = own.findIndex((value) => /^(-[0rt]*[Ii]|--replace)/.test(value))
  const attached = own[index]?.replace(/^(-[0rt]*[Ii]|--replace=?)/, '')
  const mark = attached || (own[index]?.endsWith('I') ? own[index + 1] : attached === '' ? '{}' : undefined)
  const filled = command.map(
    (arg): Arg => (mark && arg.value.includes(mark) ? { ...arg, kind: 'glob', isSupplied: true } : arg),
  )
  return [...filled, UNKNOWN_ARG]
}

function findExecCommands(args: readonly Arg[]): Arg[][] {
  const commands: Arg[][] = []
  let open: Arg[] | undefined
  for (const arg of args) {
    if (open && /^[;+]$/.test(arg.value)) open = undefined
    else if (open) open.push(arg.value.includes('{}') ? { ...arg, kind: 'glob', isSupplied: true } : arg)
    else if (/^-(exec|ok)(dir)?$/.test(arg.value)) {
      open = []
      commands.push(open)
    }
  }
  return commands
}
