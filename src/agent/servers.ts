import type { McpServerConfig, McpServerStatus } from '../api/index.js'
import { isServerAllowed } from '../config/index.js'
import type { McpServers } from '../mcp/servers.js'
import type { Caller } from '../ports/caller.js'
import type { Hooks } from '../ports/hooks.js'
import type { McpServerEntry } from '../ports/project.js'
import type { LiveConfig } from './live-config.js'

/** Starts the MCP servers of a query, as far as its settings allow. A query that has none never loads their code. */
export class McpServerManager {
  /** The servers that all agents have. Absent until there is one. */
  shared: McpServers | undefined
  readonly #config: LiveConfig
  readonly #caller: Caller
  readonly #directories: () => readonly string[]

  constructor(config: LiveConfig, caller: Caller, directories: () => readonly string[]) {
    this.#config = config
    this.#caller = caller
    this.#directories = directories
  }

  status(): McpServerStatus[] {
    return this.shared?.status() ?? []
  }

  /** Connects those of the project's, the plugins' and the option's servers that are not connected yet. */
  async connect(found: Record<string, McpServerEntry>, hooks: Hooks): Promise<void> {
    const entries = { ...found }
    for (const [name, config] of Object.entries(this.#config.current.options.mcpServers ?? {})) {
      if (found[name]?.source === 'enterprise') continue
      entries[name] = { config, source: config?.type === 'sdk' ? 'sdk' : 'dynamic' }
    }
    const known = new Set(this.status().map(({ name }) => name))
    const wanted = Object.entries(entries).filter(
      ([name, { config, source }]) => !known.has(name) && (source === 'enterprise' || this.mayStart(name, config)),
    )
    if (wanted.length === 0) return
    const servers = await this.openShared(hooks)
    await servers.add(Object.fromEntries(wanted))
  }

  async openShared(hooks: Hooks): Promise<McpServers> {
    if (this.shared) return this.shared
    const servers = await this.createGroup(hooks)
    // Another call may have finished while the code was loading.
    this.shared ??= servers
    return this.shared
  }

  /** An empty set of servers, which ends with the query at the latest. */
  async createGroup(hooks: Hooks): Promise<McpServers> {
    const { paths, options, settings, commandEnv, variables } = this.#config.current
    const { McpServers } = await import('../mcp/servers.js')
    const servers = new McpServers({
      host: paths.host,
      local: paths.local,
      cwd: paths.cwd,
      directories: this.#directories,
      userConfigDir: paths.sources.includes('user') ? paths.configDir : undefined,
      environment: { inherited: commandEnv, env: settings.env, owner: this.#config.owner },
      blockPrivateNetwork: options.blockPrivateNetwork,
      variables,
      hooks,
      onElicitation: options.onElicitation,
      emit: this.#caller.emit,
      warn: this.#caller.warn,
    })
    this.#caller.atEnd(() => servers.close())
    return servers
  }

  /** Warns of a server that may not. */
  mayStart(name: string, server: McpServerConfig): boolean {
    const { effective, policyServers } = this.#config.current.settings
    if (server?.type === 'sdk' || (!policyServers && isServerAllowed(name, server ?? {}, effective))) return true
    const rule = policyServers?.path ?? 'allowedMcpServers or deniedMcpServers'
    this.#caller.warn(`The MCP server ${name} is not started, because ${rule} rules it out.`)
    return false
  }
}
