import type { PathFact } from '../../ports/facts.js'
import type { Arg } from './words.js'

/**
 * The flags that a program is known to take, by what follows each: nothing, a text (`=`), a text only if it is attached
 * (`?`), a file to read (`<`) or a file to write (`>`). `-#` stands for a number such as `-5`.
 */
export type FlagTable = ReadonlyMap<string, string>

export interface ParsedArgs {
  /** Whether every flag was a known one. */
  known: boolean
  seen: Set<string>
  operands: Arg[]
  /** The files that flags name. */
  files: { kind: PathFact['kind']; arg: Arg }[]
  /** Values of flags after the first operand, which BSD programs take for operands. */
  strays: Arg[]
}

/** Reads a list such as `-abc -n= --color? -o>`. A mark applies to each letter of its group. */
export function flags(list: string): FlagTable {
  const table = new Map<string, string>()
  for (const entry of list.split(/\s+/).filter(Boolean)) {
    const mark = /[=?<>]$/.exec(entry)?.[0] ?? ''
    const name = entry.slice(0, entry.length - mark.length)
    if (name.startsWith('--')) table.set(name, mark)
    else for (const letter of name.slice(1)) table.set(`-${letter}`, mark)
  }
  return table
}

/** Sorts arguments as getopt would. With `stopAtOperand`, all from the first operand on are operands. */
export function parseArgs(args: readonly Arg[], table: FlagTable, stopAtOperand = false): ParsedArgs {
  const parsed: ParsedArgs = { known: true, seen: new Set(), operands: [], files: [], strays: [] }
  let flagsEnded = false
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as Arg
    if (flagsEnded || !/^-./s.test(arg.value)) {
      parsed.operands.push(arg)
      flagsEnded ||= stopAtOperand
    } else if (arg.value === '--') {
      flagsEnded = true
    } else if (!(table.has('-#') && /^-\d+$/.test(arg.value))) {
      const { mark, attached } = readFlag(arg.value, table, parsed)
      if (mark === '' || mark === '?') continue
      const value = attached === undefined ? args[++index] : { ...arg, value: attached }
      // Git reads its arguments in several passes, and an early one would take such a value for a flag.
      if (attached === undefined && /^-\D/.test(value?.value ?? '')) parsed.known = false
      if (value && mark !== '=') parsed.files.push({ kind: mark === '<' ? 'read' : 'write', arg: value })
      else if (value && attached === undefined && parsed.operands.length > 0) parsed.strays.push(value)
    }
  }
  return parsed
}

/** Notes the flags in one word, and gives the mark of the one that takes a value. */
function readFlag(word: string, table: FlagTable, parsed: ParsedArgs): { mark: string; attached?: string } {
  const note = (name: string): string => {
    parsed.seen.add(name)
    parsed.known &&= table.has(name) && name !== '-#'
    return table.get(name) ?? ''
  }
  if (word.startsWith('--')) {
    const cut = word.indexOf('=')
    return cut < 0 ? { mark: note(word) } : { mark: note(word.slice(0, cut)), attached: word.slice(cut + 1) }
  }
  for (let at = 1; at < word.length; at++) {
    const mark = note(`-${word[at]}`)
    if (mark) return { mark, attached: word.slice(at + 1) || undefined }
  }
  return { mark: '' }
}
