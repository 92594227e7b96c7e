// Turns what the model claims into a finding at a place that exists.
import { createHash } from 'node:crypto'
import { realpath } from 'node:fs/promises'
import { join, relative, resolve } from 'node:path'
import { isWithin } from '../util/paths.js'
import { errorCode, head, plural } from '../util/text.js'
import { findQuote, type LineRange, type NumberedLine, stripWhitespace } from './quotes.js'
import type { Claim, Finding } from './report.js'
import { touchesChange } from './scope/hunks.js'
import { readText, type SourceFile, splitLines } from './scope/source.js'

const MAX_RANGE_LINES = 30
const MAX_QUOTE_CHARS = 2000

export interface LocatedFinding {
  finding: Finding
  source: SourceFile
  /** In a review of a change, whether the change touches its lines. */
  isChanged: boolean
}

interface QuoteMatch extends LineRange {
  isDeleted: boolean
}

export class FindingLocator {
  readonly #root: string
  readonly #pathPrefix: string
  readonly #isDenied: (path: string) => boolean
  /** The text that was reviewed, even if a file has been edited since. */
  readonly #files: Map<string, SourceFile>

  constructor(root: string, pathPrefix: string, files: readonly SourceFile[], isDenied: (path: string) => boolean) {
    this.#root = root
    this.#pathPrefix = pathPrefix
    this.#isDenied = isDenied
    this.#files = new Map(files.map((file) => [file.path, file]))
  }

  /** The finding, or why there is none. `assigned` are the files that a wrong name may have meant. */
  async place(claim: Claim, assigned: readonly SourceFile[]): Promise<LocatedFinding | string> {
    let source = await this.#open(claim.file)
    if (typeof source === 'string') {
      const ending = `/${claim.file.replace(/^[ab]\//, '')}`
      const meant = assigned.filter(({ path }) => `/${path}`.endsWith(ending) || ending.endsWith(`/${path}`))
      const fitting = meant.filter((file) => typeof findMatch(claim, file) !== 'string')
      if (fitting.length !== 1 || source !== 'there is no such file') return source
      source = fitting[0] as SourceFile
    }
    const match = findMatch(claim, source)
    return typeof match === 'string' ? match : this.#toFinding(claim, source, match)
  }

  async #open(name: string): Promise<SourceFile | string> {
    const root = this.#root
    const known = this.#files.get(relative(root, resolve(root, name)))
    if (known) return known
    try {
      const real = await realpath(resolve(root, name))
      if (!isWithin(real, root)) return 'the file is outside the project'
      if (this.#isDenied(real) || this.#isDenied(join(root, name))) return 'the file may not be read'
      const path = relative(root, real)
      return this.#files.get(path) ?? { path, lines: splitLines(await readText(real)) }
    } catch (error) {
      return errorCode(error) === 'ENOENT' ? 'there is no such file' : 'it is not a text file that can be read'
    }
  }

  #toFinding(claim: Claim, source: SourceFile, match: QuoteMatch): LocatedFinding {
    const { path, change } = source
    const { line, isDeleted } = match
    const endLine = Math.min(match.endLine, line + MAX_RANGE_LINES - 1)
    const lines = isDeleted ? (change?.baseLines ?? []) : source.lines
    const quote = head(lines.slice(line - 1, endLine).join('\n'), MAX_QUOTE_CHARS)

    // Only the first line, because a model quotes more on one day than on another. Equal lines are told apart by order.
    const code = stripWhitespace(lines[line - 1] ?? '')
    const occurrence = lines.slice(0, line - 1).filter((each) => stripWhitespace(each) === code).length
    const identity = JSON.stringify([this.#pathPrefix + path, claim.category, code, occurrence, isDeleted])
    const id = createHash('sha256').update(identity).digest('hex').slice(0, 16)

    const finding: Finding = { id, ...claim, file: path, line, endLine, quote }
    if (isDeleted) {
      finding.deleted = { line, endLine }
      const position = listDeleted(source).find(({ number }) => number === line)?.position ?? 1
      if (source.lines.length > 0) finding.line = finding.endLine = Math.min(position, source.lines.length)
    }
    return { finding, source, isChanged: isDeleted || (!!change && touchesChange(change, line, match.endLine)) }
  }
}

function listDeleted({ change }: SourceFile): (NumberedLine & { position: number })[] {
  return change?.hunks.flat().filter(({ sign }) => sign === '-') ?? []
}

function findMatch({ quote, line, endLine }: Claim, source: SourceFile): QuoteMatch | string {
  const { lines, change } = source
  if (!quote.trim()) {
    const isDeleted = change?.status === 'deleted'
    const { length } = isDeleted ? change.baseLines : lines
    // A file that is empty, or was, still has a place to speak of it.
    if (line < 1 || line > Math.max(length, 1)) return `the file has ${plural(length, 'line')}`
    return { line, endLine: Math.max(line, Math.min(endLine, length)), isDeleted }
  }

  const number = (texts: readonly string[]): NumberedLine[] => texts.map((text, index) => ({ number: index + 1, text }))
  const deleted = listDeleted(source)
  const [present, base] = [findQuote(quote, number(lines)), findQuote(quote, number(change?.baseLines ?? []))]
  const candidates = present.ranges.map((range) => ({ ...range, isDeleted: false, isWhole: present.isWhole }))
  for (const range of base.ranges) {
    const inRange = deleted.filter((each) => each.number >= range.line && each.number <= range.endLine)
    const [first, last] = [inRange[0], inRange.at(-1)]
    if (first && last)
      candidates.push({ line: first.number, endLine: last.number, isDeleted: true, isWhole: base.isWhole })
  }

  // Code that the change added and deleted alike is meant as it is today, unless the line given says otherwise.
  const distance = (each: LineRange): number => Math.max(each.line - line, line - each.endLine, 0)
  const [best] = candidates.sort((a, b) => Number(b.isWhole) - Number(a.isWhole) || distance(a) - distance(b))
  if (!best) return 'the quoted code is not in the file'
  // A line of a misremembered quote bears out a range that it lies in.
  if (!best.isWhole && !best.isDeleted && line >= 1 && best.line > line && best.line - line < quote.split('\n').length)
    return { ...best, line }
  // The model's own range stands if the quote is the start of it.
  const { length } = best.isDeleted ? [] : lines
  return { ...best, endLine: best.line === line ? Math.max(best.endLine, Math.min(endLine, length)) : best.endLine }
}
