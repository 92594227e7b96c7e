import type { Options } from '../api/index.js'
import { type Config, type ConfigDeps, loadConfig } from '../config/index.js'
import { localHost } from '../hosts/local.js'
import { providerFromConfig } from '../providers/from-env.js'

/** `loadConfig`, with this machine as the local host and the provider that the variables choose. */
export function loadQueryConfig(options: Options, deps: Pick<ConfigDeps, 'env' | 'cwd' | 'warn'>): Promise<Config> {
  return loadConfig(options, {
    localHost: localHost(),
    createProvider: providerFromConfig,
    ...deps,
  })
}
