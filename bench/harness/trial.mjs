// Runs one job in a fresh process, watches its process tree, and checks that the work was done.
import { fork, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { CALLS } from './project.mjs'
import { Tree } from './tree.mjs'

export const PROMPT = 'Work through the files and then report.'
const WORKER = fileURLToPath(new URL('worker.mjs', import.meta.url))
const MODEL = 'claude-sonnet-4-6'
const TIME_LIMIT_MS = 180_000
// Below 10 GB by a margin for what can be allocated between two samples.
const MEMORY_LIMIT = 8e9
const ENV = {
  LANG: 'C.UTF-8',
  SHELL: '/bin/bash',
  ANTHROPIC_API_KEY: 'dummy-key',
  IS_SANDBOX: '1',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  DISABLE_TELEMETRY: '1',
  OTEL_SDK_DISABLED: 'true',
  PI_OFFLINE: '1',
  PI_TELEMETRY: '0',
}

export async function startServer() {
  const child = fork(new URL('server.mjs', import.meta.url), { env: {} })
  const [url] = await once(child, 'message')
  const send = async (message) => {
    child.send(message)
    return (await once(child, 'message'))[0]
  }
  return { url, load: (script) => send({ script }), log: () => send({}), stop: () => child.disconnect() }
}

export async function until(condition, ms, fault) {
  for (const end = Date.now() + ms; !(await condition()); await sleep(100)) if (Date.now() > end) throw new Error(fault)
}

/** Scripts `turns` calls of one kind of tool and starts the job. `offer` lists the kinds offered; null leaves the defaults. */
export async function launch(
  who,
  { kind = 'read', offer = [kind], callOf = CALLS[kind], turns = 0, latencyMs = 0, ...rest },
) {
  const { server, cwd, home, adapter, packageName, loader } = who
  const final = `Report ${randomUUID()}:${' all of the files were looked at and none needs a change;'.repeat(3)} done.`
  const calls = Array.from({ length: turns }, (_, i) => callOf(i + 1, cwd, who.pathKey))
  await server.load({ model: MODEL, tool: who.tools[kind], calls, final, latencyMs })

  const tools = offer?.map((each) => who.tools[each])
  const job = {
    mode: 'once',
    adapter,
    packageName,
    loader,
    url: server.url,
    cwd,
    model: MODEL,
    prompt: PROMPT,
    tools,
    turns,
    final,
    ...rest,
  }
  const node = [
    who.runtime,
    ...(job.nodeFlags ?? []),
    WORKER,
    // The time of day, because under Bun the precise clock starts with the process.
    JSON.stringify({ ...job, spawnedAt: Date.now() }),
  ]
  const [program, ...args] = job.openFiles
    ? ['sh', '-c', `ulimit -n ${job.openFiles} && exec "$@"`, 'sh', ...node]
    : node
  const child = spawn(program, args, {
    cwd,
    env: {
      ...ENV,
      HOME: home,
      CLAUDE_CONFIG_DIR: join(home, '.claude'),
      PATH: who.path,
      TMPDIR: who.tmp,
      ANTHROPIC_BASE_URL: server.url,
    },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  })
  let said = ''
  child.stderr.on('data', (data) => {
    said = (said + data).slice(-8000)
  })
  const reported = new Promise((resolve) => {
    child.once('message', resolve)
    child.once('exit', (code, signal) =>
      resolve({ error: `exit ${signal ?? code}: ${said.match(/^.*error\b.*/im)?.[0] ?? said}` }),
    )
  })
  return { child, tree: new Tree(child.pid), job, reported }
}

/** Samples the tree until the report comes: less often when that is costly, but often enough to catch a fleet's peak. */
async function watch({ tree, reported, job }) {
  const peak = { pss: 0, processes: 0 }
  const gapMs = job.mode === 'fleet' ? 50 : 2000
  for (let wait = gapMs, end = Date.now() + TIME_LIMIT_MS; Date.now() < end; ) {
    const report = await Promise.race([reported, sleep(wait, undefined, { ref: false })])
    const start = process.cpuUsage()
    const { pss, processes } = tree.sample()
    Object.assign(peak, { pss: Math.max(peak.pss, pss), processes: Math.max(peak.processes, processes) })
    if (report) return { ...report, peak, children: processes - 1 }
    if (pss > MEMORY_LIMIT) return { error: `stopped at ${MEMORY_LIMIT / 1e9} GB of memory` }
    const { user, system } = process.cpuUsage(start)
    wait = Math.max(gapMs, Math.min(250, (10 * (user + system)) / 1000))
  }
  return { error: `not finished in ${TIME_LIMIT_MS / 1000} s` }
}

const transcriptsIn = (home, text) =>
  readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('.jsonl'))
    .filter((entry) => readFileSync(join(entry.parentPath ?? entry.path, entry.name)).includes(text)).length

/** The worker's report with the server's log. Throws unless every query did all of its work. */
export async function trial(who, plan) {
  const run = await launch(who, plan)
  try {
    const report = await watch(run)
    const log = await who.server.log()
    const fault = log.faults[0] ?? report.error
    if (fault) throw new Error(fault)
    const expected = report.queries * (run.job.turns + 1)
    if (log.arrivals.length !== expected) throw new Error(`${log.arrivals.length} requests, not ${expected}`)
    if (who.persists)
      await until(() => transcriptsIn(who.home, run.job.final) >= report.queries, 2000, 'a session was not saved')
    return { ...report, ...log, cpuMs: run.tree.cpuMs() }
  } finally {
    run.tree.kill()
  }
}
