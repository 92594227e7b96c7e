import type { WebFetchInput, WebFetchOutput, WebSearchInput, WebSearchOutput } from '../../api/tool-io.js'
import { defineTool, type Tool, ToolError } from '../../ports/tool.js'
import { normalizeUrl } from './address.js'
import { search } from './search.js'

const DOMAINS = { type: 'array', items: { type: 'string' } }

export const webFetch: Tool = defineTool<WebFetchInput, WebFetchOutput>({
  spec: {
    name: 'WebFetch',
    description:
      'Fetches a page over HTTPS, without logging in or running scripts, and has a model answer prompt from its text.',
    input_schema: {
      type: 'object',
      properties: {
        url: { type: 'string' },
        prompt: { type: 'string', description: 'What you want from the page' },
        offset: { type: 'integer', minimum: 0, description: 'The character to start at, in a long page' },
      },
      required: ['url', 'prompt'],
      additionalProperties: false,
    },
  },
  concurrent: true,
  deferrable: true,
  prepare(input) {
    normalizeUrl(input.url)
    return input
  },
  facts: ({ url }) => [{ kind: 'fetch', hostname: normalizeUrl(url).hostname }],
  run: async (input, context) => (await import('./fetch.js')).fetchAndAnswer(input, context),
  present: ({ result }) => result,
})

/** `available` is whether the endpoint runs searches. */
export function webSearch(available: boolean): Tool {
  return defineTool<WebSearchInput, WebSearchOutput>({
    spec: {
      name: 'WebSearch',
      description: 'Searches the web, and returns findings with links. Cite the links that you rely on.',
      input_schema: {
        type: 'object',
        properties: { query: { type: 'string' }, allowed_domains: DOMAINS, blocked_domains: DOMAINS },
        required: ['query'],
        additionalProperties: false,
      },
    },
    concurrent: true,
    deferrable: true,
    prepare(input) {
      if (!available) throw new ToolError("This model's endpoint has no web search. Fetch a known address instead.")
      if (!input.query.trim()) throw new ToolError('The query is empty.')
      if (input.allowed_domains?.length && input.blocked_domains?.length) {
        throw new ToolError('Give allowed_domains or blocked_domains, not both.')
      }
      return input
    },
    facts: () => [{ kind: 'action', needs: 'approval', readOnly: true }],
    run: search,
    present: ({ results }) => results.map(describeResult).join('\n\n') || 'The search found nothing.',
  })
}

function describeResult(result: WebSearchOutput['results'][number]): string {
  if (typeof result === 'string') return result
  return result.content.map(({ title, url }) => `- ${title}: ${url}`).join('\n') || 'A search found no pages.'
}
