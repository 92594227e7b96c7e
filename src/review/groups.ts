// Deals the files out into groups that are each small enough to be read with care.
import { dirname } from 'node:path'
import { head } from '../util/text.js'
import { classify, KINDS, scoreRisk } from './risk.js'
import type { SourceFile } from './scope/source.js'

/** In one group, however small they are. */
const MAX_PARTS = 24
const TOP_LEVEL_ROW = /^[ +-]?\d+\t[\w@/#]/

/** A file or its hunks, or as much of them as fits into a group. */
export interface FilePart {
  file: SourceFile
  /** Numbered lines, as the model gets them. */
  text: string
  /** From 1 to `count`. */
  index: number
  count: number
}

export interface Group {
  /** From 1, in the order in which they are reviewed. */
  number: number
  parts: FilePart[]
}

/** Files of one kind and folder stay together. The riskiest group comes first. */
export function makeGroups(files: readonly SourceFile[], maxChars: number): Group[] {
  const keyed = files.map((file) => ({ file, area: `${KINDS.indexOf(classify(file.path))}${dirname(file.path)}/` }))
  keyed.sort((a, b) => compare(a.area, b.area) || compare(a.file.path, b.file.path))

  const groups: { parts: FilePart[]; chars: number; area: string; risk: number }[] = []
  for (const { file, area } of keyed) {
    for (const part of split(file, maxChars)) {
      let group = groups.at(-1)
      const chars = Math.max(part.text.length, Math.floor(maxChars / MAX_PARTS))
      // Each group costs a request, so one that is under half full takes the next folder too.
      if (!group || group.chars + chars > maxChars || (group.area !== area && group.chars > maxChars / 2)) {
        group = { parts: [], chars: 0, area, risk: 0 }
        groups.push(group)
      }
      group.parts.push(part)
      group.chars += chars
      group.area = area
      group.risk = Math.max(group.risk, scoreRisk(file.path, part.text))
    }
  }
  return groups.sort((a, b) => b.risk - a.risk).map(({ parts }, index) => ({ number: index + 1, parts }))
}

function split(file: SourceFile, maxChars: number): FilePart[] {
  const rows = [...numberLines(file, Math.floor(maxChars / 4))]
  const total = rows.reduce((sum, row) => sum + row.length, 0)
  // Parts of about equal size, so that the last is no scrap. Each starts at a top-level line if one is near.
  const size = total / Math.ceil(total / (maxChars * 0.8))
  const texts = ['']
  for (const row of rows) {
    const { length } = texts.at(-1) as string
    const isFull = length + row.length > maxChars || (length >= size && TOP_LEVEL_ROW.test(row))
    if (total > maxChars && isFull) texts.push(row)
    else texts[texts.length - 1] += row
  }
  return texts.map((text, index) => ({ file, text, index: index + 1, count: texts.length }))
}

/** Every row starts with a number, so that nothing in a file can pass for a part of the prompt. */
function* numberLines({ lines, change }: SourceFile, maxRowChars: number): Generator<string> {
  const hunks = change?.hunks ?? [lines.map((text, index) => ({ sign: '', number: index + 1, text }))]
  for (const [index, hunk] of hunks.entries()) {
    if (index > 0) yield '⋮\n'
    for (const { sign, number, text } of hunk) {
      // A lone carriage return ends a comment in some languages, and would not be seen.
      let rest = text.replaceAll('\r', '␍')
      do {
        const piece = head(rest, maxRowChars)
        rest = rest.slice(piece.length)
        yield `${sign}${number}\t${piece}\n`
      } while (rest)
    }
  }
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b)
}
