import { execFile } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { calls, says } from 'agent-kernel/testing'
import { expect, onTestFinished, test } from 'vitest'
import { until } from '../support/index.js'
import { attach, CLI, KEY, message, startService, TOOLSET, typesOf } from './support.js'

const WAITS = calls('Bash', { command: 'env > seen; echo ran >> log; until [ -e go ]; do sleep 0.02; done' })

async function start(options) {
  const service = await startService(options)
  onTestFinished(() => service.close())
  return service
}

/** A session in the middle of a command. */
async function startCommand(service) {
  const s = await service.session([WAITS, says('Done.')], { agent: { tools: [TOOLSET] } })
  const path = (name) => join(service.data, 'sessions', s.id, 'workspace', name)
  await s.send(message('A private request'))
  await until(() => existsSync(path('log')))
  return { ...s, path }
}

async function finishOnNewServer(service, id) {
  const s = await attach((await service.start()).api, id)
  await until(async () => (await s.get()).status === 'idle')
  return s.history()
}

test('with no key one is made and shown once, and keys are made and revoked while it runs', async () => {
  const service = await start({ env: { AGENT_KERNEL_SERVE_KEY: '' } })
  const keys = async (...args) =>
    (await promisify(execFile)(process.execPath, [CLI, 'serve', 'keys', ...args, '--data', service.data])).stdout
  const [shown] = /ak_\S+/.exec(service.server.stdout)
  await service.server.connect(shown).agents.list()
  await expect(service.start()).rejects.toThrow('service.db is in use')

  const second = (await keys('create', 'team-b')).trim()
  await service.server.connect(second).agents.list()
  const [, id] = /^(\S+).*team-b$/m.exec(await keys('list'))
  const stored = readdirSync(join(service.data, 'keys')).map((name) => readFileSync(join(service.data, 'keys', name)))
  expect(stored.join()).not.toContain(second.slice(-40))
  await keys('revoke', id)
  await expect(service.server.connect(second).agents.list()).rejects.toMatchObject({ status: 401 })

  expect(await service.server.stop()).toBe(0)
  expect((await service.start()).stdout).not.toContain('ak_')
})

test('on SIGTERM a call finishes, streams say why they end, and the next server goes on', async () => {
  const service = await start()
  const { server } = service
  const s = await startCommand(service)
  const health = async () => (await fetch(`${server.url}/health`)).status
  expect(await health()).toBe(200)
  const stopped = server.stop()
  await until(async () => (await health()) === 503)
  writeFileSync(s.path('go'), '')
  await expect(s.readUntil()).rejects.toThrow('The server is closing')
  expect(await stopped).toBe(0)

  const history = await finishOnNewServer(service, s.id)
  expect(history.slice(0, s.seen.length)).toEqual(s.seen)
  expect(typesOf(history)).not.toContain('session.status_rescheduled')
  expect([history.at(-1).stop_reason.type, s.requests[1].toolResults[0].isError]).toEqual(['end_turn', false])

  const lines = server.log.trim().split('\n').map(JSON.parse)
  const request = { method: 'POST', path: `/v1/sessions/${s.id}/events`, status: 200, request_id: expect.any(String) }
  expect(lines).toContainEqual(expect.objectContaining(request))
  const shown = server.log + readFileSync(s.path('seen'), 'utf8')
  for (const secret of [KEY, `=${service.env.ANTHROPIC_API_KEY}`, 'private request'])
    expect(shown).not.toContain(secret)
})

test('after SIGKILL the session is rescheduled, and its call is not run again', async () => {
  const service = await start()
  const s = await startCommand(service)
  const [queued] = await s.send(message('Acknowledged'))
  await service.server.stop('SIGKILL')

  const history = await finishOnNewServer(service, s.id)
  expect(typesOf(history).slice(6, 10)).toEqual([
    'session.status_rescheduled',
    'session.status_running',
    'session.thread_status_running',
    'agent.tool_result',
  ])
  expect(history.filter(({ id }) => id === queued.id)).toHaveLength(1)
  expect([history[9].is_error, readFileSync(s.path('log'), 'utf8')]).toEqual([true, 'ran\n'])
})

test('what SIGKILL leaves of an upload is never listed, and is removed once it is a day old', async () => {
  const { server, data, start: startAnother } = await start()
  const incoming = join(data, 'files/incoming')
  const headers = { 'x-api-key': KEY, 'content-type': 'multipart/form-data; boundary=B' }
  const sending = request(`${server.url}/v1/files`, { method: 'POST', headers }).on('error', () => {})
  sending.write(`--B\r\ncontent-disposition: form-data; name="file"; filename="a"\r\n\r\n${'x'.repeat(100_000)}`)
  await until(() => readdirSync(incoming).length > 0)
  await server.stop('SIGKILL')

  const { api } = await startAnother()
  const upload = () => api.files.upload({ file: new File(['x'], 'b') })
  await upload()
  expect((await api.files.list()).data).toMatchObject([{ filename: 'b' }])
  const [left] = readdirSync(incoming)
  // An id starts with the time at which it was made.
  const earlier = (Date.now() - 25 * 3_600_000).toString(16).padStart(12, '0')
  renameSync(join(incoming, left), join(incoming, `file_${earlier}${left.slice(-20)}`))
  await upload()
  expect(readdirSync(incoming)).toEqual([])
})

test('a tracer that is registered with --import gets the spans of a turn', async () => {
  const service = await start({ env: { NODE_OPTIONS: `--import ${pathToFileURL('test/serve/tracer.mjs')}` } })
  await (await service.session([says('Hello.')])).turn(message('Hi'))
  await until(() => service.server.log.includes('span process service'))
  expect(service.server.log).toMatch(/^span chat /m)
})

test('a key has so many streams, and so many requests a minute', async () => {
  const service = await start({ args: ['--no-sandbox', '--max-streams', '1', '--max-requests-per-minute', '10'] })
  const { api } = service.server
  const { id } = await service.session([])
  await expect(api.sessions.events.stream(id)).rejects.toThrow('1 streams open at once')
  const results = await Promise.allSettled(Array.from({ length: 20 }, () => api.agents.list()))
  const { reason } = results.findLast(({ reason }) => reason)
  expect([reason.type, reason.headers.get('retry-after')]).toEqual(['rate_limit_error', '6'])
})

test.each([
  [['--port', '70000'], 'from 0 to 65535'],
  [['--database', 'mysql://user:hunter2@127.0.0.1'], /^(?!.*hunter2).*must be a postgres/],
  [['--concurrency', '0'], 'no session would run'],
])('%j is refused at the start', async (args, words) => {
  await expect(startService({ args })).rejects.toThrow(words)
})
