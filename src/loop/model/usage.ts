import type { NonNullableUsage } from '../../api/index.js'
import type { Reply } from '../../api/wire.js'
import { splitCacheWrites } from '../../util/pricing.js'

export function emptyUsage(): NonNullableUsage {
  return {
    input_tokens: 0,
    output_tokens: 0,
    cache_read_input_tokens: 0,
    cache_creation_input_tokens: 0,
    cache_creation: { ephemeral_1h_input_tokens: 0, ephemeral_5m_input_tokens: 0 },
    output_tokens_details: { thinking_tokens: 0 },
    server_tool_use: { web_search_requests: 0, web_fetch_requests: 0 },
    fallback_credit: null,
    inference_geo: '',
    iterations: [],
    service_tier: 'standard',
    speed: 'standard',
  }
}

export function addUsage(total: NonNullableUsage, usage: Reply['usage']): void {
  const [written, writtenForAnHour] = splitCacheWrites(usage)
  total.input_tokens += usage.input_tokens ?? 0
  total.output_tokens += usage.output_tokens ?? 0
  total.cache_read_input_tokens += usage.cache_read_input_tokens ?? 0
  total.cache_creation_input_tokens += written + writtenForAnHour
  total.cache_creation.ephemeral_5m_input_tokens += written
  total.cache_creation.ephemeral_1h_input_tokens += writtenForAnHour
  total.output_tokens_details.thinking_tokens += usage.output_tokens_details?.thinking_tokens ?? 0
  total.server_tool_use.web_search_requests += usage.server_tool_use?.web_search_requests ?? 0
}
