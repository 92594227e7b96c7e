// These patterns come from strangers' repositories. Glob libraries compile to regular expressions, where a pattern
// such as *a*a*a*a*a*a*b stalls the whole process.
import { ANY, matchesWildcard, segmentPattern, type Wildcard } from '../../permissions/wildcard.js'

const MAX_CHARACTERS = 256 * 1024

export type PathTest = (path: string) => boolean

/** Compiles patterns, up to a limit for them all: a few braces can stand for millions of patterns. */
export class Globs {
  #charactersLeft = MAX_CHARACTERS

  /** Understands `**`, `*`, `?`, `[a-z]` and `{a,b}`. A pattern that matches a folder matches all that is in it. */
  compile(patterns: readonly string[]): PathTest {
    const compiled = this.#withoutBraces(patterns).map(
      (pattern): Wildcard<string> => [...splitPath(pattern).map(segmentPattern), ANY],
    )
    return (path) => {
      const segments = splitPath(path)
      return compiled.some((pattern) => matchesWildcard(pattern, segments))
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
