// Every query starts through here, so the code that reads files is loaded only when there is something to read.
import type { PermissionUpdate, Settings } from '../../api/index.js'
import type { CommandHookSet, RuleSet } from '../../ports/project.js'
import type { Environment } from '../../util/objects.js'
import type { ConfigPaths } from '../paths.js'

export interface GivenSettings {
  /** The settings themselves, their JSON text, or the path of a file. */
  settings?: string | Settings
  managedSettings?: Settings
}

export interface LoadedSettings {
  /** All layers merged, less what a project may not set. */
  effective: Settings
  rules: RuleSet[]
  hooks: CommandHookSet[]
  /** `settings.env`, for children. */
  env: Environment
  /** The part of `settings.env` that may steer the kernel and the provider. */
  providerEnv: Environment
  /** A warning for each setting that asks for something that the kernel does not do. */
  unsupported: string[]
  files: { source: string; path?: string; status: 'loaded' | 'missing' | 'invalid' }[]
}

export async function loadSettings(paths: ConfigPaths, given: GivenSettings): Promise<LoadedSettings> {
  if (paths.sources.length === 0 && !given.settings && !given.managedSettings) {
    return { effective: {}, rules: [], hooks: [], env: {}, providerEnv: {}, unsupported: [], files: [] }
  }
  return (await import('./effective.js')).readSettings(paths, given)
}

/** Keeps an update in the settings file that it names, if it names one. */
export async function saveUpdate(paths: ConfigPaths, update: PermissionUpdate): Promise<void> {
  if (update.destination === 'session' || update.destination === 'cliArg') return
  await (await import('./save.js')).writeUpdate(paths, update)
}

/** Sets keys in a settings file. Objects are merged key by key, and `null` removes a key. */
export async function saveSettings(
  paths: ConfigPaths,
  source: 'localSettings' | 'userSettings',
  values: Record<string, unknown>,
): Promise<void> {
  await (await import('./save.js')).writeValues(paths, source, values)
}
