import type { OutputUnit } from '@cfworker/json-schema'
import type { JsonSchema, ToolUseBlock } from '../../api/wire.js'
import { isRemoved } from '../../permissions/index.js'
import { type Tool, type ToolContext, ToolError, type ToolInput } from '../../ports/tool.js'
import { cloneJson, isRecord, measureJson } from '../../util/objects.js'
import { head, nearest } from '../../util/text.js'
import type { AgentScope } from '../agent.js'
import { recordDenial } from './call.js'
import { checkSchema, checkSchemaWithinLimits } from './schema-check.js'

const MAX_ERRORS = 8
/** These only say that something further in is wrong. */
const SUMMARY_KEYWORDS = new Set(['properties', 'items', 'prefixItems', '$ref', 'allOf', 'false'])
/** The built-in schemas have no costly keywords, so an input up to this size is quick to check. */
const SMALL_INPUT_CHARS = 20_000

/** Throws if there is no such tool. A call to one that a rule has removed counts as denied. */
export async function findTool(scope: AgentScope, { id, name, input }: ToolUseBlock): Promise<Tool> {
  const { tools, run } = scope.agent
  const tool = tools.find(name)
  if (tool) return tool

  if (isRemoved(run.permissions.policy, name)) {
    const reason = `${name} is disallowed in this session. Go on without it.`
    await recordDenial(scope, { tool_name: name, tool_use_id: id, tool_input: input as ToolInput }, reason, 'rule')
    throw new ToolError(reason)
  }
  const names = tools.all.map(({ spec }) => spec.name)
  const meant = nearest(name, names)
  const advice = meant ? `Did you mean ${meant}?` : 'Use one of those on offer.'
  throw new ToolError(`There is no tool named ${head(name, 200)}. ${advice}`)
}

/** A checked copy of the input, ready for hooks and rules. The model's own stays as it was sent. */
export async function validateInput(tool: Tool, given: unknown, context: ToolContext): Promise<ToolInput> {
  const { name, input_schema: schema } = tool.spec
  if (!isRecord(given)) throw new ToolError(`The input of ${name} must be an object.`)
  const input = cloneJson(given)
  if (!tool.checksOwnInput) {
    coerceScalars(input, schema)
    const isSmall = measureJson(input, SMALL_INPUT_CHARS) <= SMALL_INPUT_CHARS
    const found = await (isSmall ? checkSchema(input, schema) : checkSchemaWithinLimits(input, schema, context.signal))
    const errors = describeSchemaErrors(found, schema)
    if (errors) throw new ToolError(`The input of ${name} is not valid. Correct it and call again.\n${errors}`)
  }
  return tool.prepare ? tool.prepare(input, context) : input
}

/** Models send `"4"` for 4, and `null` for a field that they mean to leave out. */
function coerceScalars(input: ToolInput, schema: JsonSchema): void {
  const properties = (schema.properties ?? {}) as Record<string, JsonSchema | undefined>
  for (const [field, value] of Object.entries(input)) {
    const type = properties[field]?.type
    if (value === null || value === undefined) delete input[field]
    if (typeof value !== 'string') continue
    if ((type === 'number' || type === 'integer') && /^-?\d+(\.\d+)?$/.test(value)) input[field] = Number(value)
    if (type === 'boolean' && (value === 'true' || value === 'false')) input[field] = value === 'true'
  }
}

/** A line for each of the first ways in which a value misses the schema. */
export function describeSchemaErrors(errors: OutputUnit[], schema: JsonSchema): string | undefined {
  if (errors.length === 0) return undefined
  const lines = errors.flatMap((error) => describeSchemaError(error, errors, schema))
  return (lines.length > 0 ? lines : errors.map(({ error }) => error)).slice(0, MAX_ERRORS).join('\n')
}

function describeSchemaError(
  { keyword, instanceLocation, error }: OutputUnit,
  all: OutputUnit[],
  schema: JsonSchema,
): string[] {
  if (SUMMARY_KEYWORDS.has(keyword)) return []
  const place = head(instanceLocation.slice(2), 300)
  const bullet = place ? `- ${place}: ` : '- '
  if (keyword !== 'additionalProperties') return [`${bullet}${head(error, 300)}`]

  // A known field that has a fault of its own is reported as an additional one too.
  const field = error.match(/"(.*)"/)?.[1] ?? ''
  const location = `${instanceLocation}/${field}`
  if (all.some((other) => other.keyword !== 'false' && other.instanceLocation.startsWith(location))) return []

  const meant = place ? undefined : nearest(field, Object.keys(schema.properties ?? {}))
  const advice = meant ? ` Did you mean "${meant}"?` : ''
  return [`${bullet}There is no field "${head(field, 100)}".${advice}`]
}
