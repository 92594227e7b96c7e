// Every case names its credentials or puts the metadata service on loopback, so that nothing leaves the machine.
import { createHash } from 'node:crypto'
import { chmodSync } from 'node:fs'
import { createRequire } from 'node:module'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { providerFromEnv } from '../../src/providers/from-env.js'
import { project, systemMessages } from '../support/index.js'
import { attempt, failureOf, runOn } from './run.js'
import { answer, KEY, PROTOCOLS, server } from './servers.js'

const JSON_TYPE = { 'content-type': 'application/json' }
const ARN = 'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc'

/** `refuse` returns a status, a message and headers for a request that is not to be answered. */
async function service(name, refuse = () => undefined) {
  const protocol = PROTOCOLS[name]
  const { url, seen } = await server((request, response) => {
    const [status, message, headers] = refuse(request) ?? []
    if (status) return response.writeHead(status, { ...JSON_TYPE, ...headers }).end(JSON.stringify({ message }))
    response.writeHead(200, { 'content-type': protocol.type })
    for (const event of answer('ok')) response.write(protocol.write(event))
    response.end()
  })
  const place = project()
  const env = { ...protocol.env(url), HOME: place.home }
  const send = (more, request) => attempt(providerFromEnv({ ...env, ...more }), request).then(() => seen.at(-1))
  return { seen, place, env, send }
}

const listBetas = ({ body, headers }) => body.anthropic_beta ?? headers['anthropic-beta']?.split(',') ?? []

function stubEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
  onTestFinished(() => vi.unstubAllEnvs())
}

describe.each([
  ['anthropic', [], []],
  ['bedrock', ['tool-search-tool-2025-10-19'], []],
  ['vertex', ['tool-search-tool-2025-10-19'], ['web-search-2025-03-05']],
  ['foundry', ['advanced-tool-use-2025-11-20'], ['web-search-2025-03-05']],
])('%s', (name, toolSearchBetas, webSearchBetas) => {
  test('is asked for the text between tool calls, unless the user chose a display', async () => {
    const { send } = await service(name)
    const usual = await send()
    expect([usual.body.thinking.display, listBetas(usual)]).toEqual([
      'updates',
      ['thinking-display-updates-2026-08-18'],
    ])
    const chosen = await send({}, { thinking: { type: 'adaptive', display: 'omitted' } })
    expect([chosen.body.thinking.display, listBetas(chosen)]).toEqual(['omitted', []])
  })

  test('gets a deferred tool before the first search, and the betas that it needs', async () => {
    const { send } = await service(name)
    const tools = [{ name: 'ToolSearch', description: 'Finds tools.', input_schema: { type: 'object' } }]
    const sent = await send({}, { model: 'claude-sonnet-4-6', tools, defersTools: true })
    expect(sent.body.tools.map((tool) => tool.defer_loading)).toEqual([undefined, true])
    expect(listBetas(sent)).toEqual(toolSearchBetas)
    expect(listBetas(await send({}, { model: 'claude-sonnet-4-6', webSearch: {} }))).toEqual(webSearchBetas)
  })

  test('is never asked for more output than the model can give', async () => {
    const { send } = await service(name)
    const sent = await send(
      { CLAUDE_CODE_MAX_OUTPUT_TOKENS: '200000' },
      { model: 'claude-haiku-4-5', maxTokens: 200_000 },
    )
    expect([sent.body.max_tokens, sent.body.thinking.budget_tokens]).toEqual([64_000, 63_999])
  })
})

describe('a name that hides its model', () => {
  const side = { model: ARN, thinking: { type: 'disabled' }, effort: 'low' }

  test('is sent no form of thinking that the newest models refuse', async () => {
    const { send } = await service('bedrock')
    expect((await send({}, side)).body.thinking).toBeUndefined()
    const budget = { model: ARN, thinking: { type: 'enabled', budgetTokens: 4000 } }
    expect((await send({}, budget)).body.thinking.type).toBe('adaptive')
  })

  test('may be an older model, whose refusals are met once', async () => {
    const { seen, env } = await service('bedrock', ({ body }) => {
      if (body.thinking?.type === 'adaptive') return [400, 'adaptive thinking is not supported on this model']
      if (body.output_config) return [400, 'This model does not support the effort parameter.']
      if (body.max_tokens > 64_000) return [400, 'The maximum tokens you requested exceeds the model limit of 64000.']
    })
    const provider = providerFromEnv(env)
    const request = {
      model: ARN,
      thinking: { type: 'enabled', budgetTokens: 4000 },
      effort: 'high',
      maxTokens: 100_000,
    }
    await attempt(provider, request)
    expect(seen.at(-1).body).toMatchObject({ max_tokens: 64_000, thinking: { budget_tokens: 4000 } })
    await attempt(provider, request)
    await attempt(provider, side)
    expect(seen).toHaveLength(6)
  })

  test('a refusal that nothing cures is reported, and teaches nothing', async () => {
    let isRefusing = true
    const { seen, env } = await service('foundry', () => (isRefusing ? [400, 'No adaptive thinking.'] : undefined))
    const provider = providerFromEnv(env)
    expect((await failureOf(attempt(provider, { model: 'mine' }))).message).toContain('No adaptive thinking.')
    isRefusing = false
    await attempt(provider, { model: 'mine' })
    expect(seen.map(({ body }) => body.thinking?.type)).toEqual(['adaptive', 'enabled', undefined, 'adaptive'])
  })
})

test('a gateway that does not know the display beta is asked without it', async () => {
  const { send } = await service('anthropic', (request) =>
    listBetas(request).length ? [400, 'invalid beta flag'] : undefined,
  )
  expect((await send()).body.thinking).toEqual({ type: 'adaptive' })
})

test('the thinking budget holds while a spending limit lowers max_tokens', async () => {
  const replies = [calls('Glob', { pattern: '*' }), calls('Glob', { pattern: '*.ts' }), says('done')]
  const { model } = await project().run(replies, { model: 'claude-opus-4-5', maxBudgetUsd: 0.7 })
  const bodies = model.requests.map(({ body }) => body)
  expect(new Set(bodies.map((body) => body.max_tokens)).size).toBeGreaterThan(1)
  expect(bodies.map((body) => body.thinking.budget_tokens)).toEqual([16_384, 16_384, 16_384])
})

describe('an error has the id of its request', () => {
  test.each([
    ['anthropic', 'request-id'],
    ['bedrock', 'x-amzn-requestid'],
    ['foundry', 'apim-request-id'],
    ['openai-compatible', 'x-request-id'],
  ])('on %s', async (name, header) => {
    const { send } = await service(name, () => [429, 'Slow down', { [header]: 'req_1', 'x-should-retry': 'false' }])
    const error = await failureOf(send())
    expect(error).toMatchObject({ fault: 'rate_limit', status: 429, retryable: false })
    expect(error.message.match(/req_1/g)).toHaveLength(1)
  })

  test('in the middle of a stream too', async () => {
    const { write, type, env } = PROTOCOLS.anthropic
    const { url } = await server((_, response) => {
      response.writeHead(200, { 'content-type': type, 'request-id': 'req_2' })
      response.end(write({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }))
    })
    expect((await failureOf(attempt(providerFromEnv(env(url))))).message).toMatch(/Overloaded.*req_2/)
  })
})

describe('Bedrock', () => {
  test.each([
    ['us-west-2', 'us'],
    ['us-gov-west-1', 'us-gov'],
    ['EU-WEST-1', 'eu'],
    ['ap-northeast-1', 'jp'],
    ['ap-southeast-2', 'au'],
    ['ap-south-1', 'apac'],
    ['sa-east-1', 'global'],
  ])('in %s an alias is a profile of %s', (AWS_REGION, prefix) => {
    const env = { CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION }
    expect(providerFromEnv(env).model('sonnet').id).toBe(`${prefix}.anthropic.claude-sonnet-5-6`)
    expect(providerFromEnv({ ...env, ANTHROPIC_BEDROCK_REGION_PREFIX: 'global' }).model().id).toMatch(/^global\./)
  })

  test("the profile's region decides the signature and the geography, unless a variable names one", async () => {
    const { place, send } = await service('bedrock')
    place.write(
      '~/.aws/config',
      '[default]\r\nregion = ap-northeast-1\r\n\r\n[profile work]\r\nregion=eu-central-1 # HQ\r\n',
    )
    const findPlace = async (env) => {
      const { headers, path } = await send(env)
      return [headers.authorization.split('/')[2], path.split(/[/.]/)[2]]
    }
    expect(await findPlace({})).toEqual(['ap-northeast-1', 'jp'])
    expect(await findPlace({ AWS_PROFILE: 'work' })).toEqual(['eu-central-1', 'eu'])
    expect(await findPlace({ AWS_PROFILE: 'work', AWS_REGION: 'us-west-2' })).toEqual(['us-west-2', 'us'])
  })

  test("Identity Center is asked in its own region, and not at STS's address", async () => {
    const { place, send } = await service('bedrock')
    const roleCredentials = {
      accessKeyId: 'SSOID',
      secretAccessKey: KEY,
      sessionToken: 't',
      expiration: Date.now() + 3e6,
    }
    const portal = await server((_, response) =>
      response.writeHead(200, JSON_TYPE).end(JSON.stringify({ roleCredentials })),
    )
    const sts = await server((_, response) => response.writeHead(400).end())
    place.write(
      '~/.aws/config',
      '[default]\nsso_session = corp\nsso_account_id = 1\nsso_role_name = Dev\nregion = us-west-2\n' +
        `[sso-session corp]\nsso_region = eu-west-1\nsso_start_url = ${portal.url}\n`,
    )
    const token = { accessToken: 'dummy', expiresAt: new Date(Date.now() + 3e6) }
    place.write(`~/.aws/sso/cache/${createHash('sha1').update('corp').digest('hex')}.json`, token)
    stubEnv({ HOME: place.home })
    // With an address given, the region shows nowhere but in the client.
    const library = createRequire(import.meta.url).resolve('@aws-sdk/credential-providers')
    const asked = vi.spyOn(createRequire(library)('@aws-sdk/nested-clients/sso').SSOClient.prototype, 'send')
    onTestFinished(() => asked.mockRestore())

    const endpoints = { AWS_ENDPOINT_URL: portal.url, AWS_ENDPOINT_URL_STS: sts.url }
    const { headers } = await send({ AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '', ...endpoints })
    expect(headers.authorization).toMatch(/SSOID\/\d+\/us-west-2\//)
    expect(await asked.mock.contexts[0].config.region()).toBe('eu-west-1')
  })

  test.each([
    ["You don't have access to the model with the specified model ID.", true],
    ['User: dev is not authorized to perform: bedrock:InvokeModelWithResponseStream on resource: arn', true],
    ['The security token included in the request is invalid.', false],
    ["The request signature we calculated does not match. The Canonical String was 'POST\n/model/x'", false],
  ])('after the 403 %j, falling back is %s', async (message, fallsBack) => {
    const { place, env } = await service('bedrock', ({ path }) => (path.includes('opus') ? [403, message] : undefined))
    const { messages, result } = await runOn(place, env, { model: 'opus', fallbackModel: 'sonnet' })
    expect([systemMessages(messages, 'model_fallback').length > 0, result.is_error]).toEqual([fallsBack, !fallsBack])
  })
})

test('Foundry asks `az` before a managed identity, unless told not to', async () => {
  const expires_on = Math.floor(Date.now() / 1000) + 3600
  const identity = await server((_, response) => {
    response.writeHead(200, JSON_TYPE).end(JSON.stringify({ access_token: 'managed', expires_on, resource: 'r' }))
  })
  const { place, send } = await service('foundry')
  const az = place.write('bin/az', `#!/bin/sh\necho '${JSON.stringify({ accessToken: 'from-az', expires_on })}'\n`)
  chmodSync(az, 0o755)
  const elsewhere = { IDENTITY_ENDPOINT: undefined, MSI_ENDPOINT: undefined, IMDS_ENDPOINT: undefined }
  stubEnv({ ...elsewhere, AZURE_POD_IDENTITY_AUTHORITY_HOST: identity.url, PATH: place.path('bin') })
  const signIn = async (env) => (await send({ ANTHROPIC_FOUNDRY_API_KEY: '', ...env })).headers.authorization

  expect(await signIn()).toBe('Bearer from-az')
  expect(identity.seen).toEqual([])
  expect(await signIn({ AZURE_TOKEN_CREDENTIALS: 'prod' })).toBe('Bearer managed')
  place.write('bin/az', '#!/bin/sh\necho "Please run az login" >&2\nexit 1\n')
  expect(await signIn({ AZURE_TENANT_ID: 'another' })).toBe('Bearer managed')
})

test.each([
  ['rejects', () => Promise.reject(new Error('no list')), /returned a promise/],
  ['returns nothing', () => undefined, /returned no id/],
])('a provider whose model() %s gives an error result', async (_, model, message) => {
  const provider = { ...scriptedModel([]).options.provider, model }
  const { result, error } = await project().run([], { provider, fallbackModel: 'other' })
  expect(result).toMatchObject({ is_error: true, errors: [expect.stringMatching(message)] })
  expect(error.code).toBe('provider_failed')
})
