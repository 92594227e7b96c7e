import type { WebFetchInput, WebFetchOutput } from '../../api/tool-io.js'
import { type ToolContext, ToolError } from '../../ports/tool.js'
import { READ_PAGE_PROMPT } from '../../prompt/web.js'
import { head, tail } from '../../util/text.js'
import { normalizeUrl } from './address.js'
import { fetchPage, type WebPage } from './page.js'

export async function fetchAndAnswer(input: WebFetchInput, context: ToolContext): Promise<WebFetchOutput> {
  const started = Date.now()
  const page = await fetchPage(normalizeUrl(input.url), context)
  const result = page.notice ?? (await answerFrom(page, input, context))
  const { code, codeText, bytes } = page
  return { url: input.url, code, codeText, bytes, result, durationMs: Date.now() - started }
}

async function answerFrom(page: WebPage, input: WebFetchInput, context: ToolContext): Promise<string> {
  const { url, prompt, offset = 0 } = input
  const total = page.text.length
  if (offset >= total) throw new ToolError(`The offset is past the end of the page, which has ${total} characters.`)
  const part = head(tail(page.text, total - offset), context.maxResultChars)
  const quoted = part.replace(/<\/page/gi, '&lt;/page')
  const reply = await context.ask({
    system: READ_PAGE_PROMPT,
    text: `${url}\n<page>\n${quoted}\n</page>\n\nThe request: ${prompt}`,
  })
  const answer = reply.content.map((block) => (block.type === 'text' ? block.text : '')).join('')
  if (!answer.trim()) throw new ToolError(`The page was fetched, but the model gave no answer (${reply.stop_reason}).`)

  const end = offset + part.length
  if (end < total) return `${answer}\n\n(From characters ${offset} to ${end} of ${total}. For more, use offset ${end}.)`
  return page.isCut ? `${answer}\n\n(The page is too large or too deeply nested: its end was not read.)` : answer
}
