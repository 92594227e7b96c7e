import { ProviderError } from '../api/errors.js'

/** Each is well above what the largest output limit can hold. */
const LIMITS = [
  { measure: 'chars', most: 10_000_000, unit: 'characters' },
  { measure: 'blocks', most: 5000, unit: 'blocks' },
  { measure: 'events', most: 500_000, unit: 'events' },
  { measure: 'values', most: 100_000, unit: 'JSON values' },
] as const

export type ReplySize = Record<(typeof LIMITS)[number]['measure'], number>

/** A reply that is past a limit counts as a broken stream. */
export function checkReplySize(size: Partial<ReplySize>): void {
  for (const { measure, most, unit } of LIMITS) {
    if ((size[measure] ?? 0) <= most) continue
    throw new ProviderError('connection', `The model's stream is malformed: the reply is longer than ${most} ${unit}.`)
  }
}
