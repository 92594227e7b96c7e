import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { calls } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { project, until } from '../support/index.js'
import { forwardTo } from '../support/listen.js'
import { callIn, httpServer, mcpToolsOf, mounted, remote, serve, sseServer, text } from './support.js'

describe.each([
  ['HTTP with JSON', 'http', httpServer],
  ['HTTP with streams', 'http', (spec) => httpServer({ ...spec, streams: true })],
  ['SSE', 'sse', sseServer],
  ['SSE, where HTTP was asked for', 'http', sseServer],
])('%s', (_, type, start) => {
  test('carries calls, with the headers on every request', async () => {
    const { url, seen } = await start()
    const options = mounted({ s: remote(type, url, { headers: { 'X-Team': 'blue' } }) })
    const { results } = await project().play([calls('mcp__s__echo', { word: 'é' })], options)
    expect(results[0].text).toBe('echo got {"word":"é"}')
    expect(new Set(seen.map(({ headers }) => headers['x-team']))).toEqual(new Set(['blue']))
  })

  test('a connection that breaks fails its call, and not the next', async () => {
    const { url } = await start({ tools: ['drop', 'echo'] })
    const { failed } = await project().play(
      [calls('mcp__s__drop'), calls('mcp__s__echo')],
      mounted({ s: remote(type, url) }),
    )
    expect(failed).toEqual([true, false])
  })

  test('a refusal is reported with its status', async () => {
    const { url } = await serve((_, response) => response.writeHead(401).end('x'.repeat(100_000)))
    const options = mounted({ s: remote(type, url) })
    const { init } = await project().play([], options)
    expect(init.mcp_servers[0].status).toBe('failed')
    expect(options.stderr.lines.join()).toMatch(/^.{0,200}401.{0,1200}$/s)
  })
})

test('a token may end in a line break; a broken one is reported by the name of its header alone', async () => {
  const { url } = await httpServer()
  const withToken = (token) => remote('http', url, { headers: { Authorization: token } })
  const options = mounted({ good: withToken('dummy\r\n'), bad: withToken('dummy\nrest') })
  const { init } = await project().play([], options)
  expect(init.mcp_servers.map(({ status }) => status)).toEqual(['connected', 'failed'])
  expect(options.stderr.lines.join()).toContain('Authorization')
  expect(options.stderr.lines.join()).not.toContain('dummy')
})

test('a session that the server forgot is opened again, and the last is closed with the query', async () => {
  const { url, sessions } = await httpServer()
  const chat = project().chat([], mounted({ s: remote('http', url.slice(0, -1)) }))
  expect((await callIn(chat, calls('mcp__s__echo'))).isError).toBe(false)
  sessions.clear()
  expect([(await callIn(chat, calls('mcp__s__echo'))).isError, sessions.size]).toEqual([false, 1])
  await chat.end()
  await until(() => sessions.size === 0)
})

test("the query's proxy is used", async () => {
  const { play, env } = project()
  const { url, port } = await httpServer()
  const proxy = await forwardTo(port)
  const options = { ...mounted({ s: remote('http', url) }), env: { ...env, HTTP_PROXY: proxy.url } }
  expect((await play([calls('mcp__s__echo')], options)).failed).toEqual([false])
  expect(proxy.requests[0].url).toBe(url)
})

test('a server that speaks only the protocol of 2026-07-28 works', async () => {
  const make = () => {
    const server = new McpServer({ name: 'modern', version: '1' })
    server.registerTool('hello', {}, async () => text('hello'))
    return server
  }
  const handler = createMcpHandler(make, { legacy: 'reject' })
  const { url } = await serve(async ({ method, headers }, response, body) => {
    const answer = await handler.fetch(new Request(url, { method, headers, body: JSON.stringify(body) }))
    response.writeHead(answer.status, Object.fromEntries(answer.headers))
    for await (const chunk of answer.body ?? []) response.write(chunk)
    response.end()
  })
  const { results } = await project().play([calls('mcp__s__hello')], mounted({ s: remote('http', url) }))
  expect(results[0].text).toBe('hello')
  await handler.close()
})

test('a policy for a tool allows it, hides it, or asks in spite of an allow rule', async () => {
  const { url } = await httpServer({ tools: ['allow', 'deny', 'ask', 'plain'] })
  const tools = ['allow', 'deny', 'ask'].map((name) => ({ name, permission_policy: `always_${name}` }))
  const options = { mcpServers: { s: remote('http', url, { tools }) }, allowedTools: ['mcp__s__ask', 'mcp__s__deny'] }
  const { failed, model } = await project().play(
    ['allow', 'deny', 'ask', 'plain'].map((name) => calls(`mcp__s__${name}`)),
    options,
  )
  expect(failed).toEqual([false, true, true, true])
  expect(mcpToolsOf(model.requests[0])).not.toContain('mcp__s__deny')
})
