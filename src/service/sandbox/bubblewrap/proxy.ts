// A sandbox's only way out: an HTTP proxy that applies the environment's policy and refuses private addresses.
import { once } from 'node:events'
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http'
import { request as secureRequest } from 'node:https'
import { connect, isIPv6 } from 'node:net'
import { type Duplex, pipeline } from 'node:stream'
import { abortScope, onAbort } from '../../../util/abort.js'
import { isForbidden, isPrivate, toBareHost } from '../../../util/addresses.js'
import { RefusedAddress, resolveGuarded } from '../../../util/guarded-route.js'
import { selectProxy } from '../../../util/proxy.js'
import { errorCode, errorMessage } from '../../../util/text.js'
import type { CloudConfig } from '../../wire.js'
import { isListed, toPort } from '../allowed-hosts.js'
import type { SandboxOptions } from '../types.js'

const MAX_CONNECTIONS = 128
/** What `allow_package_managers` adds. */
const REGISTRIES = `pypi.org files.pythonhosted.org registry.npmjs.org registry.yarnpkg.com crates.io index.crates.io
  static.crates.io rubygems.org index.rubygems.org proxy.golang.org sum.golang.org repo.maven.apache.org repo1.maven.org
  deb.debian.org archive.ubuntu.com security.ubuntu.com`.split(/\s+/)

type ProxyOptions = Pick<SandboxOptions, 'allowsPrivateNetwork' | 'env'> & Pick<CloudConfig, 'networking'>

/** Its connections end with the sandbox, where they all begin. */
export function createProxy(options: ProxyOptions): Server {
  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    forward(incoming, response, options).catch((error: unknown) => {
      if (response.headersSent) response.destroy()
      else response.writeHead(toStatus(error), { connection: 'close' }).end(explain(error))
    })
  })
  server.on('connect', ({ url }: IncomingMessage, client: Duplex, head: Buffer) => {
    client.on('error', () => {})
    tunnel(url ?? '', client, head, options).catch((error: unknown) => {
      client.resume().end(`HTTP/1.1 ${toStatus(error)} Not connected\r\n\r\n${explain(error)}`)
    })
  })
  server.maxConnections = MAX_CONNECTIONS
  // A connection that cannot be accepted fails in the sandbox, and must not end the server.
  return server.on('error', () => {})
}

async function tunnel(target: string, client: Duplex, head: Buffer, options: ProxyOptions): Promise<void> {
  const socket = await dial(new URL(`https://${target}`), client, options)
  client.write('HTTP/1.1 200 Connected\r\n\r\n')
  socket.write(head)
  pipeline(client, socket, client, () => {})
}

async function forward(incoming: IncomingMessage, response: ServerResponse, options: ProxyOptions): Promise<void> {
  const url = new URL(incoming.url ?? '')
  if (url.protocol !== 'http:') throw new RefusedAddress(`${url.protocol} needs a tunnel.`)
  const socket = await dial(url, response, options)
  const { 'proxy-connection': _, 'proxy-authorization': __, ...given } = incoming.headers
  // A Host of the command's choice could name another site at the same address.
  const headers = { ...given, host: url.host, connection: 'close' }
  const path = url.pathname + url.search
  const outgoing = request({ method: incoming.method, path, headers, createConnection: () => socket })
  incoming.pipe(outgoing).on('error', () => {})
  const [answer] = (await once(outgoing, 'response')) as [IncomingMessage]
  pipeline(answer, response.writeHead(answer.statusCode as number, answer.rawHeaders), () => {})
}

/** Opens a connection that lasts no longer than `client`. */
async function dial(url: URL, client: Duplex | ServerResponse, options: ProxyOptions): Promise<Duplex> {
  const { networking, allowsPrivateNetwork, env } = options
  const { signal, abort } = abortScope()
  client.once('close', abort)
  // This comes first, because a lookup alone can carry data out.
  if (networking.type === 'limited') {
    const hosts = [...networking.allowed_hosts, ...(networking.allow_package_managers ? REGISTRIES : [])]
    if (!isListed(url, hosts)) throw new RefusedAddress(`${url.host} is not among the environment's allowed_hosts.`)
  }
  const { address, lookup } = await resolveGuarded(url.hostname, {
    isRefused: allowsPrivateNetwork ? isForbidden : isPrivate,
  })
  signal.throwIfAborted()
  const proxy = selectProxy(url, env)
  const port = toPort(url)
  if (proxy) return dialThrough(new URL(proxy), `${isIPv6(address) ? `[${address}]` : address}:${port}`, signal)
  const socket = connect({ host: toBareHost(url.hostname), port, lookup, signal, allowHalfOpen: true })
  await once(
    socket.on('error', () => {}),
    'connect',
  )
  return socket
}

/** The server's own proxy is asked for the address that was checked, and not for the name. */
async function dialThrough(proxy: URL, target: string, signal: AbortSignal): Promise<Duplex> {
  const credentials = Buffer.from(decodeURIComponent(`${proxy.username}:${proxy.password}`)).toString('base64')
  const headers = { host: target, ...(proxy.username && { 'proxy-authorization': `Basic ${credentials}` }) }
  const send = proxy.protocol === 'https:' ? secureRequest : request
  const asking = send(proxy.origin, { method: 'CONNECT', path: target, headers, agent: false, signal }).end()
  const [{ statusCode }, socket, head] = await once(
    asking.on('error', () => {}),
    'connect',
  )
  socket.on('error', () => {})
  onAbort(signal, () => socket.destroy())
  if (statusCode !== 200) throw new RefusedAddress(`The server's proxy answered with the status ${statusCode}.`)
  socket.unshift(head)
  return socket
}

function toStatus(error: unknown): number {
  return error instanceof RefusedAddress ? 403 : 502
}

/** Other errors' messages may name the server's proxy. */
function explain(error: unknown): string {
  return `${error instanceof RefusedAddress ? errorMessage(error) : `The connection failed (${errorCode(error) ?? 'no code'}).`}\n`
}
