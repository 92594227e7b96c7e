import type { Host } from '../../api/host.js'
import type {
  McpHttpServerConfig,
  McpOAuthConfig,
  McpServerToolPolicy,
  McpSSEServerConfig,
  McpStdioServerConfig,
} from '../../api/index.js'
import type { McpServerEntry } from '../../ports/project.js'
import { isRecord } from '../../util/objects.js'
import { toVariableName } from '../../util/placeholders.js'
import { errorMessage } from '../../util/text.js'
import { runInSlice } from '../../util/time-slice.js'
import { readJson } from '../json.js'
import { describeMisencoding } from '../reader.js'
import { isServerAllowed } from '../settings/server-policy.js'
import type { Origin } from './origin.js'

type ParsedServerConfig = McpStdioServerConfig | McpHttpServerConfig | McpSSEServerConfig
export type NamedServer = [name: string, config: ParsedServerConfig]
type ServerOrigin = Omit<Origin, 'reader' | 'textOnly' | 'runsHooks' | 'bringsServers'>

const MAX_SERVERS = 200
const MAX_SERVER_CHARS = 256 * 1024
const MAX_URL_CHARS = 8192
/** An unclosed one matches too, or each `${` after it would be followed to the end again. */
const VARIABLE = /\$\{((?:user_config\.)?\w+)(?::-([^}]*))?(\})?/g

export async function readServerFile(origin: Origin, host: Host, path: string): Promise<NamedServer[]> {
  try {
    const file = await readJson(host, path)
    if (file?.isMisencoded) origin.warn(describeMisencoding(path))
    const content = file?.value ?? {}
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

export function toServerEntries(
  servers: NamedServer[],
  shared: Omit<McpServerEntry, 'config'>,
): Record<string, McpServerEntry> {
  return Object.fromEntries(servers.map(([name, config]) => [name, { config, ...shared }]))
}

/** The usable servers of a table, with their variables expanded. */
export async function parseServers(
  origin: ServerOrigin,
  table: Record<string, unknown>,
  path: string,
): Promise<NamedServer[]> {
  const all = Object.entries(table)
  if (all.length > MAX_SERVERS) origin.warn(`${path}: only the first ${MAX_SERVERS} servers are read.`)
  const entries = all.slice(0, MAX_SERVERS).filter(([name]) => origin.kind !== 'project' || isEnabled(name, origin))
  if (entries.length === 0) return []
  const serverEnv = await origin.serverEnv()
  const env = await runInSlice(() => new Map(Object.entries({ ...serverEnv, ...origin.variables, ...origin.env })))

  const servers: NamedServer[] = []
  for (const [ownName, given] of entries) {
    const name = origin.kind === 'plugin' ? `plugin:${origin.prefix}${ownName}` : ownName
    const unset = new Set<string>()
    try {
      const warn = (text: string): void => origin.warn(`${path}: for the server ${name}, ${text}.`)
      const config = await runInSlice(() => parseServerConfig(given, createExpander(env, unset), warn))
      if (!isServerAllowed(name, config, origin.settings)) throw new Error('the settings do not allow it')
      if (unset.size > 0) origin.warn(`${path}: the server ${name} gets no value for ${[...unset].join(', ')}.`)
      servers.push([name, 'command' in config ? { ...config, env: { ...origin.env, ...config.env } } : config])
    } catch (error) {
      origin.warn(`${path}: the server ${name} is not started: ${errorMessage(error)}.`)
    }
  }
  return servers
}

/** Expands the texts of one server, up to a limit for them all. The names that have no value are added to `unset`. */
function createExpander(env: ReadonlyMap<string, string>, unset: Set<string>): (text: string) => string {
  let room = MAX_SERVER_CHARS
  function counted(text: string): string {
    room -= text.length
    if (room < 0) throw new Error(`its configuration comes to more than ${MAX_SERVER_CHARS} characters`)
    return text
  }
  return (text) =>
    counted(text).replace(VARIABLE, (found, variable: string, fallback?: string, closing?: string) => {
      if (!closing) return found
      const given = env.get(toVariableName(variable))
      const value = fallback === undefined ? given : given || fallback
      if (value === undefined) unset.add(variable)
      return counted(value ?? found)
    })
}

function isEnabled(name: string, { settings }: ServerOrigin): boolean {
  const { enableAllProjectMcpServers: all, enabledMcpjsonServers: enabled, disabledMcpjsonServers: disabled } = settings
  if (disabled?.includes(name)) return false
  return enabled?.includes(name) || (all ?? enabled === undefined)
}

/** Built field by field, so that a file can say nothing that only the program may. */
function parseServerConfig(
  given: unknown,
  expand: (text: string) => string,
  warn: (text: string) => void,
): ParsedServerConfig {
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
  if (url.length > MAX_URL_CHARS) throw new Error(`url is longer than ${MAX_URL_CHARS} characters`)
  const tools = Array.isArray(given.tools) && { tools: given.tools.filter(isRestriction) }
  const oauth = isRecord(given.oauth) && { oauth: parseOAuthConfig(table(joinScopes(given.oauth), 'oauth'), warn) }
  return { type: type === 'sse' ? 'sse' : 'http', url, headers, ...tools, ...oauth, ...common }
}

function joinScopes(oauth: Record<string, unknown>): Record<string, unknown> {
  return Array.isArray(oauth.scopes) ? { ...oauth, scopes: oauth.scopes.join(' ') } : oauth
}

function parseOAuthConfig(given: Record<string, string>, warn: (text: string) => void): McpOAuthConfig {
  const { clientId, clientSecret, clientMetadataUrl, issuer, scopes, callbackPort: port, ...others } = given
  const [other] = Object.keys(others)
  if (other !== undefined) warn(`oauth.${other} is not supported, so it has no effect`)
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) < 2 ** 16))
    throw new Error('oauth.callbackPort must be a port')
  return { clientId, clientSecret, clientMetadataUrl, issuer, scopes, callbackPort: port ? Number(port) : undefined }
}

function isRestriction(policy: unknown): policy is McpServerToolPolicy {
  return isRecord(policy) && typeof policy.name === 'string' && policy.permission_policy !== 'always_allow'
}
