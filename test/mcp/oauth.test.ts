import { readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ClientCredentialsProvider } from '@modelcontextprotocol/client'
import { calls } from 'agent-kernel/testing'
import { describe, expect, test, vi } from 'vitest'
import { program } from '../cli/program.js'
import { project, until } from '../support/index.js'
import { approve, protectedServer } from './oauth-server.js'
import { callIn, mounted, remote } from './support.js'

const ECHO = calls('mcp__s__echo')
const redirectUrl = 'https://app.example/callback'
const withOAuth = (url, oauth, more = {}) => mounted({ s: remote('http', url, { oauth, ...more }) })
const signIn = (more = {}) => ({ redirectUrl, authorize: vi.fn(approve), ...more })
const countRefreshes = ({ seen }) => seen.filter(({ body }) => body.includes('grant_type=refresh_token')).length
const statusIn = async (chat) => (await chat.query.mcpServerStatus())[0]

function createStore() {
  const values = new Map()
  return { values, load: async (key) => values.get(key), save: async (key, value) => void values.set(key, value) }
}

describe.each([
  ['http', 'url'],
  ['sse', 'sseUrl'],
])('over %s', (type, address) => {
  test('a server that wants a sign-in is needs-auth, and no address that it names is visited', async () => {
    const server = await protectedServer()
    const { init, model } = await project().play([], mounted({ s: remote(type, server[address]) }))
    expect(init.mcp_servers[0].status).toBe('needs-auth')
    expect(JSON.stringify(model.requests[0].body)).toContain('must sign in')
    expect(server.issuer.seen).toEqual([])
  })

  test('the program signs its user in once, and an expired token is refreshed', async () => {
    const server = await protectedServer()
    const oauth = signIn()
    const chat = project().chat([], mounted({ s: remote(type, server[address], { oauth, headers: { 'X-Key': 'k' } }) }))
    expect((await callIn(chat, ECHO)).isError).toBe(false)
    server.issuer.accessTokens.clear()
    expect((await callIn(chat, ECHO)).isError).toBe(false)
    expect([oauth.authorize.mock.calls.length, countRefreshes(server.issuer)]).toEqual([1, 1])
    expect(server.issuer.seen.filter(({ headers }) => headers['x-key'])).toEqual([])
    expect((await statusIn(chat)).config).not.toHaveProperty('oauth')
  })
})

test("one user's sign-in is not another's, although their queries share a home", async () => {
  const { url } = await protectedServer()
  const { play } = project()
  const settingSources = ['user']
  await play([ECHO], { ...withOAuth(url, signIn()), settingSources })
  expect((await play([], { ...withOAuth(url), settingSources })).init.mcp_servers[0].status).toBe('needs-auth')
})

test('queries that share a store refresh once, and its tokens go to no other server of the same name', async () => {
  const [server, other] = [await protectedServer(), await protectedServer()]
  const { play } = project()
  const store = createStore()
  await play([], withOAuth(server.url, signIn({ store })))
  server.issuer.accessTokens.clear()
  const runs = await Promise.all([1, 2, 3].map(() => play([ECHO], withOAuth(server.url, { store }))))
  expect(runs.flatMap(({ failed }) => failed)).toEqual([false, false, false])
  expect(countRefreshes(server.issuer)).toBe(1)

  await play([], withOAuth(other.url, { store }))
  expect(new Set(other.authorizations)).toEqual(new Set([undefined]))
})

test('a revoked sign-in is forgotten and reported, and a new one is picked up', async () => {
  const { url, issuer } = await protectedServer()
  const place = project()
  const store = createStore()
  await place.play([], withOAuth(url, signIn({ store })))
  const chat = place.chat([], withOAuth(url, { store }))
  await callIn(chat, ECHO)
  issuer.accessTokens.clear()
  issuer.grants.clear()
  expect(await callIn(chat, ECHO)).toMatchObject({ isError: true, text: expect.stringContaining('sign-in') })
  expect([(await statusIn(chat)).status, ...store.values.values()]).toEqual(['needs-auth', undefined])

  await place.play([], withOAuth(url, signIn({ store })))
  expect([(await callIn(chat, ECHO)).isError, (await statusIn(chat)).status]).toEqual([false, 'connected'])
})

test('a tool that needs another scope gets a sign-in for both', async () => {
  const { url, issuer } = await protectedServer()
  const { failed } = await project().play([calls('mcp__s__erase')], withOAuth(url, signIn()))
  expect([failed, [...issuer.accessTokens.values()]]).toEqual([[false], ['read', 'read write']])
})

test.each([
  [
    'the user declines',
    { authorize: async (page) => (await approve(page)).replace(/code=[^&]*/, 'error=access_denied') },
    'access_denied',
  ],
  ['the answer is to another request', { authorize: async (page) => `${await approve(page)}0` }, 'another sign-in'],
  ['the callback throws', { authorize: () => Promise.reject(new Error('no browser')) }, 'no browser'],
  [
    'the server names another issuer',
    { clientId: 'a', clientSecret: 'dummy', issuer: 'https://id.example' },
    'oauth.issuer',
  ],
])('a sign-in fails, with no token fetched, when %s', async (_, more, words) => {
  const { url, issuer } = await protectedServer()
  const chat = project().chat([], withOAuth(url, signIn(more)))
  expect(await statusIn(chat)).toMatchObject({ status: 'needs-auth', error: expect.stringContaining(words) })
  expect(issuer.accessTokens.size).toBe(0)
})

test("metadata that claims another issuer gets none of that issuer's secrets", async () => {
  const { url, issuer } = await protectedServer()
  issuer.claimedIssuer = 'https://id.example'
  const oauth = signIn({ clientId: 'a', clientSecret: 'dummy', issuer: 'https://id.example' })
  expect((await statusIn(project().chat([], withOAuth(url, oauth)))).error).toContain('another issuer')
  expect(oauth.authorize).not.toHaveBeenCalled()
})

test('the user is sent only to a web page', async () => {
  const { url, issuer } = await protectedServer()
  issuer.page = 'file:///nowhere'
  const oauth = signIn()
  expect((await statusIn(project().chat([], withOAuth(url, oauth)))).error).toContain('not an https://')
  expect(oauth.authorize).not.toHaveBeenCalled()
})

test('the end of the query aborts a sign-in that is waiting', async () => {
  const { url } = await protectedServer()
  const authorize = vi.fn(() => new Promise(() => {}))
  const chat = project().chat([], withOAuth(url, { redirectUrl, authorize }))
  const asking = chat.query.mcpServerStatus().catch(() => {})
  await until(() => authorize.mock.calls.length)
  chat.query.close()
  await until(() => authorize.mock.calls[0][1].signal.aborted)
  await asking
})

test("a program signs in as itself with the library's provider", async () => {
  const { url, issuer } = await protectedServer()
  const provider = new ClientCredentialsProvider({ clientId: 'a', clientSecret: 'dummy', expectedIssuer: issuer.url })
  expect((await project().play([ECHO], withOAuth(url, { provider }))).failed).toEqual([false])
})

test('a setting that a provider would override is refused', async () => {
  const { url, issuer } = await protectedServer()
  const provider = new ClientCredentialsProvider({ clientId: 'a', clientSecret: 'dummy', expectedIssuer: issuer.url })
  const chat = project().chat([], withOAuth(url, { provider, issuer: 'https://id.example' }))
  expect(await statusIn(chat)).toMatchObject({ status: 'failed', error: expect.stringContaining('oauth.issuer') })
})

describe('agent-kernel mcp', () => {
  async function logIn(finish, args = []) {
    const server = await protectedServer()
    const cli = await program([], { '.mcp.json': { mcpServers: { s: { type: 'http', url: server.url } } } })
    const { child, said, ended } = cli.start(['mcp', 'login', 's', '--no-browser', ...args])
    await until(() => /^http/m.test(said.stderr))
    await finish(await approve(/^http.*/m.exec(said.stderr)[0]), child)
    const folder = join(cli.home, '.claude', '.mcp-tokens')
    const locateFile = () => join(folder, readdirSync(folder)[0])
    const options = { ...withOAuth(server.url), settingSources: ['user'] }
    return { ...cli, ...server, ...(await ended), folder, locateFile, options }
  }
  const followRedirect = (address) => fetch(address.replace('localhost', '127.0.0.1'))

  test("login saves tokens that only the user's own queries get, and logout deletes them", async () => {
    const { code, stdout, folder, locateFile, options, play, run, issuer } = await logIn(async (address) => {
      expect((await followRedirect(`${address}0`)).status).toBe(404)
      await followRedirect(address)
    })
    expect([code, stdout]).toEqual([0, 'Signed in to s, which has 2 tools.\n'])
    issuer.accessTokens.clear()
    expect((await play([ECHO], options)).failed).toEqual([false])
    expect([folder, locateFile()].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600])
    expect((await play([], { ...options, settingSources: [] })).init.mcp_servers[0].status).toBe('needs-auth')

    expect(await run(['mcp', 'logout', 's'])).toMatchObject({ code: 0 })
    expect(readdirSync(folder)).toEqual([])
  })

  test('the address can be pasted; no tool reads the tokens; a damaged file asks for a new sign-in', async () => {
    const { home, folder, locateFile, play, options } = await logIn((address, child) =>
      child.stdin.write(`${address}\r\n`),
    )
    const attempts = [
      calls('Read', { file_path: locateFile() }),
      calls('Grep', { pattern: 'access_token', path: home, output_mode: 'content' }),
      calls('Bash', { command: `cat ${locateFile()}` }),
      calls('Bash', { command: `cat ${folder}/*` }),
    ]
    const unguarded = { permissionMode: 'bypassPermissions', allowDangerouslySkipPermissions: true }
    expect(JSON.stringify((await play(attempts, unguarded)).results)).not.toContain('dummy-')
    const sweeps = ['grep -r access_token .', 'cat .claude/.mcp-t*/*'].map((command) => calls('Bash', { command }))
    expect(JSON.stringify((await play([...attempts, ...sweeps], { cwd: home })).results)).not.toContain('dummy-')

    writeFileSync(locateFile(), '{"tokens":')
    const damaged = project().chat([], { ...options, env: { HOME: home } })
    expect(await statusIn(damaged)).toMatchObject({
      status: 'needs-auth',
      error: expect.stringContaining('mcp login s'),
    })
  })

  test('a name that is not configured is an error', async () => {
    const { run } = await program()
    expect(await run(['mcp', 'login', 'nobody'])).toMatchObject({ code: 1, stderr: expect.stringContaining('--url') })
  })
})
