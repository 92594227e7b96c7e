import { createHash, createHmac, type Hash, type Hmac } from 'node:crypto'
import type { SignatureV4 } from '@smithy/signature-v4'
import { loadPeer, type Peer } from '../../util/peer.js'
import type { Service } from '../failures.js'
import { post } from '../http.js'
import { concatBody } from '../json.js'
import { messageEvents, type OnEvent } from '../messages/events.js'
import { encodeRequest, requiredBetas } from '../messages/request.js'
import type { ClaudeRequest } from '../models.js'
import { collectSecrets, type ModelTransport, urlUnder } from '../transport.js'
import { type AwsCredentials, awsCredentialSource } from './aws-credentials.js'
import { FrameReader } from './aws-frames.js'
import { readProfile } from './aws-profile.js'
import { hostLabel, pathSegment, signInFailure, withCredentials } from './credentials.js'
import { toBedrockId } from './model-ids.js'

const PEERS = '@aws-sdk/credential-providers @smithy/signature-v4 @smithy/eventstream-codec'
const TITLE = 'Amazon Bedrock'
const ADVICE =
  'Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK, and that the account may use this model in AWS_REGION.'

/** Read once for each provider, so that a conversation stays in one region. */
const profileRegions = new WeakMap<ModelTransport, string>()

export async function stream(request: ClaudeRequest, onEvent: OnEvent, transport: ModelTransport): Promise<void> {
  const { variables } = transport
  const { model, owner, signal } = request
  const region = await findRegion(transport)
  const modelId = toBedrockId(transport.modelId(model), region, variables)
  const base = variables.ANTHROPIC_BEDROCK_BASE_URL ?? `https://bedrock-runtime.${region}.amazonaws.com`
  const url = urlUnder(base, `/model/${pathSegment(modelId)}/invoke-with-response-stream`)
  const betas = requiredBetas(request, transport)
  const envelope = { anthropic_version: 'bedrock-2023-05-31', anthropic_beta: betas.length > 0 ? betas : undefined }
  const body = encodeRequest(request, 'claude', envelope)

  const serviceWith = (...keys: (string | undefined)[]): Service => ({
    title: TITLE,
    credentialsAdvice: ADVICE,
    secrets: collectSecrets(transport, ...keys),
  })
  const peer = <Module>(name: Peer, load: () => Promise<Module>): Promise<Module> =>
    loadPeer(name, TITLE, load, PEERS).catch((error: unknown) => Promise.reject(signInFailure(error, serviceWith())))
  const { EventStreamCodec } = await peer('@smithy/eventstream-codec', () => import('@smithy/eventstream-codec'))
  const send = (headers: Record<string, string>, service: Service): Promise<void> => {
    const reader = new FrameReader(EventStreamCodec, service, messageEvents(service, model.id, onEvent))
    return post({ url, headers, body, model: modelId, owner, signal, service, transport }, reader)
  }

  const isGateway = variables.CLAUDE_CODE_SKIP_BEDROCK_AUTH
  const token = variables.AWS_BEARER_TOKEN_BEDROCK ?? (isGateway ? variables.ANTHROPIC_AUTH_TOKEN : undefined)
  if (token || isGateway) return send(token ? { authorization: `Bearer ${token}` } : {}, serviceWith(token))

  const source = awsCredentialSource(variables, region, serviceWith(), () =>
    peer('@aws-sdk/credential-providers', () => import('@aws-sdk/credential-providers')),
  )
  const { SignatureV4 } = await peer('@smithy/signature-v4', () => import('@smithy/signature-v4'))
  return withCredentials(source, signal, async (credentials: AwsCredentials) => {
    const signer = new SignatureV4({ service: 'bedrock', region, credentials, sha256: Sha256 })
    const service = serviceWith(credentials.secretAccessKey, credentials.sessionToken)
    return send(await signedHeaders(signer, url, concatBody(body)), service)
  })
}

async function findRegion(transport: ModelTransport): Promise<string> {
  const { variables } = transport
  const named = variables.AWS_REGION ?? variables.AWS_DEFAULT_REGION
  if (named) return hostLabel('AWS_REGION', named)
  const region = profileRegions.get(transport) ?? (await readProfile(variables)).region ?? 'us-east-1'
  profileRegions.set(transport, region)
  return hostLabel("The AWS profile's region", region)
}

async function signedHeaders(signer: SignatureV4, url: URL, body: Buffer): Promise<Record<string, string>> {
  const { protocol, hostname, host, pathname: path } = url
  const query = Object.fromEntries(url.searchParams)
  return (await signer.sign({ method: 'POST', protocol, hostname, path, query, headers: { host }, body })).headers
}

/** Node's SHA-256 in the shape that the signer takes. */
class Sha256 {
  readonly #hash: Hash | Hmac

  constructor(secret?: string | ArrayBuffer | ArrayBufferView) {
    this.#hash = secret ? createHmac('sha256', secret as Uint8Array) : createHash('sha256')
  }

  update(data: string | ArrayBuffer | ArrayBufferView): void {
    this.#hash.update(data as Uint8Array)
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest()
  }
}
