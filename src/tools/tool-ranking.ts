import type { Tool } from '../ports/tool.js'
import { isRecord } from '../util/objects.js'

const WEIGHT = { name: 4, hint: 3, description: 1, parameter: 0.5 }
/** "config" finds "configuration", at this share of a whole word's worth. */
const PREFIX_SHARE = 0.5
/** Of two tools that match alike, the one whose name says nothing more is the one that was meant. */
const SHARE_PER_NAME_WORD = 0.95
const MAX_QUERY_WORDS = 32
const FILLERS = new Set(['a', 'an', 'and', 'for', 'in', 'of', 'on', 'or', 'the', 'to'])

interface Entry {
  name: string
  brevity: number
  /** Each word, with the weights of the fields that hold it. */
  words: Map<string, number>
}

const entries = new WeakMap<Tool, Entry>()

/** The names of the tools that match any keyword, best first. A rare word counts for more than a common one. */
export function rankTools(tools: readonly Tool[], query: string): string[] {
  const required = [...query.toLowerCase().matchAll(/(?:^|\s)\+(\S+)/g)].map((match) => match[1] as string)
  const candidates = tools
    .map(entryOf)
    .filter(({ name }) => required.every((word) => name.toLowerCase().includes(word)))
    .map((entry) => ({ ...entry, score: required.length }))

  const keywords = [...wordsIn(query)].filter((word) => !FILLERS.has(word))
  for (const word of keywords.slice(0, MAX_QUERY_WORDS)) {
    const hits = candidates.map((entry) => ({ entry, worth: worthOf(word, entry) })).filter(({ worth }) => worth > 0)
    const rarity = Math.log(1 + candidates.length / hits.length)
    // Worth levels off, so that having all the words beats having one of them everywhere.
    for (const { entry, worth } of hits) entry.score += (rarity * worth) / (worth + 1)
  }
  return candidates
    .filter(({ score }) => score > 0)
    .sort((one, other) => other.score * other.brevity - one.score * one.brevity)
    .map(({ name }) => name)
}

function worthOf(word: string, { words }: Entry): number {
  const whole = words.get(word)
  if (whole || word.length < 3) return whole ?? 0
  let best = 0
  for (const [other, weight] of words) if (other.startsWith(word)) best = Math.max(best, weight)
  return best * PREFIX_SHARE
}

function entryOf(tool: Tool): Entry {
  const known = entries.get(tool)
  if (known) return known
  const { name, description, input_schema } = tool.spec
  const words = new Map<string, number>()
  const add = (text: string, weight: number): void => {
    for (const word of wordsIn(text)) words.set(word, (words.get(word) ?? 0) + weight)
  }
  add(name.replace(/^mcp__/, ''), WEIGHT.name)
  add(tool.searchHint ?? '', WEIGHT.hint)
  add(description, WEIGHT.description)
  if (isRecord(input_schema.properties)) add(Object.keys(input_schema.properties).join(' '), WEIGHT.parameter)
  const entry = { name, brevity: SHARE_PER_NAME_WORD ** wordsIn(name).size, words }
  entries.set(tool, entry)
  return entry
}

/** "listGitHubIssues" gives its parts as well as the whole. In scripts without spaces, each character is a word. */
function wordsIn(text: string): Set<string> {
  const spaced = text.normalize('NFKC').replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, ' $& ')
  const wholes = spaced.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  const words = wholes.flatMap((whole) => [whole, ...whole.split(/(?<=\p{Ll})(?=\p{Lu})/u)])
  return new Set(words.map((word) => stemOf(word.toLowerCase())))
}

/** Enough for "creates", "creating" and "create" to meet. */
function stemOf(word: string): string {
  return word.replace(/(?<=..)ies$/, 'y').replace(/(?<=...)(?:ing|ed|es|e|(?<!s)s)$/, '')
}
