import type { CommandArgument, Word } from 'unbash'
import { type ExpandedWord, expandToOne, expandWord } from './expand.js'
import type { FilePatterns } from './file-patterns.js'
import type { Findings } from './findings.js'
import { HERE } from './usage.js'
import { Variables } from './variables.js'
import { type Arg, toArg } from './words.js'

/** What expansion may add to a line. */
const MAX_WORDS = 2000
const MAX_CHARS = 200_000
const MAX_PATTERN_CHARS = 1024

/** Turns a line's words into the arguments that programs get, and notes a doubt about each that it cannot. */
export class Expander {
  readonly variables: Variables
  #words = 0
  #chars = 0

  constructor(
    private readonly findings: Findings,
    private readonly patterns: FilePatterns,
    private readonly home: string,
  ) {
    this.variables = new Variables(home)
  }

  async expand(word: CommandArgument): Promise<Arg[]> {
    const arg = toArg(word, this.home)
    if (arg.kind === 'plain') return [arg]
    if (word.type !== 'Word' || !this.#mayExpand()) return [this.#unexpanded(word)]
    const [part, other] = word.parts ?? []
    if (part?.type === 'ProcessSubstitution' && part.operator === '<' && !other) {
      return [{ text: word.text, value: '/dev/fd/63', kind: 'plain', isPipe: true }]
    }

    const args: Arg[] = []
    for (const each of expandWord(word, this.variables, this.home) ?? []) {
      const matches = await this.#match(each)
      if (!matches) return [this.#unexpanded(word)]
      args.push(...matches)
    }
    if (args.length === 0 || !this.#count(args)) return [this.#unexpanded(word)]
    return args.map((each, index) => ({ ...each, text: index === 0 ? word.text : '' }))
  }

  /** For a word that must stay one: a redirect's target, or without `splits` a variable's value. */
  expandToOne(word: Word, splits = true): Arg {
    const arg = toArg(word, this.home)
    if (arg.kind === 'plain') return arg
    const expanded = this.#mayExpand() ? expandToOne(word, this.variables, this.home, splits) : undefined
    return expanded && this.#count([expanded]) ? expanded : this.#unexpanded(word)
  }

  /** For a word that is judged only as it is written, such as a program's name. */
  keep(word: CommandArgument): Arg {
    const arg = toArg(word, this.home)
    return arg.kind === 'plain' ? arg : this.#unexpanded(word)
  }

  /** What is not understood may have changed the shell's variables or options. */
  #mayExpand(): boolean {
    return !this.findings.doubt && !this.findings.changesShell
  }

  #count(args: readonly Arg[]): boolean {
    this.#words += args.length
    for (const { value } of args) this.#chars += value.length
    if (this.#words <= MAX_WORDS && this.#chars <= MAX_CHARS) return true
    this.findings.doubt ??= 'expands past the limit of 2,000 words or 200,000 characters'
    return false
  }

  #unexpanded(word: CommandArgument): Arg {
    const arg = toArg(word, this.home)
    const types = word.type === 'Word' ? (word.parts ?? []).map(({ type }) => type) : []
    if (arg.kind === 'glob')
      this.findings.doubt ??= 'has a file name pattern whose matches are unclear or past the limit of 1,000'
    if (types.includes('CommandExpansion')) this.findings.doubt ??= 'has a command substitution outside double quotes'
    this.findings.doubt ??= 'has a word that the shell expands'
    return arg
  }

  async #match({ value, pattern, isOpen }: ExpandedWord): Promise<Arg[] | undefined> {
    if (pattern === undefined) return [{ text: '', value, kind: isOpen ? 'dynamic' : 'plain' }]
    const { folders, steps, mayHaveNewFiles } = this.findings
    const isAbsolute = pattern.startsWith('/')
    if (pattern.length > MAX_PATTERN_CHARS || (folders.lost && !isAbsolute)) return undefined
    if (mayHaveNewFiles && /^[*?[]/.test(pattern)) {
      this.findings.doubt ??= 'has a pattern that could match a new file named like a flag, unless it starts with ./'
      return undefined
    }

    const names = new Set<string>()
    for (const cwd of isAbsolute ? ['/'] : folders.paths) {
      const found = await this.patterns.expand(pattern, cwd)
      // A file's name would be taken for a flag.
      if (!found || found.names.some((name) => name.startsWith('-'))) return undefined
      for (const name of found.names.length > 0 ? found.names : [value]) names.add(name)
      const listed = found.folders.map(
        (path, index): Arg => ({ ...HERE, value: path, pattern: index > 0 ? {} : undefined }),
      )
      steps.push({ folders, operands: listed.map((arg) => ({ kind: 'read', arg, listed: true, nameOnly: true })) })
    }
    const group = {}
    return [...names].map((name) => ({
      text: '',
      value: name,
      kind: 'plain',
      pattern: group,
      mayGrow: mayHaveNewFiles,
    }))
  }
}
