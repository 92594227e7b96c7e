// One chaos run on one database. Faults follow the work and not the clock, so that each hits a worker that is busy.
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { connectClient } from 'agent-kernel/worker'
import { LEDGER } from './agents.mjs'
import { audit, paymentsIn } from './audit.mjs'
import { Fleet, spawnWorker } from './processes.mjs'

const QUEUE = 'chaos'
const WORKERS = 3
const PROMPTS_PER_SESSION = 3
const LOCK_MS = 2000
/** With no payment for this long, whatever is unfinished counts as lost. */
const TIMEOUT_MS = 45_000

export async function runTrial(engine, { sessions: count, kills, random }) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-chaos-')))
  writeFileSync(join(folder, LEDGER), '')
  const server = await engine.start()
  const fleet = startWorkers(folder, server.url)
  const store = engine.openStore(server.url)
  let client
  try {
    client = await connectClient({ database: server.url, queue: QUEUE })
    const sessions = Array.from({ length: count }, (_, number) => ordersFor(number, random))
    const faults = faultsFor(kills, random)
    const customers = []
    for (const [index, fault] of faults.entries()) {
      await fleet.ready()
      const share = sessions.filter((_, number) => number % faults.length === index)
      const before = paymentsIn(folder).length
      customers.push(...share.map((orders) => placeOrders(client, orders)))
      const victim = await nextToPay(fleet, folder, before)
      await sleep(random() * 400)
      await fault({ victim, server })
    }
    await unlessStuck(Promise.all(customers), folder)
    await Promise.all([client.close(), fleet.stop()])
    const found = await audit(sessions, folder, { sessionStore: store.sessionStore, projectKey: QUEUE })
    return { ...found, prompts: sessions.flat().length, payments: paymentsIn(folder).length, crashes: fleet.crashes }
  } finally {
    await Promise.all([client?.close(), fleet.stop(), store.close()])
    await server.stop()
    rmSync(folder, { recursive: true, force: true })
  }
}

function ordersFor(session, random) {
  return Array.from({ length: PROMPTS_PER_SESSION }, (_, number) => ({
    name: `order-${session}-${number}`,
    data: {
      ms: Math.round(20 + random() * 200),
      needsApproval: random() < 0.1,
      needsAudit: random() < 0.2,
      needsCheck: random() < 0.3,
    },
    seen: [],
  }))
}

function faultsFor(kills, random) {
  const faults = Array(kills).fill(({ victim }) => victim.end())
  const insert = (fault) => faults.splice(Math.floor(random() * faults.length), 0, fault)
  insert(async ({ victim }) => {
    victim.signal('SIGSTOP')
    await sleep(2.5 * LOCK_MS)
    victim.signal('SIGCONT')
  })
  insert(({ server }) => server.restart())
  return faults
}

/** Submits a session's prompts without waiting for any to run, and then follows each to its end. */
async function placeOrders(client, orders) {
  for (const order of orders) {
    const { name, data } = order
    const sessionId = orders[0].ticket?.sessionId
    const submission = { agent: 'cashier', prompt: `${name}!`, data, sessionId, idempotencyKey: name }
    order.ticket = await persistently(() => client.submit(submission))
  }
  for (const order of orders) {
    await follow(client, order).catch((error) => Object.assign(order, { error }))
  }
}

async function follow(client, { ticket, seen }) {
  for (;;) {
    await persistently(async () => {
      for await (const message of client.messages(ticket, { after: seen.at(-1)?.cursor })) seen.push(message)
    })
    const call = seen.at(-1).deferred_tool_use
    if (!call) return
    await persistently(() => client.answer({ ...ticket, call }, { behavior: 'allow' }))
  }
}

async function persistently(call) {
  for (let tries = 1; ; tries++, await sleep(200)) {
    try {
      return await call()
    } catch (error) {
      if (error.code !== 'store_failed' || tries > TIMEOUT_MS / 200) throw error
    }
  }
}

async function unlessStuck(work, folder) {
  for (let before = -1, now = 0; now !== before; [before, now] = [now, paymentsIn(folder).length]) {
    if (await Promise.race([work, sleep(TIMEOUT_MS, false, { ref: false })])) return
  }
}

function startWorkers(folder, database) {
  const agents = fileURLToPath(new URL('agents.mjs', import.meta.url))
  // These deaths are not the prompts' doing, so none of them is to be given up.
  const flags = { agents, database, queue: QUEUE, concurrency: 8, 'lock-ms': LOCK_MS, 'max-attempts': 100 }
  return new Fleet(WORKERS, () => spawnWorker(folder, flags))
}

/** A living worker that has made a payment since there were `count`. */
async function nextToPay({ members }, folder, count) {
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(10)) {
    const pid = paymentsIn(folder).slice(count).at(-1)?.pid
    const worker = members.find((each) => each.pid === pid)
    if (worker) return worker
  }
  throw new Error(`No worker is working:\n${members.map(({ stderr }) => stderr).join('\n')}`)
}
