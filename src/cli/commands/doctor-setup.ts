import { checkStartingMode } from '../../agent/permissions.js'
import type { Options } from '../../api/index.js'
import type { ModelSpec } from '../../api/provider.js'
import { type Config, chooseModelName, loadExtensions, resolveModel } from '../../config/index.js'
import { deniedPaths, isHidden } from '../../permissions/index.js'
import type { Extensions } from '../../ports/project.js'
import { loadStandaloneConfig } from '../../query/resolve-config.js'

/** What a query with the same options would work with. */
export interface Setup {
  config: Config
  model: ModelSpec
  mcpServers: Extensions['mcpServers']
  warnings: string[]
}

/** Rejects where such a query could not start. No session begins, and no hook or server runs. */
export async function loadSetup(options: Options): Promise<Setup> {
  const warnings: string[] = []
  const config = await loadStandaloneConfig({ ...options, stderr: (text) => warnings.push(text.trim()) })
  const { paths, settings, policy } = config
  const { mcpServers } = await loadExtensions(paths, { settings, isHidden: (path) => isHidden(policy, path) })
  checkStartingMode(config)
  await trySandbox(config)
  return { config, model: resolveModel(config, chooseModelName(config)), mcpServers, warnings }
}

async function trySandbox({ options, settings, paths, policy, commandEnv }: Config): Promise<void> {
  const { sandbox: wanted = {} } = settings.effective
  if (!(options.sandbox?.enabled ?? wanted.enabled)) return
  const { createSandbox } = await import('../../hosts/sandbox/index.js')
  const sandbox = await createSandbox(wanted, {
    host: paths.host,
    root: paths.cwd,
    home: paths.hostHome,
    environment: { inherited: commandEnv, env: settings.env },
    directories: () => policy.directories,
    denied: () => deniedPaths(policy),
  })
  await sandbox.close()
}
