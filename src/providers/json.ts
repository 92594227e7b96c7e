/** An escaped backslash, so that it is stepped over, or the escape that JSON.stringify writes for half a character. */
const ESCAPE = /\\\\|\\ud[89a-f][0-9a-f]{2}/g

/** JSON that APIs accept: they refuse a whole request for one unpaired surrogate. */
export function toJson(value: unknown): string {
  const json = JSON.stringify(value)
  return json.includes('\\ud') ? json.replace(ESCAPE, (found) => (found.length === 2 ? found : '\ufffd')) : json
}

export function parsedIfJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** A field of a server's JSON that should be text. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : ''
}

/** A field of a server's JSON that should count tokens. Anything else would spoil the budget's sums. */
export function asCount(value: unknown): number | undefined {
  return typeof value === 'number' && value >= 0 ? value : undefined
}

const SMALLEST_SPARE = 1024

/** A request body in parts, most of which are shared with other requests. */
export type Body = readonly (string | Buffer)[]

export function bodySize(body: Body): number {
  return body.reduce((sum, part) => sum + Buffer.byteLength(part), 0)
}

export function concatBody(body: Body): Buffer {
  return Buffer.concat(body.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)))
}

/** Text that only grows. Written bytes never change or move, so a request that is still on its way may keep views of them. */
export class GrowingBytes {
  /** Each is half as large as all before it, so that they stay few. */
  readonly #filled: Buffer[] = []
  #last = Buffer.alloc(0)
  #usedOfLast = 0
  #length = 0

  get length(): number {
    return this.#length
  }

  append(text: string): void {
    const size = Buffer.byteLength(text)
    if (this.#usedOfLast + size > this.#last.length) {
      if (this.#usedOfLast > 0) this.#filled.push(this.#last.subarray(0, this.#usedOfLast))
      this.#last = Buffer.allocUnsafeSlow(size + Math.max(SMALLEST_SPARE, this.#length >>> 1))
      this.#usedOfLast = 0
    }
    this.#usedOfLast += this.#last.write(text, this.#usedOfLast)
    this.#length += size
  }

  views(start = 0, end = this.#length): Buffer[] {
    const views: Buffer[] = []
    let offset = 0
    for (const piece of [...this.#filled, this.#last]) {
      if (offset < end && start < offset + piece.length)
        views.push(piece.subarray(Math.max(0, start - offset), end - offset))
      offset += piece.length
    }
    return views
  }
}

/** Encodes each object once, for as long as it lives. */
export function encodedOnce<Source extends object>(encode: (source: Source) => string): (source: Source) => Buffer {
  const known = new WeakMap<Source, Buffer>()
  return (source) => {
    let bytes = known.get(source)
    if (!bytes) {
      bytes = Buffer.from(encode(source))
      known.set(source, bytes)
    }
    return bytes
  }
}

/** The items of a JSON array, with commas between them. */
export function joinWithCommas(items: Body): Body {
  return items.flatMap((item, index) => (index === 0 ? [item] : [',', item]))
}
