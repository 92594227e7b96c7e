import type { Budget } from './budget.js'

/** Stands for any run of items, an empty one too. */
export const ANY = Symbol('any')

export type Wildcard = readonly (typeof ANY | ((item: string, budget: Budget) => boolean))[]

/** How many characters the engine's own search covers in the time of one step. */
const CHARS_PER_STEP = 4

/** Unlike a regular expression it returns only to the last `ANY`, so it takes at most pattern × items steps. */
export function matchesWildcard(pattern: Wildcard, items: readonly string[], budget: Budget): boolean {
  let step = 0
  let at = 0
  let retryStep = -1
  let retryAt = 0
  while (at < items.length) {
    budget.spend(1)
    const test = pattern[step]
    if (test === ANY) {
      if (++step === pattern.length) return true
      retryStep = step
      retryAt = at
    } else if (test?.(items[at] as string, budget)) {
      step++
      at++
    } else if (retryStep < 0) {
      return false
    } else {
      step = retryStep
      at = ++retryAt
    }
  }
  for (; pattern[step] === ANY; step++) budget.spend(1)
  return step === pattern.length
}

/** A test of whole texts, in whose pattern `*` is any text and `\*` is a star. */
export function textPattern(pattern: string): (text: string, budget?: Budget) => boolean {
  const [first = '', ...middle] = pattern.split(/(?<!\\)\*+/).map((piece) => piece.replaceAll('\\*', '*'))
  const last = middle.pop()
  return (text, budget) => {
    budget?.spend(2 + (text[0] === first[0] ? Math.min(text.length, pattern.length) / CHARS_PER_STEP : 0))
    if (last === undefined) return text === first
    if (!text.startsWith(first)) return false
    let at = first.length
    for (const piece of middle) {
      // In a text that nearly holds it everywhere, a long piece is compared again at each place.
      budget?.spend(((text.length - at) * (1 + piece.length / 32)) / CHARS_PER_STEP)
      const found = text.indexOf(piece, at)
      if (found < 0) return false
      at = found + piece.length
    }
    budget?.spend(Math.min(text.length, last.length) / CHARS_PER_STEP)
    return text.length - at >= last.length && text.endsWith(last)
  }
}

/** The pattern that matches this text alone. */
export function escapeWildcards(text: string): string {
  return text.replaceAll('*', '\\*')
}

/** One segment of a path's glob. It understands `**`, `*`, `?`, `[a-z]` and a backslash before any of them. */
export function segmentPattern(segment: string, { literalBrackets = true } = {}): Wildcard[number] {
  if (segment === '**') return ANY
  if (!/[\\*?[]/.test(segment)) return (name) => name === segment
  if (!/[\\?[]/.test(segment)) return textPattern(segment)
  // A folder such as `[id]` is more often meant than the class of `i` and `d`.
  const mayBeLiteral = literalBrackets && !/[\\*?]/.test(segment)
  let steps: Wildcard | undefined
  return (name, budget) => {
    if (mayBeLiteral && name === segment) return true
    budget.spend(4 + name.length + (steps ? 0 : segment.length * 8))
    steps ??= parseSegment([...segment])
    return matchesWildcard(steps, [...name], budget)
  }
}

function parseSegment(characters: readonly string[]): Wildcard {
  const steps: Wildcard[number][] = []
  const lastBracket = characters.lastIndexOf(']')
  for (let at = 0; at < characters.length; at++) {
    const character = characters[at]
    if (character === '*') steps.push(ANY)
    else if (character === '?') steps.push(() => true)
    else if (character === '[' && at < lastBracket && characters[at + 1] !== ']') {
      const end = characters.indexOf(']', at)
      steps.push(classPattern(characters.slice(at + 1, end)))
      at = end
    } else {
      const literal = character === '\\' ? (characters[++at] ?? character) : character
      steps.push((item) => item === literal)
    }
  }
  return steps
}

/** What stands between the brackets of `[a-z]` or `[!a-z]`. */
function classPattern(members: readonly string[]): Wildcard[number] {
  const negated = members[0] === '!' || members[0] === '^'
  return (character, budget) => {
    budget.spend(members.length * 2)
    for (let at = negated ? 1 : 0; at < members.length; at++) {
      const from = members[at] as string
      if (members[at + 1] === '-' && at + 2 < members.length) at += 2
      if (from <= character && character <= (members[at] as string)) return !negated
    }
    return negated
  }
}
