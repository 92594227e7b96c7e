import type { ShellCommand } from '../../ports/facts.js'
import { fromSubcommand } from './git.js'
import { PROGRAMS } from './programs.js'
import { type ProgramUsage, UNKNOWN_USAGE } from './usage.js'
import { type Arg, isHarmlessVariable, programName, spell } from './words.js'
import { withoutHarmlessWrapper } from './wrappers.js'

/** Stands for whatever a part that could not be read may hold. */
export const ANY_COMMAND: ShellCommand = { spellings: [], likenesses: [], knownStart: '', effect: 'unknown' }

/** Describes one simple command. `core` is its words without a harmless wrapper. */
export function describe(
  variables: readonly Arg[],
  words: readonly Arg[],
): { command: ShellCommand; usage: ProgramUsage; core: readonly Arg[] } {
  const core = withoutHarmlessWrapper(words)
  const [name, ...args] = core
  const program = name ? programName(name) : ''
  const looksUp = program === 'command' && /^-[vV]$/.test(args[0]?.value ?? '')
  const usage = PROGRAMS.get(looksUp ? 'which' : program)?.(args) ?? UNKNOWN_USAGE
  const sameAsCore = variables.every(isHarmlessVariable)
  const forms = [[...variables, ...words], ...(sameAsCore ? [words, core] : [])]
  const loose = program === 'git' ? [args, fromSubcommand(args)] : [args]

  // `./ls` is not the `ls` of the table.
  const isKnown = usage.known && sameAsCore && name?.value === program
  const writes = usage.operands.some(({ kind }) => kind === 'write')
  const command: ShellCommand = {
    spellings: [...new Set(forms.map(maskUnknown).flatMap((form) => [asWritten(form), spell(form)]))],
    likenesses: [
      ...new Set([
        ...forms.map(asWritten),
        asWritten(core),
        unquoted(core),
        ...loose.map((rest) => `${program} ${unquoted(rest)}`.trim()),
      ]),
    ],
    knownStart: name && knownStart(name, loose.at(-1) ?? []),
    effect: isKnown ? (writes ? 'edits' : 'reads') : 'unknown',
  }
  return { command, usage, core }
}

/** An allow rule may match a word that is not known only with a `*`, and never by the text of a substitution in it. */
function maskUnknown(words: readonly Arg[]): Arg[] {
  return words.map((word) => {
    if (word.kind !== 'dynamic' || word.text === '') return word
    const masked = `${/^[\w./=:-]*/.exec(word.value)?.[0]}…`
    return { ...word, text: masked, value: masked }
  })
}

function asWritten(words: readonly Arg[]): string {
  return words
    .map(({ text }) => text)
    .filter((text) => text !== '')
    .join(' ')
    .trim()
}

function unquoted(words: readonly Arg[]): string {
  return words
    .map(({ value }) => value)
    .join(' ')
    .trim()
}

function knownStart(name: Arg, args: readonly Arg[]): string | undefined {
  if (name.kind !== 'plain') return ''
  const open = args.findIndex(({ kind }) => kind === 'dynamic')
  if (open < 0) return undefined
  const [fixedPart] = /^[\w./=:-]*/.exec((args[open] as Arg).value) ?? []
  return [programName(name), ...args.slice(0, open).map(({ value }) => value), fixedPart].join(' ')
}
