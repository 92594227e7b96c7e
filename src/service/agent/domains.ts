// The lists of hosts that an agent or an environment may have.
import { isListed } from '../sandbox/allowed-hosts.js'
import type { CloudConfig, ToolsetConfig } from '../wire.js'

interface DomainDecision {
  refusal?: string
  updatedInput?: Record<string, unknown>
}

const isWithin = (host: string, domains: string[]): boolean =>
  domains.some((domain) => host === domain || host.endsWith(`.${domain}`))

const toHostname = (url: unknown): string => URL.parse(String(url))?.hostname.replace(/\.$/, '') ?? ''

/** WebFetch follows no redirect to another host, so checking the call's address is enough. */
export function applyDomainLists(config: ToolsetConfig | undefined, input: Record<string, unknown>): DomainDecision {
  if (config?.name !== 'web_fetch' && config?.name !== 'web_search') return {}
  const { allowed_domains: allowed, blocked_domains: blocked } = config
  if (!allowed && !blocked) return {}
  if (config.name === 'web_search') {
    return {
      updatedInput: { query: input.query, ...(allowed ? { allowed_domains: allowed } : { blocked_domains: blocked }) },
    }
  }
  const host = toHostname(input.url)
  if (allowed && !isWithin(host, allowed)) return { refusal: `This agent may fetch only from ${allowed.join(', ')}.` }
  return blocked && (!host || isWithin(host, blocked)) ? { refusal: `This agent may not fetch from ${host}.` } : {}
}

export function allowsMcpServer({ networking }: CloudConfig, url: string): boolean {
  return (
    networking.type === 'unrestricted' ||
    networking.allow_mcp_servers ||
    isListed(new URL(url), networking.allowed_hosts)
  )
}
