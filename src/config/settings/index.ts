// Every query starts through here, so the code that reads files is loaded only when there is something to read.
import type { PermissionUpdate } from '../../api/index.js'
import { lazy } from '../../util/lazy.js'
import type { ConfigPaths } from '../paths.js'
import type { GivenSettings, LoadedSettings } from './types.js'

const loadReaders = lazy(() => import('../file-readers.js'))

export async function loadSettings(paths: ConfigPaths, given: GivenSettings): Promise<LoadedSettings> {
  if (paths.sources.length + paths.policyFolders.length === 0 && !given.settings && !given.managedSettings) {
    return { effective: {}, rules: [], parents: [], hooks: [], env: {}, providerEnv: {}, unsupported: [], files: [] }
  }
  return (await loadReaders()).readSettings(paths, given)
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
