// Another model takes over a turn, for its replies and its summaries alike.
import type { ProviderError } from '../../api/errors.js'
import type { ModelSpec } from '../../api/provider.js'
import type { Turn } from '../turn.js'
import { announceModelSwitch } from './switch.js'

const OVERLOADS_BEFORE_FALLBACK = 3

/** Tells `withRetries` when another model is a better hope than another try. */
export function shouldFallBack(turn: Turn): (error: ProviderError, failures: number) => boolean {
  return ({ fault }, failures) =>
    fault === 'overloaded' && failures >= OVERLOADS_BEFORE_FALLBACK && nextFallback(turn) !== undefined
}

/** Whether another model may not have this fault. */
export function isModelFault({ fault }: ProviderError): boolean {
  return fault === 'overloaded' || fault === 'model_not_found'
}

function nextFallback({ agent, fallback }: Turn): ModelSpec | undefined {
  const others = agent.run.requestOptions.fallbackModels.filter(({ id }) => id !== agent.model.id)
  return others[fallback ? others.indexOf(fallback) + 1 : 0]
}

/** Returns whether there was a model left to turn to. */
export async function fallBack(turn: Turn, trigger: string): Promise<boolean> {
  const from = turn.model
  const to = nextFallback(turn)
  if (!to) return false
  turn.fallback = to
  const change = { type: 'system', original_model: from.id, fallback_model: to.id } as const
  turn.agent.emit({ ...change, subtype: 'model_fallback', trigger })
  if (trigger === 'refusal') {
    const content = `${from.id} declined to answer, so ${to.id} is asked.`
    turn.agent.emit({
      ...change,
      subtype: 'model_refusal_fallback',
      trigger,
      direction: 'retry',
      content,
      request_id: null,
    })
  }
  await announceModelSwitch(turn.agent, from, to, 'auto')
  return true
}
