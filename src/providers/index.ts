import type { Provider } from '../api/provider.js'
import { readProcessVariables } from '../config/index.js'
import { type AnthropicOptions, anthropicProvider } from './anthropic.js'
import { type OpenAICompatibleOptions, openAIProvider } from './openai/index.js'

export { ProviderError, type ProviderErrorOptions, type ProviderFault } from '../api/errors.js'
export type { ModelPrice, ModelRequest, ModelSpec, Provider, ProviderFeatures } from '../api/provider.js'
export type { AnthropicOptions, OpenAICompatibleOptions }

/**
 * The Messages API, for `options.provider`: Anthropic's, a gateway's or a compatible server's. With no address and no
 * credentials it uses `ANTHROPIC_API_KEY`. The proxy is the process's `HTTPS_PROXY`. `ANTHROPIC_MODEL` and
 * `AGENT_KERNEL_MODEL` are ignored.
 */
export function anthropic(options: AnthropicOptions = {}): Provider {
  const variables = readProcessVariables()
  const apiKey = options.apiKey ?? (options.baseURL || options.authToken ? undefined : variables.ANTHROPIC_API_KEY)
  return anthropicProvider(
    { ...options, apiKey: trimKey(apiKey), authToken: trimKey(options.authToken) },
    { variables },
  )
}

/** A server of OpenAI's Chat Completions or Responses API, for `options.provider`. The proxy is the process's `HTTPS_PROXY`. */
export function openaiCompatible(options: OpenAICompatibleOptions): Provider {
  return openAIProvider({ ...options, apiKey: trimKey(options?.apiKey) }, { variables: readProcessVariables() })
}

/** A pasted key often brings a line end along. */
function trimKey(key: string | undefined): string | undefined {
  return key?.trim() || undefined
}
