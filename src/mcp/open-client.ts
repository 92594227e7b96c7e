import { resolve } from 'node:path'
import type { Host } from '../api/host.js'
import type { McpServerInstance, McpStdioServerConfig, McpTokenStore, OnElicitation } from '../api/index.js'
import type { Variables } from '../config/index.js'
import type { Emit } from '../ports/emit.js'
import type { Hooks } from '../ports/hooks.js'
import type { McpServerEntry } from '../ports/project.js'
import type { Workspace } from '../ports/tool.js'
import { isRecord, toEnvironment } from '../util/objects.js'
import type { McpClient, McpClientEvents } from './client.js'
import { createDirectClient } from './direct-client.js'
import { sdkServerBehind } from './sdk-server.js'

/** What a query gives its servers. */
export interface McpDeps {
  /** The query's host, which runs the stdio servers that the project names. */
  host: Host
  /** Runs all other stdio servers. */
  local: Host
  cwd: string
  /** The working directories as they stand. */
  directories(): readonly string[]
  /** Where `agent-kernel mcp login` saves tokens, if the query reads the user's files. */
  userConfigDir?: string
  environment: Workspace['environment']
  blockPrivateNetwork?: boolean
  /** For `MCP_TIMEOUT` and the like. */
  variables: Variables
  hooks: Hooks
  onElicitation?: OnElicitation
  emit: Emit
  warn(text: string): void
}

export interface NamedMcpServer extends McpServerEntry {
  name: string
  tokenStore: McpTokenStore
}

/** Connects to a server of any kind, loading only the libraries that the kind needs. */
export async function openClient(
  { name, config, source, tokenStore, cwd: ownCwd }: NamedMcpServer,
  deps: McpDeps,
  events: McpClientEvents,
  signal: AbortSignal,
): Promise<McpClient> {
  if (!isRecord(config)) throw new Error('The configuration must be an object.')
  const { environment, blockPrivateNetwork } = deps
  const cwd = ownCwd ?? deps.cwd
  switch (config.type) {
    case 'sdk':
      return connectInProcess(config.instance, events, signal)
    case 'http':
    case 'sse': {
      const isWebAddress = /^\s*https?:/i.test(config.url) && URL.canParse(config.url)
      if (!isWebAddress) throw new Error('"url" must be an address that starts with http:// or https://.')
      const [{ connectProtocolClient }, { prepareRemote, mayBeOlderServer }] = await Promise.all([
        import('./protocol-client.js'),
        import('./remote-transport.js'),
      ])
      const env = { ...environment.inherited, ...environment.env }
      const connect = async (type: 'http' | 'sse'): Promise<McpClient> => {
        const dial = await prepareRemote(
          { name, config: { ...config, type }, tokenStore },
          { env, blockPrivateNetwork },
        )
        return connectProtocolClient(type, dial, events, signal)
      }
      return connect(config.type).catch((error: unknown) => {
        if (!mayBeOlderServer(error)) throw error
        return connect('sse').catch(() => Promise.reject(error))
      })
    }
    case 'stdio':
    case undefined: {
      const env = { ...environment.env, ...toEnvironment(config.env ?? {}) }
      const command = { argv: buildArgv(config), cwd, env, inherited: environment.inherited, owner: environment.owner }
      const host = source === 'project' ? deps.host : deps.local
      const [{ connectProtocolClient }, { StdioTransport }] = await Promise.all([
        import('./protocol-client.js'),
        import('./stdio-transport.js'),
      ])
      const roots = (await endsWithFolder(command.argv, cwd, host)) ? undefined : events.roots
      return connectProtocolClient('stdio', () => new StdioTransport(host, command), { ...events, roots }, signal)
    }
    default:
      throw new Error(`"type" must be stdio, http, sse or sdk, not ${(config as { type: unknown }).type}.`)
  }
}

function buildArgv(config: McpStdioServerConfig): string[] {
  const { command, args = [] } = config
  if (!command && 'url' in config) throw new Error('A server with a "url" needs "type": "http" or "sse".')
  if (!command || typeof command !== 'string') throw new Error('"command" must name a program.')
  if (!Array.isArray(args)) throw new Error('"args" must be a list of strings.')
  return [command, ...args.map(String)]
}

/** Such a server was told where to work, and some, like the filesystem server, would take roots in place of that. */
async function endsWithFolder([, ...args]: string[], cwd: string, host: Host): Promise<boolean> {
  const last = args.at(-1)
  if (!last) return false
  const found = await host.stat(resolve(cwd, last)).catch(() => undefined)
  // A path that is not here may be in a container, or under a `~` that the server expands.
  return found ? found.kind === 'folder' : /^[/~]/.test(last)
}

export async function connectInProcess(
  instance: McpServerInstance,
  events: McpClientEvents,
  signal: AbortSignal,
): Promise<McpClient> {
  const ours = isRecord(instance) ? sdkServerBehind(instance) : undefined
  if (ours && !ours.real) return createDirectClient(ours, events)
  if (!ours && typeof instance?.connect !== 'function') {
    throw new Error('"instance" must be an McpServer. Pass what createSdkMcpServer() returned; JSON cannot hold it.')
  }
  const { connectInstance } = await import('./instance-client.js')
  try {
    return await connectInstance(ours?.real ?? instance, events, signal)
  } catch (error) {
    // The program has connected the instance to a transport of its own, but its handlers can still be called.
    if (ours && !signal.aborted) return createDirectClient(ours, events)
    throw error
  }
}
