// Parts of requests. Every object is strict, so that nothing which a client asks for is ignored.
import * as v from 'valibot'
import { isRecord } from '../../util/objects.js'
import { refuse } from '../errors.js'

const MAX_METADATA_PAIRS = 16

export const NOT_SUPPORTED = 'is not supported by this server'

export const text = (most: number, least = 0): v.GenericSchema<string> =>
  v.pipe(
    v.string(),
    v.minLength(least, 'must not be empty'),
    v.maxLength(most, `has more than ${most} characters`),
    v.check((value) => value.isWellFormed(), 'is not valid Unicode'),
  )

export const list = <Item extends v.GenericSchema>(
  item: Item,
  most: number,
): v.GenericSchema<unknown, v.InferOutput<Item>[]> =>
  // Counted first, so that a huge list is refused before its items are looked at.
  v.pipe(v.array(v.unknown()), v.maxLength(most, `has more than ${most} entries`), v.array(item))

export const jsonObject = v.custom<Record<string, unknown>>(isRecord, 'must be an object')

export const version = v.pipe(v.number(), v.integer(), v.minValue(1))

/** A feature of the API that is not built here. Asking for none of it, or for its `usual` value, is fine. */
export function unsupported(usual?: string): v.OptionalSchema<v.GenericSchema<unknown>, undefined> {
  const asksForNothing = (value: unknown): boolean =>
    value === null ||
    (Array.isArray(value) && value.length === 0) ||
    (usual !== undefined && (isRecord(value) ? value.type : value) === usual)
  return v.optional(v.custom(asksForNothing, NOT_SUPPORTED))
}

export const metadataPatch = v.nullish(v.record(text(64, 1), v.nullable(text(512))))

/** A `null` deletes its key. */
export function mergeMetadata(
  old: Record<string, string>,
  patch: v.InferOutput<typeof metadataPatch>,
): Record<string, string> {
  const pairs = Object.entries({ ...old, ...patch }).filter((pair): pair is [string, string] => pair[1] !== null)
  if (pairs.length > MAX_METADATA_PAIRS) {
    refuse(`metadata has more than ${MAX_METADATA_PAIRS} pairs.`, 'invalid_metadata')
  }
  return Object.fromEntries(pairs)
}

/** In an update an absent field is kept, and `null` clears it. */
export function orKept<Value>(given: Value | undefined, old: Value): Value {
  return given === undefined ? old : given
}

export function parse<Schema extends v.GenericSchema>(schema: Schema, input: unknown): v.InferOutput<Schema> {
  const result = v.safeParse(schema, input, { abortEarly: true, message: describeIssue })
  if (result.success) return result.output
  const [issue] = result.issues
  return refuse(`${v.getDotPath(issue)?.slice(0, 200) ?? 'The body'} ${issue.message}.`)
}

function describeIssue({ type, expected, received, input }: v.BaseIssue<unknown>): string {
  if (input === undefined) return 'is required'
  if (expected === 'never') return NOT_SUPPORTED
  const given = received.slice(0, 100)
  if (type === 'variant' || type === 'picklist' || type === 'literal') {
    return `is ${given}, which ${NOT_SUPPORTED}. It takes ${expected}`
  }
  return expected ? `must be ${expected}, not ${given}` : `is not a valid ${type.replaceAll('_', ' ')}`
}
