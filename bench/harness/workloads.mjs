// A workload measures one contestant and yields [metric, value] pairs. Less is better in every one.
import { setTimeout as sleep } from 'node:timers/promises'
import { slowCall } from './project.mjs'
import { installedSize } from './size.mjs'
import { launch, PROMPT, trial, until } from './trial.mjs'

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length
const textOf = (content) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('\n'))
const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value ?? ''))

async function times(count, measure) {
  const values = []
  while (values.length < count) values.push(await measure())
  return values
}

/** The time from each request to the next, on the server's clock. */
async function turnTimes(who, kind, turns) {
  const { arrivals } = await trial(who, { kind, turns })
  return arrivals.slice(1).map((at, i) => at - arrivals[i])
}

/** Kills the agent's own process once `isBusy` holds, and looks at what is still going on 5 s later. */
async function afterKill(who, plan, isBusy) {
  const { child, tree } = await launch(who, plan)
  const requests = async () => (await who.server.log()).arrivals.length
  try {
    await until(async () => isBusy(tree.running(), await requests()), 30_000, 'the agent never got to work')
    child.kill('SIGKILL')
    await sleep(100)
    const before = await requests()
    await sleep(4900)
    return { processes: tree.running().length, requests: (await requests()) - before }
  } finally {
    tree.kill()
  }
}

/** What queries in a row add to a warmed process. */
async function* growth(who, bounds) {
  const { before, after, children } = await trial(who, {
    mode: 'leak',
    turns: 1,
    nodeFlags: ['--expose-gc'],
    ...bounds,
  })
  const queries = after.queries - before.queries
  yield ['queries', queries]
  yield ['KB kept per query', (after.bytes - before.bytes) / 1000 / queries]
  yield ['descriptors gained', after.files - before.files]
  yield ['child processes left', children]
}

export const WORKLOADS = {
  async *cold(who) {
    const [, ...runs] = await times(8, () => trial(who, {}))
    yield ['start to result, ms', median(runs.map((run) => run.sinceSpawnMs))]
  },

  async *warm(who) {
    yield ['ms per query', median((await trial(who, { mode: 'warm' })).times)]
  },

  async *turn(who) {
    yield ['ms per turn', median(await times(3, async () => mean(await turnTimes(who, 'read', 50))))]
  },

  async *long(who) {
    const all = await turnTimes(who, 'read', 500)
    const [early, late] = [median(all.slice(50, 100)), median(all.slice(450))]
    yield ['ms per turn, 51-100', early]
    yield ['ms per turn, 451-500', late]
    yield ['growth, ms', late - early]
  },

  async *fleet(who) {
    for (const agents of [20, 1000]) {
      const { wallMs, cpuMs, loadCpuMs, stallMs, peak } = await trial(who, {
        mode: 'fleet',
        agents,
        turns: 5,
        latencyMs: 200,
      })
      yield [`${agents}: wall, s`, wallMs / 1000]
      yield [`${agents}: CPU s per agent`, (cpuMs - loadCpuMs) / 1000 / agents]
      yield [`${agents}: peak MB per agent`, peak.pss / 1e6 / agents]
      yield [`${agents}: longest stall, ms`, stallMs]
      // Only a contestant that was seen to need no process per agent goes on.
      if (peak.processes > agents / 2) return
    }
  },

  async *bash(who) {
    if (!who.tools.bash) return
    yield ['ms per turn', median(await turnTimes(who, 'bash', 50))]
    // A real model leaves time to get ready for the next call, so here only the time from reply to request counts.
    const { arrivals, departures } = await trial(who, { kind: 'bash', turns: 50, latencyMs: 20 })
    yield ['ms after a reply of 20 ms', median(arrivals.slice(1).map((at, i) => at - departures[i]))]
  },

  async *grep(who) {
    if (who.tools.grep) yield ['ms per turn', median(await turnTimes(who, 'grep', 15))]
  },

  async *prefix(who) {
    if (!who.prompts) return
    const first = async (plan) => JSON.parse((await trial(who, plan)).first)
    const prefixOf = ({ system, tools }) => bytesOf(system) + bytesOf(tools)
    const usual = await first({ offer: null })
    yield ['default tools, bytes', prefixOf(usual)]
    yield [
      'added to messages, bytes',
      Buffer.byteLength(usual.messages.map(({ content }) => textOf(content)).join('')) - PROMPT.length,
    ]
    yield ['Read/Glob/Grep, bytes', prefixOf(await first({ offer: ['read', 'glob', 'grep'] }))]
    if (who.prompts.includes('preset'))
      yield ['claude_code preset, bytes', prefixOf(await first({ offer: null, preset: true }))]
  },

  async *size(who) {
    if (who.name !== 'floor' && !who.usesBun)
      yield ['installed, MB', installedSize(who.folder, who.name === 'kernel') / 1e6]
  },

  leak: (who) => growth(who, { count: 500, budgetMs: 12_000 }),

  async *soak(who) {
    if (who.name === 'kernel') yield* growth(who, { count: 20_000, budgetMs: 170_000 })
  },

  async *crowd(who) {
    if (who.name !== 'kernel') return
    const capped = { mode: 'fleet', openFiles: 1024, nodeFlags: ['--max-old-space-size=2048'] }
    for (const [label, plan] of [
      ['10,000 agents', { agents: 10_000, turns: 2, latencyMs: 200 }],
      ['500 Bash calls', { agents: 500, kind: 'bash', turns: 1 }],
    ]) {
      const { wallMs, stallMs, peak } = await trial(who, { ...capped, ...plan })
      yield [`${label}: wall, s`, wallMs / 1000]
      yield [`${label}: peak MB`, peak.pss / 1e6]
      yield [`${label}: longest stall, ms`, stallMs]
    }
  },

  async *orphans(who) {
    const loop = await afterKill(who, { turns: 200, latencyMs: 200 }, (_, requests) => requests > 2)
    yield ['killed mid-loop: processes', loop.processes]
    yield ['killed mid-loop: requests', loop.requests]
    if (!who.tools.bash) return
    const shell = await afterKill(who, { kind: 'bash', callOf: slowCall, turns: 1 }, (running) =>
      running.some(({ name }) => name === 'sleep'),
    )
    yield ['killed mid-Bash: processes', shell.processes]
  },
}
