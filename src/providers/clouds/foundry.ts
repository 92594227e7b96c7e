import type { TokenCredential } from '@azure/identity'
import { ProviderError } from '../../api/errors.js'
import type { Variables } from '../../config/index.js'
import { loadPeer } from '../../util/peer.js'
import type { Service } from '../failures.js'
import { post } from '../http.js'
import { messageEvents, type OnEvent } from '../messages/events.js'
import { encodeRequest, versionHeaders } from '../messages/request.js'
import type { ClaudeRequest } from '../models.js'
import { EventReader } from '../sse.js'
import { collectSecrets, type ModelTransport, urlUnder } from '../transport.js'
import { type CredentialSource, hostLabel, withCredentials } from './credentials.js'

const SCOPE = 'https://ai.azure.com/.default'

const FOUNDRY: Service = {
  title: 'Microsoft Foundry',
  credentialsAdvice:
    'Set ANTHROPIC_FOUNDRY_API_KEY, or sign in with `az login` or AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.',
  secrets: [],
}

export async function stream(request: ClaudeRequest, onEvent: OnEvent, transport: ModelTransport): Promise<void> {
  const { variables } = transport
  const { model, owner, signal } = request
  const url = buildUrl(variables)
  const body = encodeRequest(request, 'claude', { model: transport.modelId(model), stream: true })

  const send = (credentials: Record<string, string>, secret?: string): Promise<void> => {
    const service = { ...FOUNDRY, secrets: collectSecrets(transport, secret) }
    const headers = { ...versionHeaders(request, 'claude', transport), ...credentials }
    const reader = new EventReader(service, messageEvents(service, model.id, onEvent))
    return post({ url, headers, body, model: model.id, owner, signal, service, transport }, reader)
  }
  const sendWithToken = (token: string): Promise<void> => send({ authorization: `Bearer ${token}` }, token)

  const [key, token] = [variables.ANTHROPIC_FOUNDRY_API_KEY, variables.ANTHROPIC_FOUNDRY_AUTH_TOKEN]
  if (token) return sendWithToken(token)
  if (key) return send({ 'x-api-key': key }, key)
  if (variables.CLAUDE_CODE_SKIP_FOUNDRY_AUTH) return send({})
  return withCredentials(entraCredentialSource(variables), signal, sendWithToken)
}

export function buildUrl(variables: Variables): URL {
  const [base, resource] = [variables.ANTHROPIC_FOUNDRY_BASE_URL, variables.ANTHROPIC_FOUNDRY_RESOURCE]
  if (base) return urlUnder(base, '/v1/messages')
  if (!resource) {
    const message = 'Microsoft Foundry needs an address. Set ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL.'
    throw new ProviderError('invalid_request', message)
  }
  const host = `${hostLabel('ANTHROPIC_FOUNDRY_RESOURCE', resource)}.services.ai.azure.com`
  return urlUnder(`https://${host}/anthropic`, '/v1/messages')
}

function entraCredentialSource(variables: Variables): CredentialSource<string> {
  return {
    service: { ...FOUNDRY, secrets: variables.AZURE_CLIENT_SECRET ? [variables.AZURE_CLIENT_SECRET] : [] },
    identity: [FOUNDRY.title, Object.entries(variables).filter(([name]) => name.startsWith('AZURE_'))],
    async obtain() {
      const granted = await (await createCredential(variables)).getToken(SCOPE)
      if (!granted) throw new Error('no credentials were found')
      return { credentials: granted.token, expiresAt: granted.expiresOnTimestamp }
    },
  }
}

/** DefaultAzureCredential would read the process's environment, not the query's. */
async function createCredential(variables: Variables): Promise<TokenCredential> {
  const purpose = 'Without ANTHROPIC_FOUNDRY_API_KEY, Microsoft Foundry'
  const azure = await loadPeer('@azure/identity', purpose, () => import('@azure/identity'))
  const [tenantId, clientId] = [variables.AZURE_TENANT_ID, variables.AZURE_CLIENT_ID]
  const [secret, tokenFilePath] = [variables.AZURE_CLIENT_SECRET, variables.AZURE_FEDERATED_TOKEN_FILE]
  if (!secret && !tokenFilePath) {
    const choice = variables.AZURE_TOKEN_CREDENTIALS?.toLowerCase()
    const cli = new azure.AzureCliCredential({ tenantId })
    if (choice === 'dev' || choice === 'azureclicredential') return cli
    const managed = new azure.ManagedIdentityCredential({ clientId })
    if (choice === 'prod' || choice === 'managedidentitycredential') return managed
    // Outside Azure a managed identity takes minutes to fail, while a missing `az` fails at once.
    return new azure.ChainedTokenCredential(cli, managed)
  }
  if (!tenantId || !clientId) throw new Error('AZURE_TENANT_ID or AZURE_CLIENT_ID is not set')
  const authorityHost = variables.AZURE_AUTHORITY_HOST
  return secret
    ? new azure.ClientSecretCredential(tenantId, clientId, secret, { authorityHost })
    : new azure.WorkloadIdentityCredential({ tenantId, clientId, tokenFilePath, authorityHost })
}
