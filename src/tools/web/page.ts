import { saveBytes } from '../../ports/save-bytes.js'
import { type ToolContext, ToolError, type Workspace } from '../../ports/tool.js'
import { withDeadline } from '../../util/deadline.js'
import { detectEncoding } from '../../util/encoding.js'
import { errorCode, errorMessage } from '../../util/text.js'
import { type Download, MAX_BYTES, queueDownload } from './download.js'

const TIMEOUT_MS = 60_000
const CACHE_MS = 15 * 60_000
const CACHE_CHARS = 12_000_000
const CACHE_PAGES = 100

const TEXTUAL = /^$|^text\/|[/+](json|xml|yaml|javascript|x-ndjson|x-yaml|x-sh|toml|sql)$/

export interface WebPage {
  code: number
  codeText: string
  bytes: number
  /** What there is to read, or else a `notice` of why there is nothing. */
  text: string
  notice?: string
  isCut?: boolean
}

/** Each query has its own, oldest first. */
const caches = new WeakMap<Workspace, Map<string, { page: WebPage; expires: number }>>()

export async function fetchPage(url: URL, { workspace, signal }: ToolContext): Promise<WebPage> {
  const cached = caches.get(workspace)?.get(url.href)
  if (cached && cached.expires > Date.now()) return cached.page

  const env = { ...workspace.environment.inherited, ...workspace.environment.env }
  const network = { env, blockPrivateNetwork: workspace.blockPrivateNetwork }
  const message = `${url} timed out after ${TIMEOUT_MS / 1000} seconds.`
  const page = await withDeadline({ ms: TIMEOUT_MS, message, signals: [signal] }, async (limit) => {
    try {
      return await toPage(await queueDownload(url, network, workspace.environment.owner, limit), workspace, limit)
    } catch (cause) {
      limit.throwIfAborted()
      if (cause instanceof ToolError) throw cause
      throw new ToolError(`${url} could not be fetched: ${errorMessage(cause).trim() || errorCode(cause)}`, { cause })
    }
  })
  if (!page.notice) remember(url.href, page, workspace)
  return page
}

function remember(key: string, page: WebPage, workspace: Workspace): void {
  const cache = caches.get(workspace) ?? new Map()
  caches.set(workspace, cache)
  cache.delete(key)
  cache.set(key, { page, expires: Date.now() + CACHE_MS })
  let size = [...cache.values()].reduce((sum, entry) => sum + entry.page.text.length, 0)
  for (const [oldest, entry] of cache) {
    if (size <= CACHE_CHARS && cache.size <= CACHE_PAGES) break
    size -= entry.page.text.length
    cache.delete(oldest)
  }
}

async function toPage(answer: Download, workspace: Workspace, signal: AbortSignal): Promise<WebPage> {
  const { url, code, codeText, contentType, body, isCut, elsewhere } = answer
  const page = { code, codeText, bytes: body.length, text: '' }
  if (elsewhere) return { ...page, notice: `${url} redirects to another host. To follow it, fetch ${elsewhere}` }
  if (code >= 300) return { ...page, notice: `${url} answered with HTTP ${`${code} ${codeText}`.trim()}.` }

  const type = (contentType.split(';')[0] as string).trim().toLowerCase()
  if (!TEXTUAL.test(type)) {
    if (isCut) throw new ToolError(`${url} is a file (${type}) of more than ${MAX_BYTES} bytes, which is the limit.`)
    return {
      ...page,
      notice: `${url} is not text but ${type}. It is in the file ${await saveBytes(body, type, workspace)}`,
    }
  }

  const isHtml = type.includes('html')
  const charset = detectBomCharset(body) ?? parseCharset(contentType) ?? (isHtml ? findMetaCharset(body) : undefined)
  // Without `stream`, some versions of Node read Windows-1252 as Latin-1.
  const source = new TextDecoder(charset).decode(body, { stream: true })
  const read = isHtml
    ? await (await import('./markdown.js')).htmlToMarkdown(source, url, signal)
    : { text: source, isCut }
  if (!read.text.trim()) return { ...page, notice: `${url} has no text. It may need a browser to run its scripts.` }
  return { ...page, text: read.text, isCut: isCut || read.isCut }
}

/** A byte-order mark outranks the header, in which servers often repeat a default. */
function detectBomCharset(body: Buffer): string | undefined {
  return /^(efbbbf|fffe|feff)/.test(body.toString('hex', 0, 3)) ? detectEncoding(body) : undefined
}

function parseCharset(declaration: string): string | undefined {
  return /charset\s*=\s*["']?([\w:.-]+)/i.exec(declaration)?.[1]
}

/** HTML declares its charset within its first 1024 bytes. */
function findMetaCharset(body: Buffer): string | undefined {
  return parseCharset(/<meta\s[^>]*charset[^>]*/i.exec(body.toString('latin1', 0, 1024))?.[0] ?? '')
}
