// Every address here is on loopback, and belongs to a server that the test has started.
import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { calls } from 'agent-kernel/testing'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { message, startService } from '../serve/support.js'
import { project } from '../support/index.js'
import { listen, tunnelTo } from '../support/listen.js'
import { limited, runSteps, startOwnService, startSite, toolSession, USERS } from './serve-sandbox-support.js'

/** A plain request, one through a tunnel, and one that ignores the proxy. */
const requests = (url) => [`curl -sS -d body ${url}/a?b`, `curl -sS -p ${url}/c`, `curl -sS --noproxy '*' ${url}`]
const containing = (...texts) => texts.map((text) => expect.stringContaining(text))

test('by default neither commands nor WebFetch reach a private address', async () => {
  const [service, { url, host, hits }] = await Promise.all([startOwnService({ args: [] }), startSite()])
  const steps = [...requests(url), calls('WebFetch', { url, prompt: 'What?' })]
  for (const config of [undefined, limited({ allowed_hosts: [host] })]) {
    const results = await runSteps(service, steps, { config })
    expect(results).toEqual(containing('private network', '403', 'connect', 'private network'))
  }
  const byName = `curl -sS --noproxy '' ${service.server.url.replace('127.0.0.1', 'localhost')}`
  expect([await runSteps(service, [byName]), hits]).toEqual([containing('private network'), []])
})

test("the server's own proxy is used", async () => {
  const proxy = await tunnelTo(await listen(createServer((_, response) => response.end('beyond'))))
  const { url, host, hits } = await startSite()
  const env = { HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url, NO_PROXY: '127.0.0.1' }
  const service = await startOwnService({ args: ['--allow-private-network'], env })
  expect(await runSteps(service, requests(url).slice(0, 2))).toEqual(['beyond', 'beyond'])
  expect([proxy.tunnels, hits]).toEqual([[host, host], []])
})

describe.each(USERS)('with --allow-private-network, run by $user', ({ uid }) => {
  let service
  beforeAll(async () => {
    service = await startService({ args: ['--allow-private-network'], uid })
  })
  afterAll(() => service.close())

  test('an unrestricted environment reaches any host, through the proxy alone', async () => {
    const { url } = await startSite()
    expect(await runSteps(service, requests(url))).toEqual(['POST /a?bbody', 'GET /c', ...containing('connect')])
  })

  test('a limited one reaches only its hosts', async () => {
    const [listed, other] = await Promise.all([startSite(), startSite()])
    const steps = [`curl -sS -H 'Host: other.test' ${listed.url}`, ...requests(other.url)]
    const results = await runSteps(service, steps, { config: limited({ allowed_hosts: [listed.host] }) })
    expect(results).toEqual(['GET /', ...containing('allowed_hosts', '403', 'connect')])
    expect([listed.hits, other.hits]).toEqual([[listed.host], []])
  })

  test('a large download arrives whole', async () => {
    const { url } = await startSite(() => Buffer.alloc(20_000_000))
    const steps = ['', '-p'].map((flag) => `curl -sS ${flag} ${url} | wc -c`)
    expect(await runSteps(service, steps)).toEqual(['20000000', '20000000'])
  })

  test('pip packages are installed once, before the first turn', async () => {
    const { cwd } = project({
      'greeting.py': 'print("hello")',
      'greeting-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greeting\nVersion: 1\n',
      'greeting-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      'greeting-1.dist-info/RECORD': '',
    })
    execFileSync('python3', ['-m', 'zipfile', '-c', 'wheel', 'greeting.py', 'greeting-1.dist-info'], { cwd })
    const { url, hits } = await startSite(() => readFileSync(`${cwd}/wheel`))
    const config = { type: 'cloud', packages: { pip: [`greeting @ ${url}/greeting-1-py3-none-any.whl`] } }
    const s = await toolSession(service, Array(2).fill(['python3 -m greeting']), { config })
    expect([await s.play(), await s.play(), hits.length]).toEqual([['hello'], ['hello'], 1])
  })

  test.skipIf(!existsSync('/usr/bin/npm') && !existsSync('/usr/local/bin/npm'))('so are npm packages', async () => {
    const manifest = '{"name":"greeting","version":"1.0.0"}'
    const { cwd } = project({ 'package/package.json': manifest, 'package/index.js': 'console.log("hello")' })
    const { url } = await startSite(() => execFileSync('tar', ['cz', 'package'], { cwd }))
    const config = { type: 'cloud', packages: { npm: [`greeting@${url}/greeting.tgz`] } }
    expect(await runSteps(service, ['node -r greeting -e 0'], { config })).toEqual(['hello'])
  })

  test('a package that cannot be installed fails the turn, and other managers are refused', async () => {
    const { url } = await startSite()
    const config = { type: 'cloud', packages: { pip: [`broken @ ${url}/broken-1-py3-none-any.whl`] } }
    const s = await toolSession(service, [], { config })
    const { error } = (await s.turn(message('Go'))).find(({ type }) => type === 'session.error')
    expect([error.message, s.requests]).toEqual([...containing('config.packages.pip could not be installed'), []])
    const apt = { name: 'Apt', config: { type: 'cloud', packages: { apt: ['jq'] } } }
    await expect(service.server.api.environments.create(apt)).rejects.toThrow('config.packages.apt is not supported')
  })
})
