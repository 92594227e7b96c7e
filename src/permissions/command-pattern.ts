import type { ShellCommand } from '../ports/facts.js'
import { textPattern } from './wildcard.js'

/** The content of a `Bash(…)` rule. */
export interface CommandPattern {
  /** Whether the rule is exactly this line. Such a line is matched without being parsed. */
  isLine(line: string): boolean
  /** The strict test, for allow rules. */
  approves(command: ShellCommand): boolean
  /** The loose test, for deny and ask rules. */
  catches(command: ShellCommand): boolean
  /** Whether the part of the command that is decided as it runs could make it match. */
  mightCatch(command: ShellCommand): boolean
}

const STAR = /(?<!\\)\*/
const ANY_ARGUMENTS = /[: ]\*$/
const ASSIGNMENT = /^\w+\+?=/

export function commandPattern(content: string): CommandPattern {
  const typed = content.trim()
  // A rule copied from a web page may have no-break spaces.
  const tidy = /['"]/.test(typed) ? typed : typed.replace(/[\p{Zs}\t]+/gu, ' ')
  const stem = tidy.replace(ANY_ARGUMENTS, '')
  const tests = (stem === tidy ? [tidy] : [stem, `${stem} *`]).map(textPattern)
  const matches = (text: string): boolean => tests.some((test) => test(text))
  const fixedStart = stem.split(STAR, 1)[0] as string
  const line = STAR.test(typed) ? typed : typed.replaceAll('\\*', '*')

  return {
    isLine: (text) => stem === tidy && line === text.trim(),
    // `npm*` must not approve `npm_x=1 other`.
    approves: ({ spellings }) =>
      spellings.some((text) => matches(text) && (!ASSIGNMENT.test(text) || ASSIGNMENT.test(stem))),
    catches: ({ spellings, likenesses }) => spellings.some(matches) || likenesses.some(matches),
    mightCatch: ({ knownStart }) => knownStart !== undefined && fixedStart.startsWith(knownStart),
  }
}
