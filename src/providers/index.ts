import type { Provider } from '../api/provider.js'
import { environmentOf } from '../util/objects.js'
import { type AnthropicOptions, anthropicProvider } from './anthropic.js'
import { type OpenAICompatibleOptions, openAIProvider } from './openai/index.js'
import { textIn } from './variables.js'

export { ProviderError, type ProviderErrorOptions, type ProviderFault } from '../api/errors.js'
export type { ModelPrice, ModelRequest, ModelSpec, Provider, ProviderFeatures } from '../api/provider.js'
export type { AnthropicOptions, OpenAICompatibleOptions }

/**
 * The Messages API, for `options.provider`: Anthropic's, a gateway's or a compatible server's.
 * With no address and no credentials it uses `ANTHROPIC_API_KEY`. The proxy is the process's `HTTPS_PROXY`.
 */
export function anthropic(options: AnthropicOptions = {}): Provider {
  const env = environmentOf(process.env)
  const apiKey = options.apiKey ?? (options.baseURL || options.authToken ? undefined : env.ANTHROPIC_API_KEY)
  return anthropicProvider({ ...options, apiKey: textIn(apiKey), authToken: textIn(options.authToken) }, env)
}

/** A server of OpenAI's Chat Completions, for `options.provider`. The proxy is the process's `HTTPS_PROXY`. */
export function openaiCompatible(options: OpenAICompatibleOptions): Provider {
  return openAIProvider({ ...options, apiKey: textIn(options?.apiKey) }, environmentOf(process.env))
}
