import { validateHeaderValue } from 'node:http'
import {
  type FetchLike,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client'
import type { McpHttpServerConfig, McpSSEServerConfig, McpTokenStore } from '../api/index.js'
import { unlessAborted } from '../util/abort.js'
import { SessionExpired } from './client.js'
import { createFetch, type Network } from './fetch.js'
import { Authorizer } from './oauth/authorizer.js'
import { SavedCredentials } from './oauth/stored-provider.js'
import { computeTokenKey } from './oauth/token-store.js'
import type { ServerTransport } from './protocol-client.js'

const GOODBYE_MS = 1000

interface RemoteServer {
  name: string
  config: McpHttpServerConfig | McpSSEServerConfig
  tokenStore: McpTokenStore
}

/** Returns the way to open a new transport to the server. */
export async function prepareRemote(server: RemoteServer, network: Network): Promise<() => ServerTransport> {
  const { config, tokenStore } = server
  const url = new URL(config.url)
  const headers = buildHeaders(config.headers ?? {})
  if (headers.has('authorization') && config.oauth)
    throw new Error('Give "oauth" or an Authorization header, not both.')
  const saved = new SavedCredentials(tokenStore, await computeTokenKey(server.name, config.url))
  const authorizer = headers.has('authorization')
    ? undefined
    : new Authorizer({ serverUrl: url, config: config.oauth, saved, fetch: createFetch(network) })

  return () => {
    const plain = createFetch(network, (error) => transport.onerror?.(error))
    const options = { requestInit: { headers }, fetch: authorizer?.wrap(plain) ?? plain }
    const transport: ServerTransport =
      config.type === 'sse' ? new SseTransport(url, options) : new HttpTransport(url, options)
    return transport
  }
}

/** A server that has only the older transport, SSE, takes no POST at its address. */
export function mayBeOlderServer(error: unknown): boolean {
  const { cause } = Object(error) as Error
  return cause instanceof SdkHttpError && (cause.status === 404 || cause.status === 405)
}

function buildHeaders(given: Record<string, string>): Headers {
  // The error of `Headers` would quote the value, which is often a secret.
  for (const [name, value] of Object.entries(given)) validateHeaderValue(name, String(value).trim())
  return new Headers(given)
}

class SseTransport extends SSEClientTransport {
  /** The library keeps only the words of what `fetch` throws. */
  #fetchError: unknown

  constructor(url: URL, options: { requestInit: RequestInit; fetch: FetchLike }) {
    const fetch: FetchLike = (...args) =>
      options.fetch(...args).catch((error) => {
        this.#fetchError = error
        throw error
      })
    super(url, { ...options, fetch })
    // The session ends with its stream. Left alone, the library would open another and skip the handshake.
    this.onerror = (error) => {
      if (error instanceof SseError) queueMicrotask(() => void this.close())
    }
  }

  override start(): Promise<void> {
    return super.start().catch((error) => Promise.reject(this.#fetchError ?? error))
  }
}

class HttpTransport extends StreamableHTTPClientTransport {
  #closing: Promise<void> | undefined

  override async send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    // A stream that ends without its answer would leave the call waiting. After an answer, this one is ignored.
    const onRequestStreamEnd = (): void => {
      if (!isJSONRPCRequest(message)) return
      const error = { code: INTERNAL_ERROR, message: 'The connection to the server broke before it had answered.' }
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, error })
    }
    try {
      await super.send(message, { ...options, onRequestStreamEnd: options?.onRequestStreamEnd ?? onRequestStreamEnd })
    } catch (cause) {
      throw (await this.#hasExpired(cause)) ? new SessionExpired('The server has ended the session.', { cause }) : cause
    }
  }

  /** The protocol says 404, but many servers answer 400. If a ping gets that too, it was not the request's fault. */
  async #hasExpired(error: unknown): Promise<boolean> {
    const status = this.sessionId && error instanceof SdkHttpError && error.status
    if (status !== 400) return status === 404
    return super.send({ jsonrpc: '2.0', id: 'session-check', method: 'ping' }).then(
      () => false,
      (again) => again instanceof SdkHttpError && again.status === 400,
    )
  }

  override close(): Promise<void> {
    this.#closing ??= unlessAborted(this.terminateSession(), AbortSignal.timeout(GOODBYE_MS))
      .catch(() => {})
      .then(() => super.close())
    return this.#closing
  }
}
