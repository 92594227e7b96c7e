import type { Environment } from './objects.js'

/** The variable behind a placeholder. A plugin's `user_config.key` is `CLAUDE_PLUGIN_OPTION_KEY`. */
export function toVariableName(placeholder: string): string {
  return placeholder.replace(/^user_config\.(.+)/, (_, key: string) => `CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`)
}

/** Fills in `${CLAUDE_PLUGIN_ROOT}` and its like. One that has no value stays as it is. */
export function fillPlaceholders(text: string, variables: Environment): string {
  return text.replace(/\$\{(CLAUDE_\w+|user_config\.\w+)\}/g, (found, name) => variables[toVariableName(name)] ?? found)
}
