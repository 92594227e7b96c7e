import type { McpServerConfig, McpServerMatcher, Settings } from '../../api/index.js'
import { textPattern } from '../../permissions/wildcard.js'

/** Whether `allowedMcpServers` and `deniedMcpServers` let a server start. A denial wins. */
export function isServerAllowed(name: string, config: McpServerConfig, settings: Settings): boolean {
  const { allowedMcpServers: allowed, deniedMcpServers: denied = [] } = settings
  if (denied.some((matcher) => matcher.serverName === name || matchesTarget(matcher, config))) return false
  if (!allowed) return true
  // Anyone can give a server any name, so a name is not enough where the list says what may run or be reached.
  const pinned = allowed.filter(
    ({ serverCommand, serverUrl }) => ('command' in config && serverCommand) || ('url' in config && serverUrl),
  )
  if (pinned.length > 0) return pinned.some((matcher) => matchesTarget(matcher, config))
  return allowed.some(({ serverName }) => serverName === name)
}

function matchesTarget({ serverCommand, serverUrl }: McpServerMatcher, config: McpServerConfig): boolean {
  if ('command' in config) {
    const { command, args = [] } = config
    return (
      serverCommand?.length === args.length + 1 && [command, ...args].every((word, at) => word === serverCommand[at])
    )
  }
  return 'url' in config && serverUrl !== undefined && matchesUrl(serverUrl, config.url)
}

/** `*` in the pattern is any text, and a pattern without a path takes every path. */
export function matchesUrl(pattern: string, address: string): boolean {
  if (!URL.canParse(address)) return false
  // The origin is matched by itself, or https://*.example.com/* would take https://elsewhere/.example.com/ too.
  const [, origin = pattern, path = '/*'] = /^([^/]*\/\/[^/]*)(\/.*)?$/.exec(pattern) ?? []
  const url = new URL(address)
  return textPattern(origin.toLowerCase())(url.origin) && textPattern(path)(url.pathname + url.search)
}
