const QUOTE = 0x22
const COMMA = 0x2c
const COLON = 0x3a
const BACKSLASH = 0x5c
const OPEN_BRACKET = 0x5b
const CLOSE_BRACKET = 0x5d
const OPEN_BRACE = 0x7b
const CLOSE_BRACE = 0x7d

/** Deeper than any real message, and shallow enough for `JSON.stringify` and `structuredClone`. */
const MAX_JSON_DEPTH = 500
/** The fields of a wide object cost several times as much as other values, at every copy. */
export const MAX_JSON_FIELDS = 25_000

/** Measures JSON text, whole or in pieces, without parsing it. What a parse costs goes by values more than by length. */
export class JsonScanner {
  /** The items and fields, at any depth. An empty list or object counts as one. */
  values = 0
  depth = 0
  deepest = 0
  /** The most fields in one object. */
  widest = 0
  /** The fields so far of the open object at each depth. */
  readonly #fields: number[] = []
  #isInString = false
  #isEscaped = false

  scan(text: string): this {
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index)
      if (this.#isEscaped) this.#isEscaped = false
      else if (code === QUOTE) this.#isInString = !this.#isInString
      else if (this.#isInString) this.#isEscaped = code === BACKSLASH
      else if (code === COMMA) this.values++
      else if (code === COLON) this.#countField()
      else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) this.depth--
      else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
        this.values++
        this.deepest = Math.max(this.deepest, ++this.depth)
        this.#fields[this.#level] = 0
      }
    }
    return this
  }

  /** The depth, held within bounds for text that is too deep or is not JSON. */
  get #level(): number {
    return Math.max(0, Math.min(this.depth, MAX_JSON_DEPTH))
  }

  #countField(): void {
    const count = (this.#fields[this.#level] ?? 0) + 1
    this.#fields[this.#level] = count
    this.widest = Math.max(this.widest, count)
  }
}

/** Names the limit that the text is past, if any, in words that can follow "with". */
export function findJsonExcess(text: string, maxValues: number): string | undefined {
  if (text.length <= MAX_JSON_DEPTH) return undefined
  const { values, deepest, widest } = new JsonScanner().scan(text)
  if (values > maxValues) return `more than ${maxValues} JSON values`
  if (widest > MAX_JSON_FIELDS) return `an object of more than ${MAX_JSON_FIELDS} fields`
  return deepest > MAX_JSON_DEPTH ? `JSON nested more than ${MAX_JSON_DEPTH} deep` : undefined
}
