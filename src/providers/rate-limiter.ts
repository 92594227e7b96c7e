import { ProviderError } from '../api/errors.js'
import { sleep } from '../util/abort.js'
import { SlotPool } from '../util/slot-pool.js'
import type { Quota } from './rate-headers.js'

// Rates are in requests a second.
const FIRST_RATE = 10
const LOWEST_RATE = 1 / 30
/** The most that one request adds to the rate: as a part of it, and in all, since refusals take time to come back. */
const FAST_GROWTH = 0.12
const MOST_GROWTH = 1.5
/** Near the limit, each request since the last cut adds this much to the growth. */
const ACCELERATION = 0.0006
const GENTLE_CUT = 0.88
const DEEPEST_CUT = 0.3
/** The limit is reached when 9 of 15 requests are refused. Some servers refuse fewer by chance, at any rate. */
const AT_LIMIT = { refused: 9, of: 15 }
/** This many refusals in a row pause all requests. */
const REFUSALS_TO_PAUSE = 3
/** After a cut, this many requests must pass before the headers are believed that there is room. */
const REQUESTS_IN_DOUBT = 10
/** Refusals that go on for this long mean that the limit is closed for now, as in a window that is used up. */
const CLOSED_AFTER_MS = 500
const LONGEST_PROBE_MS = 8000
/** Timers fire late, so a request may make up for this much lost time. */
const SLACK_MS = 20
/** If all has been refused for this long, the requests that wait fail too. */
export const LONGEST_CLOSURE_MS = 300_000
const REMEMBERED_REFUSALS = 256

interface Refusal {
  readonly error: ProviderError
  /** When the row of refusals that it belongs to began. */
  readonly since: number
}

/**
 * Spaces out requests. It searches for the limit by raising the rate fast until most are refused, and
 * falls back to the rate at which they were accepted. From there the rate creeps up, and each refusal lowers it a little.
 */
export class RateLimiter {
  readonly #turn = new SlotPool(1)
  #rate = FIRST_RATE
  /** The rate at the end of the last search. */
  #found: number | undefined
  #quota: Quota | undefined
  #nextAt: number
  /** Requests are numbered from 1. Those that were in flight at a cut say nothing about the new rate. */
  #sent = 0
  #sentAtCut = 0
  #sentAtLimit = 0
  #refusedSinceLimit = 0
  #reachedLimitAt = performance.now()
  /** By the number of the request. They come back in any order. */
  readonly #refusals = new Map<number, Refusal>()

  constructor(error: ProviderError) {
    this.#refusals.set(0, { error, since: performance.now() })
    this.#nextAt = performance.now() + (error.retryAfterMs ?? 0)
  }

  get isInUse(): boolean {
    return !this.#turn.isUnused || performance.now() < this.#nextAt
  }

  /** Resolves with the request's number when it may be sent. Queries take turns. */
  wait(owner: unknown, signal: AbortSignal): Promise<number> {
    const pass = async (): Promise<number> => {
      // A rate that holds nobody back has not been put to the test.
      const isBinding = this.#turn.isContended || performance.now() < this.#nextAt
      while (performance.now() < this.#nextAt) {
        this.#throwIfClosedTooLong()
        await sleep(this.#nextAt - performance.now(), signal)
      }
      if (isBinding) this.#raiseRate()
      this.#nextAt = Math.max(this.#nextAt, performance.now() - SLACK_MS) + 1000 / this.#rate
      return ++this.#sent
    }
    return this.#turn.run(pass, owner, signal)
  }

  onQuota(quota: Quota | undefined): void {
    this.#quota = quota
  }

  onRefusal(number: number, error: ProviderError): void {
    const now = performance.now()
    let first = number
    while (this.#refusals.has(first - 1)) first--
    const since = this.#refusals.get(first)?.since ?? now
    this.#refusals.set(number, { error, since })
    if (this.#refusals.size > REMEMBERED_REFUSALS) this.#refusals.delete(Math.min(...this.#refusals.keys()))
    this.#refusedSinceLimit++

    const mustPause = number - first + 1 >= REFUSALS_TO_PAUSE
    if (first > this.#sentAtLimit) {
      if (this.#isMostlyRefused(number) || (mustPause && now - since >= CLOSED_AFTER_MS)) this.#endSearch(number)
      else if (first === number && number > this.#sentAtCut) this.#lowerRate()
    }
    if (mustPause) this.#nextAt = Math.max(this.#nextAt, now + this.#choosePause(now - since, error))
  }

  #isMostlyRefused(last: number): boolean {
    const before = Math.max(this.#sentAtLimit, last - AT_LIMIT.of)
    return [...this.#refusals.keys()].filter((each) => each > before && each <= last).length >= AT_LIMIT.refused
  }

  #raiseRate(): void {
    if (this.#refusals.has(this.#sent)) return
    const sinceCut = this.#sent - this.#sentAtCut
    const hasRoom = (this.#quota?.spare ?? 0) > 1 / 2 && sinceCut > REQUESTS_IN_DOUBT
    const growth = this.#found === undefined || hasRoom ? FAST_GROWTH : sinceCut * ACCELERATION
    this.#rate += Math.min(this.#rate * Math.min(growth, FAST_GROWTH), MOST_GROWTH)
  }

  #lowerRate(): void {
    if (this.#found === undefined) return
    this.#rate = Math.max(LOWEST_RATE, this.#rate * GENTLE_CUT)
    this.#sentAtCut = this.#sent
    // Either the limit has changed, or slowing down does not help.
    if (this.#rate < this.#found / 2) this.#found = undefined
  }

  #endSearch(number: number): void {
    const seconds = (performance.now() - this.#reachedLimitAt) / 1000
    const accepted = (number - this.#sentAtLimit - this.#refusedSinceLimit) / seconds
    this.#rate = Math.max(LOWEST_RATE, this.#rate * DEEPEST_CUT, Math.min(accepted, this.#rate * GENTLE_CUT))
    this.#found = this.#rate
    this.#sentAtCut = this.#sentAtLimit = this.#sent
    this.#refusedSinceLimit = number - this.#sent
    this.#reachedLimitAt = performance.now()
  }

  /** `retry-after` is in whole seconds, so it holds the others back only once shorter pauses have not helped. */
  #choosePause(refusedForMs: number, { retryAfterMs }: ProviderError): number {
    if (refusedForMs < CLOSED_AFTER_MS) return Math.max(refusedForMs / 2, 1000 / this.#rate)
    return retryAfterMs || Math.min(Math.max(refusedForMs, this.#quota?.resetMs ?? 0) / 4, LONGEST_PROBE_MS)
  }

  #throwIfClosedTooLong(): void {
    const latest = this.#refusals.get(this.#sent)
    if (!latest || performance.now() - latest.since < LONGEST_CLOSURE_MS) return
    const { error } = latest
    const message = `${error.message} It has refused every request for ${LONGEST_CLOSURE_MS / 60_000} minutes.`
    throw new ProviderError('rate_limit', message, { status: error.status, retryable: false })
  }
}
