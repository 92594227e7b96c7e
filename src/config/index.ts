export type { Config } from './config.js'
export { type ConfigDeps, loadConfig, reloadConfig } from './load.js'
export {
  chooseModelName,
  chooseSubagentModel,
  lookUpModel,
  resolveEffort,
  resolveModel,
  resolveThinking,
  thinkingWithin,
} from './models.js'
export { checkOptions, withoutAbsent } from './options/check.js'
export type { ConfigPaths } from './paths.js'
export { resolveFolder } from './policy.js'
export { createEmptyExtensions, loadExtensions, loadInstructions } from './project/index.js'
export { matchDeniedModels } from './settings/denied-models.js'
export { loadSettings, saveSettings, saveUpdate } from './settings/index.js'
export { filterEscalatingDefaultMode } from './settings/modes.js'
export { isServerAllowed } from './settings/server-policy.js'
export type { LoadedSettings } from './settings/types.js'
export { findConfigDir, findHome } from './variables/folders.js'
export { readProcessVariables, readVariables, type Variables } from './variables/index.js'
export { withoutSecrets } from './variables/secrets.js'
