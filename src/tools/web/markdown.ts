// The converter is synchronous, recursive and quadratic in the length of its input. So it is given a page in small,
// shallow, well-formed pieces, with a turn of the event loop between them.
import { setImmediate } from 'node:timers/promises'
import { Parser } from 'htmlparser2'
import { NodeHtmlMarkdown } from 'node-html-markdown'
import { head } from '../../util/text.js'

/** A piece ends at the first block after this many characters, or anywhere after twice as many. */
const PIECE_CHARS = 8192
/** Elements nested deeper than this keep their text, but lose their formatting. */
const MAX_FORM_DEPTH = 24
/** The rest of a page that is nested deeper is dropped. */
const MAX_DEPTH = 2000
const MAX_MARKDOWN_CHARS = 10_000_000
const MAX_ATTRIBUTE_CHARS = 2000

const set = (names: string): Set<string> => new Set(names.split(' '))
const UNSEEN = set('script style noscript template svg iframe')
const INLINE = set('a b strong i em del s code')
const STRUCTURE = set('pre blockquote ul ol table tr th td caption')
const BLOCKS = set('p li h1 h2 h3 h4 h5 h6')
/** These elements only separate their text from its neighbours, so they become line breaks. */
const BREAKS = set(
  'title div section article main nav header footer aside form figure figcaption dt dd summary address',
)
const CONTROLS = set('button label option')
const EMPTY = set('br hr img')
const PIECE_ENDS = new Set([...BLOCKS, ...BREAKS, 'pre', 'table', 'tr'])

export interface Markdown {
  text: string
  /** A limit was reached before the end of the page. */
  isCut: boolean
}

export async function htmlToMarkdown(html: string, base: URL, signal: AbortSignal): Promise<Markdown> {
  const converter = new NodeHtmlMarkdown(
    // The reader is a model, to which `snake\_case` is another name.
    { maxConsecutiveNewlines: 0, bulletMarker: '-', globalEscape: [/`/g, '\\$&'] },
    { pre: { prefix: '```\n', postfix: '\n```', noEscape: true, surroundingNewlines: 2 } },
  )
  const pieces = new HtmlChunker(base)
  const parser = new Parser(pieces)
  const texts: string[] = []
  let length = 0
  let at = 0
  const convert = async (): Promise<void> => {
    for (const piece of pieces.ready.splice(0)) {
      const text = tidy(converter.translate(piece))
      if (text) texts.push(text)
      length += text.length
      await setImmediate(undefined, { signal })
    }
  }
  for (; at < html.length && pieces.depth <= MAX_DEPTH && length <= MAX_MARKDOWN_CHARS; at += PIECE_CHARS) {
    parser.write(html.slice(at, at + PIECE_CHARS))
    await (pieces.ready.length > 0 ? convert() : setImmediate(undefined, { signal }))
  }
  parser.end()
  pieces.cut()
  await convert()
  return { text: texts.join('\n\n').toWellFormed(), isCut: at < html.length }
}

/** Drops the padding that lines up a table's columns, and blank lines beyond one. */
function tidy(markdown: string): string {
  const lines = markdown.split('\n').map((line) => {
    return line.startsWith('|') ? line.replace(/ {2,}/g, ' ').replace(/-{4,}/g, '---') : line.trimEnd()
  })
  return lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim()
}

/** Takes a parser's events, and writes the HTML again with only what Markdown can say. */
class HtmlChunker {
  readonly ready: string[] = []
  readonly #base: URL
  /** For each element that the parser is in, whether its tag was written. */
  readonly #written: boolean[] = []
  readonly #open: string[] = []
  #unseen = 0
  #html = ''

  constructor(base: URL) {
    this.#base = base
  }

  get depth(): number {
    return this.#written.length
  }

  onopentag(name: string, attributes: Record<string, string>): void {
    if (UNSEEN.has(name)) this.#unseen++
    const hasForm = INLINE.has(name) || STRUCTURE.has(name) || BLOCKS.has(name)
    const isPlain = this.#unseen > 0 || this.#open.length >= MAX_FORM_DEPTH || this.#open.includes('pre')
    const isWritten = hasForm && !isPlain
    this.#written.push(isWritten)
    if (this.#unseen > 0) return
    if (isWritten || EMPTY.has(name)) this.#write(`<${name}${this.#formatAttributes(name, attributes)}>`)
    else if (CONTROLS.has(name)) this.#write(' ')
    else if (BREAKS.has(name) || BLOCKS.has(name) || STRUCTURE.has(name)) this.#break()
    if (isWritten) this.#open.push(name)
  }

  onclosetag(name: string): void {
    if (this.#written.pop()) this.#html += `</${this.#open.pop()}>`
    else if (this.#unseen === 0 && BREAKS.has(name)) this.#break()
    if (UNSEEN.has(name) && this.#unseen > 0) this.#unseen--
    if (PIECE_ENDS.has(name) && this.#html.length > PIECE_CHARS && !this.#isInCell()) this.cut()
  }

  ontext(text: string): void {
    if (this.#unseen === 0) this.#write(escapeHtml(text))
  }

  cut(): void {
    const closing = this.#open.toReversed().map((name) => `</${name}>`)
    this.ready.push(this.#html + closing.join(''))
    this.#html = this.#open.map((name) => `<${name}>`).join('')
  }

  #write(html: string): void {
    if (this.#html.length > 2 * PIECE_CHARS) this.cut()
    this.#html += html
  }

  #isInCell(): boolean {
    return this.#open.includes('td') || this.#open.includes('th')
  }

  #break(): void {
    if (!this.#open.includes('pre')) this.#write(this.#isInCell() || this.#open.includes('a') ? ' ' : '<br><br>')
  }

  #formatAttributes(name: string, { href, src, alt }: Record<string, string>): string {
    const write = (key: string, value: string | undefined): string =>
      value ? ` ${key}="${escapeHtml(head(value, MAX_ATTRIBUTE_CHARS))}"` : ''
    if (name === 'a') return write('href', this.#resolve(href))
    return name === 'img' && alt ? write('alt', alt) + write('src', this.#resolve(src)) : ''
  }

  /** A whole URL, so that the model can fetch it next. */
  #resolve(link: string | undefined): string | undefined {
    if (!link || link.startsWith('#') || !URL.canParse(link, this.#base.href)) return undefined
    const url = new URL(link, this.#base)
    return ['https:', 'http:', 'mailto:'].includes(url.protocol) ? url.href : undefined
  }
}

function escapeHtml(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('"', '&quot;')
}
