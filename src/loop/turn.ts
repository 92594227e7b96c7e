import type { NonNullableUsage } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import type { Agent, AgentScope } from './agent.js'
import { emptyUsage } from './model/usage.js'

/** All that happens between a prompt and its result. */
export class Turn implements AgentScope {
  readonly agent: Agent
  readonly signal: AbortSignal
  readonly startedAt = performance.now()
  readonly usage: NonNullableUsage = emptyUsage()
  /** Replies that were kept, which is what `maxTurns` counts. */
  replies = 0
  /** The replies of earlier turns on the same prompt. A subagent's report starts a new turn, but not a new count. */
  earlierReplies = 0
  /** Whether it has taken the conversation up, which a command or a refused prompt does not. */
  hasBegun = false
  stopReason: string | null = null
  lastText = ''
  /** The model that has taken over from the agent's own, until the turn ends. */
  fallback: ModelSpec | undefined
  /** The API has said that the context is full, whatever our own count says. */
  mustCompact = false
  /** How often each kind of trouble has come, so that none is retried for ever. */
  readonly retryCounts = {
    cutOff: 0,
    pause: 0,
    emptyReply: 0,
    missingStructuredOutput: 0,
    schemaFailure: 0,
    stopHookBlock: 0,
    failedCompaction: 0,
  }

  constructor(agent: Agent, signal: AbortSignal) {
    this.agent = agent
    this.signal = signal
  }

  get model(): ModelSpec {
    const { model, skillModel, run } = this.agent
    const planModel = run.permissions.policy.mode === 'plan' ? model.planModel : undefined
    return this.fallback ?? skillModel ?? planModel ?? model
  }
}
