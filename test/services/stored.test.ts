import { S3 } from '@aws-sdk/client-s3'
import { s3Store } from 'agent-kernel/stores/s3'
import { says, scriptedModel } from 'agent-kernel/testing'
import { connectClient, startWorker } from 'agent-kernel/worker'
import { Client } from 'pg'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { ENGINES } from '../../scripts/chaos/engines.mjs'
import { startS3 } from '../../scripts/services/servers.mjs'
import { PROJECT_KEY } from '../stored/samples.mjs'
import { expectSessionToGoOn, readSample } from '../stored/support.js'
import { drain, project } from '../support/index.js'

const RESTORE = {
  async postgres(database) {
    const client = new Client(database)
    await client.connect()
    await client.query(readSample('postgres.sql'))
    // Has BullMQ make its tables.
    const other = await connectClient({ database, queue: 'other' })
    await other.close()
    await client.query(readSample('postgres-jobs.sql'))
    await client.end()
  },
  async redis(_, redis) {
    for (const command of JSON.parse(readSample('redis.json'))) await redis.call(...command)
  },
}

describe.each(Object.keys(ENGINES))('what 0.1.0 left in %s', (engine) => {
  let server
  let store
  beforeAll(async () => {
    server = await ENGINES[engine].start()
    store = ENGINES[engine].openStore(server.url)
    await RESTORE[engine](server.url, store.connection)
  })
  afterAll(async () => {
    await store.close()
    await server.stop()
  })

  test('a session goes on', () =>
    expectSessionToGoOn(project(), { sessionStore: store.sessionStore, projectKey: PROJECT_KEY }))

  test('a waiting call is answered, and the queued prompts run', async () => {
    const [t, database] = [project(), server.url]
    const client = await connectClient({ database })
    onTestFinished(() => client.close())
    const { value: waiting } = await client.waiting()[Symbol.asyncIterator]().next()
    expect(waiting).toMatchObject({ agent: 'clerk', call: { name: 'Bash' } })

    // The same keys give the stored tickets.
    const submit = (prompt, idempotencyKey, sessionId) =>
      client.submit({ agent: 'clerk', prompt, idempotencyKey, sessionId })
    const tickets = [
      await submit('Order Dune.', 'order-1'),
      await submit('Thanks.', 'order-2', waiting.sessionId),
      await submit('Hello.', 'order-3'),
    ]
    for (const { promptId } of tickets)
      expect(readSample(engine === 'redis' ? 'redis.json' : 'postgres.sql')).toContain(promptId)

    const model = scriptedModel([says('Ordered.'), says('Welcome.')])
    model.script([says('Hello to you.')], ({ text }) => text.includes('Hello.'))
    expect(await client.answer(waiting, { behavior: 'allow' })).toBe(true)
    const worker = await startWorker({ database, agents: { clerk: () => ({ ...t.options, ...model.options }) } })
    onTestFinished(() => worker.close())

    const results = []
    for (const ticket of tickets) results.push((await drain(client.messages(ticket))).result.result)
    expect(results).toEqual(['Ordered.', 'Welcome.', 'Hello to you.'])
    expect(t.read('orders.txt')).toBe('Dune\n')
    model.expectScriptUsedUp()
  })
})

test('a session that 0.1.0 left in S3 goes on', async () => {
  const { config, bucket, stop } = await startS3()
  onTestFinished(stop)
  const s3 = new S3(config)
  onTestFinished(() => s3.destroy())
  for (const object of JSON.parse(readSample('s3.json'))) await s3.putObject({ Bucket: bucket, ...object })
  await expectSessionToGoOn(project(), { sessionStore: s3Store(s3, { bucket }), projectKey: PROJECT_KEY })
})
