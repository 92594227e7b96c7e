// The process's rate limiters: one for each address, key and model that has lately answered with a 429.
import { createHash, randomUUID } from 'node:crypto'
import { ProviderError } from '../api/errors.js'
import type { HttpCall } from './exchange.js'
import { parseQuota } from './rate-headers.js'
import { LONGEST_CLOSURE_MS, RateLimiter } from './rate-limiter.js'
import type { Fetch } from './transport.js'

/** A limiter is dropped after this long without a refusal, unless it is holding requests back. */
const FORGET_AFTER_MS = 60_000

const limiters = new Map<string, { limiter: RateLimiter; expiry: NodeJS.Timeout }>()
const fetchIds = new WeakMap<Fetch, string>()

/** Waits for a connection, and sends the request on it if `maySend` then agrees. Resolves with whether it did. */
type Attempt = (call: HttpCall, maySend: () => boolean) => Promise<boolean>

/** Sends one request, when the rate limit allows. Waiting is not an attempt, so it costs no retry. */
export async function withRateLimit(call: HttpCall, attempt: Attempt): Promise<void> {
  for (let isSent = false; !isSent; ) {
    const limiter = findLimiter(call)
    const number = limiter && (await limiter.wait(call.owner, call.signal))
    const watched: HttpCall = limiter ? { ...call, onHeaders: (headers) => limiter.onQuota(parseQuota(headers)) } : call
    try {
      // The first 429 may come while this request waits for a connection.
      isSent = await attempt(watched, () => limiter !== undefined || !findLimiter(call))
    } catch (error) {
      if (isPassingRefusal(error)) recordRefusal(call, limiter === findLimiter(call) ? number : undefined, error)
      throw error
    }
  }
}

function isPassingRefusal(error: unknown): error is ProviderError {
  if (!(error instanceof ProviderError) || error.fault !== 'rate_limit') return false
  return error.retryable && (error.retryAfterMs ?? 0) <= LONGEST_CLOSURE_MS
}

function findLimiter(call: HttpCall): RateLimiter | undefined {
  return limiters.size > 0 ? limiters.get(hashAccount(call))?.limiter : undefined
}

function recordRefusal(call: HttpCall, number: number | undefined, error: ProviderError): void {
  const id = hashAccount(call)
  const entry = limiters.get(id)
  if (!entry) {
    limiters.set(id, { limiter: new RateLimiter(error), expiry: setTimeout(expire, FORGET_AFTER_MS, id).unref() })
  } else if (number !== undefined) {
    entry.limiter.onRefusal(number, error)
    entry.expiry.refresh()
  }
}

function expire(id: string): void {
  const entry = limiters.get(id)
  if (entry?.limiter.isInUse) entry.expiry.refresh()
  else limiters.delete(id)
}

function hashAccount({ url, model, service, transport: { fetch } }: HttpCall): string {
  // A custom fetch that is given no key may add its own.
  const signer = fetch && service.secrets.length === 0 ? identifyFetch(fetch) : undefined
  return createHash('sha256')
    .update(JSON.stringify([url.href, model, service.secrets, signer]))
    .digest('base64')
}

function identifyFetch(fetch: Fetch): string {
  const id = fetchIds.get(fetch) ?? randomUUID()
  fetchIds.set(fetch, id)
  return id
}
