// Parts of query strings, where every value is text.
import * as v from 'valibot'
import type { TimeRange } from '../store/collection.js'
import { list } from './common.js'

export const count = (most: number): v.GenericSchema<string, number> =>
  v.pipe(
    v.string(),
    v.transform(Number),
    v.check((value) => Number.isInteger(value) && value >= 1 && value <= most, `must be from 1 to ${most}`),
  )

export const flag = v.optional(
  v.pipe(
    v.picklist(['true', 'false']),
    v.transform((value) => value === 'true'),
  ),
)

export const repeated = <Item extends v.GenericSchema>(
  item: Item,
): v.OptionalSchema<v.GenericSchema<unknown, v.InferOutput<Item>[]>, undefined> =>
  v.optional(
    v.pipe(
      v.unknown(),
      v.transform((given) => [given].flat()),
      list(item, 100),
    ),
  )

export const id = v.pipe(v.string(), v.regex(/^\w{1,64}$/, 'must be an id'))
export const order = v.optional(v.picklist(['asc', 'desc']))
export const paging = { limit: v.optional(count(100), '20'), page: v.optional(v.string()) }

const time = v.optional(
  v.pipe(
    v.string(),
    v.transform(Date.parse),
    v.check((ms) => !Number.isNaN(ms), 'must be a time such as 2026-01-31T12:00:00Z'),
  ),
)

export const created = {
  'created_at[gt]': time,
  'created_at[gte]': time,
  'created_at[lt]': time,
  'created_at[lte]': time,
}

export function toTimeRange(query: Partial<Record<keyof typeof created, number>>): TimeRange {
  const { 'created_at[gt]': gt = -Infinity, 'created_at[gte]': gte = -Infinity } = query
  const { 'created_at[lt]': lt = Infinity, 'created_at[lte]': lte = Infinity } = query
  const [from, to] = [Math.max(gt + 1, gte), Math.min(lt, lte + 1)]
  return { ...(Number.isFinite(from) && { from }), ...(Number.isFinite(to) && { to }) }
}
