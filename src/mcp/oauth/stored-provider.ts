import type {
  OAuthClientInformationContext,
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from '@modelcontextprotocol/client'
import type { McpOAuthConfig, McpTokenStore } from '../../api/index.js'
import { isRecord, tryParseJson } from '../../util/objects.js'

/** The library takes a provider without one for a program that signs in as itself. A refresh never uses it. */
const UNUSED_REDIRECT_URL = 'http://127.0.0.1/callback'

export interface Credentials {
  tokens?: StoredOAuthTokens
  /** What the authorization server registered us as. */
  client?: StoredOAuthClientInformation
}

/** One server's place in a store. */
export class SavedCredentials {
  readonly #store: McpTokenStore
  readonly #key: string
  #latest: Credentials | undefined

  constructor(store: McpTokenStore, key: string) {
    this.#store = store
    this.#key = key
  }

  async read(): Promise<Credentials> {
    return this.#latest ?? this.reload()
  }

  /** Damaged data counts as none, which the next sign-in replaces. */
  async reload(): Promise<Credentials> {
    const saved = tryParseJson((await this.#store.load(this.#key)) ?? '')
    const isUsable = isRecord(saved) && isRecord(saved.tokens) && typeof saved.tokens.access_token === 'string'
    this.#latest = isUsable ? (saved as Credentials) : {}
    return this.#latest
  }

  async write(credentials: Credentials): Promise<void> {
    this.#latest = credentials
    await this.#store.save(this.#key, credentials.tokens && JSON.stringify(credentials))
  }
}

/** The library's view of one sign-in or refresh. Nothing is saved until it yields tokens. */
export class StoredProvider implements OAuthClientProvider {
  /** The library would log to the console, and its errors say the same. */
  readonly sdkLogger = {}
  readonly redirectUrl: string
  readonly clientMetadataUrl: string | undefined
  readonly clientMetadata: OAuthClientMetadata
  /** Where the library wants the user to go. */
  authorizationUrl: URL | undefined
  readonly #config: McpOAuthConfig
  readonly #saved: SavedCredentials
  readonly #draft: Credentials
  readonly #state = crypto.randomUUID()
  #verifier = ''
  #discovery: OAuthDiscoveryState | undefined

  constructor(config: McpOAuthConfig, saved: SavedCredentials, start: Credentials) {
    this.#config = config
    this.#saved = saved
    this.#draft = { ...start }
    this.redirectUrl = config.redirectUrl ?? UNUSED_REDIRECT_URL
    this.clientMetadataUrl = config.clientMetadataUrl
    this.clientMetadata = {
      client_name: 'agent-kernel',
      redirect_uris: [this.redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
    }
  }

  clientInformation(context?: OAuthClientInformationContext): StoredOAuthClientInformation | undefined {
    const { clientId, clientSecret, issuer } = this.#config
    const found = context?.issuer
    if (issuer && found && !isSameIssuer(issuer, found)) {
      throw new Error(`The server signs in at ${found}, but oauth.issuer is ${issuer}.`)
    }
    return clientId ? { client_id: clientId, client_secret: clientSecret, issuer: found } : this.#draft.client
  }

  saveClientInformation(client: StoredOAuthClientInformation): void {
    this.#draft.client = client
  }

  tokens(): StoredOAuthTokens | undefined {
    return this.#draft.tokens
  }

  saveTokens(tokens: StoredOAuthTokens): Promise<void> {
    this.#draft.tokens = tokens
    return this.#saved.write({ ...this.#draft })
  }

  async invalidateCredentials(scope: string): Promise<void> {
    if (scope === 'client') this.#draft.client = undefined
    const refused = this.#draft.tokens
    if (scope !== 'tokens' || !refused) return
    this.#draft.tokens = undefined
    // Another process may have used the refresh token first, and saved the new one.
    const { tokens } = await this.#saved.reload()
    if (tokens?.access_token === refused.access_token) await this.#saved.write({})
  }

  state(): string {
    return this.#state
  }

  redirectToAuthorization(url: URL): void {
    this.authorizationUrl = url
  }

  saveCodeVerifier(verifier: string): void {
    this.#verifier = verifier
  }

  codeVerifier(): string {
    return this.#verifier
  }

  saveDiscoveryState(state: OAuthDiscoveryState): void {
    checkIssuer(state)
    this.#discovery = state
  }

  discoveryState(): OAuthDiscoveryState | undefined {
    return this.#discovery
  }
}

/**
 * Takes the place of the library's check of RFC 8414, to allow one more case: a server of 2025-03-26 names no
 * authorization server, and has its metadata at the root although its issuer may be a path on the same origin.
 */
function checkIssuer({
  authorizationServerUrl,
  authorizationServerMetadata,
  resourceMetadata,
}: OAuthDiscoveryState): void {
  const issuer = authorizationServerMetadata?.issuer
  if (issuer === undefined || isSameIssuer(issuer, authorizationServerUrl)) return
  if (!resourceMetadata && issuer.startsWith(`${new URL(authorizationServerUrl).origin}/`)) return
  throw new Error(`The metadata at ${authorizationServerUrl} is that of another issuer, ${issuer}.`)
}

function isSameIssuer(one: string, other: string): boolean {
  return one.replace(/\/$/, '') === other.replace(/\/$/, '')
}
