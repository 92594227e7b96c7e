// Every query starts through here, so whatever reads files is loaded only when there is something to read.
import type { PermissionUpdate, SdkPluginConfig, Settings } from '../api/index.js'
import type { CommandHookSet, Extensions, Instructions, RuleSet } from '../ports/project.js'
import type { Environment } from '../util/objects.js'
import type { Places } from './places.js'

export { matchDeniedModels } from './denied-models.js'
export { filterEscalatingDefaultMode } from './modes.js'
export { isServerAllowed } from './server-policy.js'
export type { Places }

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
  files: { source: string; path?: string; status: 'loaded' | 'missing' | 'invalid' }[]
}

export interface GivenExtensions {
  plugins?: SdkPluginConfig[]
  strictMcpConfig?: boolean
  settings: LoadedSettings
  /** Whether a deny rule covers reading a path, so that a project's skill cannot be a link to it. */
  isHidden?(path: string): boolean
}

export async function loadSettings(places: Places, given: GivenSettings): Promise<LoadedSettings> {
  if (places.sources.length === 0 && !given.settings && !given.managedSettings) {
    return { effective: {}, rules: [], hooks: [], env: {}, providerEnv: {}, files: [] }
  }
  return (await import('./effective.js')).readSettings(places, given)
}

/** `isHidden` says whether a deny rule covers reading a path, so that a project cannot import it either. */
export function loadInstructions(
  places: Places,
  settings: Settings,
  isHidden?: (path: string) => boolean,
): Instructions {
  if (places.sources.length === 0 && !settings.claudeMd) return { load: async () => [], forFile: async () => [] }
  let instructions: Promise<Instructions> | undefined
  function opened(): Promise<Instructions> {
    instructions ??= import('./instructions.js').then((module) => module.instructionsOf(places, settings, isHidden))
    return instructions
  }
  return { load: async () => (await opened()).load(), forFile: async (path) => (await opened()).forFile(path) }
}

export async function loadExtensions(places: Places, given: GivenExtensions): Promise<Extensions> {
  if (places.sources.length === 0 && !given.plugins?.length) {
    return { agents: {}, skills: [], mcpServers: {}, plugins: [], pluginErrors: [], hooks: [] }
  }
  return (await import('./extensions.js')).readExtensions(places, given)
}

/** Keeps an update in the settings file that it names, if it names one. */
export async function saveUpdate(places: Places, update: PermissionUpdate): Promise<void> {
  if (update.destination === 'session' || update.destination === 'cliArg') return
  await (await import('./save.js')).writeUpdate(places, update)
}

/** Sets keys in a settings file. Objects are merged key by key, and `null` removes a key. */
export async function saveSettings(
  places: Places,
  source: 'localSettings' | 'userSettings',
  values: Record<string, unknown>,
): Promise<void> {
  await (await import('./save.js')).writeValues(places, source, values)
}
