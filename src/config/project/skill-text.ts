import type { SkillTools } from '../../ports/project.js'
import { toVariableName } from '../../util/placeholders.js'
import { quoteForShell } from '../../util/shell-words.js'
import { runInSlice } from '../../util/time-slice.js'
import { scanMarkdown } from './markdown.js'

const MAX_COMMANDS = 100
const MAX_ATTACHMENTS = 50
const MAX_INSERTED_CHARACTERS = 8 * 1024 * 1024
const MAX_SPLIT_CHARACTERS = 256 * 1024
/** How far a text is searched for `@` paths. */
const MAX_PARSED_CHARACTERS = 1024 * 1024

const COMMAND = /^```![ \t]*\n((?:(?!```).*\n)*)```[ \t]*$|(?<=^|\s)!`([^`\n]+)`/gm
const PLACEHOLDER = /\\\$(?=ARGUMENTS|\d)|\$ARGUMENTS(?:\[(\d+)\]|\b)|\$(\d+)|\$\{(CLAUDE_\w+|user_config\.\w+)\}/g
const WORD = /(?:"[^"]*"|(?<!\w)'[^']*'|\S)+/g
const QUOTED = /"([^"]*)"|(?<!\w)'([^']*)'/g
/** Means the same to the shell wherever it stands. */
const PLAIN = /^[\w@%+=:,./-]+$/
/** Shell syntax after which it would take a parser to know what a quote mark means. */
const INTRICATE = /\$[({['"]|<<|\(\(|\[\[|[`#\\]/

export interface SkillText {
  body: string
  /** The names of its arguments, in order. Each is letters, digits, `_` and `-`. */
  argumentNames?: readonly string[]
  /** Values for `${CLAUDE_SKILL_DIR}` and its like. */
  variables: Readonly<Record<string, string>>
  /** Why its `!` commands are not run, if they are not. */
  shellRefusal?: string
}

/** Arguments and output are put in once and never read again as placeholders or commands. */
export async function renderSkill(skill: SkillText, args: string, tools: SkillTools): Promise<string> {
  const filler = new PlaceholderExpander(args.trim(), { ...tools.variables, ...skill.variables })
  const names = skill.argumentNames ?? []
  let [text, prose, position, commands] = ['', '', 0, 0]
  async function takeProse(end: number): Promise<void> {
    const filled = await runInSlice(() =>
      filler.inProse(withNumberedArguments(skill.body.slice(position, end), names, 'prose')),
    )
    text += filled
    prose += filled
  }

  for (const match of skill.body.matchAll(COMMAND)) {
    await takeProse(match.index)
    position = match.index + match[0].length
    const template = (match[1] ?? match[2] ?? '').trim()
    const command = await runInSlice(() => filler.inCommand(withNumberedArguments(template, names, 'command')))
    const refusal = ++commands > MAX_COMMANDS ? `only the first ${MAX_COMMANDS} commands are` : skill.shellRefusal
    if (refusal === undefined && command !== undefined) text += await tools.shell(command)
    else text += `[\`${template}\` was not run: ${refusal ?? 'the arguments cannot be quoted safely in it'}]`
    if (commands > MAX_COMMANDS) break
  }
  await takeProse(skill.body.length)
  if (args.trim() && !filler.usedArguments) text += `\n\nArguments: ${args.trim()}`

  const { mentions } = await runInSlice(() => scanMarkdown(prose.slice(0, MAX_PARSED_CHARACTERS)))
  for (const path of mentions.slice(0, MAX_ATTACHMENTS)) {
    const content = await tools.read(path)
    if (content !== undefined) text += `\n\nThe content of ${path}:\n${content}`
  }
  return text
}

/** Rewrites `$name` as `$ARGUMENTS[N]`. A backslash keeps it as it is, and in a command is left to the shell. */
function withNumberedArguments(template: string, names: readonly string[], place: 'prose' | 'command'): string {
  if (names.length === 0) return template
  const longestFirst = names.toSorted((a, b) => b.length - a.length)
  return template.replace(new RegExp(`(\\\\?)\\$(${longestFirst.join('|')})(?!\\w)`, 'g'), (found, backslash, name) => {
    if (!backslash) return `$ARGUMENTS[${names.indexOf(name)}]`
    return place === 'prose' ? found.slice(1) : found
  })
}

/** Splits at spaces outside quotes, and removes the quotes. An apostrophe inside a word is only a letter. */
function splitArguments(args: string): string[] {
  if (args.length > MAX_SPLIT_CHARACTERS) {
    throw new Error(`Arguments of more than ${MAX_SPLIT_CHARACTERS} characters cannot be split into words.`)
  }
  return (args.match(WORD) ?? []).map((word) => word.replace(QUOTED, '$1$2'))
}

class PlaceholderExpander {
  usedArguments = false
  #inserted = 0
  readonly #args: string
  #splitArgs: string[] | undefined
  readonly #variables: SkillText['variables']

  constructor(args: string, variables: SkillText['variables']) {
    this.#args = args
    this.#variables = variables
  }

  get #words(): string[] {
    this.#splitArgs ??= splitArguments(this.#args)
    return this.#splitArgs
  }

  inProse(template: string): string {
    return template.replace(PLACEHOLDER, (found, index, number, name) => {
      if (found === '\\$') return '$'
      return this.#resolvePlaceholder(found, index, number, name) ?? found
    })
  }

  /** Each value is quoted to suit its place. `undefined` if that place cannot be told. */
  inCommand(template: string): string | undefined {
    const intricateFrom = template
      .replace(/\$\{(?:CLAUDE_|user_config\.)\w+\}/g, (name) => 'x'.repeat(name.length))
      .search(INTRICATE)
    let [isSafe, open, scanned] = [true, '', 0]
    const command = template.replace(PLACEHOLDER, (found, index, number, name, offset: number) => {
      const value = this.#resolvePlaceholder(found, index, number, name)
      if (value === undefined) return found
      if (value === '' || PLAIN.test(value)) return value
      if ((intricateFrom >= 0 && intricateFrom < offset) || template[offset - 1] === '$') isSafe = false
      open = openQuoteAfter(open + template.slice(scanned, offset))
      scanned = offset
      if (open) return open + quoted(value) + open
      return found === '$ARGUMENTS' ? this.#words.map(quoted).join(' ') : quoted(value)
    })
    return isSafe ? command : undefined
  }

  /** `$5` with no sixth argument stays as it is: it is more likely a price, or an awk field. */
  #resolvePlaceholder(found: string, index?: string, number?: string, name?: string): string | undefined {
    if (found === '\\$') return undefined
    let value: string | undefined = this.#args
    if (index !== undefined) value = this.#words[Number(index)] ?? ''
    if (number !== undefined) value = this.#words[Number(number)]
    if (name !== undefined) value = this.#variables[toVariableName(name)]
    else this.usedArguments ||= value !== undefined
    this.#inserted += value?.length ?? 0
    if (this.#inserted > MAX_INSERTED_CHARACTERS) throw new Error('With these arguments the skill is too long to load.')
    return value
  }
}

/** The quote mark that is still open at the end of simple shell text, or else nothing. */
function openQuoteAfter(text: string): string {
  return text.replace(/[^'"]+|'[^']*'|"[^"]*"|(["']).*/gs, '$1')
}

function quoted(word: string): string {
  return PLAIN.test(word) ? word : quoteForShell(word)
}
