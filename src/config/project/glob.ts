// These patterns come from strangers' repositories. Glob libraries compile to regular expressions, where a pattern
// such as *a*a*a*a*a*a*b stalls the whole process.
import { Budget, BudgetExceededError } from '../../permissions/budget.js'
import { ANY, matchesWildcard, segmentPattern, type Wildcard } from '../../permissions/wildcard.js'

const MAX_CHARACTERS = 256 * 1024

export type PathTest = (path: string) => boolean

/** Compiles patterns, up to a limit for them all: a few braces can stand for millions of patterns. */
export class Globs {
  readonly #warn: ((text: string) => void) | undefined
  #charactersLeft = MAX_CHARACTERS
  #budget: Budget | undefined
  #hasWarned = false

  constructor(warn?: (text: string) => void) {
    this.#warn = warn
  }

  /** Understands `**`, `*`, `?`, `[a-z]` and `{a,b}`. A pattern that matches a folder matches all that is in it. */
  compile(patterns: readonly string[]): PathTest {
    const compiled = this.#withoutBraces(patterns).map(
      (pattern): Wildcard => [...splitPath(pattern).map((name) => segmentPattern(name)), ANY],
    )
    return (path) => this.#matches(compiled, path)
  }

  /** As `compile`, but the whole path must match, and a backslash escapes the next character. */
  compileExact(pattern: string): PathTest {
    const toSteps = (name: string): Wildcard => (name ? [segmentPattern(name, { literalBrackets: false })] : [])
    const compiled = this.#withoutBraces([pattern]).map((choice) => choice.split('/').flatMap(toSteps))
    return (path) => this.#matches(compiled, path)
  }

  /** All tests that are made in one go share a budget. Past it, nothing matches. */
  #matches(patterns: readonly Wildcard[], path: string): boolean {
    if (patterns.length === 0) return false
    if (!this.#budget) {
      this.#budget = new Budget()
      queueMicrotask(() => {
        this.#budget = undefined
      })
    }
    const budget = this.#budget
    if (budget.isSpent) return false
    try {
      budget.spend(path.length)
      const segments = splitPath(path)
      return patterns.some((pattern) => matchesWildcard(pattern, segments, budget))
    } catch (error) {
      if (!(error instanceof BudgetExceededError)) throw error
      if (!this.#hasWarned)
        this.#warn?.(`Some paths of rules files or of claudeMdExcludes were not tried. ${error.message}`)
      this.#hasWarned = true
      return false
    }
  }

  #withoutBraces(patterns: readonly string[]): string[] {
    const pending = patterns.map((pattern) => this.#counted(pattern))
    const expanded: string[] = []
    for (let pattern = pending.pop(); pattern !== undefined; pattern = pending.pop()) {
      const group = /\{([^{}]*)\}/.exec(pattern)
      if (!group) {
        expanded.push(pattern)
        continue
      }
      const [before, after] = [pattern.slice(0, group.index), pattern.slice(group.index + group[0].length)]
      for (const choice of (group[1] ?? '').split(',')) pending.push(this.#counted(before + choice + after))
    }
    return expanded
  }

  #counted(pattern: string): string {
    this.#charactersLeft -= pattern.length + 1
    if (this.#charactersLeft < 0) throw new Error(`the patterns come to more than ${MAX_CHARACTERS} characters`)
    return pattern
  }
}

function splitPath(path: string): string[] {
  return path.split(/[/\\]/).filter((segment) => segment !== '' && segment !== '.')
}
