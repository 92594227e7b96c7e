import type { JsonSchema } from '../api/wire.js'
import type { ListedTool } from './client.js'
import { normalizeSchema } from './schema.js'

/** Queries that share an in-process server share its schemas too. */
const schemas = new WeakMap<ListedTool, JsonSchema | Error>()

/** The tool's schema in the form that the API takes, or why it cannot be put in it. */
export function ensureSchema(tool: ListedTool): JsonSchema | Error {
  let schema = schemas.get(tool)
  try {
    schema ??= normalizeSchema(tool.inputSchema)
  } catch (error) {
    schema = error as Error
  }
  schemas.set(tool, schema)
  return schema
}
