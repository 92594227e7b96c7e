// One contestant doing one job, in a fresh process: node worker.mjs JOB_JSON
// It imports as little as it can, because its start is part of what `cold` measures.
const job = JSON.parse(process.argv[2])
const { default: prepare } = await import(`../contestants/${job.adapter}.mjs`)
const ask = await prepare(job)
let queries = 0

async function query() {
  const { text, streamed, results, resultAt = Date.now() } = await ask()
  if (text !== job.final) throw new Error(`wrong final text: ${text}`)
  if (!streamed.endsWith(job.final)) throw new Error('the final text was not streamed')
  if (results !== job.turns) throw new Error(`${results} tool results, not ${job.turns}`)
  queries++
  return resultAt
}

/** Queries one after another until either bound is reached; returns how long each took. */
async function repeat(count, budgetMs) {
  const times = []
  for (const end = performance.now() + budgetMs; times.length < count && performance.now() < end; ) {
    const start = performance.now()
    await query()
    times.push(performance.now() - start)
  }
  return times
}

/** Starts watching the event loop; the returned function gives its longest pause in ms. */
function watchStalls() {
  let [last, longest] = [performance.now(), 0]
  const tick = () => {
    const now = performance.now()
    longest = Math.max(longest, now - last)
    last = now
    return longest
  }
  setInterval(tick, 5).unref()
  return tick
}

async function holdings() {
  const { readdirSync } = await import('node:fs')
  for (let pass = 0; pass < 3; pass++) {
    await new Promise((resolve) => setTimeout(resolve, 200))
    globalThis.gc()
  }
  const { heapUsed, external } = process.memoryUsage()
  return { queries, bytes: heapUsed + external, files: readdirSync('/proc/self/fd').length }
}

const MODES = {
  once: async () => ({ sinceSpawnMs: (await query()) - job.spawnedAt }),

  async warm() {
    await repeat(20, 2000)
    return { times: await repeat(100, 8000) }
  },

  async fleet() {
    const { user, system } = process.cpuUsage()
    const [start, longestStall] = [performance.now(), watchStalls()]
    await Promise.all(Array.from({ length: job.agents }, query))
    return { wallMs: performance.now() - start, stallMs: longestStall(), loadCpuMs: (user + system) / 1000 }
  },

  async leak() {
    await repeat(300, 6000)
    const before = await holdings()
    await repeat(job.count, job.budgetMs)
    return { before, after: await holdings() }
  },
}

const report = await MODES[job.mode]().catch((error) => ({ error: String(error?.message ?? error) }))
// The process stays, so that its tree can be measured, until the runner ends it.
process.on('disconnect', () => process.exit())
process.send({ ...report, queries })
