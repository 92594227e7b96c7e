import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientProvider,
  type StoredOAuthTokens,
  withDpopFromProvider,
} from '@modelcontextprotocol/client'
import type { McpOAuthConfig } from '../../api/index.js'
import { unlessAborted } from '../../util/abort.js'
import { KeyedLock } from '../../util/keyed-lock.js'
import { head } from '../../util/text.js'
import { AuthRequired } from '../client.js'
import { type SavedCredentials, StoredProvider } from './stored-provider.js'

const REQUEST_MS = 30_000
const MAX_QUOTED_CHARS = 200

/** Process-wide and keyed by the refused token, because queries share tokens and a refresh token may work only once. */
const renewals = new KeyedLock()

/** What a server's refusal says about signing in. */
interface Challenge {
  lacksScope: boolean
  scope?: string
  resourceMetadataUrl?: URL
}

interface AuthorizerOptions {
  serverUrl: URL
  config: McpOAuthConfig | undefined
  saved: SavedCredentials
  /** Adds none of the server's own headers, which are not for the authorization server. */
  fetch: FetchLike
}

/** Puts a token on a server's requests, and renews it. What needs a person it leaves to the catcher of `AuthRequired`. */
export class Authorizer {
  readonly #options: AuthorizerOptions
  readonly #config: McpOAuthConfig
  readonly #ownProvider: OAuthClientProvider | undefined
  readonly #id = crypto.randomUUID()

  constructor(options: AuthorizerOptions) {
    this.#options = options
    this.#config = options.config ?? {}
    this.#ownProvider = this.#config.provider as OAuthClientProvider | undefined
    const { provider, scopes, ...others } = this.#config
    const [unused] = Object.entries(others).find(([, value]) => value !== undefined) ?? []
    if (provider && unused) throw new Error(`Give oauth.provider or oauth.${unused}, not both.`)
    if (this.#config.authorize && !URL.canParse(this.#config.redirectUrl ?? '')) {
      throw new Error('oauth.authorize needs oauth.redirectUrl, the address to which the browser returns.')
    }
  }

  wrap(plain: FetchLike): FetchLike {
    const next = this.#ownProvider?.dpop ? withDpopFromProvider(this.#ownProvider)(plain) : plain
    return async (url, init = {}) => {
      for (let isRetry = false; ; isRetry = true) {
        const tokens = await this.#readTokens()
        const response = await next(url, { ...init, headers: addToken(init.headers, tokens) })
        const challenge = this.#readChallenge(response, tokens)
        if (!challenge) return response
        await response.body?.cancel()
        // A renewal goes on although its request is aborted, or the new refresh token would be lost.
        const renewal = !isRetry && renewals.run(tokens?.access_token ?? this.#id, () => this.#renew(challenge, tokens))
        const isRenewed = await (init.signal ? unlessAborted(renewal, init.signal) : renewal)
        if (!isRenewed) throw this.#toError(challenge)
      }
    }
  }

  async #readTokens(): Promise<StoredOAuthTokens | undefined> {
    return this.#ownProvider ? this.#ownProvider.tokens() : (await this.#options.saved.read()).tokens
  }

  #readChallenge(response: Response, tokens: StoredOAuthTokens | undefined): Challenge | undefined {
    if (response.status !== 401 && response.status !== 403) return undefined
    const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response)
    const lacksScope = error === 'insufficient_scope'
    const isOAuth =
      tokens || this.#options.config || /\b(bearer|dpop)\b/i.test(response.headers.get('www-authenticate') ?? '')
    if (!isOAuth || (response.status === 403 && !lacksScope)) return undefined
    const wanted = this.#config.scopes
    return {
      lacksScope,
      resourceMetadataUrl,
      scope: lacksScope ? computeScopeUnion(wanted, tokens?.scope, scope) : (wanted ?? scope),
    }
  }

  /** Whether there is now another token than the refused one. */
  async #renew(challenge: Challenge, refused: StoredOAuthTokens | undefined): Promise<boolean> {
    const { saved } = this.#options
    const start = this.#ownProvider ? {} : await saved.reload()
    const hasChanged = async (): Promise<boolean> => {
      const current = await this.#readTokens()
      return current !== undefined && current.access_token !== refused?.access_token
    }
    if (await hasChanged()) return true
    // Without tokens there is nothing to refresh, and no address that the server names is visited.
    if (!this.#ownProvider && (challenge.lacksScope || !start.tokens?.refresh_token)) return false
    const provider = this.#ownProvider ?? new StoredProvider(this.#config, saved, start)
    return (await auth(provider, this.#toAuthOptions(challenge))) === 'AUTHORIZED' || hasChanged()
  }

  #toError(challenge: Challenge): AuthRequired {
    const signIn = this.#config.authorize && ((signal: AbortSignal) => this.#signIn(challenge, signal))
    const message = challenge.lacksScope
      ? `The server wants a sign-in with the scopes "${head(challenge.scope ?? '', MAX_QUOTED_CHARS)}" (HTTP 403)`
      : 'The server wants a sign-in (HTTP 401)'
    return new AuthRequired(message, signIn)
  }

  async #signIn(challenge: Challenge, signal: AbortSignal): Promise<void> {
    const { saved } = this.#options
    const { client } = await saved.reload()
    const registered = (client as { redirect_uris?: string[] } | undefined)?.redirect_uris
    const isReusable = registered?.includes(this.#config.redirectUrl as string)
    const provider = new StoredProvider(this.#config, saved, isReusable ? { client } : {})
    const options = this.#toAuthOptions(challenge)
    await unlessAborted(auth(provider, options), signal)

    const page = this.#checkAddress(provider.authorizationUrl as URL)
    const returnedTo = await unlessAborted(this.#config.authorize?.(page.href, { signal }), signal)
    const answer = new URL(String(returnedTo), provider.redirectUrl).searchParams
    if (answer.get('state') !== provider.state()) throw new Error('The browser returned from another sign-in.')
    const authorizationCode = answer.get('code')
    if (!authorizationCode)
      throw new Error(`It was refused: ${head(answer.get('error') ?? 'no code', MAX_QUOTED_CHARS)}`)
    await auth(provider, { ...options, authorizationCode, iss: answer.get('iss') ?? undefined })
  }

  #toAuthOptions({ lacksScope, scope, resourceMetadataUrl }: Challenge): Parameters<typeof auth>[1] {
    const { serverUrl, fetch } = this.#options
    const fetchFn: FetchLike = async (url, init) =>
      fetch(this.#checkAddress(new URL(url)), { ...init, signal: AbortSignal.timeout(REQUEST_MS) })
    const skipIssuerMetadataValidation = !this.#ownProvider // `StoredProvider` makes that check itself.
    return {
      skipIssuerMetadataValidation,
      serverUrl,
      scope,
      resourceMetadataUrl,
      forceReauthorization: lacksScope,
      fetchFn,
    }
  }

  /** The server chooses these addresses. One on the web must not point us, or a browser, at a private service or a file. */
  #checkAddress(url: URL): URL {
    if (url.protocol === 'https:' || url.protocol === this.#options.serverUrl.protocol) return url
    throw new Error(`The server signs in at ${head(url.href, MAX_QUOTED_CHARS)}, which is not an https:// address.`)
  }
}

function addToken(given: RequestInit['headers'], tokens: StoredOAuthTokens | undefined): Headers {
  const headers = new Headers(given)
  if (!tokens) return headers
  // The error of `Headers` would quote the token.
  if (/[^ -~]/.test(tokens.access_token)) throw new Error('The access token has characters that no header can hold.')
  headers.set('authorization', `Bearer ${tokens.access_token}`)
  return headers
}
