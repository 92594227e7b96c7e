// One chaos run of the service on one store. Faults follow the work and not the clock, so that each hits a busy server.
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import Anthropic from '@anthropic-ai/sdk'
import { scriptedModel } from 'agent-kernel/testing'
import { startPostgres } from '../../services/servers.mjs'
import { listenPaced } from '../paced-model.mjs'
import { Fleet, spawnServer } from '../processes.mjs'
import { seededRandom } from '../random.mjs'
import { audit } from './audit.mjs'
import { Customer, persistently } from './customer.mjs'
import { LEDGER, ordersIn, QUOTE, RECEIPTS, reply } from './model.mjs'

const KEY = 'a-key-for-the-chaos-run'
const SESSIONS_AT_ONCE = 8
const LOCK_MS = 3000
const EVENT_MS = 30
const TIMEOUT_MS = 120_000

/** How many sessions each server runs. Every server also takes requests. */
export const STORES = {
  sqlite: { concurrencies: [100] },
  postgres: { concurrencies: [0, 4, 4], startDatabase: startPostgres },
}

export async function runTrial({ concurrencies, startDatabase }, { kills, seed }) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-chaos-')))
  writeFileSync(join(folder, LEDGER), '')
  const database = await startDatabase?.()
  const script = scriptedModel(Array(100_000).fill((request) => reply(request, join(folder, LEDGER))))
  const model = await listenPaced(script, () => sleep(EVENT_MS))
  const fleet = startServers(folder, concurrencies, database, model)
  const connect = () => connectToAny(fleet)
  try {
    const random = seededRandom(seed)
    const shop = await openShop(connect, seed)
    const faults = planFaults(kills, random, database)
    for (const fault of faults) {
      const victim = await nextBusy(fleet, Math.floor(random() * concurrencies.length), script)
      await sleep(random() * 2000)
      await fault(victim)
    }
    const customers = await shop.close()
    const sessions = []
    for (const customer of customers) sessions.push(await gather(connect, customer, script, folder))
    return { counts: { SIGKILLs: kills, ...count(sessions) }, faults: sessions.flatMap(audit), crashes: fleet.crashes }
  } finally {
    await Promise.all([fleet.stop(), model.close()])
    await database?.stop()
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
  }
}

function startServers(folder, concurrencies, database, model) {
  // These deaths are not the turns' doing, so none of them is to be given up.
  const flags = { data: 'data', 'no-sandbox': true, 'lock-ms': LOCK_MS, 'max-attempts': 100 }
  const shared = { ...model.env, AGENT_KERNEL_SERVE_KEY: KEY, AGENT_KERNEL_DATABASE_URL: database?.url }
  let started = 0
  return new Fleet(concurrencies.length, (place) => {
    const [concurrency, modelKey] = [concurrencies[place], `server-${started++}`]
    const server = spawnServer(folder, { ...flags, concurrency }, { ...shared, ANTHROPIC_API_KEY: modelKey })
    return Object.assign(server, { concurrency, modelKey })
  })
}

/** As a load balancer would. While no server is up, a request fails as if its connection had. */
function connectToAny({ members }) {
  const urls = members.flatMap(({ url }) => url ?? [])
  const baseURL = urls[Math.floor(Math.random() * urls.length)]
  const fetchOrFail = baseURL ? fetch : () => Promise.reject(new Error('No server is up.'))
  return new Anthropic({ baseURL, apiKey: KEY, maxRetries: 0, timeout: 60_000, fetch: fetchOrFail }).beta
}

/** Keeps sessions going. `close()` lets those under way finish, and gives all their customers. */
async function openShop(connect, seed) {
  const { id: environment_id } = await persistently(() => connect().environments.create({ name: 'Shop' }))
  const agents = []
  for (const type of ['always_allow', 'always_ask']) {
    const tools = [{ type: 'agent_toolset_20260401', default_config: { permission_policy: { type } } }, QUOTE]
    agents.push(await persistently(() => connect().agents.create({ name: type, model: 'claude-sonnet-4-6', tools })))
  }
  const customers = []
  let isOpen = true
  async function serve() {
    while (isOpen) {
      const number = customers.length
      const customer = new Customer(connect, number, seededRandom(`${seed} ${number}`))
      customers.push(customer)
      await customer.visit({ agent: agents[number % agents.length].id, environment_id })
    }
  }
  const serving = Promise.all(Array.from({ length: SESSIONS_AT_ONCE }, serve))
  return {
    close() {
      isOpen = false
      return serving.then(() => customers)
    },
  }
}

/** Besides the kills, two deploys. With a database, also a stall that outlasts the lock, and a crash of the database. */
function planFaults(kills, random, database) {
  const faults = Array(kills).fill((victim) => victim.end())
  const insert = (fault) => faults.splice(Math.floor(random() * faults.length), 0, fault)
  for (let count = 0; count < 2; count++) {
    insert((victim) => {
      victim.signal('SIGTERM')
      return victim.exited
    })
  }
  if (!database) return faults
  insert(async (victim) => {
    victim.signal('SIGSTOP')
    await sleep(2.5 * LOCK_MS)
    victim.signal('SIGCONT')
  })
  insert(() => database.restart())
  return faults
}

/** The server at a place, once it is up, and has asked the model if it runs sessions. */
async function nextBusy({ members }, place, { requests }) {
  const before = requests.length
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(20)) {
    const { url, concurrency, modelKey } = members[place]
    const hasAsked = requests.slice(before).some(({ headers }) => JSON.stringify(headers).includes(`${modelKey}"`))
    if (url && (concurrency === 0 || hasAsked)) return members[place]
  }
  throw new Error(`A server does no work:\n${members[place].stderr.slice(-4000)}`)
}

async function gather(connect, customer, { requests }, folder) {
  const isOwn = (name) => name?.startsWith(`order-${customer.number}-`)
  const read = async () => {
    const [api, history, receipts] = [connect(), [], []]
    for await (const event of api.sessions.events.list(customer.sessionId)) history.push(event)
    for await (const { id, filename } of api.files.list({ scope_id: customer.sessionId })) {
      if (filename === RECEIPTS) receipts.push(await (await api.files.download(id)).text())
    }
    return { history, receipts }
  }
  return {
    customer,
    ...(customer.sessionId ? await persistently(read) : { history: [], receipts: [] }),
    lastRequest: requests.findLast(({ text }) => isOwn(ordersIn(text)[0])),
    payments: readFileSync(join(folder, LEDGER), 'utf8').split('\n').filter(isOwn),
  }
}

/** How much there was to lose, and how often a fault hit it. */
function count(sessions) {
  const events = sessions.flatMap(({ history }) => history)
  const streams = sessions.flatMap(({ customer }) => customer.streams)
  const isCutOff = ({ type, content }) => type === 'agent.tool_result' && /may or may not/.test(content[0]?.text)
  return {
    sessions: sessions.length,
    'acknowledged events': sessions.flatMap(({ customer }) => customer.acknowledged).length,
    'stored events': events.length,
    streams: streams.length,
    previews: streams.flat().filter(({ type }) => type === 'event_delta').length,
    payments: sessions.flatMap(({ payments }) => payments).length,
    takeovers: events.filter(({ type }) => type === 'session.status_rescheduled').length,
    'replies cut off': events.filter(({ type, is_error }) => type === 'span.model_request_end' && is_error).length,
    'calls cut off': events.filter(isCutOff).length,
  }
}
