// What one key may take of a server.
import { ApiError } from '../errors.js'

export interface Limits {
  requestsPerMinute: number
  /** Open event streams. */
  streams: number
}

/** Requests that are being read or answered. Each can hold a whole body in memory, or an upload's file open. */
const MAX_REQUESTS_AT_ONCE = 2000

interface KeyUse {
  /** A token bucket that holds a minute's requests. */
  tokens: number
  filledAt: number
  requests: number
  streams: number
}

export class KeyLimits {
  readonly #limits: Limits
  readonly #uses = new Map<string, KeyUse>()

  constructor(limits: Limits) {
    this.#limits = limits
  }

  /** Returns the function to call when the request has been answered. */
  admitRequest(keyId: string): () => void {
    const { requestsPerMinute: rate } = this.#limits
    const use = this.#use(keyId)
    const now = performance.now()
    use.tokens = Math.min(rate, use.tokens + ((now - use.filledAt) * rate) / 60_000)
    use.filledAt = now
    if (use.tokens < 1) throw new ApiError(429, `This key may make ${rate} requests a minute.`)
    use.tokens--
    return take(use, 'requests', MAX_REQUESTS_AT_ONCE)
  }

  /** Returns the function to call when the stream has ended. */
  admitStream(keyId: string): () => void {
    return take(this.#use(keyId), 'streams', this.#limits.streams)
  }

  get retryAfterSeconds(): number {
    return Math.ceil(60 / this.#limits.requestsPerMinute)
  }

  #use(keyId: string): KeyUse {
    const fresh = { tokens: this.#limits.requestsPerMinute, filledAt: performance.now(), requests: 0, streams: 0 }
    const use = this.#uses.get(keyId) ?? fresh
    this.#uses.set(keyId, use)
    return use
  }
}

function take(use: KeyUse, what: 'requests' | 'streams', most: number): () => void {
  if (use[what] >= most) throw new ApiError(429, `This key may have ${most} ${what} open at once.`)
  use[what]++
  return () => void use[what]--
}
