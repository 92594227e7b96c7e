import type { Host } from '../api/host.js'
import type { McpServerInstance, McpStdioServerConfig, OnElicitation } from '../api/index.js'
import type { Variables } from '../config/index.js'
import type { Emit } from '../ports/emit.js'
import type { Hooks } from '../ports/hooks.js'
import type { McpServerEntry } from '../ports/project.js'
import type { Workspace } from '../ports/tool.js'
import { environmentOf, isRecord } from '../util/objects.js'
import { directLink } from './direct-link.js'
import type { Link, LinkEvents } from './link.js'
import { sdkServerBehind } from './sdk-server.js'

/** What a query gives its servers. */
export interface McpSetting {
  /** The query's host, which runs the stdio servers that the project names. */
  host: Host
  /** Runs all other stdio servers. */
  local: Host
  cwd: string
  environment: Workspace['environment']
  /** For `MCP_TIMEOUT` and the like. */
  variables: Variables
  hooks: Hooks
  onElicitation?: OnElicitation
  emit: Emit
  warn(text: string): void
}

/** Connects to a server of any kind, loading only the libraries that the kind needs. */
export async function openLink(
  { config, source }: McpServerEntry,
  setting: McpSetting,
  events: LinkEvents,
  signal: AbortSignal,
): Promise<Link> {
  if (!isRecord(config)) throw new Error('The configuration must be an object.')
  const { cwd, environment } = setting
  switch (config.type) {
    case 'sdk':
      return inProcessLink(config.instance, events, signal)
    case 'http':
    case 'sse': {
      const isWebAddress = /^\s*https?:/i.test(config.url) && URL.canParse(config.url)
      if (!isWebAddress) throw new Error('"url" must be an address that starts with http:// or https://.')
      const [{ clientLink }, { remoteTransport }] = await Promise.all([
        import('./client-link.js'),
        import('./remote-transport.js'),
      ])
      return clientLink(() => remoteTransport(config, { ...environment.inherited, ...environment.env }), events, signal)
    }
    case 'stdio':
    case undefined: {
      const env = { ...environment.env, ...environmentOf(config.env ?? {}) }
      const command = { argv: argvOf(config), cwd, env, inherited: environment.inherited }
      const host = source === 'project' ? setting.host : setting.local
      const [{ clientLink }, { StdioTransport }] = await Promise.all([
        import('./client-link.js'),
        import('./stdio-transport.js'),
      ])
      return clientLink(() => new StdioTransport(host, command), events, signal)
    }
    default:
      throw new Error(`"type" must be stdio, http, sse or sdk, not ${(config as { type: unknown }).type}.`)
  }
}

function argvOf(config: McpStdioServerConfig): string[] {
  const { command, args = [] } = config
  if (!command && 'url' in config) throw new Error('A server with a "url" needs "type": "http" or "sse".')
  if (!command || typeof command !== 'string') throw new Error('"command" must name a program.')
  if (!Array.isArray(args)) throw new Error('"args" must be a list of strings.')
  return [command, ...args.map(String)]
}

async function inProcessLink(instance: McpServerInstance, events: LinkEvents, signal: AbortSignal): Promise<Link> {
  const ours = isRecord(instance) ? sdkServerBehind(instance) : undefined
  if (ours && !ours.real) return directLink(ours, events)
  if (!ours && typeof instance?.connect !== 'function') {
    throw new Error('"instance" must be an McpServer. Pass what createSdkMcpServer() returned; JSON cannot hold it.')
  }
  const { instanceLink } = await import('./instance-link.js')
  try {
    return await instanceLink(ours?.real ?? instance, events, signal)
  } catch (error) {
    // The program has connected the instance to a transport of its own, but its handlers can still be called.
    if (ours && !signal.aborted) return directLink(ours, events)
    throw error
  }
}
