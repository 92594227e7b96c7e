// Finds quoted code in a file. Models miscount lines far more often than they misquote them.

/** A line of a quote that is shorter than this, such as a brace, could be anywhere. */
const MIN_FRAGMENT_CHARS = 12
/** What a model may copy along with the code: a hunk's sign, a line's number. */
const DECORATION = /^\s*[+-]?(\d+(\t|[:|→] ?| +))?/

export interface NumberedLine {
  number: number
  text: string
}

export interface LineRange {
  line: number
  endLine: number
}

/** Every place of the quote, whatever its white space. If there is none, every place of a line of it. */
export function findQuote(quote: string, lines: readonly NumberedLine[]): { ranges: LineRange[]; isWhole: boolean } {
  const ends: number[] = []
  let haystack = ''
  for (const { text } of lines) {
    haystack += stripWhitespace(text)
    ends.push(haystack.length)
  }
  const search = (needle: string): LineRange[] => {
    const ranges: LineRange[] = []
    let index = 0
    for (let at = needle ? haystack.indexOf(needle) : -1; at >= 0; at = haystack.indexOf(needle, ends[index])) {
      while ((ends[index] as number) <= at) index++
      let last = index
      while ((ends[last] as number) < at + needle.length) last++
      ranges.push({ line: (lines[index] as NumberedLine).number, endLine: (lines[last] as NumberedLine).number })
    }
    return ranges
  }
  const first = (needles: string[]): LineRange[] => {
    for (const needle of needles) {
      const ranges = search(needle)
      if (ranges.length > 0) return ranges
    }
    return []
  }

  const given = quote.split('\n').filter((line) => !/^\s*```/.test(line))
  const bare = given.map((line) => line.replace(DECORATION, ''))
  const whole = first([given, bare].map((each) => stripWhitespace(each.join(''))))
  if (whole.length > 0) return { ranges: whole, isWhole: true }
  const fragments = bare.flatMap((line) => line.split(/\.{3}|…/)).map(stripWhitespace)
  return { ranges: first(fragments.filter(({ length }) => length >= MIN_FRAGMENT_CHARS).slice(0, 20)), isWhole: false }
}

export function stripWhitespace(text: string): string {
  return text.replace(/[\s␍]+/g, '')
}
