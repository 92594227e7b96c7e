import { randomUUID } from 'node:crypto'
import { says, scriptedModel } from 'agent-kernel/testing'
import { connectClient, startWorker } from 'agent-kernel/worker'
import pg from 'pg'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { startPgBouncer, startPostgres } from '../../scripts/services/servers.mjs'
import { collect, message, startService, typesOf } from '../serve/support.js'
import { project, until } from '../support/index.js'

const REMEDY = /does not deliver notifications.*pool_mode = session/

let postgres
let bouncer
beforeAll(async () => {
  postgres = await startPostgres()
  bouncer = await startPgBouncer(postgres)
})
afterAll(() => Promise.all([bouncer?.stop(), postgres?.stop()]))

/** Starts a worker and a client. Gives a function that runs a prompt to its result. */
async function startQueue(database) {
  const place = { database, queue: randomUUID() }
  const { options } = project()
  const agents = { plain: () => ({ ...options, ...scriptedModel([says('Done.')]).options }) }
  const worker = await startWorker({ ...place, agents, lockMs: 4000, onError() {} })
  onTestFinished(() => worker.close())
  const client = await connectClient(place)
  onTestFinished(() => client.close())
  return async () => {
    const ticket = await client.submit({ agent: 'plain', prompt: 'Go' })
    return (await collect(client.messages(ticket))).at(-1).result
  }
}

describe('with session pooling', () => {
  test('a worker makes its tables and runs prompts, also after the pooler has restarted', async () => {
    const run = await startQueue(bouncer.urlFor('session'))
    expect(await run()).toBe('Done.')
    await bouncer.restart()
    await until(async () => (await run().catch(() => {})) === 'Done.')
  })

  test('previews and an interrupt pass between two servers', async () => {
    const args = ['--no-sandbox', '--database', bouncer.urlFor('session'), '--concurrency', '0']
    const service = await startService({ args })
    onTestFinished(() => service.close())
    await service.start(['--concurrency', '10'])
    const s = await service.session([{ content: says('Never ends'), stallAfter: 3 }], { previews: ['agent.message'] })
    await s.send(message('Go'))
    expect((await s.readUntil('event_delta')).at(-1).delta.content.text).toBe('Never ends')
    expect(typesOf(await s.turn({ type: 'user.interrupt' }))).toContain('user.interrupt')
  })
})

describe.each(['transaction', 'statement'])('with %s pooling', (mode) => {
  test("a worker, a client and a server say why they cannot start, and change no connection's settings", async () => {
    const database = bouncer.urlFor(mode)
    const starts = [
      startWorker({ database, agents: { plain: () => ({}) } }),
      connectClient({ database }),
      startService({ args: ['--database', database] }),
    ]
    for (const { reason } of await Promise.allSettled(starts)) expect(reason?.message).toMatch(REMEDY)

    const other = new pg.Pool({ connectionString: database })
    onTestFinished(() => other.end())
    expect((await other.query('SHOW search_path')).rows).toEqual([{ search_path: '"$user", public' }])
  })
})

test('a URL may have startup options of its own', async () => {
  const run = await startQueue(`${postgres.url}?options=${encodeURIComponent('-c statement_timeout=60000')}`)
  expect(await run()).toBe('Done.')
})
