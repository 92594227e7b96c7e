import MiniSearch from 'minisearch'
import type { Tool } from '../ports/tool.js'
import { isRecord } from '../util/objects.js'
import { forEachInSlices } from '../util/time-slice.js'

const FIELD_BOOSTS = { name: 4, hint: 3, description: 1, parameters: 0.5 }
/** From this length on, a keyword also matches as a prefix: "config" finds "configuration". */
const MIN_PREFIX_CHARS = 3
const MAX_QUERY_WORDS = 32
const STOP_WORDS = new Set(['a', 'an', 'and', 'for', 'in', 'of', 'on', 'or', 'the', 'to'])

/** The names of the tools that match any keyword, best first. A `+word` must be in the name, and is match enough. */
export async function rankTools(tools: readonly Tool[], query: string): Promise<string[]> {
  const required = [...query.toLowerCase().matchAll(/(?:^|\s)\+(\S+)/g)]
    .map((match) => match[1] as string)
    .slice(0, MAX_QUERY_WORDS)
  const candidates = tools.filter(({ spec }) => required.every((word) => spec.name.toLowerCase().includes(word)))
  const keywords = extractKeywords(query)
  const prefix = (word: string): boolean => word.length >= MIN_PREFIX_CHARS
  // Only words that can match are indexed, which keeps the index of thousands of tools small.
  const processTerm = (term: string): string | false =>
    keywords.some((word) => (prefix(word) ? term.startsWith(word) : term === word)) && term
  const index = new MiniSearch({ fields: Object.keys(FIELD_BOOSTS), tokenize, processTerm })
  await forEachInSlices(candidates, (tool) => index.add(toDocument(tool)))
  const hits = index.search(query, { tokenize: () => keywords, boost: FIELD_BOOSTS, prefix })
  const ranked = hits.map(({ id }) => id as string)
  return required.length === 0 ? ranked : [...new Set([...ranked, ...candidates.map(({ spec }) => spec.name)])]
}

function toDocument({ spec, searchHint }: Tool): Record<'id' | keyof typeof FIELD_BOOSTS, string> {
  const { properties } = spec.input_schema
  return {
    id: spec.name,
    name: spec.name.replace(/^mcp__/, ''),
    hint: searchHint ?? '',
    description: spec.description,
    parameters: isRecord(properties) ? Object.keys(properties).join(' ') : '',
  }
}

function extractKeywords(query: string): string[] {
  return tokenize(query)
    .filter((word) => !STOP_WORDS.has(word))
    .slice(0, MAX_QUERY_WORDS)
}

/** "listGitHubIssues" gives its parts as well as the whole. In scripts without spaces, each character is a word. */
function tokenize(text: string): string[] {
  const spaced = text.normalize('NFKC').replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, ' $& ')
  const wholes = spaced.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []
  const words = wholes.flatMap((whole) => [whole, ...whole.split(/(?<=\p{Ll})(?=\p{Lu})/u)])
  return [...new Set(words.map((word) => stem(word.toLowerCase())))]
}

/** A rough English stemmer, which gives "creates", "creating" and "create" the same stem. */
function stem(word: string): string {
  return word.replace(/(?<=..)ies$/, 'y').replace(/(?<=...)(?:ing|ed|es|e|(?<!s)s)$/, '')
}
