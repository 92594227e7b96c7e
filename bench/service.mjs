// Measures `agent-kernel serve` on each store, through the official client: the delay of tokens and interrupts, the memory
// of 1,000 active sessions, and lists of 100,000. The model, the client and the database share this machine. Needs Linux.
// Usage, after a build: node bench/service.mjs [--store sqlite|postgres] [--profile FOLDER] [latency] [memory] [listing]
import assert from 'node:assert/strict'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { cpus, loadavg, tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import Anthropic from '@anthropic-ai/sdk'
import { openSqlite } from 'agent-kernel/worker'
import pg from 'pg'
import { v7 } from 'uuid'
import { exitOnSignals, spawnServer } from '../scripts/chaos/processes.mjs'
import { startPostgres } from '../scripts/services/servers.mjs'
import { listenWithTokens } from './harness/token-model.mjs'
import { Tree } from './harness/tree.mjs'

const KEY = 'a-key-for-the-benchmark'
const AGENT = { name: 'Writer', model: 'claude-sonnet-4-6', tools: [{ type: 'agent_toolset_20260401' }] }

const { values: flags, positionals } = parseArgs({
  options: { store: { type: 'string' }, profile: { type: 'string' } },
  allowPositionals: true,
})

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))

function summarize(samples) {
  const sorted = samples.toSorted((a, b) => a - b)
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(1)
  return `median ${at(0.5)} ms, 95th percentile ${at(0.95)}, 99th ${at(0.99)}, of ${sorted.length}`
}

/** Clients use the first server. Each server runs as many sessions as its entry says. */
async function withServers({ folder, database, model }, concurrencies, work) {
  const env = { ...model.env, AGENT_KERNEL_SERVE_KEY: KEY, AGENT_KERNEL_DATABASE_URL: database?.url }
  const own = { data: 'data', 'no-sandbox': true, 'max-requests-per-minute': 1e6 }
  const nodeFlags = flags.profile ? ['--cpu-prof', `--cpu-prof-dir=${resolve(flags.profile)}`] : []
  const servers = concurrencies.map((concurrency) => spawnServer(folder, { ...own, concurrency }, env, nodeFlags))
  try {
    for (const server of servers) assert(await server.ready, server.stderr)
    const api = new Anthropic({ baseURL: servers[0].url, apiKey: KEY, maxRetries: 0 }).beta
    const params = { agent: (await api.agents.create(AGENT)).id }
    params.environment_id = (await api.environments.create({ name: 'Benchmark' })).id
    const result = await work(api, params, servers[0])
    for (const server of servers) server.signal('SIGTERM')
    for (const server of servers) assert.equal(await server.exited, 0, server.stderr.slice(-4000))
    return result
  } catch (error) {
    for (const { stderr } of servers) console.error(stderr.replace(/.*"level":"info".*\n/g, '').slice(-4000))
    throw error
  } finally {
    await Promise.all(servers.map((server) => server.end()))
  }
}

/** A session with an open stream. `onToken` gets each token's delay. */
async function openSession(api, params, onToken = () => {}) {
  const { id } = await api.sessions.create(params)
  const stream = await api.sessions.events.stream(id, { event_deltas: ['agent.message'] })
  const waiters = new Map()
  const reading = (async () => {
    for await (const event of stream) {
      assert.notEqual(event.type, 'session.error', event.error?.message)
      if (event.type === 'event_delta') onToken(performance.now() - Number.parseFloat(event.delta.content.text))
      waiters.get(event.type)?.()
    }
  })()
  // The next send reports it. Unhandled, it would hide the error that made the servers end.
  reading.catch(() => {})
  function sendUntil(event, type) {
    const seen = new Promise((resolve) => waiters.set(type, resolve))
    return Promise.all([api.sessions.events.send(id, { events: [event] }), Promise.race([seen, reading])])
  }
  const message = (text) => ({ type: 'user.message', content: [{ type: 'text', text }] })
  return {
    id,
    chat: () => sendUntil(message('Hello.'), 'session.status_idle'),
    write: (everyMs) => sendUntil(message(`Write every ${everyMs} ms`), 'event_delta'),
    interrupt: () => sendUntil({ type: 'user.interrupt' }, 'session.status_idle'),
    close: () => stream.controller.abort(),
  }
}

async function inBatches(items, work) {
  const results = []
  for (let at = 0; at < items.length; at += 50) results.push(...(await Promise.all(items.slice(at, at + 50).map(work))))
  return results
}

/** Reports the delays while `count` sessions write. An interrupt counts from its sending to the client's idle event. */
async function measureCrowd(api, params, { count, everyMs }, report) {
  let delays = []
  const sessions = await inBatches(Array(count).fill(), () => openSession(api, params, (ms) => delays.push(ms)))
  await inBatches(sessions, (session) => session.chat())
  await Promise.all(sessions.map((session) => session.write(everyMs)))
  await sleep(1000)
  delays = []
  await sleep(10_000)
  report(`a token, from the model to the client: ${summarize(delays)}`)

  const interrupts = []
  for (const session of times(50, (index) => sessions[index % count])) {
    const sentAt = performance.now()
    await session.interrupt()
    interrupts.push(performance.now() - sentAt)
    if (count < 50) await session.write(everyMs)
  }
  report(`an interrupt: ${summarize(interrupts)}`)
  await inBatches(count < 50 ? sessions : sessions.slice(50), (session) => session.interrupt())
  for (const session of sessions) session.close()
}

/** Copies a real session's rows, which is far quicker than making each. The real one stays the oldest. */
async function copySession(sql, id, count) {
  const uuid = id.slice(-32).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')
  const read = async (table, where, value) =>
    (await sql.query(`SELECT * FROM ${table} WHERE ${where} = $1`, [value])).rows[0]
  const [object, record] = [
    await read('agent_kernel_service_objects', 'id', id),
    await read('agent_kernel_queue_sessions', 'session_id', uuid),
  ]
  function insert(table, rows) {
    const values = []
    const tuples = rows.map((row) => `(${Object.values(row).map((value) => `$${values.push(value)}`)})`)
    return sql.query(`INSERT INTO ${table} (${Object.keys(rows[0])}) VALUES ${tuples}`, values)
  }
  for (let made = 0; made < count; made += 100) {
    const uuids = times(100, () => v7())
    const ids = uuids.map((each) => `sesn_${each.replaceAll('-', '')}`)
    await insert(
      'agent_kernel_service_objects',
      ids.map((each) => ({ ...object, id: each, body: object.body.replace(id, each) })),
    )
    await insert(
      'agent_kernel_queue_sessions',
      uuids.map((each) => ({ ...record, session_id: each })),
    )
  }
}

const PARTS = {
  async latency(place, report) {
    for (const concurrencies of place.database ? [[1000], [0, 1000]] : [[1000]]) {
      const path = concurrencies.length > 1 ? ', run by another server' : ''
      await withServers(place, concurrencies, async (api, params) => {
        for (const count of [1, 50]) {
          await measureCrowd(api, params, { count, everyMs: 25 }, (line) =>
            report(`${count} at 40 tokens a second${path}; ${line}`),
          )
        }
      })
    }
  },

  memory: (place, report) =>
    withServers(place, [1000], async (api, params, { pid }) => {
      const megabytes = (field) =>
        Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`))[1] / 1024)
      const [atStart, tree] = [megabytes('VmRSS'), new Tree(pid)]
      await measureCrowd(api, params, { count: 1000, everyMs: 500 }, (line) =>
        report(`1000 at 2 tokens a second; ${line}; ${megabytes('VmRSS')} MB in ${tree.running().length} process`),
      )
      report(`resident: ${atStart} MB at the start, ${megabytes('VmHWM')} MB at the most; ${tree.cpuMs()} ms of CPU`)
    }),

  async listing(place, report) {
    const { oldest, common } = await withServers(place, [10], async (api, params) => {
      const session = await openSession(api, params)
      await session.chat()
      session.close()
      return { oldest: session.id, common: params.agent }
    })
    const sql = place.database
      ? new pg.Pool({ connectionString: place.database.url })
      : await openSqlite(join(place.folder, 'data/service.db'))
    await copySession(sql, oldest, 100_000)
    // PostgreSQL does this by itself within a minute. SQLite never does.
    if (place.database) await sql.query('ANALYZE')
    await (place.database ? sql.end() : sql.close())

    await withServers(place, [10], async (api, params) => {
      await api.sessions.archive((await api.sessions.create(params)).id)
      const running = await openSession(api, params)
      await running.write(500)
      const { next_page: page } = await api.sessions.list({ limit: 1, order: 'asc' })
      for (const [query, expected] of [
        [{}, 20],
        [{ limit: 100 }, 100],
        [{ order: 'asc', page }, 20],
        [{ agent_id: common }, 20],
        [{ agent_id: params.agent }, 1],
        [{ agent_id: common, agent_version: 2 }, 0],
        [{ statuses: ['idle'] }, 20],
        [{ statuses: ['running'] }, 1],
        [{ statuses: ['terminated'], include_archived: true }, 1],
        [{ statuses: ['running', 'terminated'], include_archived: true }, 2],
        [{ requires_action: true }, 0],
      ]) {
        const samples = []
        for (const deadline = Date.now() + 5000; samples.length < 30 && Date.now() < deadline; ) {
          const askedAt = performance.now()
          assert.equal((await api.sessions.list(query)).data.length, expected)
          samples.push(performance.now() - askedAt)
        }
        const words = JSON.stringify(query)
          .replace(common, 'common')
          .replace(params.agent, 'rare')
          .replace(page, 'next')
        report(`of 100,000 sessions, ${words}: ${summarize(samples)}`)
      }
      await running.interrupt()
      running.close()
    })
  },
}

exitOnSignals()
console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`)
const model = await listenWithTokens()
for (const store of flags.store ? [flags.store] : ['sqlite', 'postgres']) {
  assert(store === 'sqlite' || store === 'postgres', '--store is sqlite or postgres.')
  for (const part of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    assert(Object.hasOwn(PARTS, part), `The parts are: ${Object.keys(PARTS).join(', ')}.`)
    const folder = mkdtempSync(join(tmpdir(), 'agent-kernel-bench-'))
    const database = store === 'postgres' ? await startPostgres() : undefined
    try {
      await PARTS[part]({ folder, database, model }, (line) => console.log(`${store}, ${line}`))
    } finally {
      await database?.stop()
      rmSync(folder, { recursive: true, force: true })
    }
  }
}
model.close()
