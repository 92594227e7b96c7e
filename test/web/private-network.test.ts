// Every address here is on loopback.
import { once } from 'node:events'
import { get } from 'node:https'
import { calls } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { guardRoute } from '../../src/util/guarded-route.js'
import { httpServer, mounted, remote } from '../mcp/support.js'
import { project } from '../support/index.js'
import { tunnelTo } from '../support/listen.js'
import { site } from './site.js'

test.each([false, true])('blockPrivateNetwork keeps WebFetch off loopback (with a proxy: %s)', async (hasProxy) => {
  const { port, hits } = await site({ '/': 'text' })
  const proxy = await tunnelTo(port)
  const { play, env } = project()
  const fetches = ['127.0.0.1', '2130706433', '[::ffff:127.0.0.1]'].map((host) =>
    calls('WebFetch', { url: `https://${host}:${port}/`, prompt: 'What?' }),
  )
  const options = { allowedTools: ['WebFetch'], env: { ...env, HTTPS_PROXY: hasProxy ? proxy.url : '' } }
  const { results } = await play(fetches, { ...options, blockPrivateNetwork: true })
  expect(results.map(({ text }) => text)).toEqual(Array(3).fill(expect.stringContaining('private network')))
  expect([hits, proxy.tunnels]).toEqual([[], []])
})

test.each(['http', 'sse'])('and an %s MCP server, even if another query has a socket open to it', async (type) => {
  const { port, seen } = await httpServer()
  const url = `http://localhost:${port}/mcp/`
  const { init: open } = await project().play([], mounted({ s: remote('http', url) }))
  const before = seen.length
  const options = mounted({ s: remote(type, url) })
  const { init: blocked } = await project().play([], { ...options, blockPrivateNetwork: true })
  expect([open.mcp_servers[0].status, blocked.mcp_servers[0].status]).toEqual(['connected', 'failed'])
  expect([options.stderr.lines.join(), seen.length]).toEqual([expect.stringContaining('private network'), before])
})

test.each([false, true])(
  'a request goes to the checked address under its name (with a proxy: %s)',
  async (hasProxy) => {
    const { port } = await site({
      '/': (response) => response.end(response.req.headers.host + response.socket.servername),
    })
    const proxy = await tunnelTo(port)
    const url = new URL(`https://site.localhost:${port}/`)
    const guard = { isRefused: () => false, resolve: async () => [{ address: '127.0.0.1', family: 4 }] }
    const route = await guardRoute(url, hasProxy ? { HTTPS_PROXY: proxy.url } : {}, guard)
    const [response] = await once(get(url, route), 'response')
    expect((await response.toArray()).join('')).toBe(url.host + url.hostname)
    expect(proxy.tunnels).toEqual(hasProxy ? [`127.0.0.1:${port}`] : [])
  },
)
