// Requests to GitHub's REST API, with its paging and its rate limits.
import { type IncomingHttpHeaders, type IncomingMessage, request as requestHttp } from 'node:http'
import { plainLine } from '../../presentation/plain.js'
import { sleep } from '../../util/abort.js'
import { withDeadline } from '../../util/deadline.js'
import { isRecord } from '../../util/objects.js'
import { loadProxyAgent } from '../../util/proxy.js'
import { errorMessage, head } from '../../util/text.js'
import { VERSION } from '../../util/version.js'
import type { GitHubTarget } from './target.js'

const TIMEOUT_MS = 30_000
const MAX_ATTEMPTS = 4
/** For all rate limits together. A job should not idle until the hour's allowance comes back. */
const MAX_WAIT_MS = 180_000
const WRITE_INTERVAL_MS = 1000
const MAX_PAGES = 100
const MAX_RESPONSE_BYTES = 64 * 2 ** 20

type Method = 'GET' | 'POST' | 'PATCH'

/** After `unavailable`, a write may or may not have taken effect. */
type FailureKind = 'forbidden' | 'invalid' | 'unavailable' | 'other'

export class GitHubError extends Error {
  readonly kind: FailureKind

  constructor(kind: FailureKind, message: string) {
    super(message)
    this.kind = kind
  }
}

export function failedAs(error: unknown, ...kinds: FailureKind[]): error is GitHubError {
  return error instanceof GitHubError && kinds.includes(error.kind)
}

export interface ClientOptions {
  signal: AbortSignal
  warn(text: string): void
  /** For each request. */
  timeoutMs?: number
  /** Takes the place of the real waits. */
  sleep?: typeof sleep
}

interface GitHubResponse {
  status: number
  headers: IncomingHttpHeaders
  /** `undefined` if it is not JSON. */
  data: unknown
}

export class GitHubClient {
  readonly #target: GitHubTarget
  readonly #options: ClientOptions
  #waitedMs = 0
  #hasWritten = false

  constructor(target: GitHubTarget, options: ClientOptions) {
    this.#target = target
    this.#options = options
  }

  async request(method: Method, path: string, body?: object): Promise<Record<string, unknown>> {
    if (method !== 'GET') {
      if (this.#hasWritten) await this.#sleep(WRITE_INTERVAL_MS)
      this.#hasWritten = true
    }
    const { data } = await this.#sendWithRetries(method, new URL(this.#target.apiUrl + path), body)
    if (!isRecord(data)) throw new GitHubError('other', `The answer to ${method} ${path} is not a JSON object`)
    return data
  }

  async list(path: string): Promise<Record<string, unknown>[]> {
    const items: Record<string, unknown>[] = []
    let url = new URL(`${this.#target.apiUrl}${path}?per_page=100`)
    for (let page = 1; page <= MAX_PAGES; page++) {
      const { data, headers } = await this.#sendWithRetries('GET', url)
      if (!Array.isArray(data)) throw new GitHubError('other', `The answer to GET ${path} is not a list`)
      items.push(...data.filter(isRecord))
      const next = /<([^>]*)>\s*;\s*rel="?next\b/.exec(String(headers.link))?.[1]
      if (!next) return items
      const nextUrl = new URL(next, url)
      if (nextUrl.origin !== url.origin)
        throw new GitHubError('other', `The next page of ${path} is on another server, which may not have the token`)
      url = nextUrl
    }
    throw new GitHubError('other', `${path} has more than ${MAX_PAGES} pages`)
  }

  async #sendWithRetries(method: Method, url: URL, body?: object): Promise<GitHubResponse> {
    for (let attempt = 1; ; attempt++) {
      const reply = await this.#send(method, url, body).catch((error: unknown): GitHubResponse => {
        this.#options.signal.throwIfAborted()
        return { status: 0, headers: {}, data: { message: errorMessage(error) } }
      })
      if (reply.status >= 200 && reply.status < 300) return reply

      const detail = head(plainLine(readMessage(reply)).replaceAll(this.#target.token, '***'), 300)
      const message = `${method} ${url.pathname} got ${reply.status || 'no answer'}${detail && ` (${detail})`}`
      const waitMs = readRateLimit(reply)
      if (waitMs !== undefined) {
        this.#waitedMs += waitMs
        if (attempt === MAX_ATTEMPTS || this.#waitedMs > MAX_WAIT_MS)
          throw new GitHubError('other', `A rate limit lasts too long to wait for: ${message}`)
        this.#options.warn(`GitHub's rate limit is reached. Waiting ${Math.ceil(waitMs / 1000)} s.`)
        await this.#sleep(waitMs)
        continue
      }
      const kind = classify(reply.status)
      // To repeat a POST blindly could post the same thing twice.
      if (kind !== 'unavailable' || method === 'POST' || attempt === MAX_ATTEMPTS) throw new GitHubError(kind, message)
      await this.#sleep(500 * 2 ** attempt)
    }
  }

  /** It follows no redirect, so the token goes nowhere else. */
  #send(method: Method, url: URL, body?: object): Promise<GitHubResponse> {
    const { signal, timeoutMs = TIMEOUT_MS } = this.#options
    const headers = {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${this.#target.token}`,
      'user-agent': `agent-kernel/${VERSION}`,
      'x-github-api-version': '2022-11-28',
      ...(body && { 'content-type': 'application/json' }),
    }
    return withDeadline({ ms: timeoutMs, message: 'timed out', signals: [signal] }, async (signal) => {
      const request = url.protocol === 'http:' ? requestHttp : (await import('node:https')).request
      const agent = (await loadProxyAgent(url, this.#target.env)) ?? false
      return new Promise<IncomingMessage>((resolve, reject) => {
        request(url, { method, headers, agent, signal }, resolve).on('error', reject).end(JSON.stringify(body))
      })
        .then(readReply)
        .catch((error: unknown) => Promise.reject(signal.reason ?? error))
    })
  }

  #sleep(ms: number): Promise<void> {
    return (this.#options.sleep ?? sleep)(ms, this.#options.signal)
  }
}

async function readReply(response: IncomingMessage): Promise<GitHubResponse> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length
    if (size > MAX_RESPONSE_BYTES) throw new Error('the answer is too large')
    chunks.push(chunk)
  }
  const { statusCode: status = 0, headers } = response
  try {
    return { status, headers, data: JSON.parse(Buffer.concat(chunks).toString()) }
  } catch {
    return { status, headers, data: undefined }
  }
}

function readMessage({ data }: GitHubResponse): string {
  if (!isRecord(data)) return ''
  const parts = [data.message, data.errors].flat().map((each) => (isRecord(each) ? each.message : each))
  return parts.filter((each) => typeof each === 'string').join(': ')
}

/** How long to wait, if the refusal is a rate limit. GitHub answers those with 403 as well as 429. */
function readRateLimit(reply: GitHubResponse): number | undefined {
  const { status, headers } = reply
  if (status !== 403 && status !== 429) return undefined
  const retryAfter = Number(headers['retry-after'])
  if (retryAfter >= 0) return retryAfter * 1000
  const isUsedUp = headers['x-ratelimit-remaining'] === '0'
  const reset = Number(headers['x-ratelimit-reset'])
  // By the server's clock, as ours may be off.
  if (isUsedUp && reset > 0) return Math.max(reset * 1000 - (Date.parse(headers.date ?? '') || Date.now()), 0) + 1000
  return isUsedUp || status === 429 || /rate limit|abuse detection/i.test(readMessage(reply)) ? 60_000 : undefined
}

function classify(status: number): FailureKind {
  if (status === 403 || status === 404) return 'forbidden'
  if (status === 422) return 'invalid'
  return status === 0 || status >= 500 ? 'unavailable' : 'other'
}
