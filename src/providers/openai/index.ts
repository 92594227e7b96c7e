import { AgentKernelError } from '../../api/errors.js'
import type { Provider } from '../../api/provider.js'
import { OPENAI_APIS } from '../../config/variables/providers.js'
import { catalog, isId, type ModelOptions } from '../catalog.js'
import { withOverflowBySize } from '../overflow.js'
import {
  collectSecrets,
  createLink,
  type ModelTransport,
  type ProviderContext,
  shownUrl,
  type TransportOptions,
  urlUnder,
} from '../transport.js'
import type { OpenAIServer } from './stream.js'

export interface OpenAICompatibleOptions extends ModelOptions, TransportOptions {
  /** The address before `/chat/completions`, such as `http://127.0.0.1:8080/v1`. */
  baseURL: string
  /** The server's name for the model. It also serves for `opus`, `sonnet` and `haiku`, unless `aliases` says otherwise. */
  model: string
  /** Sent as a bearer token. */
  apiKey?: string
  /** By default the Responses API for OpenAI itself and for a model that asks for it, and otherwise Chat Completions. */
  api?: 'chat' | 'responses'
}

export function openAIProvider(options: OpenAICompatibleOptions, context: ProviderContext): Provider {
  if (!options.model || !isId(options.model)) {
    throw new AgentKernelError(
      'invalid_option',
      "An OpenAI-compatible provider needs the server's name for its model: set `model` or AGENT_KERNEL_MODEL.",
    )
  }
  const { api } = options
  if (api !== undefined && !OPENAI_APIS.includes(api)) {
    throw new AgentKernelError('invalid_option', `\`api\` must be ${OPENAI_APIS.join(' or ')}; it is "${api}".`)
  }
  const transport = createLink(options, context)
  const endpoints = {
    chat: createEndpoint('/chat/completions', options, transport),
    responses: createEndpoint('/responses', options, transport),
  }
  const server: OpenAIServer = { endpoints, api, learned: new Map() }
  return {
    name: 'openai-compatible',
    features: { deferredTools: false, toolSearchByDefault: false, webSearch: false },
    ...catalog(options, { isPlain: () => true }),
    stream: withOverflowBySize(async (request, onEvent) => {
      const { stream } = await import('./stream.js')
      const model = { ...request.model, id: transport.modelId(request.model) }
      return stream({ ...request, model }, onEvent, server)
    }),
  }
}

function createEndpoint(
  path: string,
  { baseURL, apiKey }: OpenAICompatibleOptions,
  transport: ModelTransport,
): OpenAIServer['endpoints']['chat'] {
  const url = urlUnder(baseURL, path)
  const service = {
    title: `The model server at ${shownUrl(url)}`,
    credentialsAdvice: 'Check the key (`apiKey` or AGENT_KERNEL_API_KEY), and that it may use this model.',
    secrets: collectSecrets(transport, apiKey),
  }
  return { url, headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {}, service, transport }
}
