import {
  type AndOr,
  type Command,
  forEachChild,
  type ParsedScript,
  type Pipeline,
  parse,
  type Redirect,
  type Redirected,
  type Redirection,
  type SyntaxNode,
} from 'unbash'
import type { ShellCommand } from '../../ports/facts.js'
import { ANY_COMMAND, describe } from './command.js'
import { findRunnableArgs, listEmbeddedWords, mayRunInput } from './embedded.js'
import { afterCd, either, type PossibleCwds } from './folders.js'
import { findScript, isShell } from './scripts.js'
import { HERE, type Operand, type ProgramUsage } from './usage.js'
import { type Arg, programName, toArg } from './words.js'
import { isHarmlessVariable, unwrap } from './wrappers.js'

const MAX_LINE_CHARS = 100_000
const MAX_NODES = 5000
const MAX_TREE_DEPTH = 100
const MAX_WRAPPERS = 8
const MAX_PARSER_WORK = 1_000_000
const MAX_CDS = 100
const TOO_LONG = 'is past the limit of 100,000 characters, or of 1,000,000 for its length times its substitutions'
const TOO_COMPLEX = 'is past the limit of 5,000 syntax nodes, or of 100 levels of them'

/**
 * Nodes that have no effect beyond their children's. Any other node that `visit` does not handle makes the line need
 * approval.
 */
const TRANSPARENT: ReadonlySet<SyntaxNode['type']> = new Set([
  ...(['Statement', 'Time', 'Negation', 'Assignment', 'Word', 'Literal', 'SingleQuoted'] as const),
  ...(['DoubleQuoted', 'AnsiCQuoted', 'FileDescriptor', 'HereString', 'HereDocDelimiter', 'HereDocBody'] as const),
])

const DOUBTS: Partial<Record<SyntaxNode['type'], string>> = {
  Glob: 'has a file name pattern',
  BraceExpansion: 'has a brace expansion',
  SimpleExpansion: 'uses a variable',
  ParameterExpansion: 'uses a variable',
  CommandExpansion: 'has a command substitution',
  ProcessSubstitution: 'has a process substitution',
  Subshell: 'has a subshell',
}

/** Builtins that take the name of a variable, and run what its subscript holds. */
const TAKES_VARIABLE = /^(declare|typeset|local|export|readonly|unset|let|read|mapfile|readarray|getopts|wait|test|\[)$/

/** Texts in which bash can find a command that the parser does not show. */
const BLIND_SPOTS: readonly [RegExp, string][] = [
  [/\S\\\n/, 'is continued in the middle of a word'],
  [/\w\[[^[\]\n]*(\$\(|`)/, 'has a command in an array subscript'],
]

/** A use of files, with where the shell may be at that point. */
export interface Step extends Omit<ProgramUsage, 'known'> {
  folders: PossibleCwds
}

/** Collects all that a line would run and open, in order. It does no I/O. */
export class ShellWalker {
  readonly commands: ShellCommand[] = []
  readonly steps: Step[] = []
  doubt: string | undefined
  private folders: PossibleCwds
  private depth = 0
  private nodes = 0
  private work = 0
  private cds = 0
  /** Texts that earlier commands of the pipeline have been given to print. */
  private piped: string[] | undefined

  constructor(
    cwd: string,
    private readonly home: string,
  ) {
    this.folders = { paths: [cwd], lost: false }
  }

  read(source: string): void {
    this.work += parserWork(source)
    if (source.length > MAX_LINE_CHARS || this.work > MAX_PARSER_WORK) {
      this.giveUp(TOO_LONG)
      return
    }
    if (/[^\P{Cc}\t\n]/u.test(source)) this.doubt ??= 'has a control character'
    for (const [pattern, doubt] of BLIND_SPOTS) if (pattern.test(source)) this.giveUp(doubt)
    try {
      this.visit(parse(source))
    } catch (error) {
      // The parser bounds most kinds of nesting itself, and runs out of stack on the others.
      if (!(error instanceof RangeError)) throw error
      this.giveUp(TOO_COMPLEX)
    }
  }

  private giveUp(doubt: string): void {
    this.doubt = doubt
    if (this.commands[0] !== ANY_COMMAND) this.commands.unshift(ANY_COMMAND)
  }

  /** Returns where the shell is if the node is a `cd` and it succeeds. */
  private readonly visit = (node: SyntaxNode): PossibleCwds | undefined => {
    if (this.depth >= MAX_TREE_DEPTH || ++this.nodes > MAX_NODES) {
      this.giveUp(TOO_COMPLEX)
      return undefined
    }
    let moved: PossibleCwds | undefined
    this.depth++
    if (node.type === 'AndOr') this.chain(node)
    else if (node.type === 'Pipeline' || node.type === 'Redirected') this.pipeline(node)
    else if (node.type === 'Command') moved = this.simple(node)
    else {
      this.inspect(node)
      forEachChild(node, this.visit)
    }
    this.depth--
    return moved
  }

  private inspect(node: SyntaxNode): void {
    if (node.type === 'Script') {
      if ((node as ParsedScript).errors?.length) this.giveUp('cannot be parsed')
    } else if (node.type === 'Redirect') {
      this.redirect(node)
    } else if (node.type === 'HereDoc') {
      const hasPlainEnd = node.closing && /^['"\\]?[\w.-]+['"]?$/.test(node.delimiter?.text ?? '')
      if (!hasPlainEnd) this.giveUp('has a here-document whose end is unclear')
    } else if (!TRANSPARENT.has(node.type)) {
      this.doubt ??= DOUBTS[node.type] ?? 'has shell syntax beyond plain commands'
      if ('script' in node && !node.script) this.giveUp('cannot be parsed')
    }
  }

  /** As long as every operator so far is `&&`, a command runs only if each `cd` before it succeeded. */
  private chain({ commands, operators }: AndOr): void {
    let anywhere = this.folders
    let certain = true
    for (const [index, command] of commands.entries()) {
      const moved = this.visit(command)
      anywhere = either(anywhere, this.folders)
      certain &&= operators[index] === '&&'
      this.folders = certain ? (moved ?? this.folders) : anywhere
    }
  }

  private pipeline(node: Pipeline | Redirected): void {
    const outer = this.piped
    this.piped ??= []
    if (node.type === 'Redirected') this.piped.push(...findInput(node.redirects))
    forEachChild(node, this.visit)
    this.piped = outer
  }

  private simple(node: Command): PossibleCwds | undefined {
    forEachChild(node, this.visit)
    if (this.nodes > MAX_NODES) return undefined
    const variables = node.prefix.filter((part) => part.type === 'Assignment').map((part) => toArg(part, this.home))
    const words = (node.name ? [node.name, ...node.args] : []).map((word) => toArg(word, this.home))
    if ([...variables, ...words].some(({ kind }) => kind !== 'plain'))
      this.doubt ??= 'has a word that the shell expands'
    if (words.length === 0 && variables.length > 0) this.doubt ??= 'sets a variable'

    const [name, target = { ...HERE, value: this.home }, ...more] = words
    const isCd = name?.value === 'cd' && variables.length === 0 && more.length === 0 && ++this.cds <= MAX_CDS
    if (isCd && target.kind === 'plain' && /^[^-]/.test(target.value)) return this.cd(words, target)
    if (words.length + variables.length > 0) this.run(variables, words, findInput(node.redirects), 0)
    return undefined
  }

  private cd(words: readonly Arg[], target: Arg): PossibleCwds {
    const moved = afterCd(this.folders, target)
    this.commands.push({ ...describe([], words).command, effect: 'reads' })
    this.steps.push({ folders: moved, operands: [{ kind: 'read', arg: HERE, listed: true }] })
    this.folders = either(this.folders, moved)
    return moved
  }

  private run(variables: readonly Arg[], words: readonly Arg[], input: readonly string[], wrappers: number): void {
    if (wrappers > MAX_WRAPPERS) {
      this.giveUp(`is past the limit of ${MAX_WRAPPERS} wrappers around a command`)
      return
    }
    const { command, usage, core } = describe(variables, words)
    command.wrapped = wrappers > 0
    this.commands.push(command)
    this.steps.push({ ...usage, folders: this.folders })

    const program = core[0] ? programName(core[0]) : ''
    const namesVariable = TAKES_VARIABLE.test(program) || (program === 'printf' && !usage.known)
    if (namesVariable && core.slice(1).some(({ value }) => value.includes('['))) this.doubt ??= 'has an array subscript'
    if (/^(cd|pushd|popd)$/.test(program)) this.folders = { ...this.folders, lost: true }
    const { commands, rest } = unwrap(core)
    const script = findScript(core)
    const isRead = new Set(script === 'input' ? [] : script)
    const args = findRunnableArgs(program, rest, usage).filter((arg) => !isRead.has(arg))
    const texts = [...variables.filter((each) => !isHarmlessVariable(each)), ...args].map(({ value }) => value)
    if (commands.length === 0) texts.push(...this.passInput(program, core, input))
    command.embedded = listEmbeddedWords(texts)

    for (const inner of commands) this.run([], inner, commands.length === 1 ? input : [], wrappers + 1)
    const endsInShell = args
      .slice(-2)
      .some((arg, index, last) => isShell(programName(arg)) && /^-/.test(last[index + 1]?.value ?? '-'))
    if (script === 'input' || (endsInShell && commands.length === 0 && this.piped)) this.scriptFromInput(input)
    else this.script(script)
  }

  /** Returns the texts on this command's input if it might run them. Otherwise they may go on down the pipeline. */
  private passInput(program: string, words: readonly Arg[], input: readonly string[]): string[] {
    if (/^(echo|printf|yes)$/.test(program)) this.piped?.push(...words.slice(1).map(({ value }) => value))
    else if (mayRunInput(program)) return [...input, ...(this.piped?.splice(0) ?? [])]
    else this.piped?.push(...input)
    return []
  }

  /** A here-document is read, so that a rule can name what it holds. The shell may have other input as well. */
  private scriptFromInput(input: readonly string[]): void {
    for (const text of input) this.read(text)
    this.giveUp('gives a shell its commands as input')
  }

  private script(words: readonly Arg[]): void {
    if (words.length === 0 || this.nodes > MAX_NODES) return
    this.doubt ??= 'runs a text as shell code'
    if (words.some(({ kind }) => kind === 'dynamic')) this.giveUp('runs a text that is not known as shell code')
    this.read(words.map(({ value }) => value).join(' '))
  }

  private redirect({ operator, descriptor, target }: Redirect): void {
    const arg = target && toArg(target, this.home)
    const opensInputAsOutput =
      operator.startsWith('<') && descriptor?.type === 'FileDescriptor' && descriptor.value !== 0
    // Through another descriptor, `>/dev/stdout` could write to a file that was opened for reading.
    const isDuplicate = operator.endsWith('&') && /^(\d+-?|-)$/.test(arg?.value ?? '')
    if (
      arg?.kind !== 'plain' ||
      opensInputAsOutput ||
      operator === '<&' ||
      (isDuplicate && !/^[12-]$/.test(arg.value))
    ) {
      this.doubt ??= 'has a redirect that cannot be followed'
    }
    // Bash expands the file name after `>&` a second time.
    if (operator === '>&' && !isDuplicate) this.giveUp('redirects to a file with >&')
    if (!arg || isDuplicate) return
    const kinds = operator === '<>' ? (['read', 'write'] as const) : ([operator[0] === '<' ? 'read' : 'write'] as const)
    this.steps.push({ folders: this.folders, operands: kinds.map((kind): Operand => ({ kind, arg, redirect: true })) })
  }
}

/** The texts of a command's here-documents and here-strings. */
function findInput(redirects: readonly Redirection[]): string[] {
  return redirects.flatMap((each) => {
    if (each.type === 'HereDoc') return each.body.text
    return each.type === 'HereString' ? (each.target?.value ?? []) : []
  })
}

/** The parser reads a text again for each construct that is open around it, and substitutions cost it most. */
function parserWork(source: string): number {
  const count = (pattern: RegExp): number => source.match(pattern)?.length ?? 0
  return source.length * (1 + count(/[$<>]\(/g) + count(/\$[{[]|<</g) / 20)
}
