import type { EffortLevel } from '../api/models.js'

/** Lowest first. */
export const EFFORT_LEVELS = ['low', 'medium', 'high', 'xhigh', 'max'] as const satisfies readonly EffortLevel[]

export function capEffort(effort: EffortLevel | undefined, cap: EffortLevel | undefined): EffortLevel | undefined {
  return effort && cap && EFFORT_LEVELS.indexOf(effort) > EFFORT_LEVELS.indexOf(cap) ? cap : effort
}
