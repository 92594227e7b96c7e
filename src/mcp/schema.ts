// One schema that the API refuses fails every request of a session, so each is repaired or refused here first.
import type { JsonSchema } from '../api/wire.js'
import { isRecord, isTooDeep } from '../util/objects.js'

const MAX_DEPTH = 64
const MAX_COMBINATOR_DEPTH = 8
const MAX_CHARS = 262_144
const PARAMETER_NAME = /^[\w.-]{1,64}$/
const TYPES = new Set<unknown>(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'])
const COMBINATORS = ['allOf', 'anyOf', 'oneOf']

type KeywordKind = 'schema' | 'schemas' | 'named schemas' | 'string' | 'number' | 'boolean' | 'list'

const KEYWORDS: Record<KeywordKind, string> = {
  schema: 'items additionalProperties unevaluatedProperties unevaluatedItems propertyNames contains not if then else',
  schemas: 'allOf anyOf oneOf prefixItems',
  'named schemas': 'properties patternProperties dependentSchemas $defs definitions',
  string: 'title description pattern format $ref',
  number:
    'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties',
  boolean: 'uniqueItems deprecated readOnly writeOnly',
  list: 'required enum examples',
}
const KEYWORD_KINDS = new Map(
  Object.entries(KEYWORDS).flatMap(([kind, keywords]) =>
    keywords.split(' ').map((keyword) => [keyword, kind as KeywordKind]),
  ),
)

/** A copy of a tool's schema in the form that the API takes. Throws the fault of one that cannot be put in it. */
export function normalizeSchema(schema: unknown): JsonSchema {
  if (!isObjectSchema(schema)) {
    throw new Error('its input schema must have "type": "object"')
  }
  if (isTooDeep(schema, 2 * MAX_DEPTH)) throw new Error(`its input schema is nested more than ${MAX_DEPTH} deep`)
  if (JSON.stringify(schema).length > MAX_CHARS)
    throw new Error(`its input schema is longer than ${MAX_CHARS} characters`)
  const flat = flatten(repair(schema, ['input']) as JsonSchema)
  const badName = Object.keys(flat.properties).find((name) => !PARAMETER_NAME.test(name))
  if (badName !== undefined) {
    throw new Error(`the name of its parameter "${badName}" must be 1 to 64 letters, digits or the signs _ . -`)
  }
  return flat
}

/** A schema that has no type of its own, but combines others, is taken for an object. */
function isObjectSchema(schema: unknown): boolean {
  if (!isRecord(schema)) return false
  const impliedType = COMBINATORS.some((key) => key in schema) ? 'object' : undefined
  return (schema.type ?? impliedType) === 'object'
}

/** Brings older drafts up to 2020-12, and drops a keyword with a value of the wrong kind: the server checks the input. */
function repair(schema: unknown, path: string[]): JsonSchema | boolean {
  if (typeof schema === 'boolean') return schema
  if (!isRecord(schema)) throw new Error(`${path.join('.')} is not a schema`)
  if (path.length > MAX_DEPTH) throw new Error(`its input schema is nested more than ${MAX_DEPTH} deep`)
  const badType = [schema.type ?? []].flat().find((type) => !TYPES.has(type))
  if (badType !== undefined) throw new Error(`${path.join('.')} has the unknown type ${JSON.stringify(badType)}`)

  const entries: [string, unknown][] = []
  for (const [written, value] of Object.entries(schema)) {
    const keyword = written === 'items' && Array.isArray(value) ? 'prefixItems' : written
    const isNoise = keyword === '$schema' || (keyword === 'type' && (value === null || String(value) === ''))
    const repaired = isNoise ? undefined : repairValue(KEYWORD_KINDS.get(keyword), value, [...path, keyword])
    if (repaired !== undefined)
      entries.push([keyword, keyword === '$ref' ? movedPointer(repaired as string) : repaired])
  }
  return Object.fromEntries(entries)
}

/**
 * Updates a `$ref` whose target has moved: the items of a tuple are renamed, and the properties of top-level branches
 * move up.
 */
function movedPointer(pointer: string): string {
  return pointer
    .replace(/^#(\/(all|any|one)Of\/\d+)+(?=\/properties\/)/, '#')
    .replace(/\/items(?=\/\d+(\/|$))/g, '/prefixItems')
}

function repairValue(kind: KeywordKind | undefined, value: unknown, path: string[]): unknown {
  switch (kind) {
    case undefined:
      return value
    case 'schema':
      return value === null ? undefined : repair(value, path)
    case 'schemas':
      if (!Array.isArray(value) || value.length === 0) return undefined
      return value.map((each, index) => repair(each, [...path, String(index)]))
    case 'named schemas':
      if (!isRecord(value)) return undefined
      return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, repair(each, [...path, name])]))
    case 'list':
      return Array.isArray(value) ? [...new Set(value)] : undefined
    case 'string':
      return typeof value === 'string' ? value.toWellFormed() : undefined
    default:
      return typeof value === kind ? value : undefined
  }
}

type ObjectSchema = JsonSchema & { properties: Record<string, unknown>; required?: unknown[] }

/** The API takes no combinator at the top, so the branches' properties are offered together. */
function flatten(root: JsonSchema, schema = root, seen = new Set<unknown>(), depth = 0): ObjectSchema {
  if (depth > MAX_COMBINATOR_DEPTH)
    throw new Error(`its input schema combines others more than ${MAX_COMBINATOR_DEPTH} deep`)
  seen.add(schema)
  const { allOf, anyOf, oneOf, ...flat } = schema
  const properties = new Map(Object.entries(flat.properties ?? {}))
  const required = new Set(flat.required as unknown[] | undefined)
  for (const keyword of COMBINATORS) {
    const branches = ((schema[keyword] ?? []) as unknown[])
      .map((branch) => resolve(root, branch))
      .flatMap((branch) => (isRecord(branch) && !seen.has(branch) ? [flatten(root, branch, seen, depth + 1)] : []))
    const variants = new Map<string, Map<string, unknown>>()
    const requiredBy = new Map<unknown, number>()
    for (const branch of branches) {
      for (const [name, property] of Object.entries(branch.properties)) {
        variants.set(name, (variants.get(name) ?? new Map()).set(JSON.stringify(property), property))
      }
      for (const name of branch.required ?? []) {
        requiredBy.set(name, (requiredBy.get(name) ?? 0) + 1)
        if (keyword === 'allOf' || requiredBy.get(name) === branches.length) required.add(name)
      }
    }
    for (const [name, [...forms]] of variants) {
      const schemas = forms.map(([, property]) => property)
      const merged = schemas.length === 1 ? schemas[0] : { [keyword === 'allOf' ? 'allOf' : 'anyOf']: schemas }
      if (!properties.has(name)) properties.set(name, merged)
    }
  }
  return {
    ...flat,
    type: 'object',
    properties: Object.fromEntries(properties),
    ...(required.size > 0 && { required: [...required] }),
  }
}

function resolve(root: JsonSchema, branch: unknown): unknown {
  const [, section, name] = /^#\/(\$defs|definitions)\/([^/]+)$/.exec(isRecord(branch) ? String(branch.$ref) : '') ?? []
  return section && name ? (root[section] as JsonSchema | undefined)?.[name] : branch
}
