import { parseNumber } from '../util/objects.js'
import type { ErrorResponse } from './failures.js'

/** The state of the limit that is nearest to being used up, whether it counts requests or tokens. */
export interface Quota {
  /** From 0 to 1. */
  readonly spare: number
  /** The time until it is whole again. */
  readonly resetMs: number | undefined
}

/** `anthropic-ratelimit-input-tokens-remaining`, or OpenAI's `x-ratelimit-remaining-tokens`. */
const REMAINING = /^(anthropic|x)-ratelimit-.*remaining/
const DURATION = /^(?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?(?:([\d.]+)ms)?$/

export function parseQuota(headers: NonNullable<ErrorResponse['headers']>): Quota | undefined {
  let tightest: Quota | undefined
  for (const name of Object.keys(headers).filter((each) => REMAINING.test(each))) {
    const read = (field: string): string => String(headers[name.replace('remaining', field)] ?? '')
    const spare = (parseNumber(read('remaining')) ?? Number.NaN) / (parseNumber(read('limit')) ?? 0)
    // Some gateways send -1 for a limit that they do not keep.
    if (!(spare >= 0 && spare <= 1) || read('limit').startsWith('-')) continue
    if (!tightest || spare < tightest.spare) tightest = { spare, resetMs: parseReset(read('reset')) }
  }
  return tightest
}

/** Anthropic gives a date, and OpenAI a duration such as `6m0s`. */
function parseReset(text: string): number | undefined {
  const [whole, hours = 0, minutes = 0, seconds = 0, ms = 0] = DURATION.exec(text) ?? []
  const wait = whole
    ? ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000 + Number(ms)
    : Date.parse(text) - Date.now()
  return wait > 0 ? wait : undefined
}
