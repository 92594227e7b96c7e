import type { ToolSearchInput, ToolSearchOutput } from '../api/tool-io.js'
import { defineTool, type Tool, ToolError } from '../ports/tool.js'
import { nearest } from '../util/text.js'
import { mapInSlices } from '../util/time-slice.js'

/** The tools of one agent whose schemas are kept out of its context. */
export interface DeferredTools {
  deferred(): readonly Tool[]
  /** Makes these part of the next request. */
  load(names: string[]): void
  /** Whether the endpoint loads a tool on seeing a `tool_reference` block. */
  references: boolean
}

const DEFAULT_RESULTS = 5
const MAX_RESULTS = 50
const MAX_QUERY_CHARS = 20_000

export function toolSearch(box: DeferredTools): Tool {
  return defineTool<ToolSearchInput, ToolSearchOutput>({
    spec: {
      name: 'ToolSearch',
      description:
        'Loads deferred tools, of which you know only the names. Load one before you call it. ' +
        'query is "select:name1,name2" or keywords; +word must be in the name.',
      input_schema: {
        type: 'object',
        properties: { query: { type: 'string' }, max_results: { type: 'integer', minimum: 1 } },
        required: ['query'],
        additionalProperties: false,
      },
    },
    concurrent: true,
    facts: () => [{ kind: 'action', needs: 'nothing', readOnly: true }],
    async run({ query, max_results = DEFAULT_RESULTS }, context) {
      if (!query.trim()) throw new ToolError('The query is empty. Give keywords, or "select:" and names.')
      if (query.length > MAX_QUERY_CHARS)
        throw new ToolError(`The query may have at most ${MAX_QUERY_CHARS} characters.`)
      const tools = box.deferred()
      const names = tools.map((tool) => tool.spec.name)
      const wanted = /^\s*select:(.*)/is.exec(query)?.[1] ?? (names.includes(query.trim()) ? query : undefined)
      let matches: string[]
      if (wanted === undefined) {
        const { rankTools } = await import('./tool-ranking.js')
        matches = (await rankTools(tools, query)).slice(0, Math.min(max_results, MAX_RESULTS))
      } else {
        const asked = [...new Set(wanted.match(/[^\s,"']+/g))]
        const known = new Set(names)
        matches = asked.filter((name) => known.has(name))
        const unknown = asked.filter((name) => !known.has(name)).slice(0, MAX_RESULTS)
        const lines = await mapInSlices(unknown, (name) => notDeferred(name, names))
        if (lines.length > 0) context.note(lines.join('\n'))
      }
      if (matches.length > 0) box.load(matches)
      return { query, matches, total_deferred_tools: tools.length }
    },
    present({ matches }) {
      if (matches.length === 0) return 'No deferred tool matches. A tool that you already have needs no loading.'
      if (box.references) return matches.map((name) => ({ type: 'tool_reference', tool_name: name }))
      return `Loaded, and ready to call: ${matches.join(', ')}`
    },
  })
}

function notDeferred(name: string, names: string[]): string {
  const meant = names.find((each) => each.endsWith(`__${name}`)) ?? nearest(name, names)
  return `${name} is not a deferred tool.${meant ? ` The closest is ${meant}.` : ''}`
}
