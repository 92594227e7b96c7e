import { once } from 'node:events'
import { request as httpRequest, type IncomingMessage } from 'node:http'
import { request as httpsRequest } from 'node:https'
import { Readable } from 'node:stream'
import type { FetchLike } from '@modelcontextprotocol/client'
import { NEWLINE } from '../util/descriptors.js'
import type { Environment } from '../util/objects.js'
import { loadProxyAgent } from '../util/proxy.js'
import { MAX_MESSAGE_SIZE } from './client.js'

const WITHOUT_BODY = new Set([204, 205, 304])

/**
 * As much of `fetch` as the MCP transports use. The global one knows nothing of a query's proxy, and gives up on a
 * call or a stream that is silent for five minutes. The transports follow redirects themselves.
 */
export function fetchWith(env: Environment): FetchLike {
  return async (address, init = {}) => {
    const url = new URL(address)
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
      method: init.method,
      headers: Object.fromEntries(new Headers(init.headers)),
      signal: init.signal ?? undefined,
      agent: await loadProxyAgent(url, env),
    })
    request.on('error', () => {}) // Before the response `once` reports it, and afterwards the body does.
    const [response] = (await once(request.end(init.body), 'response')) as [IncomingMessage]
    const status = response.statusCode as number
    const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)])
    if (WITHOUT_BODY.has(status)) response.resume()
    const body = WITHOUT_BODY.has(status)
      ? null
      : (Readable.toWeb(response) as ReadableStream).pipeThrough(capped(response))
    return new Response(body, { status, statusText: response.statusMessage, headers })
  }
}

/** Fails a body in which one message is too large. In a stream of events, each line counts by itself. */
function capped({ headers }: IncomingMessage): TransformStream<Uint8Array, Uint8Array> {
  const isEvents = headers['content-type']?.includes('event-stream')
  let size = 0
  return new TransformStream({
    transform(chunk, controller) {
      size = isEvents && chunk.includes(NEWLINE) ? 0 : size + chunk.length
      if (size > MAX_MESSAGE_SIZE) throw new Error(`The server sent a message of more than ${MAX_MESSAGE_SIZE} bytes.`)
      controller.enqueue(chunk)
    },
  })
}
