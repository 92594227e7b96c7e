import { AgentKernelError } from '../../api/errors.js'
import type { Provider } from '../../api/provider.js'
import { catalog, isId, type ModelOptions } from '../catalog.js'
import { withOverflowBySize } from '../overflow.js'
import {
  collectSecrets,
  createLink,
  type ProviderContext,
  shownUrl,
  type TransportOptions,
  urlUnder,
} from '../transport.js'

export interface OpenAICompatibleOptions extends ModelOptions, TransportOptions {
  /** The address before `/chat/completions`, such as `http://127.0.0.1:8080/v1`. */
  baseURL: string
  /** The server's name for the model. It also serves for `opus`, `sonnet` and `haiku`, unless `aliases` says otherwise. */
  model: string
  /** Sent as a bearer token. */
  apiKey?: string
}

export function openAIProvider(options: OpenAICompatibleOptions, context: ProviderContext): Provider {
  if (!options.model || !isId(options.model)) {
    throw new AgentKernelError(
      'invalid_option',
      "An OpenAI-compatible provider needs the server's name for its model: set `model` or AGENT_KERNEL_MODEL.",
    )
  }
  const url = urlUnder(options.baseURL, '/chat/completions')
  const transport = createLink(options, context)
  const headers: Record<string, string> = options.apiKey ? { authorization: `Bearer ${options.apiKey}` } : {}
  const service = {
    title: `The model server at ${shownUrl(url)}`,
    credentialsAdvice: 'Check the key (`apiKey` or AGENT_KERNEL_API_KEY), and that it may use this model.',
    secrets: collectSecrets(transport, options.apiKey),
  }
  return {
    name: 'openai-compatible',
    features: { deferredTools: false, toolSearchByDefault: false, webSearch: false },
    ...catalog(options, { isPlain: () => true }),
    stream: withOverflowBySize(async (request, onEvent) => {
      const { stream } = await import('./stream.js')
      const model = { ...request.model, id: transport.modelId(request.model) }
      return stream({ ...request, model }, onEvent, { url, headers, service, transport })
    }),
  }
}
