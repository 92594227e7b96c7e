// The MCP servers that the user has added with `claude mcp add`.
import type { Extensions } from '../../ports/project.js'
import { isRecord } from '../../util/objects.js'
import { type ConfigPaths, findMainCheckout } from '../paths.js'
import { readUserState } from '../user-state.js'
import { parseServers, toServerEntries } from './mcp-servers.js'
import type { Origin } from './origin.js'

export interface UserServers {
  /** For every project. */
  user: Extensions['mcpServers']
  /** For this project only. */
  local: Extensions['mcpServers']
  /** The names of those, from any file, that the user has turned off in this project. */
  disabled: unknown[]
}

export async function readUserServers(paths: ConfigPaths, origin: Origin): Promise<UserServers> {
  const { host, sources, repositoryRoot, projectRoot } = paths
  if (!origin.bringsServers || sources.every((source) => source === 'project'))
    return { user: {}, local: {}, disabled: [] }

  const [state, mainCheckout] = await Promise.all([readUserState(paths), findMainCheckout(host, repositoryRoot)])
  const folders = new Set([mainCheckout, repositoryRoot, projectRoot].filter((folder) => folder !== undefined))
  const projects = [...folders].map(state.findProject)

  async function parse(source: 'user' | 'local', tables: unknown[]): Promise<Extensions['mcpServers']> {
    if (!sources.includes(source)) return {}
    if (tables.some((table) => table && !isRecord(table))) paths.warn(`${state.path}: mcpServers must be an object.`)
    const merged = Object.fromEntries(tables.filter(isRecord).flatMap(Object.entries))
    return toServerEntries(await parseServers(origin, merged, state.path), { source })
  }
  return {
    user: await parse('user', [state.mcpServers]),
    local: await parse(
      'local',
      projects.map(({ mcpServers }) => mcpServers),
    ),
    disabled: projects.flatMap((project) => [project.disabledMcpServers, project.disabledMcpjsonServers].flat()),
  }
}
