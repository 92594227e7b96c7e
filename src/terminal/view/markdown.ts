// Markdown, line by line as it streams. Nothing is indented, padded or wrapped, so that what is copied is what was said.
import { Marked, type Token, visibleWidth } from '@earendil-works/pi-tui'
import { plainText } from '../../presentation/plain.js'
import { HAS_COLORS, paint } from '../style.js'

/** The parser's time grows faster than the line. */
const MAX_PARSED_CHARS = 4000
const MAX_TABLE_ROWS = 200
const FENCE = /^(\s*)(`{3,}(?=[^`]*$)|~{3,})/
const TABLE_ROW = /^\|.*\|\s*$/
const TABLE_RULE = /^\|[\s:|-]+$/
/** Far more often part of a name, a path, a glob or a product: `__init__`, `~/a`, `*.js or *.ts`, `a*b*c`. */
const NOT_MARKUP = /^_|^~[^~]|^\*+[./]|\/\*+$/
const WORD_END = /\w$/

const { Lexer } = new Marked()

export class MarkdownStream {
  readonly #print: (line: string) => void
  readonly #columns: () => number
  #partial = ''
  #fence: { indent: string; mark: string } | undefined
  /** A table's columns are known only at its end. */
  #table: string[] = []

  constructor(print: (line: string) => void, columns: () => number) {
    this.#print = print
    this.#columns = columns
  }

  write(text: string): void {
    const lines = text.split('\n')
    lines[0] = this.#partial + lines[0]
    this.#partial = lines.pop() ?? ''
    for (const line of lines) this.#takeLine(plainText(line))
  }

  end(): void {
    if (this.#partial) this.write('\n')
    this.#flushTable()
    this.#fence = undefined
  }

  /** The lines that cannot be printed yet. Of a long one, only about the last `rows` rows. */
  renderPending(rows: number): string[] {
    const columns = this.#columns()
    const start = Math.max(Math.floor(this.#partial.length / columns) - 2 * rows, 0) * columns
    const partial = plainText(this.#partial.slice(start))
    const table = this.#table.slice(-rows).map(renderInline)
    return partial ? [...table, this.#fence ? partial : renderProse(partial)] : table
  }

  #takeLine(line: string): void {
    if (!this.#fence && TABLE_ROW.test(line) && this.#table.length < MAX_TABLE_ROWS) return void this.#table.push(line)
    this.#flushTable()
    this.#print(this.#renderLine(line))
  }

  #renderLine(line: string): string {
    const fence = this.#fence
    const [, indent = '', mark] = FENCE.exec(line) ?? []
    if (!fence) {
      if (mark) this.#fence = { indent, mark }
      return mark ? paint('dim', line.trim()) : renderProse(line)
    }
    if (mark?.startsWith(fence.mark) && line.trim() === mark && indent.length < fence.indent.length + 4) {
      this.#fence = undefined
      return paint('dim', mark)
    }
    // Code in a list is indented with it, which is no part of the code.
    return line.startsWith(fence.indent) ? line.slice(fence.indent.length) : line
  }

  #flushTable(): void {
    for (const line of renderTable(this.#table.splice(0), this.#columns())) this.#print(line)
  }
}

function renderProse(line: string): string {
  if (!HAS_COLORS) return line
  const [heading] = /^#{1,6} +/.exec(line) ?? []
  if (heading) return paint('bold', paint('dim', heading)) + paint('bold', renderInline(line.slice(heading.length)))
  const [marker = ''] = /^\s*(?:[-*+] |\d+[.)] |>)?/.exec(line) ?? []
  return paint('dim', marker) + renderInline(line.slice(marker.length))
}

function renderInline(text: string): string {
  const hasMarkup = HAS_COLORS && text.length <= MAX_PARSED_CHARS && /[`*[~]/.test(text)
  return hasMarkup ? renderTokens(Lexer.lexInline(text)) : text
}

function renderTokens(tokens: Token[]): string {
  const isLiteral = ({ type, raw }: Token, index: number): boolean =>
    NOT_MARKUP.test(raw) || (['em', 'strong'].includes(type) && WORD_END.test(tokens[index - 1]?.raw ?? ''))
  return tokens.map((token, index) => (isLiteral(token, index) ? token.raw : renderToken(token))).join('')
}

function renderToken(token: Token): string {
  const inner = (): string => ('tokens' in token && token.tokens ? renderTokens(token.tokens) : '')
  switch (token.type) {
    case 'codespan':
      return paint('cyan', token.text)
    case 'strong':
      return paint('bold', inner())
    case 'em':
      return paint('italic', inner())
    case 'del':
      return paint('strikethrough', inner())
    case 'link':
      return token.raw.startsWith('[') ? `${inner()} (${paint('underline', token.href)})` : token.raw
    default:
      return token.raw
  }
}

/** In columns if it fits the width, and else as it was written. */
function renderTable(lines: string[], columns: number): string[] {
  if (!TABLE_RULE.test(lines[1] ?? '')) return lines.map(renderInline)
  const toCells = (line: string): string[] =>
    line
      .trim()
      .slice(1, -1)
      .split(/(?<!\\)\|/)
  const rows = lines.toSpliced(1, 1).map((line) => toCells(line).map((cell) => renderInline(cell.trim())))
  const widths: number[] = []
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, visibleWidth(cell))
  }
  if (widths.reduce((sum, width) => sum + width + 2, -2) > columns) return lines.map(renderInline)

  const pad = (cell: string, index: number): string => cell + ' '.repeat((widths[index] ?? 0) - visibleWidth(cell))
  const [header = '', ...body] = rows.map((row) => row.map(pad).join('  ').trimEnd())
  return [paint('bold', header), paint('dim', widths.map((width) => '─'.repeat(width)).join('  ')), ...body]
}
