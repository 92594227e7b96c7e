import type { ModelPrice, TokenRates } from '../api/provider.js'
import type { Reply } from '../api/wire.js'

const DOLLARS_PER_SEARCH = 0.01

export function countPromptTokens(usage: Reply['usage']): number {
  return (usage.input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0)
}

export function selectRates(price: ModelPrice, promptTokens: number): TokenRates {
  return price.longPrompt && promptTokens > price.longPrompt.abovePromptTokens ? price.longPrompt : price
}

export function calculateCost(usage: Reply['usage'], price: ModelPrice): number {
  const rates = selectRates(price, countPromptTokens(usage))
  const [written, writtenForAnHour] = splitCacheWrites(usage)
  const millionths =
    (usage.input_tokens ?? 0) * rates.input +
    (usage.output_tokens ?? 0) * rates.output +
    (usage.cache_read_input_tokens ?? 0) * rates.cacheRead +
    written * rates.cacheWrite5m +
    writtenForAnHour * rates.cacheWrite1h
  return millionths / 1e6 + (usage.server_tool_use?.web_search_requests ?? 0) * DOLLARS_PER_SEARCH
}

export function splitCacheWrites(usage: Reply['usage']): [fiveMinutes: number, oneHour: number] {
  const oneHour = usage.cache_creation?.ephemeral_1h_input_tokens ?? 0
  return [Math.max(0, (usage.cache_creation_input_tokens ?? 0) - oneHour), oneHour]
}
