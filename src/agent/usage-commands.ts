// `/context` and `/cost`. Their answers are yielded as replies, but are not recorded, and the model never sees them.
import type { Options, SDKAssistantMessage, SDKContextUsage } from '../api/index.js'
import type { Agent } from '../loop/agent.js'
import type { TurnOutcome } from '../loop/outcome.js'
import { createSyntheticReply } from '../loop/record.js'
import { measureContextUsage } from './context-usage.js'

export function reportContext(agent: Agent, agents: Options['agents']): TurnOutcome {
  const usage = measureContextUsage(agent, agents)
  const { model, totalTokens, rawMaxTokens, percentage, categories } = usage
  const context_usage: SDKContextUsage = {
    model,
    total_tokens: totalTokens,
    raw_max_tokens: rawMaxTokens,
    percentage,
    categories: categories.map(({ id, name, tokens, kind }) => ({ id, name, tokens, kind })),
    mcp_tools: usage.mcpTools.map(({ name, serverName, tokens }) => ({ name, server_name: serverName, tokens })),
    memory_files: usage.memoryFiles,
    agents: usage.agents.map(({ agentType, source, tokens }) => ({ agent_type: agentType, source, tokens })),
  }
  const lines = [
    `${model}: ${formatCount(totalTokens)} of ${formatCount(rawMaxTokens)} tokens (${percentage}%)`,
    '',
    ...categories.map(({ name, tokens }) => `- ${name}: ${formatCount(tokens)}`),
  ]
  return answer(agent, lines, { context_usage })
}

export function reportCost(agent: Agent): TurnOutcome {
  const { costUsd, byModel } = agent.run.ledger.totals
  const lines = Object.entries(byModel).map(([model, usage]) => {
    const cost = usage.costBasis === 'unknown' ? 'price unknown, so not in the total' : formatUsd(usage.costUSD)
    const tokens = [
      `${formatCount(usage.inputTokens)} input`,
      `${formatCount(usage.outputTokens)} output`,
      `${formatCount(usage.cacheReadInputTokens)} cache read`,
      `${formatCount(usage.cacheCreationInputTokens)} cache write`,
    ]
    return `- ${model}: ${cost} (tokens: ${tokens.join(', ')})`
  })
  return answer(agent, [`Total cost: ${formatUsd(costUsd)}`, '', ...lines])
}

function answer(agent: Agent, lines: string[], fields?: Pick<SDKAssistantMessage, 'context_usage'>): TurnOutcome {
  const text = lines.join('\n').trim()
  agent.emit({ type: 'assistant', message: createSyntheticReply(text), parent_tool_use_id: null, ...fields })
  return { kind: 'done', text }
}

function formatCount(count: number): string {
  return count.toLocaleString('en-US')
}

function formatUsd(usd: number): string {
  return `$${usd.toFixed(4)}`
}
