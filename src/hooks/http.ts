import { lookup } from 'node:dns'
import { once } from 'node:events'
import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import type { HookInput } from '../api/index.js'
import { forbiddenHostError, guardLookup } from '../ports/address-guard.js'
import type { HttpHook } from '../ports/project.js'
import type { Workspace } from '../ports/tool.js'
import { unlessAborted } from '../util/abort.js'
import { isForbidden } from '../util/addresses.js'
import { guardRoute } from '../util/guarded-route.js'
import type { Environment } from '../util/objects.js'
import { loadProxyAgent } from '../util/proxy.js'
import { MAX_OUTPUT_CHARS } from './output.js'

const MAX_HEADER_CHARS = 16_384

/** Posts the input, and resolves to the body of the response. A redirect is not followed. */
export async function postHook(
  hook: HttpHook,
  input: HookInput,
  { host, environment, blockPrivateNetwork }: Workspace,
  signal: AbortSignal,
): Promise<string> {
  const url = new URL(hook.url)
  if (isForbidden(url.hostname)) throw forbiddenHostError(url.hostname)
  // A header may carry only what a command hook could read: on another host, that is not the caller's environment.
  const { local } = await host.describe()
  const env = { ...(local && environment.inherited), ...environment.env }
  // Never the shared agent: a socket from its pool was opened without the guard.
  const route = blockPrivateNetwork
    ? await unlessAborted(guardRoute(url, environment.inherited), signal)
    : { agent: (await loadProxyAgent(url, environment.inherited)) ?? false, lookup: guardLookup(lookup) }
  const outgoing = (url.protocol === 'https:' ? https : http).request(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...expandHeaders(hook, env) },
    ...route,
    signal,
  })
  outgoing.on('error', () => {}) // Before the response `once` reports it, and afterwards the body does.
  outgoing.end(JSON.stringify(input))
  const [response] = await once(outgoing, 'response', { signal })
  return readBody(response).finally(() => response.destroy())
}

/** `$NAME` and `${NAME}` are empty unless the hook lists the name. */
function expandHeaders({ headers = {}, allowedEnvVars }: HttpHook, env: Environment): Record<string, string> {
  const allowed = new Set(allowedEnvVars)
  let room = MAX_HEADER_CHARS
  function counted(text: string): string {
    room -= text.length
    if (room < 0) throw new Error(`its headers are longer than ${MAX_HEADER_CHARS} characters`)
    return text
  }
  const expand = (template: string): string =>
    counted(template).replace(/\$(?:\{(\w+)\}|([A-Za-z_]\w*))/g, (_, braced, name = braced) =>
      allowed.has(name) ? counted(env[name] ?? '') : '',
    )
  return Object.fromEntries(Object.entries(headers).map(([name, template]) => [name, expand(template)]))
}

async function readBody(response: IncomingMessage): Promise<string> {
  const { statusCode = 0 } = response
  if (statusCode < 200 || statusCode >= 300) throw new Error(`its server answered with the status ${statusCode}`)
  let body = ''
  for await (const chunk of response.setEncoding('utf8')) {
    body += chunk
    if (body.length > MAX_OUTPUT_CHARS) throw new Error(`its answer is longer than ${MAX_OUTPUT_CHARS} characters`)
  }
  return body
}
