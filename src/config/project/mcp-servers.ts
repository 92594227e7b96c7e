import type { Host } from '../../api/host.js'
import type {
  McpHttpServerConfig,
  McpServerToolPolicy,
  McpSSEServerConfig,
  McpStdioServerConfig,
} from '../../api/index.js'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import { readJson } from '../json.js'
import { isServerAllowed } from '../settings/server-policy.js'
import type { Origin } from './origin.js'

type ParsedServerConfig = McpStdioServerConfig | McpHttpServerConfig | McpSSEServerConfig
export type NamedServer = [name: string, config: ParsedServerConfig]
type ServerOrigin = Omit<Origin, 'reader' | 'textOnly' | 'runsHooks' | 'bringsServers'>

const VARIABLE = /\$\{(\w+)(?::-([^}]{0,4096}))?\}/g

export async function readServerFile(origin: Origin, host: Host, path: string): Promise<NamedServer[]> {
  try {
    const content = (await readJson(host, path))?.value ?? {}
    // A plugin's file may be the bare table of servers.
    const servers =
      content.mcpServers ?? (origin.kind === 'plugin' || Object.keys(content).length === 0 ? content : null)
    if (!isRecord(servers)) throw new Error(`${path}: the servers must be in an object named mcpServers.`)
    return await parseServers(origin, servers, path)
  } catch (error) {
    origin.warn(`${errorMessage(error)} None of its servers is started.`)
    return []
  }
}

/** The usable servers of a table, with their variables expanded. */
export async function parseServers(
  origin: ServerOrigin,
  table: Record<string, unknown>,
  path: string,
): Promise<NamedServer[]> {
  const entries = Object.entries(table).filter(([name]) => origin.kind !== 'project' || isEnabled(name, origin))
  if (entries.length === 0) return []
  const env = new Map(Object.entries({ ...(await origin.serverEnv()), ...origin.variables }))

  return entries.flatMap(([ownName, given]): NamedServer[] => {
    const name = origin.kind === 'plugin' ? `plugin:${origin.prefix}${ownName}` : ownName
    const unset = new Set<string>()
    const expand = (text: string): string =>
      text.replace(VARIABLE, (found, variable: string, fallback?: string) => {
        const value = fallback === undefined ? env.get(variable) : env.get(variable) || fallback
        if (value === undefined) unset.add(variable)
        return value ?? found
      })
    try {
      const config = parseServerConfig(given, expand)
      if (!isServerAllowed(name, config, origin.settings)) throw new Error('the settings do not allow it')
      if (unset.size > 0) origin.warn(`${path}: the server ${name} gets no value for ${[...unset].join(', ')}.`)
      return [[name, config]]
    } catch (error) {
      origin.warn(`${path}: the server ${name} is not started: ${errorMessage(error)}.`)
      return []
    }
  })
}

function isEnabled(name: string, { settings }: ServerOrigin): boolean {
  const { enableAllProjectMcpServers: all, enabledMcpjsonServers: enabled, disabledMcpjsonServers: disabled } = settings
  if (disabled?.includes(name)) return false
  return enabled?.includes(name) || (all ?? enabled === undefined)
}

/** Built field by field, so that a file can say nothing that only the program may. */
function parseServerConfig(given: unknown, expand: (text: string) => string): ParsedServerConfig {
  if (!isRecord(given)) throw new Error('its configuration must be an object')
  function text(value: unknown, name: string): string {
    if (typeof value === 'object' || value === undefined) throw new Error(`${name} must be a string`)
    return expand(String(value))
  }
  function table(value: unknown, name: string): Record<string, string> {
    if (!isRecord(value)) throw new Error(`${name} must be an object`)
    return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, text(member, `${name}.${key}`)]))
  }
  const timeout = Number(text(given.timeout ?? 0, 'timeout'))
  if (!(timeout >= 0)) throw new Error('timeout must be a number of milliseconds')
  const common = {
    ...(timeout > 0 && { timeout }),
    ...(given.alwaysLoad === true && { alwaysLoad: true }),
  }

  const type = text(given.type ?? (given.url && !given.command ? 'http' : 'stdio'), 'type')
    .trim()
    .toLowerCase()
  if (type === 'stdio') {
    const args = given.args ?? []
    if (!Array.isArray(args)) throw new Error('args must be a list')
    const [command, env] = [text(given.command, 'command'), table(given.env ?? {}, 'env')]
    if (command.trim() === '') throw new Error('command is empty')
    return { type, command, args: args.map((arg) => text(arg, 'each of args')), env, ...common }
  }
  if (!['http', 'streamable-http', 'sse'].includes(type)) throw new Error('type must be stdio, http or sse')
  const [url, headers] = [text(given.url, 'url'), table(given.headers ?? {}, 'headers')]
  const tools = Array.isArray(given.tools) && { tools: given.tools.filter(isRestriction) }
  return { type: type === 'sse' ? 'sse' : 'http', url, headers, ...tools, ...common }
}

function isRestriction(policy: unknown): policy is McpServerToolPolicy {
  return isRecord(policy) && typeof policy.name === 'string' && policy.permission_policy !== 'always_allow'
}
