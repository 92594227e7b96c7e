// Requests go over node:http, which reaches a first reply several times sooner than fetch and sends shared buffers as they are.
import { Agent, type ClientRequest, request } from 'node:http'
import type { Readable } from 'node:stream'
import { onPacedData, paceChunks } from '../util/paced-reading.js'
import { loadProxyAgent } from '../util/proxy.js'
import { trackIdleSockets, withSocket } from '../util/sockets.js'
import { errorCode } from '../util/text.js'
import { VERSION } from '../util/version.js'
import { type HttpCall, HttpExchange, type StreamReader } from './exchange.js'
import { bodySize, concatBody } from './json.js'
import { withRateLimit } from './rate-limits.js'
import type { Fetch } from './transport.js'

const POOL = { keepAlive: true, maxFreeSockets: Number.POSITIVE_INFINITY, timeout: 60_000 }
const STALE_SOCKET = /ECONNRESET|EPIPE/

// The connection pools of the process. Node does not let an idle socket keep it alive.
const plainPool = trackIdleSockets(new Agent(POOL))
let openedSecurePool: Promise<Agent> | undefined

/** Posts a request and feeds the response to `reader`. Rejects with a `ProviderError`, or with what `reader` throws. */
export function post(given: HttpCall, reader: StreamReader): Promise<void> {
  return withRateLimit(given, (call, maySend) => {
    const { fetch } = call.transport
    // The time limits start here, after all waiting.
    const start = async (): Promise<boolean> => {
      if (!maySend()) return false
      const exchange = new HttpExchange(call, reader)
      const sent = fetch ? overFetch(fetch, call, exchange) : overPool(call, exchange)
      sent.catch((error: unknown) => exchange.fail(error))
      await exchange.done
      return true
    }
    return fetch ? start() : withSocket(call.url, start, call.owner, call.signal)
  })
}

function buildHeaders({ headers, transport }: HttpCall): Record<string, string> {
  return {
    'content-type': 'application/json',
    'user-agent': `agent-kernel/${VERSION}`,
    ...headers,
    ...transport.headers,
  }
}

async function overPool(call: HttpCall, exchange: HttpExchange): Promise<void> {
  const { url, transport } = call
  const agent =
    (await loadProxyAgent(url, transport.variables)) ?? (url.protocol === 'http:' ? plainPool : await securePool())
  send(call, exchange, agent, true)
}

function securePool(): Promise<Agent> {
  openedSecurePool ??= import('node:https').then((https) => trackIdleSockets(new https.Agent(POOL)))
  return openedSecurePool
}

function send(call: HttpCall, exchange: HttpExchange, agent: Agent, mayRepeat: boolean): void {
  if (exchange.isOver) return
  const headers = buildHeaders(call)
  headers['content-length'] = String(bodySize(call.body))
  const outgoing = request(call.url, { method: 'POST', agent, headers })
  exchange.cancel = () => outgoing.destroy()

  let isAnswered = false
  outgoing.on('response', (response) => {
    isAnswered = true
    exchange.begin(response.statusCode as number, response.headers)
    const fail = (error: unknown): void => exchange.fail(error)
    response.on('error', fail)
    if (!response.headers['content-encoding']) return readBody(response, exchange)
    import('../util/decompress.js')
      .then(({ decompressBody }) => readBody(decompressBody(response).on('error', fail), exchange))
      .catch(fail)
  })
  outgoing.on('error', (error) => {
    if (exchange.isOver) return
    if (isAnswered || !mayRepeat || !wasStale(outgoing, error)) return exchange.fail(error)
    // The pool hands out its newest socket, so the others to this host have been idle for longer still.
    for (const [name, idle = []] of Object.entries(agent.freeSockets)) {
      if (name.startsWith(`${outgoing.host}:`)) for (const socket of idle) socket.destroy()
    }
    send(call, exchange, agent, false)
  })
  for (const part of call.body) outgoing.write(part)
  outgoing.end()
}

function readBody(body: Readable, exchange: HttpExchange): void {
  onPacedData(body, (chunk) => exchange.receive(chunk))
  body.on('end', () => exchange.end())
}

/** The server closed a kept-alive connection just as we took it up. */
function wasStale(outgoing: ClientRequest, error: Error): boolean {
  return outgoing.reusedSocket && STALE_SOCKET.test(errorCode(error) ?? '')
}

async function overFetch(fetch: Fetch, call: HttpCall, exchange: HttpExchange): Promise<void> {
  const controller = new AbortController()
  exchange.cancel = () => controller.abort()
  const response = await fetch(call.url.href, {
    method: 'POST',
    headers: buildHeaders(call),
    body: concatBody(call.body).toString(),
    redirect: 'manual',
    signal: controller.signal,
  })
  exchange.begin(response.status, Object.fromEntries(response.headers))
  for await (const chunk of paceChunks(response.body ?? [])) {
    exchange.receive(chunk)
    if (exchange.isOver) return
  }
  exchange.end()
}
