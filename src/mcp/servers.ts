import { isDeepStrictEqual } from 'node:util'
import { AgentKernelError } from '../api/errors.js'
import type {
  McpHttpServerConfig,
  McpServerConfig,
  McpServerStatus,
  McpSetServersResult,
  SDKControlMcpReadResourceResponse,
} from '../api/index.js'
import type { McpServerEntry, Skill } from '../ports/project.js'
import type { Tool } from '../ports/tool.js'
import { errorMessage, head } from '../util/text.js'
import type { ListedTool } from './client.js'
import { McpConnection, type ServerCatalog } from './connection.js'
import type { McpDeps } from './open-client.js'
import { toSlashCommand } from './prompts.js'
import { resourceTools } from './resources.js'
import { adaptTool } from './tools.js'

/** How long the first turn waits for an outside server. One that is slower joins when it is ready. */
const STARTUP_WAIT_MS = 5000
const MAX_INSTRUCTION_CHARS = 16_384
const MAX_TOOL_WARNINGS = 100
const MAX_QUOTED_CHARS = 500

/** The MCP servers of one query. */
export class McpServers {
  readonly #deps: McpDeps
  readonly #connections = new Map<string, McpConnection>()
  /** The names that the last `set` gave. */
  #replaceable = new Set<string>()
  #tools: readonly Tool[] | undefined
  /** So that a change in one server leaves the tools of the others the same objects. */
  readonly #toolsByCatalog = new WeakMap<ServerCatalog, Tool[]>()
  #resourceTools: Tool[] | undefined
  readonly #stopping = new Set<Promise<void>>()
  readonly #warned = new Set<string>()
  #isClosed = false

  constructor(deps: McpDeps) {
    this.#deps = deps
  }

  /** Connects side by side. Resolves when all have settled, or after a few seconds if only outside servers are left. */
  async add(servers: Record<string, McpServerEntry>): Promise<void> {
    if (this.#isClosed) return
    let timer: NodeJS.Timeout | undefined
    const startupWait = new Promise((resolve) => {
      timer = setTimeout(resolve, STARTUP_WAIT_MS)
    })
    const waits = Object.entries(servers).map(([name, entry]) => {
      const connection = this.#mount(name, entry)
      // An in-process server is slow only when the process is busy, which must not cost a query its tools.
      const isAwaited = connection.alwaysLoad || entry.source === 'sdk'
      return isAwaited ? connection.start() : Promise.race([connection.start(), startupWait])
    })
    await Promise.all(waits)
    clearTimeout(timer)
  }

  /** The same array until something changes. */
  get tools(): readonly Tool[] {
    this.#tools ??= this.#gatherTools()
    return this.#tools
  }

  /** What the model should know of the servers beyond their tools. */
  get instructions(): string {
    const parts: string[] = []
    const absent = { failed: [] as string[], pending: [] as string[], 'needs-auth': [] as string[] }
    for (const { name, status, catalog } of this.#connections.values()) {
      const instructions = head(catalog?.instructions?.trim() ?? '', MAX_INSTRUCTION_CHARS)
      if (instructions) parts.push(`The MCP server "${name}" gives these instructions for its tools:\n${instructions}`)
      if (!catalog && status !== 'connected' && status !== 'disabled') absent[status].push(name)
    }
    const { failed, pending, 'needs-auth': locked } = absent
    if (failed.length > 0) parts.push(`MCP servers that failed, so that their tools are missing: ${failed.join(', ')}`)
    if (pending.length > 0) parts.push(`MCP servers that are still starting: ${pending.join(', ')}`)
    if (locked.length > 0) parts.push(`MCP servers that the user must sign in to first: ${locked.join(', ')}`)
    return parts.join('\n\n').toWellFormed()
  }

  prompts(): Skill[] {
    return [...this.#connections.values()].flatMap(
      (connection) => connection.catalog?.prompts.map((prompt) => toSlashCommand(connection, prompt)) ?? [],
    )
  }

  status(): McpServerStatus[] {
    return [...this.#connections.values()].map(describeStatus)
  }

  async toggle(name: string, enabled: boolean): Promise<void> {
    const connection = this.#named(name)
    if (!enabled) await connection.stop()
    else if (connection.status === 'disabled' || connection.isDown) await this.reconnect(name)
  }

  /** Rejects if the server does not come up. */
  async reconnect(name: string): Promise<void> {
    const connection = this.#named(name)
    await connection.start()
    if (!connection.isDown) return
    throw new AgentKernelError('mcp_failed', `The MCP server "${name}" failed to start: ${connection.error}`)
  }

  /** Replaces the servers of the last call. One that is running as configured is left alone. */
  async set(servers: Record<string, McpServerConfig>): Promise<McpSetServersResult> {
    this.#assertOpen()
    const names = Object.keys(servers)
    const removed = [...this.#replaceable].filter((name) => !Object.hasOwn(servers, name))
    const added = names.filter((name) => !this.#connections.has(name))
    this.#replaceable = new Set(names.filter((name) => added.includes(name) || this.#replaceable.has(name)))
    for (const name of removed) this.#unmount(name)

    const errors: Record<string, string> = {}
    const starts = Object.entries(servers).map(async ([name, config]) => {
      const current = this.#connections.get(name)
      if (current && !current.isDown && isSameConfig(current.entry.config, config)) return
      this.#replaceable.add(name)
      const connection = this.#mount(name, { config, source: config?.type === 'sdk' ? 'sdk' : 'dynamic' })
      await connection.start()
      if (connection.error !== undefined) errors[name] = connection.error
    })
    await Promise.all([...starts, ...this.#stopping])
    return { added, removed, errors }
  }

  async readResource(name: string, uri: string): Promise<SDKControlMcpReadResourceResponse> {
    const connection = this.#named(name)
    try {
      return { contents: await connection.use((client, signal) => client.readResource(uri, signal)) }
    } catch (cause) {
      throw new AgentKernelError('mcp_failed', `${uri} could not be read from "${name}": ${errorMessage(cause)}`, {
        cause,
      })
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const name of this.#connections.keys()) this.#unmount(name)
    await Promise.all(this.#stopping)
  }

  /** A server that takes another's name takes its place in the order too. */
  #mount(name: string, entry: McpServerEntry): McpConnection {
    this.#stop(this.#connections.get(name))
    const connection = new McpConnection(name, entry, this.#deps, () => {
      this.#tools = undefined
    })
    this.#connections.set(name, connection)
    return connection
  }

  #unmount(name: string): void {
    this.#stop(this.#connections.get(name))
    this.#connections.delete(name)
  }

  #stop(connection: McpConnection | undefined): void {
    const stopping = connection?.stop().finally(() => this.#stopping.delete(stopping as Promise<void>))
    if (stopping) this.#stopping.add(stopping)
  }

  #assertOpen(): void {
    if (this.#isClosed) throw new AgentKernelError('query_ended', 'The query has ended, and its MCP servers with it.')
  }

  #named(name: string): McpConnection {
    this.#assertOpen()
    const connection = this.#connections.get(name)
    if (connection) return connection
    const known = [...this.#connections.keys()].join(', ') || 'none'
    throw new AgentKernelError('invalid_argument', `There is no MCP server named "${name}". The query has: ${known}.`)
  }

  #gatherTools(): Tool[] {
    const byName = new Map<string, Tool>()
    for (const connection of this.#connections.values()) {
      for (const tool of this.#adapt(connection)) {
        if (byName.has(tool.spec.name)) this.#leaveOut(tool.spec.name, connection, 'an earlier tool has the same name')
        else byName.set(tool.spec.name, tool)
      }
    }
    const withResources = (): McpConnection[] =>
      [...this.#connections.values()].filter(({ catalog }) => catalog?.offers.resources)
    if (withResources().length === 0) return [...byName.values()]
    this.#resourceTools ??= resourceTools(withResources)
    return [...this.#resourceTools, ...byName.values()]
  }

  #adapt(connection: McpConnection): Tool[] {
    const { catalog } = connection
    if (!catalog) return []
    const adapt = (listed: ListedTool): Tool | Tool[] => {
      try {
        return adaptTool(connection, listed) ?? []
      } catch (error) {
        this.#leaveOut(listed.name, connection, errorMessage(error))
        return []
      }
    }
    const tools = this.#toolsByCatalog.get(catalog) ?? catalog.tools.flatMap(adapt)
    this.#toolsByCatalog.set(catalog, tools)
    return tools
  }

  #leaveOut(tool: string, connection: McpConnection, reason: string): void {
    if (this.#warned.size >= MAX_TOOL_WARNINGS) return
    const [name, why] = [tool, reason].map((text) => head(text, MAX_QUOTED_CHARS))
    const warning = `The tool "${name}" of the MCP server "${connection.name}" is left out: ${why}.`
    if (!this.#warned.has(warning)) this.#deps.warn(warning)
    this.#warned.add(warning)
  }
}

function withoutInstance(config: McpServerConfig): McpServerStatus['config'] {
  if (config?.type !== 'sdk') return config
  const { instance, ...plain } = config
  return plain
}

/** `oauth` holds secrets and the program's own objects. */
function toReportedConfig(config: McpServerConfig): McpServerStatus['config'] {
  if (config?.type !== 'http' && config?.type !== 'sse') return withoutInstance(config)
  const { oauth, ...plain } = config
  return plain
}

function isSameConfig(one: McpServerConfig, other: McpServerConfig): boolean {
  const sdkInstance = (config: McpServerConfig): unknown => config?.type === 'sdk' && config.instance
  // Two users' stores or providers may look alike from outside.
  const signsInAs = (config: McpServerConfig): unknown => {
    const oauth = (config as McpHttpServerConfig | undefined)?.oauth
    return oauth?.provider ?? oauth?.store
  }
  return (
    sdkInstance(one) === sdkInstance(other) &&
    signsInAs(one) === signsInAs(other) &&
    isDeepStrictEqual(withoutInstance(one), withoutInstance(other))
  )
}

function describeStatus({ name, status, error, catalog, entry: { config, source } }: McpConnection): McpServerStatus {
  const tools = catalog?.tools.map(({ name, description, annotations, _meta }) => {
    const { readOnlyHint: readOnly, destructiveHint: destructive, openWorldHint: openWorld } = annotations ?? {}
    return { name, description, annotations: { readOnly, destructive, openWorld }, _meta }
  })
  const described = { name, status, source, error, serverInfo: catalog?.serverInfo, tools }
  // The round trip drops what is undefined, and gives the program a copy of its own.
  return { ...JSON.parse(JSON.stringify(described)), config: toReportedConfig(config) }
}
