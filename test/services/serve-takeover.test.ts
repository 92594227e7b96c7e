import { calls, says } from 'agent-kernel/testing'
import pg from 'pg'
import { expect, onTestFinished, test } from 'vitest'
import { startPostgres } from '../../scripts/services/servers.mjs'
import { message, startService, TOOLSET } from '../serve/support.js'
import { until } from '../support/index.js'

test('an output that a stalled server and its successor both collect is listed once', {
  timeout: 120_000,
}, async () => {
  const postgres = await startPostgres()
  onTestFinished(() => postgres.stop())
  const service = await startService({ args: ['--no-sandbox', '--database', postgres.url, '--lock-ms', '6000'] })
  onTestFinished(() => service.close())
  const database = new pg.Client(postgres.url)
  await database.connect()
  onTestFinished(() => database.end())
  const waiting = async () => (await database.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount

  const write = ({ text }) => calls('Bash', { command: `echo a > ${/receive to (\S+)\./.exec(text)[1]}/a.txt` })
  const { id, send } = await service.session([write, says('Done.')], { agent: { tools: [TOOLSET] } })
  // Each server finds no such file, and then waits to add it.
  await database.query('BEGIN; LOCK agent_kernel_service_objects IN SHARE MODE')
  await send(message('Go'))
  await until(async () => (await waiting()) === 1)
  const { api } = await service.start()
  service.server.child.kill('SIGSTOP')
  await until(async () => (await waiting()) === 2)
  await database.query('COMMIT')
  service.server.child.kill('SIGCONT')

  await until(() => service.server.log.includes('has taken over'))
  await until(async () => (await api.sessions.retrieve(id)).status === 'idle')
  const { data } = await api.files.list({ scope_id: id })
  expect([data.length, await (await api.files.download(data[0].id)).text()]).toEqual([1, 'a\n'])
})

test('a message whose run met a failing database is not lost, though it was interrupted', async () => {
  const postgres = await startPostgres()
  onTestFinished(() => postgres.stop())
  const service = await startService({ args: ['--no-sandbox', '--database', postgres.url, '--concurrency', '0'] })
  onTestFinished(() => service.close())
  const database = new pg.Client(postgres.url)
  await database.connect()
  onTestFinished(() => database.end())

  const s = await service.session([says('Both.')])
  await s.send(message('First'), { type: 'user.interrupt' }, message('Second'))
  await database.query('ALTER TABLE agent_kernel_service_objects RENAME TO away')
  await service.start(['--concurrency', '1', '--max-attempts', '100'])
  await s.readUntil('user.message')
  await database.query('ALTER TABLE away RENAME TO agent_kernel_service_objects')
  await s.readUntil('agent.message')
  expect(s.requests[0].text).toMatch(/First.*Second/s)
})
