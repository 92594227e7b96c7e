import { randomUUID } from 'node:crypto'
import { S3Client } from '@aws-sdk/client-s3'
import { deleteSession, getSessionMessages, listSessions, renameSession } from 'agent-kernel'
import { postgresStore } from 'agent-kernel/stores/postgres'
import { redisStore } from 'agent-kernel/stores/redis'
import { s3Store } from 'agent-kernel/stores/s3'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { Redis } from 'ioredis'
import { Pool } from 'pg'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { findProgram } from '../../scripts/services/programs.mjs'
import { startPostgres, startRedis, startS3 } from '../../scripts/services/servers.mjs'
import { runChild } from '../sessions/child.js'
import { markersIn, sessions, user } from '../sessions/fixtures.js'
import { testStore } from '../sessions/store-suite.js'
import { systemMessages } from '../support/index.js'

const servers = {}
const ignore = () => {}

beforeAll(async () => {
  servers.postgres = await startPostgres()
  servers.redis = await startRedis()
  servers.s3 = await startS3()
})
afterAll(() => Promise.all(Object.values(servers).map((server) => server.stop())))

function newPool(options) {
  const pool = new Pool({ connectionString: servers.postgres.url, ...options }).on('error', ignore)
  onTestFinished(() => pool.end())
  return pool
}

function newRedis(options) {
  const client = new Redis(servers.redis.url, { maxRetriesPerRequest: 1, retryStrategy: () => 50, ...options })
  onTestFinished(() => client.disconnect())
  return client.on('error', ignore)
}

function newS3Store() {
  const client = new S3Client(servers.s3.config)
  onTestFinished(() => client.destroy())
  return s3Store(client, { bucket: servers.s3.bucket })
}

describe.each([
  ['postgres', () => postgresStore(newPool())],
  ['redis', () => redisStore(newRedis())],
  ['s3', newS3Store],
])('%s', (kind, makeStore) => {
  testStore(makeStore)

  test('a session that was killed in a call goes on in another process, home and folder', async () => {
    const [first, second, projectKey] = [sessions(), sessions(), randomUUID()]
    const [store, options] = [
      { kind, ...servers[kind] },
      { projectKey, persistSession: false, allowedTools: ['Bash'] },
    ]
    const onMessage = ({ message }, child) => message?.content[0].type === 'tool_use' && child.kill('SIGKILL')
    const working = scriptedModel([[says('<<working>>'), calls('Bash', { command: 'sleep 20; touch ran' })]])
    const { id } = await runChild(first, working, { prompt: '<<one>>', options, store, onMessage })

    const model = scriptedModel([says('<<back>>')])
    const resumed = await runChild(second, model, { prompt: '<<two>>', options: { ...options, continue: true }, store })
    expect(resumed).toMatchObject({ id, code: 0 })
    expect(markersIn(model.requests[0].text)).toEqual(['one', 'working', 'two'])
    expect(model.requests[0].toolResults).toMatchObject([{ isError: true }])
    expect([first.exists('~/.claude'), second.exists('~/.claude'), second.exists('ran')]).toEqual([false, false, false])

    const at = { sessionStore: makeStore(), projectKey }
    await renameSession(id, 'Audit', at)
    expect(await listSessions(at)).toMatchObject([{ sessionId: id, summary: 'Audit', firstPrompt: '<<one>>' }])
    await deleteSession(id, at)
    expect(await listSessions(at)).toEqual([])
  })

  test('a server that is down for a turn gets that turn when it is back', async () => {
    const options = { sessionStore: makeStore(), projectKey: randomUUID() }
    const chat = sessions().chat([says('<<a>>'), says('<<b>>'), says('<<c>>')], options)
    await chat.turn('<<one>>')
    await servers[kind].halt()
    const { messages, result } = await chat.turn('<<two>>').finally(servers[kind].restart)
    expect(systemMessages(messages, 'mirror_error')).toHaveLength(1)
    await chat.turn('<<three>>')
    expect(markersIn(await getSessionMessages(result.session_id, options))).toEqual([
      'one',
      'a',
      'two',
      'b',
      'three',
      'c',
    ])
  }, 120_000)
})

describe('PostgreSQL tables', () => {
  const key = { projectKey: 'p', sessionId: randomUUID() }
  async function newSchema() {
    const name = `s${randomUUID().slice(0, 8)}`
    await newPool().query(`CREATE SCHEMA ${name}`)
    return { name, connect: (options) => newPool({ options: `-c search_path=${name}`, ...options }) }
  }

  test('are made once when many stores start together', async () => {
    const { connect } = await newSchema()
    const stores = Array.from({ length: 20 }, () => postgresStore(connect()))
    await Promise.all(stores.map((store, n) => store.append(key, [user(`${n}`, null)])))
    expect(await stores[0].load(key)).toHaveLength(20)
  })

  test('serve a role that may not create any', async () => {
    const { name, connect } = await newSchema()
    await postgresStore(connect()).load(key)
    await connect().query(`
      CREATE ROLE ${name} LOGIN; GRANT USAGE ON SCHEMA ${name} TO ${name};
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${name} TO ${name}`)
    const store = postgresStore(connect({ connectionString: servers.postgres.url.replace('postgres@', `${name}@`) }))
    await store.append(key, [user('a', null)])
    expect(await store.load(key)).toHaveLength(1)
  })

  test('of a later version are refused', async () => {
    const pool = (await newSchema()).connect()
    await postgresStore(pool).load(key)
    await pool.query('UPDATE agent_kernel_versions SET version = 2')
    await expect(postgresStore(pool).load(key)).rejects.toThrow('version 2')
  })

  test('as the only copy see a run through a restart', async () => {
    const store = postgresStore(newPool())
    let restarted = false
    // The failure is held until the server is back, so that a slow machine does not use up the retries.
    const append = (...batch) =>
      store.append(...batch).catch(async (error) => {
        if (!restarted) await servers.postgres.restart()
        restarted = true
        throw error
      })
    const options = { sessionStore: { ...store, append }, persistSession: false, projectKey: randomUUID() }
    async function reply() {
      await servers.postgres.halt()
      return says('<<a>>')
    }
    const { result } = await sessions().run([reply], options, '<<one>>')
    expect(restarted).toBe(true)
    expect(markersIn(await getSessionMessages(result.session_id, options))).toEqual(['one', 'a'])
  })
})

test("a Redis client's keyPrefix holds every key, and a deletion leaves none", async () => {
  const [client, key] = [newRedis({ db: 1 }), { projectKey: 'p', sessionId: randomUUID() }]
  const store = redisStore(newRedis({ db: 1, keyPrefix: 'app:' }))
  for (const subpath of [undefined, 'subagents/agent-a']) await store.append({ ...key, subpath }, [user('a', null)])
  expect(new Set((await client.keys('*')).map((name) => name.slice(0, 4)))).toEqual(new Set(['app:']))
  expect(await store.listSessionSummaries('p')).toMatchObject([{ data: { firstPrompt: '<<a>>' } }])
  await store.delete(key)
  expect(await client.keys('*')).toEqual([])
})

test.each([
  ['read-only', 'EROFS', (home) => ['--ro-bind', home, home]],
  ['full', 'ENOSPC', (home) => ['--size', '4096', '--tmpfs', home]],
])('with a home that is %s the run goes on, and one warning names %s', async (_, code, mount) => {
  const t = sessions({ 'a.txt': 'a' })
  const under = [findProgram('bwrap'), '--dev-bind', '/', '/', ...mount(t.env.HOME)]
  const model = scriptedModel([calls('Read', { file_path: t.path('a.txt') }), says('done')])
  const { messages, stderr } = await runChild(t, model, { prompt: 'go', under })
  expect(systemMessages(messages, 'session_writes_lost')).toHaveLength(code === 'ENOSPC' ? 1 : 0)
  expect([messages.at(-1).result, stderr.match(/cannot be written \(\w+/g)]).toEqual([
    'done',
    [`cannot be written (${code}`],
  ])
})
