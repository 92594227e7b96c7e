import { createPermissionManager } from '../agent/permissions.js'
import { McpServerManager } from '../agent/servers.js'
import { QueryWorkspace } from '../agent/workspace.js'
import type { Options } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { type Config, chooseModelName, loadExtensions, resolveModel } from '../config/index.js'
import { isHidden } from '../permissions/index.js'
import type { Extensions } from '../ports/project.js'
import { environmentOf } from '../util/objects.js'
import { QueryChannel } from './channel.js'
import { loadQueryConfig } from './load-config.js'

export interface Setup extends Config {
  model: ModelSpec
  extensions: Extensions
  /** Faults in the user's files. */
  notices: string[]
}

/** What a query with these options would work with. No session begins, and no hook or server runs. */
export async function setupOf(options: Options & { cwd: string }): Promise<Setup> {
  const env = environmentOf(options.env ?? process.env)
  const channel = new QueryChannel(options, env)
  const notices: string[] = []
  try {
    const config = await loadQueryConfig(options, { env, cwd: options.cwd, warn: (text) => notices.push(text) })
    const { paths, settings, policy } = config
    const live = { current: config }
    const permissions = createPermissionManager(config, new McpServerManager(live, channel), channel)
    const extensions = await loadExtensions(paths, { ...options, settings, isHidden: (path) => isHidden(policy, path) })
    await new QueryWorkspace(live, permissions, channel.atEnd).startSandbox()
    return { ...config, model: resolveModel(config, chooseModelName(config)), extensions, notices }
  } finally {
    await channel.cleanUp()
  }
}
