import type { McpServerConfig } from '../api/index.js'
import { isServerAllowed } from '../config/index.js'
import type { McpServers } from '../mcp/servers.js'
import type { Hooks } from '../ports/hooks.js'
import type { McpServerEntry } from '../ports/project.js'
import type { Runtime } from './runtime.js'

/** Connects the servers of the project, the plugins and the option that are not connected yet. */
export async function connectServers(runtime: Runtime, hooks: Hooks): Promise<void> {
  const known = new Set(runtime.mcp?.status().map(({ name }) => name))
  const all = { ...runtime.extensions.mcpServers, ...entriesOf(runtime.options.mcpServers) }
  const wanted = Object.entries(all).filter(([name, { config }]) => !known.has(name) && mayStart(runtime, name, config))
  if (wanted.length > 0) await (await serversOf(runtime, hooks)).add(Object.fromEntries(wanted))
}

/** The query's servers. A query that has none never loads their code. */
export async function serversOf(runtime: Runtime, hooks: Hooks): Promise<McpServers> {
  if (!runtime.mcp) {
    const servers = await newServers(runtime, hooks)
    runtime.mcp ??= servers
  }
  return runtime.mcp
}

export async function newServers(
  { paths, workspace, config, options, line }: Runtime,
  hooks: Hooks,
): Promise<McpServers> {
  const { McpServers } = await import('../mcp/servers.js')
  const { host, local, cwd } = paths
  const { environment } = workspace
  const servers = new McpServers({
    host,
    local,
    cwd,
    environment,
    env: config.env,
    hooks,
    onElicitation: options.onElicitation,
    emit: line.emit,
    warn: line.warn,
  })
  line.atEnd(() => servers.close())
  return servers
}

function entriesOf(configs: Record<string, McpServerConfig> = {}): Record<string, McpServerEntry> {
  return Object.fromEntries(
    Object.entries(configs).map(([name, config]) => [
      name,
      { config, source: config?.type === 'sdk' ? 'sdk' : 'dynamic' },
    ]),
  )
}

export function mayStart({ settings, line }: Runtime, name: string, config: McpServerConfig): boolean {
  if (config?.type === 'sdk' || isServerAllowed(name, config ?? {}, settings.effective)) return true
  line.warn(`The MCP server ${name} is not started, because allowedMcpServers or deniedMcpServers rules it out.`)
  return false
}
