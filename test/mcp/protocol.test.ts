import { pathToFileURL } from 'node:url'
import { calls } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'
import { Server } from './server.mjs'
import { callIn, httpServer, mcpToolsOf, mounted, remote, serve, stdio, text } from './support.js'

const ECHO = calls('mcp__s__echo')
const JSON_TYPE = { 'content-type': 'application/json' }
const answer = (response, spec, body) =>
  new Server(spec, (line) => response.writeHead(200, JSON_TYPE).end(line)).receive(body)

test('the newest protocol is offered first', async () => {
  const { url, seen } = await httpServer()
  await project().play([], mounted({ s: remote('http', url) }))
  expect(seen.slice(0, 2).map(({ body }) => body.method)).toEqual(['server/discover', 'initialize'])
})

test.each(['crash', 'hang'])('a stdio server that answers the offer with a %s still works', async (onDiscover) => {
  expect((await project().play([ECHO], mounted({ s: stdio({ onDiscover }) }))).failed).toEqual([false])
})

test('an HTTP server that answers the offer with a 500 still works', async () => {
  const { url } = await serve((_, response, body) => {
    if (body?.method === 'server/discover') return response.writeHead(500).end()
    return body?.id === undefined ? response.writeHead(body ? 202 : 405).end() : answer(response, {}, body)
  })
  expect((await project().play([ECHO], mounted({ s: remote('http', url) }))).failed).toEqual([false])
})

test('under the newest protocol arguments are repeated as headers, and a tool that asks for a bad one is left out', async () => {
  const asking = (name, header) => ({
    name,
    inputSchema: { type: 'object', properties: { a: { type: 'string', 'x-mcp-header': header } } },
  })
  const results = {
    'server/discover': { supportedVersions: ['2026-07-28'], capabilities: { tools: {} } },
    'tools/list': { tools: [asking('good', 'Region'), asking('bad', 'two words')] },
    'tools/call': text('done'),
  }
  const { url, seen } = await serve((_, response, { id, method }) => {
    const result = { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...results[method] }
    response.writeHead(200, JSON_TYPE).end(JSON.stringify({ jsonrpc: '2.0', id, result }))
  })
  const options = mounted({ s: remote('http', url) })
  const { model } = await project().play([calls('mcp__s__good', { a: 'west' })], options)
  expect(mcpToolsOf(model.requests[0])).toEqual(['mcp__s__good'])
  expect(options.stderr.lines.join()).toContain('x-mcp-header')
  expect(seen.at(-1).headers['mcp-param-region']).toBe('west')
})

test('a 400 gets a new session if the old one is gone, and not if only the call was bad', async () => {
  const { url, sessions, seen } = await httpServer({ unknownSession: 400, tools: ['echo', 'bad'] })
  const countSessions = () => seen.filter(({ body }) => body?.method === 'initialize').length
  const chat = project().chat([], mounted({ s: remote('http', url) }))
  expect([(await callIn(chat, calls('mcp__s__bad'))).isError, countSessions()]).toEqual([true, 1])
  sessions.clear()
  expect([(await callIn(chat, ECHO)).isError, countSessions()]).toEqual([false, 2])
})

test('the roots are the working directories', async () => {
  const { play, cwd, home } = project()
  const options = { ...mounted({ s: stdio({ tools: ['roots'] }) }), additionalDirectories: [home] }
  const { results } = await play([calls('mcp__s__roots')], options)
  expect(JSON.parse(results[0].text).roots.map(({ uri }) => uri)).toEqual(
    [cwd, home].map((each) => pathToFileURL(each).href),
  )
})

test.each(['.', '/mounted/in/a/container', '~/notes'])(
  'a server that is given the folder %s gets no roots',
  async (folder) => {
    const { results } = await project().play(
      [calls('mcp__s__roots')],
      mounted({ s: stdio({ tools: ['roots'] }, folder) }),
    )
    expect(JSON.parse(results[0].text)).toMatchObject({ code: -32601 })
  },
)

test.each([
  ['says more', ['Open until six'], { n: 1 }, ['{"n":1}', 'Open until six']],
  ['is the same JSON', ['{\n  "n": 1\n}'], { n: 1 }, ['{"n":1}']],
  ['is what it wraps', ['a', '{"n": 1}'], { result: ['a', { n: 1 }] }, ['{"result":["a",{"n":1}]}']],
])('beside structuredContent, text that %s', async (_, texts, structuredContent, shown) => {
  const result = { content: texts.map((text) => ({ type: 'text', text })), structuredContent }
  const { url } = await httpServer({ tools: ['returns'] })
  const { results } = await project().play([calls('mcp__s__returns', { result })], mounted({ s: remote('http', url) }))
  expect(results[0].text).toBe(shown.join('\n'))
})
