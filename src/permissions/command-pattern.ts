import type { ShellCommand } from '../ports/facts.js'
import type { Budget } from './budget.js'
import { textPattern } from './wildcard.js'

/** The content of a `Bash(…)` rule. */
export interface CommandPattern {
  /** Whether the rule is exactly this line, which is trimmed. Such a line is matched without being parsed. */
  isLine(line: string): boolean
  /** The strict test, for allow rules. */
  approves(command: ShellCommand, budget: Budget): boolean
  /** The loose test, for deny and ask rules. */
  catches(command: ShellCommand, budget: Budget): boolean
  /** Whether the part of the command that is decided as it runs could make it match. */
  mightCatch(command: ShellCommand, budget: Budget): boolean
  /** Whether it matches a command that this one was given, and might run. */
  catchesEmbedded(command: ShellCommand, budget: Budget): boolean
}

const STAR = /(?<!\\)\*/
const ANY_ARGUMENTS = /[: ]\*$/
const ASSIGNMENT = /^\w+\+?=/

export function commandPattern(content: string): CommandPattern {
  const typed = content.trim()
  // A rule copied from a web page may have no-break spaces.
  const tidy = /['"]/.test(typed) ? typed : typed.replace(/[\p{Zs}\t]+/gu, ' ')
  const stem = tidy.replace(ANY_ARGUMENTS, '')
  const fixedStart = stem.split(STAR, 1)[0] as string
  const line = STAR.test(typed) ? typed : typed.replaceAll('\\*', '*')
  const setsVariable = ASSIGNMENT.test(stem)
  // Compiled on first use, since most queries never try most of their rules.
  let tests: ReturnType<typeof textPattern>[] | undefined
  let embeddedTest: ReturnType<typeof textPattern> | undefined

  function matches(text: string, budget: Budget): boolean {
    if (!tests) budget.spend(tidy.length * 2)
    tests ??= (stem === tidy ? [tidy] : [stem, `${stem} *`]).map(textPattern)
    return tests.some((test) => test(text, budget))
  }

  return {
    isLine: (text) => stem === tidy && line === text,
    // `npm*` must not approve `npm_x=1 other`.
    approves: ({ spellings }, budget) =>
      spellings.some((text) => matches(text, budget) && (setsVariable || !ASSIGNMENT.test(text))),
    catches: ({ spellings, likenesses }, budget) =>
      spellings.some((text) => matches(text, budget)) || likenesses.some((text) => matches(text, budget)),
    mightCatch({ knownStart }, budget) {
      budget.spend(1 + Math.min(fixedStart.length, knownStart?.length ?? 0) / 4)
      return knownStart !== undefined && fixedStart.startsWith(knownStart)
    },
    catchesEmbedded({ embedded = [] }, budget) {
      if (embedded.length === 0) return false
      if (!embeddedTest) budget.spend(stem.length * 4)
      embeddedTest ??= textPattern(`* ${splitLoosely(stem).join(' ')} *`)
      return embedded.some((words) => embeddedTest?.(words, budget))
    },
  }
}

/** Splits a text at all that could end a word of a command, in shell code or in a string of another language. */
export function splitLoosely(text: string): string[] {
  return text.split(/[\s;&|()<>{}[\]`'",=!]+/).filter((word) => word !== '')
}
