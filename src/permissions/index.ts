export { decide } from './decide.js'
export type { Decision, PermissionQuery } from './decision.js'
export { PROTECTED_NAMES } from './guarded-paths.js'
export {
  applyUpdate,
  createPolicy,
  deniedPaths,
  isHidden,
  isRemoved,
  namedTools,
  type Policy,
  withMode,
  withRules,
  withScratch,
} from './policy.js'
export { formatRule, parseRule, splitRules } from './rule-text.js'
export { suggestUpdates } from './suggestions.js'
