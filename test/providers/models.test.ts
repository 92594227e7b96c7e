import { anthropic, openaiCompatible } from 'agent-kernel/providers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { withoutSecrets } from '../../src/config/variables/secrets.js'
import { providerFromEnv } from '../../src/providers/from-env.js'
import { attempt, failureOf } from './run.js'
import { answer, KEY, SSE, server, sse } from './servers.js'

const LOCAL = { ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' }
const [BEDROCK, VERTEX] = [
  { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'us-east-1' },
  { CLAUDE_CODE_USE_VERTEX: 'true' },
]

test.each([
  [{}, undefined, 'claude-opus-5-6', 1_000_000, 4],
  [{ ANTHROPIC_MODEL: 'Sonnet ' }, undefined, 'claude-sonnet-5-6', 1_000_000, 2],
  [{ ANTHROPIC_DEFAULT_HAIKU_MODEL: 'claude-haiku-4-5-20251001' }, 'haiku', 'claude-haiku-4-5-20251001', 200_000, 1],
  [{}, 'claude-sonnet-4-6[1m]', 'claude-sonnet-4-6', 1_000_000, 3],
  [{}, 'claude-opus-5-20260101', 'claude-opus-5-20260101', 1_000_000, 5],
  [{}, 'claude-opus-5-9', 'claude-opus-5-9', 1_000_000, undefined],
  [{}, 'constructor', 'constructor', 1_000_000, undefined],
  [LOCAL, 'anthropic/claude-sonnet-4.6', 'anthropic/claude-sonnet-4.6', 200_000, 3],
  [LOCAL, 'qwen3', 'qwen3', 128_000, undefined],
  [{ ...LOCAL, AGENT_KERNEL_CONTEXT_WINDOW: '8000', AGENT_KERNEL_PRICE: '0, 0' }, 'qwen3', 'qwen3', 8000, 0],
  [BEDROCK, 'sonnet', 'us.anthropic.claude-sonnet-5-6', 1_000_000, 2],
  [BEDROCK, 'claude-haiku-4-5', 'us.anthropic.claude-haiku-4-5-20251001-v1:0', 200_000, 1],
  [BEDROCK, 'eu.anthropic.claude-sonnet-4-6', 'eu.anthropic.claude-sonnet-4-6', 200_000, 3],
  [BEDROCK, 'claude-sonnet-4-20250514', 'us.anthropic.claude-sonnet-4-20250514-v1:0', 200_000, 3],
  [VERTEX, 'claude-haiku-4-5-20251001', 'claude-haiku-4-5@20251001', 200_000, 1],
])('with %j, %s is %s', (env, name, id, contextWindow, inputRate) => {
  const model = providerFromEnv(env).model(name)
  expect([model.id, model.contextWindow, model.price?.input]).toEqual([id, contextWindow, inputRate])
  expect(model.maxOutputTokens).toBeLessThanOrEqual(contextWindow / 4)
})

test("on a server without Claude the aliases mean the query's model, and nothing of Claude's is offered", () => {
  const provider = providerFromEnv(LOCAL, 'qwen3')
  expect(provider.model('haiku').id).toBe('qwen3')
  expect(provider.models().map(({ resolvedModel }) => resolvedModel)).toEqual(['qwen3'])
  expect(provider.features).toEqual({ deferredTools: false, toolSearchByDefault: false, webSearch: false })
  expect(providerFromEnv({ ...LOCAL, AGENT_KERNEL_PROFILE: 'claude' }, 'qwen3').features.webSearch).toBe(true)
})

test("tool search is on by default only at Anthropic's own address", () => {
  expect([{}, LOCAL, VERTEX].map((env) => providerFromEnv(env).features.toolSearchByDefault)).toEqual([
    true,
    false,
    false,
  ])
})

test.each([
  [{ ANTHROPIC_BASE_URL: 'localhost:8080' }, /"localhost:8080" is not an http/],
  [
    { ANTHROPIC_CUSTOM_HEADERS: 'A: b\n\nsecret' },
    /^Line 3 of ANTHROPIC_CUSTOM_HEADERS is not of the form "Name: value"\.$/,
  ],
  [{ AGENT_KERNEL_PROVIDER: 'ollama' }, /one of openai-compatible, anthropic-compatible/],
  [{ AGENT_KERNEL_PROVIDER: 'openai-compatible' }, /AGENT_KERNEL_BASE_URL/],
  [{ AGENT_KERNEL_BASE_URL: 'http://127.0.0.1:1' }, /set AGENT_KERNEL_PROVIDER/],
  [{ AGENT_KERNEL_PROVIDER: 'OpenAI-compatible', AGENT_KERNEL_BASE_URL: 'http://127.0.0.1:1' }, /AGENT_KERNEL_MODEL/],
  [{ AGENT_KERNEL_CONTEXT_WINDOW: '32k' }, /AGENT_KERNEL_CONTEXT_WINDOW must be a number/],
  [{ AGENT_KERNEL_CONTEXT_WINDOW: '4096' }, /8000 or more/],
  [{ AGENT_KERNEL_PRICE: 'free' }, /AGENT_KERNEL_PRICE/],
  [{ ...BEDROCK, ...VERTEX }, /Both/],
])('%j is refused', (env, message) => {
  expect(() => providerFromEnv(env)).toThrow(message)
})

test('Claude needs a key before anything is sent, and a local model needs none', async () => {
  const { url, seen } = await server((_, response) => response.writeHead(200, SSE).end(sse(answer('ok'))))
  const provider = providerFromEnv({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: ' ' })
  expect(await failureOf(attempt(provider))).toMatchObject({
    fault: 'authentication',
    message: expect.stringMatching(/ANTHROPIC_API_KEY/),
  })
  expect(seen).toEqual([])
  expect(await attempt(provider, { model: 'qwen3' })).toHaveLength(6)
})

test('variables are read as they are really saved', async () => {
  const { url, seen } = await server((_, response) => response.writeHead(200, SSE).end(sse(answer('ok'))))
  const env = {
    ANTHROPIC_BASE_URL: `${url}/team/?v=1\r`,
    ANTHROPIC_AUTH_TOKEN: `${KEY}\r\n`,
    ANTHROPIC_CUSTOM_HEADERS: 'X-Team: a:b\r\n\r\nUser-Agent: mine\r\n',
    DISABLE_PROMPT_CACHING: '1',
  }
  await attempt(providerFromEnv(env))
  expect(seen[0].path).toBe('/team/v1/messages?v=1')
  expect(seen[0].headers).toMatchObject({ authorization: `Bearer ${KEY}`, 'x-team': 'a:b', 'user-agent': 'mine' })
  expect(seen[0].raw).not.toContain('cache_control')
})

test("Anthropic's key goes to no other server unasked", async () => {
  vi.stubEnv('ANTHROPIC_API_KEY', KEY)
  onTestFinished(() => vi.unstubAllEnvs())
  const { url, seen } = await server((_, response) => response.writeHead(500).end())
  const env = { ANTHROPIC_API_KEY: KEY, AGENT_KERNEL_BASE_URL: url, AGENT_KERNEL_MODEL: 'm' }
  const providers = [
    anthropic({ baseURL: url, model: 'm' }),
    openaiCompatible({ baseURL: url, model: 'm' }),
    ...['openai-compatible', 'anthropic-compatible'].map((name) =>
      providerFromEnv({ ...env, AGENT_KERNEL_PROVIDER: name }),
    ),
  ]
  for (const provider of providers) await failureOf(attempt(provider))
  expect(seen).toHaveLength(4)
  expect(JSON.stringify(seen.map(({ headers }) => headers))).not.toContain(KEY)
})

test("a child's environment keeps a cloud's credentials unless they pay for the model", () => {
  const env = { PATH: '/bin', ANTHROPIC_API_KEY: 'a', AGENT_KERNEL_API_KEY: 'b', AWS_SECRET_ACCESS_KEY: 'c' }
  expect(withoutSecrets(env)).toEqual({ PATH: '/bin', AWS_SECRET_ACCESS_KEY: 'c' })
  expect(withoutSecrets({ ...env, ...BEDROCK })).toEqual({ PATH: '/bin', ...BEDROCK })
})
