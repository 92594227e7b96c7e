import {
  type AndOr,
  type Assignment,
  type Command,
  type For,
  type HereDoc,
  type ParsedScript,
  type Pipeline,
  parse,
  type Redirect,
  type Redirected,
  type SyntaxNode,
  type TestBinaryExpression,
  type TestUnaryExpression,
  type While,
} from 'unbash'
import { lookUpVariable } from './expand.js'
import { Expander } from './expander.js'
import type { FilePatterns } from './file-patterns.js'
import type { Findings } from './findings.js'
import { either, type PossibleCwds } from './folders.js'
import type { ShellContext } from './resolve.js'
import {
  BLIND_SPOTS,
  comparesStatus,
  DOUBTS,
  endsEarlyInBash3,
  estimateParserWork,
  findInput,
  isFollowedByBracket,
  listChildren,
  startsConcurrently,
  TRANSPARENT,
} from './syntax.js'
import type { Operand } from './usage.js'
import { type Arg, toArg } from './words.js'

const MAX_LINE_CHARS = 100_000
const MAX_NODES = 5000
const MAX_TREE_DEPTH = 100
const MAX_PARSER_WORK = 1_000_000
/** The body of a `for` loop is walked once for each word. */
const MAX_LOOP_CHARS = 6000
const READS_LINE = /^(?:IFS= )?read (?:-r )?(\w+)(?=;?$)/
const TOO_LONG = 'is past the limit of 100,000 characters, or of 1,000,000 for its length times its substitutions'
const TOO_COMPLEX = 'is past the limit of 5,000 syntax nodes, or of 100 levels of them'
const BEYOND_PLAIN = 'has shell syntax beyond plain commands'

/** Follows a line's syntax in the order in which it runs, and adds each command and redirect to the findings. */
export class ShellWalker {
  private readonly expander: Expander
  private source = ''
  private depth = 0
  private nodes = 0
  private work = 0
  private loopChars = 0
  private substitutions = 0

  constructor(
    private readonly findings: Findings,
    private readonly patterns: FilePatterns,
    private readonly context: ShellContext,
  ) {
    this.expander = new Expander(findings, patterns, context.home)
  }

  async read(source: string): Promise<void> {
    const { findings } = this
    this.work += source.length > MAX_LINE_CHARS ? Infinity : estimateParserWork(source)
    if (this.work > MAX_PARSER_WORK) return findings.giveUp(TOO_LONG)
    if (/[^\P{Cc}\t\n]/u.test(source)) findings.doubt ??= 'has a control character'
    for (const [pattern, doubt] of BLIND_SPOTS) if (pattern.test(source)) findings.giveUp(doubt)
    try {
      await this.visit({ ...parse(source), source })
    } catch (error) {
      // The parser bounds most kinds of nesting itself, and runs out of stack on the others.
      if (!(error instanceof RangeError)) throw error
      findings.giveUp(TOO_COMPLEX)
    }
  }

  /** Returns where the shell is if the node is a `cd` and it succeeds. */
  private async visit(node: SyntaxNode): Promise<PossibleCwds | undefined> {
    if (this.depth >= MAX_TREE_DEPTH || ++this.nodes > MAX_NODES) {
      this.findings.giveUp(TOO_COMPLEX)
      return undefined
    }
    this.findings.isConcurrent ||= startsConcurrently(node)
    this.depth++
    const moved = node.type === 'Command' ? await this.simple(node) : void (await this.dispatch(node))
    this.depth--
    return moved
  }

  private async dispatch(node: SyntaxNode): Promise<unknown> {
    switch (node.type) {
      case 'Script':
        return this.script(node)
      case 'Statement':
        return node.background ? this.inSubshell(node) : this.visitChildren(node)
      case 'Subshell':
        return this.inSubshell(node)
      case 'CommandExpansion':
      case 'ProcessSubstitution':
        if (!node.script) this.findings.giveUp('cannot be parsed')
        this.substitutions++
        await this.inSubshell(node)
        return this.substitutions--
      case 'AndOr':
        return this.chain(node)
      case 'Pipeline':
      case 'Redirected':
        return this.pipeline(node)
      case 'If':
        for (const child of listChildren(node)) await this.inBranch(child)
        return
      case 'For':
        return this.loop(node)
      case 'While':
        return this.openLoop(node)
      case 'SimpleExpansion':
      case 'ParameterExpansion':
        if (!this.findings.changesShell && lookUpVariable(node.text, this.expander.variables)) return
        this.findings.doubt ??= 'uses a variable'
        return this.visitChildren(node)
      default:
        await this.inspect(node)
        return this.visitChildren(node)
    }
  }

  private async inspect(node: SyntaxNode): Promise<void> {
    if (node.type === 'Redirect') this.redirect(node)
    else if (node.type === 'HereDoc') await this.hereDocument(node)
    else if (node.type === 'TestUnary' || node.type === 'TestBinary') this.test(node)
    else if (!TRANSPARENT.has(node.type)) {
      this.findings.doubt ??= DOUBTS[node.type] ?? BEYOND_PLAIN
      if ('script' in node && !node.script) this.findings.giveUp('cannot be parsed')
    }
  }

  private async visitChildren(node: SyntaxNode): Promise<void> {
    for (const child of listChildren(node)) {
      await this.visit(child)
      if (this.nodes > MAX_NODES) return
    }
  }

  private async script(node: ParsedScript): Promise<void> {
    if (node.errors?.length) this.findings.giveUp('cannot be parsed')
    const outer = this.source
    this.source = node.source ?? outer
    await this.visitChildren(node)
    this.source = outer
  }

  private inBranch(node: SyntaxNode): Promise<PossibleCwds | undefined> {
    return this.expander.variables.inBranch(() => this.visit(node))
  }

  private async inSubshell(node: SyntaxNode): Promise<void> {
    const { folders } = this.findings
    await this.expander.variables.inBranch(() => this.visitChildren(node))
    this.findings.folders = folders
  }

  /** As long as every operator so far is `&&`, a command runs only if each `cd` before it succeeded. */
  private async chain({ commands, operators }: AndOr): Promise<void> {
    const { findings } = this
    let anywhere = findings.folders
    let certain = true
    for (const [index, command] of commands.slice(0, MAX_NODES).entries()) {
      const moved = await (index === 0 ? this.visit(command) : this.inBranch(command))
      anywhere = either(anywhere, findings.folders)
      certain &&= operators[index] === '&&'
      findings.folders = certain ? (moved ?? findings.folders) : anywhere
    }
  }

  private async pipeline(node: Pipeline | Redirected): Promise<void> {
    const outer = this.findings.piped
    this.findings.piped ??= []
    if (node.type === 'Redirected') this.findings.piped.push(...findInput(node.redirects))
    const children = node.type === 'Redirected' ? [...node.redirects, node.command] : listChildren(node)
    for (const child of children.slice(0, MAX_NODES)) await this.inBranch(child)
    this.findings.piped = outer
  }

  private async loop({ name, wordlist, body }: For): Promise<void> {
    const { findings, expander } = this
    const values: Arg[] = []
    for (const word of wordlist?.slice(0, MAX_NODES) ?? []) {
      await this.visit(word)
      values.push(...(await expander.expand(word)))
    }
    this.loopChars += Math.max(0, values.length - 1) * (body.end - body.pos)
    if (this.loopChars > MAX_LOOP_CHARS)
      findings.doubt ??= 'has a loop whose passes are past the limit of 6,000 characters'
    if (values.length === 0) findings.doubt ??= BEYOND_PLAIN
    findings.addValues(values)

    await this.walkPasses(values.length > 0 ? values : [undefined], async (value) => {
      this.assign(name.value, value)
      await this.visit(body)
    })
  }

  /** The second pass starts without what the first has set, so it stands for all later ones. */
  private openLoop({ clause, body }: While): Promise<void> {
    const [text, name] = READS_LINE.exec(this.source.slice(clause.pos, clause.end)) ?? []
    return this.walkPasses([1, 2], async () => {
      if (text && name && !this.findings.changesShell) {
        this.findings.commands.push({ spellings: [text], likenesses: [], effect: 'reads' })
        this.assign(name, undefined)
      } else await this.visit(clause)
      await this.visit(body)
    })
  }

  private async walkPasses<Value>(values: readonly Value[], walk: (value: Value) => Promise<void>): Promise<void> {
    const { findings, expander } = this
    const { folders } = findings
    for (const value of values) {
      const isLastPass = findings.doubt !== undefined
      await expander.variables.inBranch(() => walk(value))
      if (findings.folders !== folders) {
        findings.doubt ??= 'changes its folder in a loop'
        findings.folders = { ...findings.folders, lost: true }
      }
      if (isLastPass) break
    }
  }

  private async simple(node: Command): Promise<PossibleCwds | undefined> {
    const { findings, expander } = this
    await this.visitChildren(node)
    if (this.nodes > MAX_NODES) return undefined
    const firstStep = findings.steps.length
    if (node.name && isFollowedByBracket(this.source, node.name.end)) findings.giveUp('cannot be parsed')
    const assignments = node.prefix.filter((part) => part.type === 'Assignment')
    if (!node.name) return void this.assignAll(assignments)

    const variables = assignments.map((part) => expander.keep(part))
    const words = [expander.keep(node.name)]
    for (const word of node.args) words.push(...(await expander.expand(word)))
    const moved = findings.add({ variables, words, input: findInput(node.redirects) })
    for (const step of findings.steps.slice(firstStep)) step.patternsAfter = this.patterns.position
    if (words.some(({ value }) => value === 'source') || words[0]?.value === '.') expander.variables.clear()
    for (const script of findings.scripts.splice(0)) if (this.nodes <= MAX_NODES) await this.read(script)
    return moved
  }

  private assignAll(assignments: readonly Assignment[]): void {
    // With several, a substitution in one would see the value of another.
    if (assignments.length > 1) this.findings.doubt ??= 'sets several variables at once'
    for (const { name, value, append, index } of assignments) {
      const isPlain = value.type === 'Word' && !append && !index && !value.text.includes('~')
      if (!isPlain) this.findings.doubt ??= 'sets a variable'
      this.assign(name, isPlain ? this.expander.expandToOne(value, false) : undefined)
    }
    this.findings.addValues(assignments.map((part) => toArg(part, this.context.home)))
  }

  private assign(name: string, arg: Arg | undefined): void {
    const isStatus = arg?.value === '$?' && arg.kind === 'dynamic'
    const value = arg?.kind === 'plain' && !arg.mayGrow ? { text: arg.value } : isStatus ? 'public' : 'unknown'
    if (!this.expander.variables.set(name, value))
      this.findings.doubt ??= 'sets a variable that other programs may read'
  }

  /** Other tests evaluate arithmetic or a subscript, which can run commands. */
  private test(node: TestUnaryExpression | TestBinaryExpression): void {
    if (node.type === 'TestUnary' && /^-[defrswxL]$/.test(node.operator)) {
      const arg = this.expander.expandToOne(node.operand, false)
      this.findings.steps.push({ folders: this.findings.folders, operands: [{ kind: 'read', arg, listed: true }] })
    } else if (!/^(-[nz]|==?|!=)$/.test(node.operator) && !comparesStatus(node)) this.findings.doubt ??= BEYOND_PLAIN
  }

  private async hereDocument({ closing, delimiter, body }: HereDoc): Promise<void> {
    const hasPlainEnd = closing && /^['"\\]?[\w.-]+['"]?$/.test(delimiter?.text ?? '')
    if (!hasPlainEnd) return this.findings.giveUp('has a here-document whose end is unclear')
    if (this.substitutions === 0) return
    // In a substitution, Bash also takes a line that only starts with the delimiter for the end.
    const mayEndEarly =
      body.text.split('\n').some((line) => line.trimStart().startsWith(delimiter?.value ?? '') && line.includes(')')) ||
      (endsEarlyInBash3(body.text) && (await this.context.host.describe()).platform === 'darwin')
    if (mayEndEarly) this.findings.giveUp('has a here-document with a ) that could end its substitution')
  }

  private redirect({ operator, descriptor, target }: Redirect): void {
    const { findings } = this
    const opensInputAsOutput =
      operator.startsWith('<') && descriptor?.type === 'FileDescriptor' && descriptor.value !== 0
    const arg = target && (operator.endsWith('&') ? this.expander.keep(target) : this.expander.expandToOne(target))
    // Through another descriptor, `>/dev/stdout` could write to a file that was opened for reading.
    const isDuplicate = operator.endsWith('&') && /^(\d+-?|-)$/.test(arg?.value ?? '')
    if (
      arg?.kind !== 'plain' ||
      opensInputAsOutput ||
      operator === '<&' ||
      (isDuplicate && !/^[12-]$/.test(arg.value))
    ) {
      findings.doubt ??= 'has a redirect that cannot be followed'
    }
    // Bash expands the file name after `>&` a second time.
    if (operator === '>&' && !isDuplicate) findings.giveUp('redirects to a file with >&')
    if (!arg || isDuplicate) return
    const kinds = operator === '<>' ? (['read', 'write'] as const) : ([operator[0] === '<' ? 'read' : 'write'] as const)
    findings.steps.push({
      folders: findings.folders,
      operands: kinds.map((kind): Operand => ({ kind, arg, redirect: true })),
    })
  }
}
