import type { PermissionRuleValue } from '../api/permissions.js'

/** A permission rule as it is written in a settings file. */
export function formatRule({ toolName, ruleContent }: PermissionRuleValue): string {
  return ruleContent === undefined ? toolName : `${toolName}(${ruleContent.replace(/[\\()]/g, '\\$&')})`
}
