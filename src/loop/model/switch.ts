import { AgentKernelError } from '../../api/errors.js'
import type { ModelSpec } from '../../api/provider.js'
import type { HookFields } from '../../ports/hooks.js'
import type { Agent } from '../agent.js'

/** Changes an agent's model from its next request on, unless a hook objects. */
export async function switchModel(agent: Agent, to: ModelSpec): Promise<void> {
  const from = agent.model
  if (to.id === from.id) {
    // The two may still differ in their window, or in their model for plans.
    agent.model = to
    return
  }
  agent.run.ledger.checkPrice(to)
  const { blocked, specific } = await agent.hooks.fire('PreModelSwitch', {
    ...describeSwitch(agent, from, to),
    source: 'sdk',
  })
  const objection = specific.find(({ permissionDecision }) => permissionDecision === 'deny')
  if (blocked || objection) {
    const reason = blocked ?? objection?.permissionDecisionReason ?? 'no reason was given'
    throw new AgentKernelError('invalid_argument', `${to.id} was blocked by a PreModelSwitch hook: ${reason}`)
  }
  agent.model = to
  agent.skillModel = undefined
  await announceModelSwitch(agent, from, to, 'sdk')
}

export async function announceModelSwitch(
  agent: Agent,
  from: ModelSpec,
  to: ModelSpec,
  source: 'sdk' | 'auto',
): Promise<void> {
  const { context } = await agent.hooks.fire('PostModelSwitch', { ...describeSwitch(agent, from, to), source })
  agent.reminders.add(context)
}

function describeSwitch(agent: Agent, from: ModelSpec, to: ModelSpec): Omit<HookFields<'PostModelSwitch'>, 'source'> {
  const { tokens, countedTokens } = agent.transcript.history
  return {
    from_model: from.id,
    to_model: to.id,
    requested_model: to.id,
    context_tokens: tokens,
    prompt_cache_warm: countedTokens > 0,
    cache_ttl: '5m',
    estimated_cache_write_usd: (tokens * (to.price?.cacheWrite5m ?? 0)) / 1e6,
    pricing: to.price ? 'catalog' : 'default',
  }
}
