import type { Agent } from 'node:http'
import { trackIdleSockets } from './sockets.js'

type ProxyVariable = 'HTTPS_PROXY' | 'HTTP_PROXY' | 'NO_PROXY'
type ProxyVariables = { readonly [Name in ProxyVariable | Lowercase<ProxyVariable>]?: string }

const LOOPBACK = /(^|\/\/|@)(localhost|127(\.\d+){3}|\[::1\])(:\d+)?\/?$/
const MOST_POOLS = 64

/** The process's pools of connections, by protocol and proxy. */
const pools = new Map<string, Agent>()

/** The agent for node:http(s) that goes through the environment's proxy, if this address needs one. */
export async function loadProxyAgent(url: URL, variables: ProxyVariables): Promise<Agent | undefined> {
  const proxy = selectProxy(url, variables)
  if (!proxy) return undefined
  // Most proxies open tunnels only to port 443, so a plain request is handed to them whole. Not so one whose path
  // starts with two slashes, which the library would take for another host.
  const isTunnel = url.protocol === 'https:' || url.pathname.startsWith('//')
  const { HttpProxyAgent, HttpsProxyAgent } = await import('./proxy-agents.js')
  const ProxyAgent = isTunnel ? HttpsProxyAgent : HttpProxyAgent
  const route = `${url.protocol} ${isTunnel} ${proxy}`
  const known = pools.get(route)
  if (known) return known
  const keepAlive = pools.size < MOST_POOLS
  const agent = new ProxyAgent(proxy, { keepAlive })
  // Without this, the agent guesses the protocol from a stack trace.
  agent.protocol = url.protocol
  if (keepAlive) pools.set(route, trackIdleSockets(agent))
  return agent
}

/** The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` choose for an address. */
export function selectProxy(url: URL, variables: ProxyVariables): string | undefined {
  const isSecure = url.protocol === 'https:'
  const proxy = (
    isSecure ? variables.https_proxy || variables.HTTPS_PROXY : variables.http_proxy || variables.HTTP_PROXY
  )?.trim()
  // A proxy on another machine cannot reach this one's loopback.
  if (!proxy || (LOOPBACK.test(url.hostname) && !LOOPBACK.test(proxy))) return undefined
  const port = url.port || (isSecure ? '443' : '80')
  const exceptions = (variables.no_proxy || variables.NO_PROXY || '').toLowerCase().split(/[\s,]+/)
  if (exceptions.some((entry) => covers(entry, url.hostname, port))) return undefined
  return proxy.includes('://') ? proxy : `http://${proxy}`
}

function covers(entry: string, hostname: string, port: string): boolean {
  const domain = entry.replace(/^\*?\./, '')
  const names = [hostname, `${hostname}:${port}`]
  return entry === '*' || names.some((name) => name === domain || name === `[${domain}]` || name.endsWith(`.${domain}`))
}
