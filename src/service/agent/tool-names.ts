// The model sees the library's tools. Events show the names and inputs of the API's toolset, on which programs match.
import type { ToolsetConfig } from '../wire.js'

export const OUR_TOOL_NAMES = {
  bash: 'Bash',
  read: 'Read',
  write: 'Write',
  edit: 'Edit',
  glob: 'Glob',
  grep: 'Grep',
  web_fetch: 'WebFetch',
  web_search: 'WebSearch',
} as const satisfies Record<ToolsetConfig['name'], string>

/** As the library writes a server's or a tool's name for the model. */
export function toPlainName(name: string): string {
  return name.replace(/[^\w-]/g, '_')
}

export function toMcpPrefix(server: string): string {
  return `mcp__${toPlainName(server)}__`
}

/** A field that the toolset lacks is kept, since whoever confirms a call must see all of it. */
export function toWireInput(name: string, input: Record<string, unknown>): Record<string, unknown> {
  if (name === 'bash') {
    const { timeout, ...rest } = input
    return timeout === undefined ? rest : { ...rest, timeout_ms: timeout }
  }
  const { offset, limit, ...rest } = input
  if (name !== 'read' || (offset === undefined && limit === undefined)) return input
  const first = Math.max(1, Number(offset) || 1)
  return { ...rest, view_range: [first, Number(limit) ? first + Number(limit) - 1 : -1] }
}
