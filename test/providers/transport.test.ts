import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { anthropic } from 'agent-kernel/providers'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { selectProxy } from '../../src/util/proxy.js'
import { project } from '../support/index.js'
import { forwardTo, tunnelTo } from '../support/listen.js'
import { attempt, failureOf, runOn } from './run.js'
import { answer, KEY, SSE, server, sse } from './servers.js'

const whole = sse(answer('héllo 🙂'))

async function against(handle, options = {}) {
  const { url, seen } = await server(handle)
  return { seen, provider: anthropic({ baseURL: url, apiKey: KEY, ...options }) }
}

describe.each([
  ['kept-alive connections', undefined],
  ['a custom fetch', fetch],
])('over %s', (_, fetch) => {
  const failure = async (handle, options = {}) =>
    failureOf(attempt((await against(handle, { fetch, ...options })).provider))

  test('a server that sends no headers is given up on', async () => {
    const error = await failure(() => {}, { timeoutMs: 50 })
    expect(error).toMatchObject({
      fault: 'connection',
      retryable: true,
      message: expect.stringContaining('API_TIMEOUT_MS'),
    })
  })

  test.each([
    ['is held open', (response) => response.write(whole)],
    ['is dropped', (response) => response.write(whole, () => response.socket.end())],
  ])('a whole reply stands although its connection %s', async (_, finish) => {
    const { provider } = await against((_, response) => finish(response.writeHead(200, SSE)), { fetch })
    expect(await attempt(provider)).toEqual(answer('héllo 🙂'))
  })

  test('a web page is not taken for a reply', async () => {
    const error = await failure((_, response) =>
      response.writeHead(200, { 'content-type': 'text/html' }).end('<p>Log in'),
    )
    expect(error).toMatchObject({ retryable: false, message: expect.stringMatching(/text\/html.*base URL/) })
  })

  test('a redirect does not take the key along', async () => {
    const elsewhere = await server((_, response) => response.end())
    const error = await failure((_, response) => response.writeHead(307, { location: elsewhere.url }).end())
    expect(error.message).toMatch(/HTTP 307.*Redirects are not followed/)
    expect(elsewhere.seen).toEqual([])
  })

  test('an event that is not JSON, or has no end, is a malformed stream', async () => {
    expect((await failure((_, response) => response.writeHead(200, SSE).end('data: {oops\n\n'))).message).toMatch(
      /malformed.*\{oops/,
    )
    const endless = (_, response) => response.writeHead(200, SSE).write(`data: ${'x'.repeat(17 * 2 ** 20)}`)
    expect((await failure(endless)).message).toMatch(/more than 16 MiB/)
  })

  test('only the start of an endless error is read', async () => {
    const error = await failure((_, response) => response.writeHead(500).write('x'.repeat(2 ** 20)))
    expect([error.status, error.message.length < 3000]).toEqual([500, true])
  })
})

test('a stream reads the same however it is split, with any line ends, comments and pings', async () => {
  const reads = fc.asyncProperty(fc.constantFrom('\n', '\r\n'), fc.integer({ min: 1, max: 40 }), async (end, size) => {
    const bytes = Buffer.from(`: hello\n\n${sse([{ type: 'ping' }])}${whole}`.replaceAll('\n', end))
    const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      bytes.subarray(i * size, (i + 1) * size),
    )
    const fetch = async () => new Response(ReadableStream.from(pieces), { headers: SSE })
    expect(await attempt(anthropic({ baseURL: 'http://127.0.0.1:1', fetch }))).toEqual(answer('héllo 🙂'))
  })
  await fc.assert(reads, { seed: 1, numRuns: 30 })
})

test('a kept connection that the server has dropped costs no attempt, but a new one that is dropped does', async () => {
  const drops = [false, true, false, true, true]
  const { provider, seen } = await against(({ socket }, response) =>
    drops.shift() ? socket.destroy() : response.writeHead(200, SSE).end(whole),
  )
  await attempt(provider)
  expect(await attempt(provider)).toHaveLength(6)
  expect(await failureOf(attempt(provider))).toMatchObject({ fault: 'connection' })
  expect(seen).toHaveLength(5)
})

test.runIf(process.platform === 'linux')('more requests than there are descriptors wait their turn', async () => {
  const { url, seen } = await server((_, response) => response.writeHead(200, SSE).end(whole))
  const program = `import { anthropic } from 'agent-kernel/providers'
    const provider = anthropic({ baseURL: '${url}', model: 'm' })
    const { signal } = new AbortController()
    const request = { model: provider.model(), maxTokens: 9, system: [], tools: [], messages: [], signal }
    await Promise.all(Array.from({ length: 1500 }, () => provider.stream(request, () => {})))`
  const limited = 'ulimit -n 1024 && exec "$0" --input-type=module -e "$1"'
  await promisify(execFile)('sh', ['-c', limited, process.execPath, program])
  expect(seen).toHaveLength(1500)
  expect(new Set(seen.map(({ socket }) => socket)).size).toBeLessThanOrEqual(384)
})

test('a key that cannot be a header fails once, unshown', async () => {
  const { provider } = await against(() => {}, { apiKey: `${KEY}\n${KEY}` })
  const error = await failureOf(attempt(provider))
  expect([error.retryable, error.message.includes(KEY)]).toEqual([false, false])
  expect(error.message).toMatch(/stray characters/)
})

test.each([
  [400, { error: { message: 'prompt is too long: 210000 tokens > 200000 maximum' } }, 'too_long'],
  [400, { message: 'Input is too long for requested model.' }, 'too_long'],
  [400, { error: { message: 'input length and `max_tokens` exceed context limit' } }, 'too_long'],
  [400, { error: { message: 'too much', code: 'context_length_exceeded' } }, 'too_long'],
  [400, { error: { message: 'request (9000 tokens) exceeds the available context size (8192 tokens)' } }, 'too_long'],
  [413, 'Request Entity Too Large', 'too_long'],
  [400, { error: { message: 'no', details: { error_code: 'image_dimensions_too_large' } } }, 'bad_media'],
  [400, { error: { message: 'Could not process image' } }, 'bad_media'],
  [500, { error: { message: 'image input is not supported - hint: provide the mmproj' } }, 'bad_media'],
  [400, { error: { message: 'messages.1: Invalid `signature` in `thinking` block' } }, 'stale_thinking'],
  [429, { error: { message: 'no', details: { error_code: 'enforced_spend_limit_reached' } } }, 'billing'],
  [429, { error: { message: 'no', type: 'insufficient_quota' } }, 'billing'],
  [400, { message: 'The provided model identifier is invalid.' }, 'model_not_found'],
  [403, [{ error: { code: 403, message: 'Permission denied' } }], 'authentication'],
  [422, { detail: [{ msg: 'field required' }] }, 'invalid_request'],
  [408, '', 'server'],
  [502, '<html>Bad Gateway</html>', 'server'],
])('HTTP %i with %j is %s', async (status, body, fault) => {
  const { provider } = await against((_, response) => response.writeHead(status).end(JSON.stringify(body)))
  expect(await failureOf(attempt(provider))).toMatchObject({ status, fault, retryable: fault === 'server' })
})

test.each([
  [{ 'retry-after': '2' }, { retryAfterMs: 2000 }],
  [{ 'retry-after': '2', 'retry-after-ms': '1500' }, { retryAfterMs: 1500 }],
  [{ 'retry-after': 'Wed, 21 Oct 2015 07:28:00 GMT' }, { retryAfterMs: 0 }],
  [{ 'x-should-retry': 'false' }, { retryAfterMs: undefined, retryable: false }],
])('a 429 with %j', async (headers, expected) => {
  const { provider } = await against((_, response) => response.writeHead(429, headers).end())
  expect(await failureOf(attempt(provider))).toMatchObject(expected)
})

describe('proxies', () => {
  test("requests go through the query's proxy, unless NO_PROXY excepts them", async () => {
    const target = await server((_, response) => response.writeHead(200, SSE).end(whole))
    const proxy = await forwardTo(new URL(target.url).port)
    const HTTP_PROXY = proxy.url.replace('//', '//me:p%40ss@')
    const env = { ANTHROPIC_BASE_URL: target.url, ANTHROPIC_API_KEY: KEY, HTTP_PROXY }

    await runOn(project(), { ...env, NO_PROXY: '127.0.0.1' })
    expect(proxy.requests).toEqual([])
    for (const _ of [1, 2]) expect((await runOn(project(), env)).result.result).toBe('héllo 🙂')
    const [first, second] = proxy.requests
    expect([first.url, second.url]).toEqual(Array(2).fill(`${target.url}/v1/messages`))
    expect(second.headers['proxy-authorization']).toBe(`Basic ${btoa('me:p@ss')}`)
    expect(second.socket).toBe(first.socket)
  })

  test('a path that starts with two slashes stays on its host', async () => {
    const target = await server((_, response) => response.writeHead(200, SSE).end(whole))
    const proxy = await tunnelTo(new URL(target.url).port)
    await runOn(project(), { ANTHROPIC_BASE_URL: `${target.url}//a`, ANTHROPIC_API_KEY: KEY, HTTP_PROXY: proxy.url })
    expect([proxy.tunnels, target.seen[0].path]).toEqual([[new URL(target.url).host], '//a/v1/messages'])
  })

  test.each([
    ['https://api.example.test', {}, true],
    ['http://api.example.test', {}, false],
    ['https://localhost:8080', {}, false],
    ['https://api.example.test', { NO_PROXY: '*' }, false],
    ['https://api.example.test', { no_proxy: 'a.test, .Example.test' }, false],
    ['https://api.example.test', { NO_PROXY: 'example.test:443' }, false],
    ['https://api.example.test', { NO_PROXY: 'example.test:8443,ample.test,' }, true],
  ])('%s with %j uses HTTPS_PROXY: %s', (url, env, isProxied) => {
    expect(selectProxy(new URL(url), { HTTPS_PROXY: 'proxy.test:3128', ...env })).toBe(
      isProxied ? 'http://proxy.test:3128' : undefined,
    )
  })
})
