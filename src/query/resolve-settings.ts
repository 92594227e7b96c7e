import { resolve } from 'node:path'
import type { ResolvedSettings, ResolveSettingsOptions, Settings } from '../api/index.js'
import type { ConfigPaths } from '../config/index.js'
import { findPolicyFolders } from '../config/policy-folders.js'
import { findConfigDir, findHome } from '../config/variables/folders.js'
import { localHost } from '../hosts/local.js'
import { toEnvironment } from '../util/objects.js'

/**
 * Reads and merges the settings files without starting a query. The answer shows what the files say, trusted or not:
 * pass it through `filterEscalatingDefaultMode` before acting on `permissions.defaultMode`.
 */
export async function resolveSettings(options: ResolveSettingsOptions = {}): Promise<ResolvedSettings> {
  const env = toEnvironment(process.env)
  const cwd = resolve(options.cwd ?? '.')
  const { mergeLayers, readLayers } = await import('../config/settings/layers.js')
  const { readPolicyLayers } = await import('../config/settings/machine-policy.js')
  const host = localHost()
  const paths: ConfigPaths = {
    cwd,
    projectRoot: cwd,
    host,
    local: host,
    configDir: findConfigDir(env),
    policyFolders: await findPolicyFolders(host, env),
    home: findHome(env),
    hostHome: findHome(env),
    env,
    sources: options.settingSources ?? ['user', 'project', 'local'],
    trustProject: undefined,
    warn: (text) => process.emitWarning(text),
  }
  const policy = (managedSettings: Settings | undefined): ReturnType<typeof readLayers> =>
    readLayers({ ...paths, sources: [] }, { managedSettings })
  const read = await Promise.all([
    readLayers(paths, {}),
    policy(options.managedSettings),
    readPolicyLayers(paths),
    policy(options.serverManagedSettings),
  ])
  const layers = read.flat().filter(({ status, settings }) => status === 'loaded' || Object.keys(settings).length > 0)

  const sources = layers.map(({ status: _status, ...source }) => source)
  const origins = sources.flatMap(({ settings, ...origin }) => Object.keys(settings).map((key) => [key, origin]))
  return { effective: mergeLayers(layers), provenance: Object.fromEntries(origins), sources }
}
