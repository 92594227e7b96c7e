import { ProviderError } from '../api/errors.js'
import type { Provider } from '../api/provider.js'
import { catalog, type ModelOptions } from './catalog.js'
import type { Service } from './failures.js'
import { post } from './http.js'
import type { Dialect } from './messages/dialects.js'
import { messageEvents, type OnEvent } from './messages/events.js'
import { learnFromRefusals } from './messages/refusals.js'
import { repairEvents } from './messages/repair.js'
import { encodeRequest, versionHeaders } from './messages/request.js'
import { type ClaudeRequest, claudeModel, isClaude } from './models.js'
import { withOverflowBySize } from './overflow.js'
import { EventReader } from './sse.js'
import {
  collectSecrets,
  createLink,
  type ProviderContext,
  shownUrl,
  type TransportOptions,
  urlUnder,
} from './transport.js'

export interface AnthropicOptions extends ModelOptions, TransportOptions {
  /** The address before `/v1/messages`. */
  baseURL?: string
  /** Sent as `x-api-key`. */
  apiKey?: string
  /** Sent as a bearer token. */
  authToken?: string
  /**
   * `plain` asks only for what compatible servers have in common: text, images and tools. By default it is used for
   * a model that is not Claude at an address that is not Anthropic's.
   */
  profile?: Dialect
}

const ANTHROPIC = 'https://api.anthropic.com'

const NO_KEY =
  'There is no API key. Set ANTHROPIC_API_KEY (keys are made at https://platform.claude.com), or choose another provider.'

const OAUTH_UNSUPPORTED = 'CLAUDE_CODE_OAUTH_TOKEN is not supported, since it is a claude.ai login.'

/** The model that the query starts with decides which tools it can be offered. */
export function anthropicProvider(options: AnthropicOptions, context: ProviderContext): Provider {
  const { mainModel } = context
  const url = urlUnder(options.baseURL ?? ANTHROPIC, '/v1/messages')
  const transport = createLink(options, context)
  const { apiKey, authToken, profile } = options
  const isFirstParty = url.origin === ANTHROPIC
  const isPlain = (id: string): boolean => (profile ? profile === 'plain' : !isFirstParty && !isClaude(id))
  const models = catalog(options, { isPlain }, mainModel)
  const hasClaude = !isPlain(models.model(mainModel).id)

  const credentials: Record<string, string> = {}
  if (apiKey) credentials['x-api-key'] = apiKey
  if (authToken) credentials.authorization = `Bearer ${authToken}`
  const secrets = collectSecrets(transport, apiKey, authToken)
  const mayBeSignedIn = secrets.length > 0 || transport.fetch !== undefined || url.username !== ''
  const service: Service = {
    title: isFirstParty ? 'The Anthropic API' : `The model server at ${shownUrl(url)}`,
    credentialsAdvice:
      "Check the key (ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN or the provider's own), and that it may use this model.",
    secrets,
  }

  async function send(request: ClaudeRequest, onEvent: OnEvent): Promise<void> {
    const { model, owner, signal, messages } = request
    const dialect = isPlain(model.id) ? 'plain' : 'claude'
    if (dialect === 'claude' && !mayBeSignedIn) {
      throw new ProviderError('authentication', context.hasOAuthToken ? `${OAUTH_UNSUPPORTED} ${NO_KEY}` : NO_KEY)
    }
    const headers = Object.assign(versionHeaders(request, dialect, transport), credentials)
    const body = encodeRequest(request, dialect, { model: transport.modelId(model), stream: true })
    const handle = messageEvents(
      service,
      model.id,
      dialect === 'plain' ? repairEvents(messages, service, onEvent) : onEvent,
    )
    return post(
      { url, headers, body, model: model.id, owner, signal, service, transport },
      new EventReader(service, handle),
    )
  }

  const sendToClaude = learnFromRefusals(send)
  const stream: Provider['stream'] = (request, onEvent) => {
    const { id } = request.model
    return isPlain(id) ? send({ traits: claudeModel(id), ...request }, onEvent) : sendToClaude(request, onEvent)
  }

  return {
    name: 'anthropic',
    features: { deferredTools: hasClaude, toolSearchByDefault: hasClaude && isFirstParty, webSearch: hasClaude },
    ...models,
    stream: isFirstParty ? stream : withOverflowBySize(stream),
  }
}
