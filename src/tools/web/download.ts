import { lookup } from 'node:dns'
import { once } from 'node:events'
import type { IncomingMessage } from 'node:http'
import { get } from 'node:https'
import { forbiddenHostError, guardLookup } from '../../ports/address-guard.js'
import { ToolError } from '../../ports/tool.js'
import { unlessAborted } from '../../util/abort.js'
import { isForbidden } from '../../util/addresses.js'
import { decompressBody } from '../../util/decompress.js'
import { guardRoute } from '../../util/guarded-route.js'
import type { Environment } from '../../util/objects.js'
import { DescriptorShare } from '../../util/open-files.js'
import { loadProxyAgent } from '../../util/proxy.js'
import { OriginPools } from '../../util/sockets.js'
import { VERSION } from '../../util/version.js'
import { normalizeUrl } from './address.js'

export const MAX_BYTES = 10 * 1024 * 1024
const MAX_REDIRECTS = 10
const REDIRECTS = new Set([301, 302, 303, 307, 308])

const HEADERS = {
  'user-agent': `agent-kernel/${VERSION}`,
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.8',
  'accept-encoding': 'gzip, br',
}

// Process-wide. Pages have sockets apart from the model's, so that slow sites hold up no request to it.
const sockets = new DescriptorShare(1 / 16)
const origins = new OriginPools(1 / 32)

interface Network {
  env: Environment
  blockPrivateNetwork: boolean
}

export interface Download {
  /** After redirects. */
  url: URL
  code: number
  codeText: string
  contentType: string
  /** Empty unless the status is a success. */
  body: Buffer
  /** The body went on past `MAX_BYTES`. */
  isCut: boolean
  /** Where a redirect to another host points. It is not followed, since that host needs a permission of its own. */
  elsewhere?: string
}

/** Downloads once there is room. Neither one query nor one site can take all of it. */
export function queueDownload(url: URL, network: Network, owner: unknown, signal: AbortSignal): Promise<Download> {
  return origins.run(url, () => sockets.run(() => download(url, network, signal), owner, signal), owner, signal)
}

async function download(start: URL, network: Network, signal: AbortSignal): Promise<Download> {
  let url = start
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const response = await request(url, network, signal)
    const { statusCode: code = 0, statusMessage: codeText = '', headers } = response
    const answer = { url, code, codeText, contentType: headers['content-type'] ?? '', body: Buffer.of(), isCut: false }
    try {
      if (code >= 200 && code < 300) return { ...answer, ...(await readBody(response)) }
      if (!REDIRECTS.has(code) || !headers.location) return answer
      // Node reads headers as Latin-1, and servers write them as UTF-8.
      const target = new URL(Buffer.from(headers.location, 'latin1').toString(), url)
      if (target.hostname !== url.hostname) return { ...answer, elsewhere: target.href }
      url = normalizeUrl(target.href)
    } finally {
      response.destroy()
    }
  }
  throw new ToolError(`${start} redirects more than ${MAX_REDIRECTS} times.`)
}

async function request(url: URL, network: Network, signal: AbortSignal): Promise<IncomingMessage> {
  if (isForbidden(url.hostname)) throw forbiddenHostError(url.hostname)
  // Never the shared agent: a socket from its pool was opened without the guard.
  const route = network.blockPrivateNetwork
    ? await unlessAborted(guardRoute(url, network.env), signal)
    : { agent: (await loadProxyAgent(url, network.env)) ?? false, lookup: guardLookup(lookup) }
  const outgoing = get(url, { ...route, headers: HEADERS, signal })
  outgoing.on('error', () => {}) // Before the response `once` reports it, and afterwards the body does.
  const [response] = await once(outgoing, 'response', { signal })
  return response
}

async function readBody(response: IncomingMessage): Promise<Pick<Download, 'body' | 'isCut'>> {
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of decompressBody(response)) {
    chunks.push(chunk)
    size += chunk.length
    if (size > MAX_BYTES) break
  }
  return { body: Buffer.concat(chunks, Math.min(size, MAX_BYTES)), isCut: size > MAX_BYTES }
}
