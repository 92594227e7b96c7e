import type { ModelSpec } from '../../api/provider.js'
import { isPrompt, isReply } from '../../transcript/entries.js'
import { estimateContentTokens } from '../../transcript/tokens.js'
import type { Agent, AgentScope } from '../agent.js'

/** Left free for the summary request and its reply. A small window leaves a quarter. */
const HEADROOM_TOKENS = 33_000

export function compactionThreshold({ run }: Agent, model: ModelSpec): number {
  const { window = Infinity, percent = 100 } = run.requestOptions.autoCompact
  const size = Math.min(model.contextWindow, window)
  return Math.floor(Math.min(size - Math.min(HEADROOM_TOKENS, size / 4), (size * percent) / 100))
}

export function isFull(agent: Agent, model: ModelSpec): boolean {
  return agent.transcript.history.tokens >= compactionThreshold(agent, model)
}

/** A prompt that no compaction can make room for would fail every later turn too, so it is no longer sent. */
export function withdrawOversizedPrompts({ agent: { transcript }, model }: AgentScope): void {
  const { chain } = transcript
  const uuids = chain
    .slice(chain.findLastIndex(isReply) + 1)
    .filter((entry) => isPrompt(entry) && estimateContentTokens(entry.message.content) > model.contextWindow / 8)
    .map(({ uuid }) => uuid)
  if (uuids.length > 0) transcript.mark({ type: 'agent_kernel_withdrawn', uuids })
}
