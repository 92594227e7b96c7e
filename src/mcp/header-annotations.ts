// From 2026-07-28 on, a tool may ask for some arguments to be repeated as HTTP headers.
import { isRecord } from '../util/objects.js'

const ANNOTATION = 'x-mcp-header'
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/
const HEADER_TYPES = new Set<unknown>(['string', 'integer', 'boolean'])
const HOLDS_DATA = new Set(['const', 'default', 'enum', 'examples'])

/** Why the protocol forbids the use of a tool with this schema, if it does. */
export function findHeaderFault(inputSchema: unknown): string | undefined {
  const names = new Set<string>()

  /** A parameter is a property that is reached through `properties` alone. */
  function visit(schema: unknown, place: 'root' | 'parameter' | 'elsewhere'): string | undefined {
    if (typeof schema !== 'object' || schema === null) return undefined
    const { [ANNOTATION]: name, properties, type } = schema as Record<string, unknown>
    if (name !== undefined) {
      if (typeof name !== 'string' || !HEADER_NAME.test(name)) return `an ${ANNOTATION} is not the name of a header`
      if (names.has(name.toLowerCase())) return `the ${ANNOTATION} "${name}" is used twice`
      if (place !== 'parameter' || !HEADER_TYPES.has(type)) {
        return `the ${ANNOTATION} "${name}" is not on a string, integer or boolean parameter`
      }
      names.add(name.toLowerCase())
    }
    for (const property of Object.values(isRecord(properties) ? properties : {})) {
      const fault = visit(property, place === 'elsewhere' ? place : 'parameter')
      if (fault) return fault
    }
    for (const [keyword, value] of Object.entries(schema)) {
      const fault = keyword === 'properties' || HOLDS_DATA.has(keyword) ? undefined : visit(value, 'elsewhere')
      if (fault) return fault
    }
    return undefined
  }

  return visit(inputSchema, 'root')
}
