// Kills, stops and disconnects workers while they run, and counts what that cost. Exits 0 only if it cost nothing.
// Usage, after a build: node scripts/chaos/run.mjs [--engine postgres|redis] [--sessions 200] [--kills 20] [--seed N]
import { randomInt } from 'node:crypto'
import { parseArgs } from 'node:util'
import { ENGINES } from './engines.mjs'
import { exitOnSignals } from './processes.mjs'
import { seededRandom } from './random.mjs'
import { runTrial } from './trial.mjs'

const text = (value) => ({ type: 'string', default: String(value) })
const { values } = parseArgs({
  options: { engine: { type: 'string' }, sessions: text(200), kills: text(20), seed: text(randomInt(1e6)) },
})
const [sessions, kills] = [Number(values.sessions), Number(values.kills)]
const names = values.engine ? [values.engine] : Object.keys(ENGINES)
if (
  !names.every((name) => name in ENGINES) ||
  !Number.isInteger(kills + sessions) ||
  kills < 0 ||
  sessions < kills + 2
) {
  console.error('--engine is postgres or redis, and --sessions is a whole number at least 2 above --kills.')
  process.exit(2)
}
exitOnSignals()
const random = seededRandom(values.seed)

console.log(
  `Seed ${values.seed}: ${sessions} sessions on 3 workers, under ${kills} SIGKILLs, a SIGSTOP and a restart of the database.`,
)
const totals = { unfinished: 0, lost: 0, twice: 0, broken: 0 }
for (const name of names) {
  const startedAt = performance.now()
  const found = await runTrial(ENGINES[name], { sessions, kills, random })
  const seconds = Math.round((performance.now() - startedAt) / 1000)
  console.log(
    `${name}: ${found.prompts} prompts, ${found.payments} side effects, ${found.cutOff} calls cut off, ${seconds} s`,
  )
  for (const stderr of found.crashes) console.log(`  A worker crashed by itself:\n${stderr}`)
  for (const kind of Object.keys(totals)) {
    totals[kind] += found[kind].length
    for (const fault of found[kind].slice(0, 10)) console.log(`  ${fault}`)
  }
}
console.log(
  `false successes: ${totals.unfinished}, prompts lost: ${totals.lost}, calls run twice: ${totals.twice}, transcripts that do not resume: ${totals.broken}`,
)
process.exitCode = Object.values(totals).some(Boolean) ? 1 : 0
