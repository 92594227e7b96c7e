// Every case names its credentials or turns the metadata services off, so that nothing leaves loopback.
import { createHash, createHmac } from 'node:crypto'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { buildUrl as foundryUrl } from '../../src/providers/clouds/foundry.js'
import { buildUrl as vertexUrl } from '../../src/providers/clouds/vertex.js'
import { providerFromEnv } from '../../src/providers/from-env.js'
import { project } from '../support/index.js'
import { attempt, failureOf } from './run.js'
import { answer, awsFrame, KEY, PROTOCOLS, SSE, server, sse } from './servers.js'

// Entra ID speaks only HTTPS, so its library is the one that is replaced.
vi.mock('@azure/identity', () => ({
  ClientSecretCredential: class {
    constructor(...given) {
      this.getToken = async (scope) => ({
        token: [...given.slice(0, 3), scope].join('|'),
        expiresOnTimestamp: Date.now() + 3e6,
      })
    }
  },
}))

const JSON_TYPE = { 'content-type': 'application/json' }
const frames = Buffer.concat(answer('ok').map(awsFrame))

describe('Bedrock', () => {
  async function bedrock(handle = (_, response) => response.end(frames)) {
    const { url, seen } = await server(handle)
    const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, ...env } = PROTOCOLS.bedrock.env(url)
    const place = project()
    const send = (more, request) => attempt(providerFromEnv({ ...env, HOME: place.home, ...more }), request)
    const signer = () => seen.at(-1).headers.authorization.match(/Credential=(\w+)/)[1]
    return { url, seen, place, send, signer }
  }
  const keys = { AWS_ACCESS_KEY_ID: 'DUMMYID', AWS_SECRET_ACCESS_KEY: KEY }

  test('the signature covers the body and a path with an ARN in it, and betas go in the body', async () => {
    const { seen, send } = await bedrock()
    const model = 'arn:aws:bedrock:eu-west-1:1:application-inference-profile/abc'
    await send({ ...keys, AWS_REGION: 'eu-west-1', AWS_SESSION_TOKEN: 'session' }, { model, betas: ['b'] })

    const [{ headers, raw, body }] = seen
    const [, scope, names, signature] = headers.authorization.match(
      /DUMMYID\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/,
    )
    const sha = (text) => createHash('sha256').update(text).digest('hex')
    const path = `/model/${model.replaceAll(':', '%3A').replace('/', '%252F')}/invoke-with-response-stream`
    const lines = names.split(';').map((name) => `${name}:${headers[name]}\n`)
    const request = ['POST', path, '', lines.join(''), names, sha(raw)].join('\n')
    const steps = [...scope.split('/'), ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha(request)].join('\n')]
    expect(
      steps.reduce((key, step) => createHmac('sha256', key).update(step).digest(), `AWS4${KEY}`).toString('hex'),
    ).toBe(signature)
    expect([scope.slice(9), headers['x-amz-security-token']]).toEqual(['eu-west-1/bedrock/aws4_request', 'session'])
    expect([body.anthropic_beta[0], body.stream, body.model]).toEqual(['b', undefined, undefined])
  })

  test("profiles come from the query's home, and the process's keys are never used", async () => {
    for (const [name, value] of Object.entries(keys)) vi.stubEnv(name, value)
    onTestFinished(() => vi.unstubAllEnvs())
    const { place, send, signer, seen } = await bedrock()
    expect((await failureOf(send())).message).toMatch(/no credentials were found.*AWS_PROFILE/)
    expect(seen).toEqual([])

    const profile = (name) => `[${name}]\r\naws_access_key_id = ${name}\r\naws_secret_access_key = ${KEY}\r\n`
    place.write('~/.aws/credentials', profile('default') + profile('work'))
    await send()
    expect(signer()).toBe('default')
    await send({ AWS_PROFILE: 'work' })
    expect(signer()).toBe('work')
    expect((await failureOf(send({ AWS_PROFILE: 'wrok' }))).message).toContain('wrok')
  })

  test("a container's credentials are shared by queries, and renewed near their end", async () => {
    const lives = [60_000, 3_600_000]
    const issuer = await server((_, response) => {
      const Expiration = new Date(Date.now() + lives.shift()).toISOString()
      const grant = { AccessKeyId: `ID${issuer.seen.length}`, SecretAccessKey: KEY, Token: 'token', Expiration }
      response.writeHead(200, JSON_TYPE).end(JSON.stringify(grant))
    })
    const { send, signer } = await bedrock()
    const signers = []
    for (const _ of [1, 2, 3]) {
      await send({ AWS_CONTAINER_CREDENTIALS_FULL_URI: issuer.url })
      signers.push(signer())
    }
    expect(signers).toEqual(['ID1', 'ID2', 'ID2'])
  })

  test('an API key is sent as a bearer token', async () => {
    const { seen, send } = await bedrock()
    await send({ AWS_BEARER_TOKEN_BEDROCK: KEY })
    expect(seen[0].headers.authorization).toBe(`Bearer ${KEY}`)
  })

  test('frames may come in any pieces, and damaged ones are refused', async () => {
    const split = await bedrock((_, response) => {
      for (const byte of frames) response.write(Buffer.of(byte))
      response.end()
    })
    expect(await split.send(keys)).toEqual(answer('ok'))
    for (const bytes of [Buffer.from(frames).fill(1, 40, 44), Buffer.alloc(32), Buffer.from('<html>Log in')]) {
      const { send } = await bedrock((_, response) => response.end(bytes))
      expect((await failureOf(send(keys))).message).toMatch(/malformed stream/)
    }
  })
})

describe('Vertex', () => {
  async function vertex(handle) {
    const { url, seen } = await server(handle)
    const { CLAUDE_CODE_SKIP_VERTEX_AUTH, ...env } = PROTOCOLS.vertex.env(url)
    const place = project()
    return { seen, place, send: (more) => attempt(providerFromEnv({ ...env, HOME: place.home, ...more })) }
  }

  test('a token is fetched once, and again when the one that worked is refused', async () => {
    const issuer = await server((_, response) => {
      const grant = { access_token: `token-${issuer.seen.length}`, token_type: 'Bearer', expires_in: 3600 }
      response.writeHead(200, JSON_TYPE).end(JSON.stringify(grant))
    })
    const statuses = [200, 200, 401, 401]
    const { seen, place, send } = await vertex((_, response) =>
      response.writeHead(statuses.shift(), SSE).end(sse(answer('ok'))),
    )
    place.write('~/.config/gcloud/application_default_credentials.json', {
      type: 'external_account',
      audience: 'dummy',
      subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
      token_url: issuer.url,
      credential_source: { file: place.write('subject', 'dummy') },
    })

    await Promise.all([send(), send()])
    expect(await failureOf(send())).toMatchObject({ fault: 'authentication', retryable: true })
    expect(await failureOf(send())).toMatchObject({ fault: 'authentication', retryable: false })
    expect(seen.map(({ headers }) => headers.authorization.slice(-1))).toEqual(['1', '1', '1', '2'])
  })

  test('missing credentials and a missing project are named', async () => {
    const { seen, place, send } = await vertex(() => {})
    const messageWith = async (env) => (await failureOf(send(env))).message
    expect(await messageWith({})).toMatch(/gcloud auth application-default login/)
    expect(await messageWith({ GOOGLE_APPLICATION_CREDENTIALS: place.write('key', 'oops') })).toMatch(
      /key does not hold a JSON/,
    )
    expect(await messageWith({ ANTHROPIC_VERTEX_PROJECT_ID: '' })).toMatch(/Set ANTHROPIC_VERTEX_PROJECT_ID/)
    expect(seen).toEqual([])
  })

  test.each([
    [undefined, 'aiplatform.googleapis.com'],
    ['eu', 'aiplatform.eu.rep.googleapis.com'],
    ['us-east5', 'us-east5-aiplatform.googleapis.com'],
  ])('the region %s is at %s', (CLOUD_ML_REGION, host) => {
    expect(vertexUrl('m', { ANTHROPIC_VERTEX_PROJECT_ID: 'p', CLOUD_ML_REGION }).host).toBe(host)
  })
})

describe('Foundry', () => {
  test("without a key it signs in as the query's service principal", async () => {
    const { url, seen } = await server((_, response) => response.writeHead(200, SSE).end(sse(answer('ok'))))
    const principal = { AZURE_TENANT_ID: 't', AZURE_CLIENT_ID: 'c', AZURE_CLIENT_SECRET: 's' }
    await attempt(providerFromEnv({ CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_BASE_URL: url, ...principal }))
    expect(seen[0].headers.authorization).toBe('Bearer t|c|s|https://ai.azure.com/.default')
  })

  test("a resource's name makes the address, and can name no other host", () => {
    expect(foundryUrl({ ANTHROPIC_FOUNDRY_RESOURCE: 'mine' }).href).toBe(
      'https://mine.services.ai.azure.com/anthropic/v1/messages',
    )
    expect(() => foundryUrl({ ANTHROPIC_FOUNDRY_RESOURCE: 'other.test/' })).toThrow(/only letters, digits and hyphens/)
    expect(() => foundryUrl({})).toThrow(/ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL/)
  })
})
