import leven from 'leven'

/** Never throws, whatever a program's callback has thrown. */
export function errorMessage(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error)
  } catch {
    return 'an error that cannot be shown as text'
  }
}

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}

/** The start of a text, at most `length` UTF-16 units long. It never ends in half a surrogate pair. */
export function head(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, '')
}

/** The end of a text, at most `length` UTF-16 units long. It never starts with half a surrogate pair. */
export function tail(text: string, length: number): string {
  return text.length <= length ? text : text.slice(text.length - length).replace(/^[\udc00-\udfff]/, '')
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

/** The known name that `name` is most likely a misspelling of, if any is close. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  let best: string | undefined
  let least = Math.max(2, Math.floor(name.length / 3)) + 1
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) >= least) continue
    const distance = leven(name.toLowerCase(), candidate.toLowerCase())
    if (distance < Math.min(least, name.length)) {
      best = candidate
      least = distance
    }
  }
  return best
}

/** A path that stood in a sentence, without the marks that follow it there. */
export function withoutClosingPunctuation(path: string): string {
  let end = path.length
  while (end > 0 && '.,;:!?)*"\''.includes(path.charAt(end - 1))) end--
  return path.slice(0, end)
}
