import type { ModelUsage } from '../../index.js'
import type { SessionTotals } from '../../worker/index.js'
import type { Usage } from '../wire.js'

export function toUsage({ costUsd, modelUsage, activeMs }: SessionTotals): Usage {
  const sum = (field: keyof ModelUsage): number =>
    Object.values(modelUsage).reduce((total, usage) => total + Number(usage[field] ?? 0), 0)
  const writtenForAnHour = sum('cacheCreationEphemeral1hInputTokens')
  return {
    input_tokens: sum('inputTokens'),
    output_tokens: sum('outputTokens'),
    cache_read_input_tokens: sum('cacheReadInputTokens'),
    cache_creation: {
      ephemeral_5m_input_tokens: sum('cacheCreationInputTokens') - writtenForAnHour,
      ephemeral_1h_input_tokens: writtenForAnHour,
    },
    server_tool_use: { web_search_requests: sum('webSearchRequests') },
    list_cost: { amount: String(Math.round(costUsd * 100)), currency: 'USD' },
    active_seconds: activeMs / 1000,
  }
}
