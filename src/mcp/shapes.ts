import type { StandardSchemaV1 } from '@modelcontextprotocol/server'
import type { ZodRawShape as Zod3Shape, ZodTypeAny as Zod3Type } from 'zod/v3'
import type { ZodRawShape as Zod4Shape, ZodType as Zod4Type } from 'zod/v4'
import type { JsonSchema } from '../api/wire.js'
import { isRecord } from '../util/objects.js'

export interface ShapeParser {
  schema: StandardSchemaV1
  jsonSchema: JsonSchema
}

export interface ZodModules {
  'zod/v4': typeof import('zod/v4')
  'zod/v3': typeof import('zod/v3')
  'zod-to-json-schema': typeof import('zod-to-json-schema')
}

interface ShapeCompiler {
  /** The only ones that `compile` reads. The caller loads them, in its own way. */
  modules: (keyof ZodModules)[]
  compile(modules: ZodModules): ShapeParser
}

/** Types that no JSON value has. */
const NOT_JSON = new Set(['date', 'bigint', 'map', 'set', 'symbol'])

/** Takes a shape of either version of zod, or a whole `z.object()`. Throws what is wrong with anything else. */
export function selectCompiler(shape: unknown): ShapeCompiler {
  if (!isRecord(shape)) throw new Error('its input must be an object of zod schemas, or {} for none')
  const whole = detectZodVersion(shape)
  const versions = new Set(whole ? [whole] : Object.entries(shape).map(requireZodVersion))
  if (versions.size > 1) throw new Error('its input mixes schemas of zod 3 and zod 4')

  if (versions.has(3)) {
    return {
      modules: ['zod/v3', 'zod-to-json-schema'],
      compile(modules) {
        const schema = whole ? (shape as unknown as Zod3Type) : modules['zod/v3'].object(shape as Zod3Shape)
        const jsonSchema = modules['zod-to-json-schema'].zodToJsonSchema(schema, { pipeStrategy: 'input' })
        return { schema, jsonSchema }
      },
    }
  }
  return {
    modules: ['zod/v4'],
    compile({ 'zod/v4': zod }) {
      const schema = whole ? (shape as unknown as Zod4Type) : zod.object(shape as Zod4Shape)
      return { schema, jsonSchema: toJsonSchema(schema, zod) }
    },
  }
}

function detectZodVersion(schema: unknown): 3 | 4 | undefined {
  if (!isRecord(schema) || typeof schema.safeParse !== 'function') return undefined
  return '_zod' in schema ? 4 : 3
}

function requireZodVersion([field, schema]: [string, unknown]): 3 | 4 {
  const version = detectZodVersion(schema)
  if (!version) throw new Error(`the field "${field}" of its input is not a zod schema`)
  return version
}

function toJsonSchema(schema: Zod4Type, zod: ZodModules['zod/v4']): JsonSchema {
  return zod.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema, path }) {
      const { type, coerce } = zodSchema._zod.def as { type: string; coerce?: boolean }
      if (NOT_JSON.has(type) && !coerce) throw new Error(`${path.join('.')} is a z.${type}(), which JSON cannot carry`)
      if (type === 'date') Object.assign(jsonSchema, { type: 'string', format: 'date-time' })
      // An older copy of zod keeps descriptions in a registry that ours cannot see.
      const { description } = zodSchema as { description?: string }
      if (description) jsonSchema.description ??= description
    },
  })
}
