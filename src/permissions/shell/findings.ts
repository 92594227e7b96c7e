import type { ShellCommand } from '../../ports/facts.js'
import { ANY_COMMAND, describe } from './command.js'
import { findRunnableArgs, listEmbeddedWords, mayRunInput } from './embedded.js'
import { afterCd, either, type PossibleCwds } from './folders.js'
import { PROGRAMS } from './programs.js'
import { findScript, isShell } from './scripts.js'
import { HERE, type Operand, type ProgramUsage } from './usage.js'
import { type Arg, isHarmlessVariable, programName } from './words.js'
import { unwrap } from './wrappers.js'

const MAX_WRAPPERS = 8
const MAX_CDS = 100

/** Builtins that take the name of a variable, and run what its subscript holds. */
const TAKES_VARIABLE = /^(declare|typeset|local|export|readonly|unset|let|read|mapfile|readarray|getopts|wait|test|\[)$/
const CHANGES_SHELL =
  /^(declare|typeset|local|export|readonly|unset|let|read|mapfile|readarray|getopts|wait|printf|set|shopt|alias|enable|hash)$/

/** A use of files, with where the shell may be at that point. */
export interface Step extends Omit<ProgramUsage, 'known'> {
  folders: PossibleCwds
  /** The position of the file name patterns once its command has been walked. */
  patternsAfter?: number
}

/** A simple command, with its words expanded. */
export interface Invocation {
  variables: readonly Arg[]
  words: readonly Arg[]
  /** The texts of its here-documents and here-strings. */
  input: readonly string[]
}

/** All that a line would run and open, in order, as far as it has been walked. */
export class Findings {
  readonly commands: ShellCommand[] = []
  readonly steps: Step[] = []
  /** Texts that the last command runs as shell code, which are still to be walked. */
  readonly scripts: string[] = []
  doubt: string | undefined
  folders: PossibleCwds
  /** A command has changed the shell's options or variables in a way that is not followed. */
  changesShell = false
  /** A program has run that may have made any file. */
  mayHaveNewFiles = false
  /** Some of its commands run at the same time as others. */
  isConcurrent = false
  /** Texts that earlier commands of the pipeline have been given to print. */
  piped: string[] | undefined
  #cds = 0

  constructor(
    private readonly cwd: string,
    private readonly home: string,
  ) {
    this.folders = { paths: [cwd], lost: false }
  }

  /** From here on the line counts as one that could run anything. */
  giveUp(doubt: string): void {
    this.doubt = doubt
    if (this.commands[0] !== ANY_COMMAND) this.commands.unshift(ANY_COMMAND)
  }

  /** Returns where the shell is if the command is a `cd` and it succeeds. */
  add(invocation: Invocation): PossibleCwds | undefined {
    const { variables, words } = invocation
    const [name, target = { ...HERE, value: this.home }, more] = words
    const isCd = name?.value === 'cd' && variables.length === 0 && !more && ++this.#cds <= MAX_CDS
    if (isCd && target.kind === 'plain' && /^[^-]/.test(target.value)) return this.#cd(words, target)
    if (words.length + variables.length > 0) this.#run(invocation, 0)
    return undefined
  }

  /** Shows the values of variables to the deny and ask rules, since a later command might run one. */
  addValues(values: readonly Arg[]): void {
    if (values.length === 0) return
    const texts = values.map(({ text }) => text).filter(Boolean)
    const embedded = listEmbeddedWords(values.map(({ value }) => value))
    this.commands.push({ spellings: [texts.join(' ')], likenesses: [], embedded, effect: 'reads' })
  }

  #cd(words: readonly Arg[], target: Arg): PossibleCwds {
    const moved = afterCd(this.folders, target)
    this.commands.push({ ...describe([], words).command, effect: 'reads' })
    this.steps.push({ folders: moved, operands: [{ kind: 'read', arg: HERE, listed: true }] })
    this.folders = either(this.folders, moved)
    return moved
  }

  #run({ variables, words, input }: Invocation, wrappers: number): void {
    if (wrappers > MAX_WRAPPERS) {
      this.giveUp(`is past the limit of ${MAX_WRAPPERS} wrappers around a command`)
      return
    }
    const { command, usage, core } = describe(variables, words)
    const program = core[0] ? programName(core[0]) : ''
    command.wrapped = wrappers > 0
    this.commands.push(command)
    this.mayHaveNewFiles ||= command.effect === 'unknown'
    this.steps.push(this.#toStep(usage, command))
    this.#checkArgs(program, core, usage)
    if (/^(cd|pushd|popd)$/.test(program)) this.folders = { ...this.folders, lost: true }
    if (CHANGES_SHELL.test(program) && !usage.known) this.changesShell = true

    const { commands, rest } = unwrap(core)
    const script = findScript(core)
    const isScript = new Set(script === 'input' ? [] : script)
    const args = findRunnableArgs(program, rest, usage).filter((arg) => !isScript.has(arg))
    const given = [...variables.filter((each) => !isHarmlessVariable(each)), ...args]
    const texts = given.map(({ text, value, isPipe }) => (isPipe ? text : value))
    command.embedded = listEmbeddedWords(
      commands.length > 0 ? texts : texts.concat(this.#passInput(program, core, input)),
    )

    for (const inner of commands)
      this.#run({ variables: [], words: inner, input: commands.length === 1 ? input : [] }, wrappers + 1)
    if (script === 'input' || (commands.length === 0 && this.piped && endsInShell(args))) {
      // A here-document is walked, so that a rule can name what it holds. The shell may have other input as well.
      this.scripts.push(...input)
      this.giveUp('gives a shell its commands as input')
    } else if (script.length > 0) {
      this.doubt ??= 'runs a text as shell code'
      if (script.some(({ kind }) => kind === 'dynamic')) this.giveUp('runs a text that is not known as shell code')
      this.scripts.push(script.map(({ value }) => value).join(' '))
    }
  }

  /** `git -C` is followed below the line's own folder. Elsewhere it is a command like any other, which a rule may allow. */
  #toStep(usage: ProgramUsage, command: ShellCommand): Step {
    const folders = usage.folder ? afterCd(this.folders, usage.folder) : this.folders
    const isBelow = (path: string): boolean => `${path}/`.startsWith(`${this.cwd}/`)
    if (!usage.folder || folders.paths.every(isBelow)) return { ...usage, folders }
    command.effect = 'unknown'
    return { operands: [], git: 'names', folders: this.folders }
  }

  #checkArgs(program: string, words: readonly Arg[], usage: ProgramUsage): void {
    const args = words.slice(1)
    const namesVariable = !usage.known && (TAKES_VARIABLE.test(program) || program === 'printf')
    if (namesVariable && args.some(({ value }) => value.includes('['))) this.doubt ??= 'has an array subscript'

    // Where the files that a program uses are judged, a word that is not known could be one more, or a flag.
    const isJudged = program === 'git' ? usage.operands.length > 0 : PROGRAMS.has(program) && !usage.takesAnyText
    const isOpen = (arg: Arg): boolean => arg.kind === 'dynamic' && !arg.isSupplied && !usage.commits?.includes(arg)
    const opensName = words.slice(0, program === 'git' ? 2 : 1).some(isOpen)
    if (opensName || ((isJudged || namesVariable) && args.some(isOpen))) {
      this.doubt ??= `gives ${opensName ? 'a command a name' : `${program} a word`} that is not known in advance`
    }
    if (dependsOnOrder(args, usage.operands)) {
      this.doubt ??= 'has a file name pattern whose matches would play different parts'
      const kinds = new Set(usage.operands.map(({ kind }) => kind))
      const operands = [...kinds].map((kind): Operand => ({ kind, arg: { text: '', value: '', kind: 'glob' } }))
      this.steps.push({ folders: this.folders, operands })
    }
  }

  /** Returns the texts on this command's input if it might run them. Otherwise they may go on down the pipeline. */
  #passInput(program: string, words: readonly Arg[], input: readonly string[]): string[] {
    if (/^(echo|printf|yes)$/.test(program)) this.piped?.push(...words.slice(1).map(({ value }) => value))
    else if (mayRunInput(program)) return [...input, ...(this.piped?.splice(0) ?? [])]
    else this.piped?.push(...input)
    return []
  }
}

function endsInShell(args: readonly Arg[]): boolean {
  const last = args.slice(-2)
  return last.some((arg, index) => isShell(programName(arg)) && (last[index + 1]?.value ?? '-').startsWith('-'))
}

/** The locale decides the order of a pattern's matches, so with `cp *.md` any of them could be the target. */
function dependsOnOrder(args: readonly Arg[], operands: readonly Operand[]): boolean {
  const roles = new Map(operands.map(({ arg, kind, receives }) => [arg, `${kind} ${Boolean(receives)}`]))
  return args.some((arg, index) => {
    const next = args[index + 1]
    return arg.pattern !== undefined && arg.pattern === next?.pattern && roles.get(arg) !== roles.get(next)
  })
}
