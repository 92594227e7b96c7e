import { once } from 'node:events'
import { request as httpRequest, type IncomingMessage } from 'node:http'
import { request as httpsRequest } from 'node:https'
import { Readable } from 'node:stream'
import { setImmediate as nextLoopTurn } from 'node:timers/promises'
import type { FetchLike } from '@modelcontextprotocol/client'
import { onAbort } from '../util/abort.js'
import { createEventStreamParser } from '../util/event-stream.js'
import { guardRoute } from '../util/guarded-route.js'
import type { Environment } from '../util/objects.js'
import { paceChunks } from '../util/paced-reading.js'
import { loadProxyAgent } from '../util/proxy.js'
import { VERSION } from '../util/version.js'
import { checkMessageSize, LimitExceeded, MAX_MESSAGE_BYTES, parseMessage } from './message-limits.js'

const WITHOUT_BODY = new Set([204, 205, 304])

export interface Network {
  env: Environment
  blockPrivateNetwork?: boolean
}

/**
 * As much of `fetch` as the MCP transports use. The global one knows nothing of a query's proxy, and gives up on a
 * call or a stream that is silent for five minutes. The transports follow redirects themselves.
 */
export function createFetch(
  { env, blockPrivateNetwork }: Network,
  onExcess?: (error: LimitExceeded) => void,
): FetchLike {
  return async (address, init = {}) => {
    const url = new URL(address)
    const signal = init.signal ?? undefined
    const route = blockPrivateNetwork ? await guardRoute(url, env) : { agent: await loadProxyAgent(url, env) }
    signal?.throwIfAborted()
    const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
      method: init.method,
      headers: { 'user-agent': `agent-kernel/${VERSION}`, ...Object.fromEntries(new Headers(init.headers)) },
      ...route,
    })
    request.on('error', () => {}) // Before the response `once` reports it, and afterwards the body does.
    // Not the `signal` option: under Bun, its error can land on a socket that has no listener, and end the process.
    if (signal)
      request.once(
        'close',
        onAbort(signal, () => request.destroy()),
      )
    const [response] = (await once(request.end(init.body?.toString()), 'response', { signal })) as [IncomingMessage]
    const status = response.statusCode as number
    const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)])
    if (WITHOUT_BODY.has(status)) response.resume()
    const body = WITHOUT_BODY.has(status) ? null : toWebStream(response, onExcess)
    return new Response(body, { status, statusText: response.statusMessage, headers })
  }
}

function toWebStream(response: IncomingMessage, onExcess?: (error: LimitExceeded) => void): ReadableStream {
  const isEvents = response.statusCode === 200 && /^\s*text\/event-stream/i.test(response.headers['content-type'] ?? '')
  const body = Readable.from(isEvents ? readEvents(response) : readWhole(response), { objectMode: false })
  body.on('close', () => response.destroy())
  body.on('error', (error) => {
    // The client takes a failed stream for a broken connection, and would never say why.
    if (isEvents && error instanceof LimitExceeded) onExcess?.(error)
  })
  return Readable.toWeb(body, { strategy: { highWaterMark: 1 } }) as ReadableStream
}

async function* readWhole(response: IncomingMessage): AsyncGenerator<Buffer> {
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of paceChunks(response)) {
    chunks.push(chunk)
    size += chunk.length
    checkMessageSize(size)
  }
  const body = Buffer.concat(chunks)
  parseMessage(body.toString())
  await nextLoopTurn()
  yield body
}

/** The client's own parser has no limits, so it gets only whole events that are within ours, one at a time. */
async function* readEvents(response: IncomingMessage): AsyncGenerator<string> {
  const ready: { fields: string; data?: string }[] = []
  const feed = createEventStreamParser({
    maxEventBytes: MAX_MESSAGE_BYTES,
    onEvent: ({ id, event = 'message', data }) =>
      ready.push({ fields: `event: ${event}\n${id === undefined ? '' : `id: ${id}\n`}`, data }),
    onRetry: (ms) => ready.push({ fields: `retry: ${ms}\n` }),
    toError: (excess) => new LimitExceeded(`a stream with ${excess}`),
  })
  for await (const chunk of paceChunks(response)) {
    feed(chunk)
    for (const { fields, data } of ready.splice(0)) {
      if (data) parseMessage(data)
      await nextLoopTurn()
      // In JSON, a line break can stand only where a space can.
      yield data === undefined ? fields : `${fields}data: ${data.replaceAll('\n', ' ')}\n\n`
    }
  }
}
