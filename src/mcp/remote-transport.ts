import { validateHeaderValue } from 'node:http'
import {
  INTERNAL_ERROR,
  isJSONRPCRequest,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client'
import type { McpHttpServerConfig, McpSSEServerConfig } from '../api/index.js'
import { unlessAborted } from '../util/abort.js'
import type { Environment } from '../util/objects.js'
import { VERSION } from '../util/version.js'
import { SessionExpired } from './client.js'
import { createFetch } from './fetch.js'
import type { ServerTransport } from './protocol-client.js'

const GOODBYE_MS = 1000

export function remoteTransport(config: McpHttpServerConfig | McpSSEServerConfig, env: Environment): ServerTransport {
  // The error of `Headers` would quote the value, which is often a secret.
  for (const [name, value] of Object.entries(config.headers ?? {})) validateHeaderValue(name, String(value).trim())
  const headers = new Headers(config.headers)
  if (!headers.has('user-agent')) headers.set('user-agent', `agent-kernel/${VERSION}`)
  const options = { requestInit: { headers }, fetch: createFetch(env, (error) => transport.onerror?.(error)) }
  const url = new URL(config.url)
  const transport: ServerTransport =
    config.type === 'sse' ? createSseTransport(url, options) : new HttpTransport(url, options)
  return transport
}

function createSseTransport(...args: ConstructorParameters<typeof SSEClientTransport>): ServerTransport {
  const transport = new SSEClientTransport(...args)
  // The session ends with its stream. Left alone, the library would open another and skip the handshake.
  transport.onerror = (error) => {
    if (error instanceof SseError) queueMicrotask(() => void transport.close())
  }
  return transport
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
      const hasExpired = this.sessionId && cause instanceof SdkHttpError && cause.status === 404
      throw hasExpired ? new SessionExpired('The server has ended the session.', { cause }) : cause
    }
  }

  override close(): Promise<void> {
    this.#closing ??= unlessAborted(this.terminateSession(), AbortSignal.timeout(GOODBYE_MS))
      .catch(() => {})
      .then(() => super.close())
    return this.#closing
  }
}
