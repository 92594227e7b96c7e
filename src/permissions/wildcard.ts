/** Stands for any run of items, an empty one too. */
export const ANY = Symbol('any')

export type Wildcard<Item> = readonly (typeof ANY | ((item: Item) => boolean))[]

/** Unlike a regular expression it returns only to the last `ANY`, so no pattern can stall it. */
export function matchesWildcard<Item>(pattern: Wildcard<Item>, items: ArrayLike<Item>): boolean {
  let [step, at] = [0, 0]
  let [retryStep, retryAt] = [-1, 0]
  while (at < items.length) {
    const test = pattern[step]
    if (test === ANY) {
      if (++step === pattern.length) return true
      retryStep = step
      retryAt = at
    } else if (test?.(items[at] as Item)) {
      step++
      at++
    } else if (retryStep < 0) {
      return false
    } else {
      step = retryStep
      at = ++retryAt
    }
  }
  while (pattern[step] === ANY) step++
  return step === pattern.length
}

/** A test of whole texts, in whose pattern `*` is any text and `\*` is a star. */
export function textPattern(pattern: string): (text: string) => boolean {
  const steps = (pattern.match(/\\\*|./gs) ?? []).map((token) =>
    token === '*' ? ANY : (character: string) => character === token.at(-1),
  )
  return (text) => matchesWildcard(steps, text)
}

/** The pattern that matches this text alone. */
export function escapeWildcards(text: string): string {
  return text.replaceAll('*', '\\*')
}

/** One segment of a path's glob. It understands `**`, `*`, `?`, `[a-z]` and a backslash before any of them. */
export function segmentPattern(segment: string): Wildcard<string>[number] {
  if (segment === '**') return ANY
  if (!/[\\*?[]/.test(segment)) return (name) => name === segment
  // The bound keeps a long run of open brackets from taking quadratic time.
  const steps = (segment.match(/\\.|\[[!^]?[^\]]{1,256}\]|./gsu) ?? []).map(characterPattern)
  // A folder such as `[id]` is more often meant than the class of `i` and `d`.
  const mayBeLiteral = !/[\\*?]/.test(segment)
  return (name) => (mayBeLiteral && name === segment) || matchesWildcard(steps, [...name])
}

function characterPattern(token: string): Wildcard<string>[number] {
  if (token === '*') return ANY
  if (token === '?') return () => true
  if (token === '[' || !token.startsWith('[')) {
    const literal = [...token].at(-1)
    return (character) => character === literal
  }
  const negated = /^\[[!^]/.test(token)
  const ranges = [...token.slice(negated ? 2 : 1, -1).matchAll(/(.)(?:-(.))?/gsu)]
  return (character) => negated !== ranges.some(([, from = '', to = from]) => from <= character && character <= to)
}
