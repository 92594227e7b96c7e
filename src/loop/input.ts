import type { OutputUnit, Validator } from '@cfworker/json-schema'
import type { JsonSchema } from '../api/wire.js'
import { type Tool, type ToolContext, ToolError, type ToolInput } from '../ports/tool.js'
import { copyOf, isRecord } from '../util/objects.js'
import { head, nearest } from '../util/text.js'

const MAX_FAULTS = 8
/** These only say that something further in is wrong. */
const SUMMARY_KEYWORDS = new Set(['properties', 'items', 'prefixItems', '$ref', 'allOf', 'false'])

const validators = new WeakMap<JsonSchema, Validator>()

/** A checked copy of the input, ready for hooks and rules. The model's own stays as it was sent. */
export async function checkInput(tool: Tool, given: unknown, context: ToolContext): Promise<ToolInput> {
  const { name, input_schema: schema } = tool.spec
  if (!isRecord(given)) throw new ToolError(`The input of ${name} must be an object.`)
  const input = copyOf(given)
  if (!tool.checksOwnInput) {
    mendScalars(input, schema)
    const faults = await faultsIn(input, schema)
    if (faults) throw new ToolError(`The input of ${name} is not valid. Correct it and call again.\n${faults}`)
  }
  return tool.prepare ? tool.prepare(input, context) : input
}

/** Models send `"4"` for 4, and `null` for a field that they mean to leave out. */
function mendScalars(input: ToolInput, schema: JsonSchema): void {
  const properties = (schema.properties ?? {}) as Record<string, JsonSchema | undefined>
  for (const [field, value] of Object.entries(input)) {
    const type = properties[field]?.type
    if (value === null || value === undefined) delete input[field]
    else if (typeof value !== 'string') continue
    else if ((type === 'number' || type === 'integer') && /^-?\d+(\.\d+)?$/.test(value)) input[field] = Number(value)
    else if (type === 'boolean' && (value === 'true' || value === 'false')) input[field] = value === 'true'
  }
}

/** A line for each way in which the value misses the schema. */
export async function faultsIn(value: unknown, schema: JsonSchema): Promise<string | undefined> {
  let validator = validators.get(schema)
  if (!validator) {
    const { Validator } = await import('@cfworker/json-schema')
    // The library writes into the schema that it is given.
    validator = new Validator(structuredClone(schema), '2020-12', false)
    validators.set(schema, validator)
  }
  const { valid, errors } = validator.validate(value)
  if (valid) return undefined
  const lines = errors.flatMap((error) => lineFor(error, errors, schema))
  return (lines.length > 0 ? lines : errors.map(({ error }) => error)).slice(0, MAX_FAULTS).join('\n')
}

function lineFor({ keyword, instanceLocation, error }: OutputUnit, all: OutputUnit[], schema: JsonSchema): string[] {
  if (SUMMARY_KEYWORDS.has(keyword)) return []
  const place = instanceLocation.slice(2)
  if (keyword !== 'additionalProperties') return [`- ${place ? `${place}: ` : ''}${head(error, 300)}`]

  // A known field that has a fault of its own is reported as an additional one too.
  const field = error.match(/"(.*)"/)?.[1] ?? ''
  if (
    all.some((other) => other.keyword !== 'false' && other.instanceLocation.startsWith(`${instanceLocation}/${field}`))
  )
    return []
  const meant = place ? undefined : nearest(field, Object.keys(schema.properties ?? {}))
  return [
    `- ${place ? `${place}: ` : ''}There is no field "${head(field, 100)}".${meant ? ` Did you mean "${meant}"?` : ''}`,
  ]
}
