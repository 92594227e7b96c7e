import type { BetaThinkingConfigParam } from '@anthropic-ai/sdk/resources/beta/messages/messages.js'
import type { EffortLevel, ThinkingConfig } from '../../api/models.js'
import type { ModelRequest } from '../../api/provider.js'
import { capEffort } from '../../util/effort.js'
import type { ClaudeModel } from '../models.js'

const SMALLEST_BUDGET = 1024
const TOP_EFFORTS: readonly (EffortLevel | undefined)[] = ['xhigh', 'max']

export interface Reasoning {
  thinking?: BetaThinkingConfigParam
  effort?: EffortLevel
}

/** The nearest thing to what the user asked for that the model will not refuse. */
export function resolveReasoning(
  model: ClaudeModel,
  { thinking, effort, maxEffort, maxTokens }: ModelRequest,
): Reasoning {
  const level = nearestEffort(model, effort ?? capEffort(model.defaultEffort, maxEffort))
  if (thinking?.type === 'disabled') {
    const type = model.thinksAtTopEfforts && TOP_EFFORTS.includes(level) ? undefined : model.thinkingOff
    return type ? { thinking: { type }, effort: level } : { effort: effort ? level : 'low' }
  }
  const form = model.thinking ?? (thinking && (thinking.type === 'adaptive' ? 'adaptive' : 'budget'))
  if (form === 'adaptive') return { thinking: { type: 'adaptive', display: thinking?.display }, effort: level }
  return { thinking: form && budgeted(thinking, maxTokens), effort: level }
}

export function budgeted(thinking: ThinkingConfig | undefined, maxTokens: number): Reasoning['thinking'] {
  // What is left of a spending limit may leave no room to think.
  if (thinking?.type === 'disabled' || maxTokens <= SMALLEST_BUDGET) return { type: 'disabled' }
  const asked = (thinking?.type === 'enabled' && thinking.budgetTokens) || maxTokens
  const budget = Math.min(Math.max(asked, SMALLEST_BUDGET), maxTokens - 1)
  return { type: 'enabled', budget_tokens: budget, display: thinking?.display }
}

function nearestEffort({ efforts }: ClaudeModel, asked: EffortLevel | undefined): EffortLevel | undefined {
  if (!asked || efforts.length === 0) return undefined
  return efforts.includes(asked) ? asked : 'high'
}
