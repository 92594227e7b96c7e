import type { LookupAddress } from 'node:dns'
import { lookup } from 'node:dns/promises'
import type { RequestOptions } from 'node:http'
import type { LookupFunction } from 'node:net'
import { isPrivate, toBareHost } from './addresses.js'
import type { Environment } from './objects.js'
import { selectProxy } from './proxy.js'

export class RefusedAddress extends Error {}

export interface RouteGuard {
  isRefused?: (host: string) => boolean
  resolve?: (hostname: string) => Promise<LookupAddress[]>
}

/** Rejects if any address of the host is refused. The result resolves every name to the addresses that were checked. */
export async function resolveGuarded(
  host: string,
  { isRefused = isPrivate, resolve = (name) => lookup(name, { all: true }) }: RouteGuard,
): Promise<{ address: string; lookup: LookupFunction }> {
  const found = isRefused(host) ? [] : await resolve(toBareHost(host))
  // A proxy, which is given only one, may have no route for IPv6.
  const first = found.find(({ family }) => family === 4) ?? found[0]
  if (!first || found.some(({ address }) => isRefused(address))) {
    throw new RefusedAddress(`${host} is on a private network, which is blocked.`)
  }
  return {
    address: first.address,
    lookup: (_name, { all }, callback) =>
      process.nextTick(() => (all ? callback(null, found) : callback(null, first.address, first.family))),
  }
}

/**
 * Options for node:http(s) that keep a request off private networks. The name is resolved once, so that it cannot
 * change its address after the check, and a proxy is asked for a tunnel to that address.
 */
export async function guardRoute(url: URL, env: Environment, guard: RouteGuard = {}): Promise<RequestOptions> {
  const { address, lookup } = await resolveGuarded(url.hostname, guard)
  const proxy = selectProxy(url, env)
  // Never a shared agent: a socket from its pool was opened without the guard.
  if (!proxy) return { agent: false, lookup }
  const agent = new (await import('https-proxy-agent')).HttpsProxyAgent(proxy)
  agent.protocol = url.protocol
  const connect = agent.connect.bind(agent)
  const servername = address === toBareHost(url.hostname) ? undefined : url.hostname
  agent.connect = (request, options) => connect(request, { ...options, host: address, ...{ servername } })
  return { agent }
}
