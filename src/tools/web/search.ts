import type { WebSearchInput, WebSearchOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { SEARCH_PROMPT } from '../../prompt/web.js'

export async function search(input: WebSearchInput, context: ToolContext): Promise<WebSearchOutput> {
  const started = Date.now()
  const { query, allowed_domains: allowed, blocked_domains: blocked } = input
  const exclusions = blocked?.length ? { blockedDomains: blocked } : {}
  const webSearch = allowed?.length ? { allowedDomains: allowed } : exclusions
  const reply = await context.ask({ system: SEARCH_PROMPT, text: `Search for: ${query}`, webSearch })

  const results: WebSearchOutput['results'] = []
  const failures: string[] = []
  let searchCount = 0
  for (const block of reply.content) {
    if (block.type === 'text') {
      // Citations cut one passage into many blocks.
      const last = results.at(-1)
      if (typeof last === 'string') results[results.length - 1] = last + block.text
      else results.push(block.text)
    } else if (block.type === 'web_search_tool_result' && Array.isArray(block.content)) {
      searchCount++
      results.push({ tool_use_id: block.tool_use_id, content: block.content.map(({ title, url }) => ({ title, url })) })
    } else if (block.type === 'web_search_tool_result' && 'error_code' in block.content) {
      failures.push(block.content.error_code)
    }
  }
  // What the model says without a search is from its memory, and must not pass for findings.
  if (searchCount === 0) {
    throw new ToolError(
      failures.length > 0 ? `The search failed: ${failures.join(', ')}.` : 'No search was run. Try again.',
    )
  }
  return { query, results, searchCount, durationSeconds: (Date.now() - started) / 1000 }
}
