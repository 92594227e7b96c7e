import type { BetaThinkingConfigParam } from '@anthropic-ai/sdk/resources/beta/messages/messages.js'
import type { EffortLevel } from '../../api/models.js'
import type { ModelRequest } from '../../api/provider.js'
import { capEffort } from '../../util/effort.js'
import type { ClaudeModel, ClaudeRequest } from '../models.js'

const SMALLEST_BUDGET = 1024
const TOP_EFFORTS: readonly (EffortLevel | undefined)[] = ['xhigh', 'max']

export interface Reasoning {
  maxTokens: number
  thinking?: BetaThinkingConfigParam
  effort?: EffortLevel
}

/** The nearest thing to what the user asked for that the model will not refuse. */
export function resolveReasoning(request: ClaudeRequest): Reasoning {
  const { traits, thinking, effort, maxEffort } = request
  const maxTokens = Math.min(request.maxTokens, traits.outputLimit)
  const level = nearestEffort(traits, effort ?? capEffort(traits.defaultEffort, maxEffort))
  if (thinking?.type === 'disabled') {
    const type = traits.thinksAtTopEfforts && TOP_EFFORTS.includes(level) ? undefined : traits.thinkingOff
    if (type) return { maxTokens, thinking: { type }, effort: level }
    return { maxTokens, effort: nearestEffort(traits, effort ?? 'low') }
  }
  if (traits.thinking === 'adaptive') {
    const display = thinking?.display ?? (traits.hasUpdates ? 'updates' : undefined)
    return { maxTokens, thinking: { type: 'adaptive', display }, effort: level }
  }
  return { maxTokens, thinking: traits.thinking && budgeted({ ...request, maxTokens }), effort: level }
}

export function budgeted({ thinking, model, maxTokens }: ModelRequest): Reasoning['thinking'] {
  // What is left of a spending limit may leave no room to think.
  if (thinking?.type === 'disabled' || maxTokens <= SMALLEST_BUDGET) return { type: 'disabled' }
  const asked = (thinking?.type === 'enabled' && thinking.budgetTokens) || model.maxOutputTokens
  const usual = Math.max(Math.min(asked, model.maxOutputTokens - 1), SMALLEST_BUDGET)
  // `maxTokens` shrinks with each request near a limit, and each new budget loses the cache. So it falls only by halves.
  const budget = usual < maxTokens ? usual : 2 ** Math.floor(Math.log2(maxTokens - 1))
  return { type: 'enabled', budget_tokens: budget, display: thinking?.display }
}

function nearestEffort({ efforts }: ClaudeModel, asked: EffortLevel | undefined): EffortLevel | undefined {
  if (!asked || efforts.length === 0) return undefined
  return efforts.includes(asked) ? asked : 'high'
}
