import { type Environment, isRecord } from '../../util/objects.js'
import { toVariableName } from '../../util/placeholders.js'
import type { Origin } from './origin.js'

/** The values for a manifest's `userConfig`, as variables. `open` lacks the sensitive ones, and may reach the model. */
export function collectPluginOptions(
  { userConfig }: Record<string, unknown>,
  id: string,
  { settings: { pluginConfigs }, warn }: Origin,
): { all: Environment; open: Environment } {
  const config = isRecord(pluginConfigs) && pluginConfigs[id]
  const chosen = isRecord(config) && isRecord(config.options) ? config.options : {}
  const all: Record<string, string> = {}
  const open: Record<string, string> = {}
  for (const [key, declared] of Object.entries(isRecord(userConfig) ? userConfig : {})) {
    if (!isRecord(declared)) continue
    const value = chosen[key] ?? declared.default
    if (value === undefined && declared.required) warn(`The plugin ${id} needs a value for ${key} in pluginConfigs.`)
    if (value === undefined) continue
    const name = toVariableName(`user_config.${key.replace(/\W/g, '_')}`)
    all[name] = String(value)
    if (!declared.sensitive) open[name] = String(value)
  }
  return { all, open }
}
