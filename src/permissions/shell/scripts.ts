import { type Arg, programName } from './words.js'

const SHELL = /^(a|ba|c|da|fi|k|mk|rba|tc|z)?sh$/
/** Programs that hand their input to a shell. */
const RUNS_INPUT = /^(at|batch|su|newgrp)$/
/** A file that is really the output of another command. */
const STREAM = /^(-$|<\(|\/dev\/|\/proc\/)/

/** Where a command gets shell code from: these words, or its input. */
export type ScriptSource = readonly Arg[] | 'input'

export function isShell(program: string): boolean {
  return SHELL.test(program)
}

/** The code of `eval`, `trap` or a shell. None for a script in a file, which rules do not look into. */
export function findScript([name, ...args]: readonly Arg[]): ScriptSource {
  const program = name ? programName(name) : ''
  const operands = args[0]?.value === '--' ? args.slice(1) : args
  if (program === 'eval') return operands
  if (program === 'trap') return operands.slice(0, -1)
  if (program === 'source' || program === '.') return STREAM.test(operands[0]?.value ?? '') ? 'input' : []
  if (RUNS_INPUT.test(program)) return args.some(({ value }) => /^(-\w*c|--command)/.test(value)) ? [] : 'input'
  return isShell(program) ? findShellScript(args) : []
}

/** Shells do not follow getopt: a flag may start with `+`, and each `o` of a group takes a later word. */
function findShellScript(args: readonly Arg[]): ScriptSource {
  let letters = ''
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as Arg
    if (!/^[-+]/.test(arg.value)) {
      if (letters.includes('c')) return [arg]
      return letters.includes('s') || STREAM.test(arg.value) ? 'input' : []
    }
    if (arg.value === '--version' || arg.value === '--help') return []
    if (arg.value === '--rcfile' || arg.value === '--init-file') index++
    else if (!arg.value.startsWith('--')) {
      letters += arg.value
      index += arg.value.match(/o/gi)?.length ?? 0
    }
  }
  return letters.includes('c') ? [] : 'input'
}
