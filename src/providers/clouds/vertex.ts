import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { AuthClient } from 'google-auth-library'
import { ProviderError } from '../../api/errors.js'
import type { Variables } from '../../config/index.js'
import { findHome } from '../../config/variables/folders.js'
import { isRecord } from '../../util/objects.js'
import { loadPeer } from '../../util/peer.js'
import { errorCode } from '../../util/text.js'
import type { Service } from '../failures.js'
import { post } from '../http.js'
import { parsedIfJson } from '../json.js'
import { messageEvents, type OnEvent } from '../messages/events.js'
import { betaHeader, encodeRequest } from '../messages/request.js'
import type { ClaudeRequest } from '../models.js'
import { EventReader } from '../sse.js'
import { collectSecrets, type ModelTransport, urlUnder } from '../transport.js'
import { type CredentialSource, hostLabel, pathSegment, withCredentials } from './credentials.js'

const SCOPES = ['https://www.googleapis.com/auth/cloud-platform']

const VERTEX: Service = {
  title: 'Vertex AI',
  credentialsAdvice:
    'Run `gcloud auth application-default login` or set GOOGLE_APPLICATION_CREDENTIALS, and check that the project has this model enabled.',
  secrets: [],
}

export async function stream(request: ClaudeRequest, onEvent: OnEvent, transport: ModelTransport): Promise<void> {
  const { variables } = transport
  const { model, owner, signal } = request
  const url = buildUrl(transport.modelId(model), variables)
  const body = encodeRequest(request, 'claude', { anthropic_version: 'vertex-2023-10-16', stream: true })

  const send = (credentials: Record<string, string>): Promise<void> => {
    const service = { ...VERTEX, secrets: collectSecrets(transport, credentials.authorization?.replace('Bearer ', '')) }
    const headers = { ...betaHeader(request, transport), ...credentials }
    const reader = new EventReader(service, messageEvents(service, model.id, onEvent))
    return post({ url, headers, body, model: model.id, owner, signal, service, transport }, reader)
  }

  if (!variables.CLAUDE_CODE_SKIP_VERTEX_AUTH) return withCredentials(googleCredentialSource(variables), signal, send)
  const token = variables.ANTHROPIC_AUTH_TOKEN
  return send(token ? { authorization: `Bearer ${token}` } : {})
}

export function buildUrl(model: string, variables: Variables): URL {
  const project = variables.ANTHROPIC_VERTEX_PROJECT_ID ?? variables.GOOGLE_CLOUD_PROJECT
  if (!project) {
    throw new ProviderError('invalid_request', 'Vertex AI needs a project. Set ANTHROPIC_VERTEX_PROJECT_ID to its id.')
  }
  const region = hostLabel('CLOUD_ML_REGION', variables.CLOUD_ML_REGION ?? 'global')
  const location = `/projects/${pathSegment(project)}/locations/${region}`
  const base = variables.ANTHROPIC_VERTEX_BASE_URL ?? `https://${regionalHost(region)}/v1`
  return urlUnder(base, `${location}/publishers/anthropic/models/${pathSegment(model)}:streamRawPredict`)
}

function regionalHost(region: string): string {
  if (region === 'global') return 'aiplatform.googleapis.com'
  return region.includes('-') ? `${region}-aiplatform.googleapis.com` : `aiplatform.${region}.rep.googleapis.com`
}

/** Google's default credentials, but found through the query's environment: the library would read the process's. */
function googleCredentialSource(variables: Variables): CredentialSource<Record<string, string>> {
  const named = variables.GOOGLE_APPLICATION_CREDENTIALS
  const gcloud = variables.CLOUDSDK_CONFIG || join(variables.APPDATA || join(findHome(variables), '.config'), 'gcloud')
  const file = named ?? join(gcloud, 'application_default_credentials.json')
  const mayAskMachine = !named && variables.METADATA_SERVER_DETECTION?.toLowerCase() !== 'none'

  async function client(): Promise<AuthClient> {
    const google = await loadPeer('google-auth-library', VERTEX.title, () => import('google-auth-library'))
    const bytes = await readFile(file).catch((error: unknown) => {
      if (errorCode(error) !== 'ENOENT' || !mayAskMachine) throw error
    })
    if (!bytes) {
      if (await google.gcpMetadata.isAvailable()) return new google.Compute({ scopes: SCOPES })
      throw new Error('no credentials were found')
    }
    const json = parsedIfJson(new TextDecoder().decode(bytes))
    if (!isRecord(json)) throw new Error(`${file} does not hold a JSON object`)
    return new google.GoogleAuth({ scopes: SCOPES }).fromJSON(json)
  }

  return {
    service: VERTEX,
    identity: [VERTEX.title, file, mayAskMachine],
    async obtain() {
      const auth = await client()
      const credentials = Object.fromEntries(await auth.getRequestHeaders())
      return { credentials, expiresAt: auth.credentials.expiry_date ?? undefined }
    },
  }
}
