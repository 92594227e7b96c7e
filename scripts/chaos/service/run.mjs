// Kills servers of `agent-kernel serve` while clients use them, and counts what that cost. Exits 0 only if it cost nothing.
// Usage, after a build: node scripts/chaos/service/run.mjs [--store sqlite|postgres] [--kills 50] [--seed N]
import { randomInt } from 'node:crypto'
import { parseArgs } from 'node:util'
import { exitOnSignals } from '../processes.mjs'
import { FAULT_KINDS } from './audit.mjs'
import { runTrial, STORES } from './trial.mjs'

const text = (value) => ({ type: 'string', default: String(value) })
const { values } = parseArgs({ options: { store: { type: 'string' }, kills: text(50), seed: text(randomInt(1e6)) } })
const kills = Number(values.kills)
const names = values.store ? [values.store] : Object.keys(STORES)
if (!names.every((name) => name in STORES) || !Number.isInteger(kills) || kills < 0) {
  console.error('--store is sqlite or postgres, and --kills is a whole number.')
  process.exit(2)
}
exitOnSignals()

const toList = (counts) => counts.map(([name, count]) => `${name}: ${count}`).join(', ')

console.log(`Seed ${values.seed}.`)
for (const name of names) {
  const startedAt = performance.now()
  const { counts, faults, crashes } = await runTrial(STORES[name], { kills, seed: values.seed })
  const seconds = Math.round((performance.now() - startedAt) / 1000)
  console.log(`${name}, ${seconds} s. ${toList(Object.entries(counts))}`)
  for (const stderr of crashes) console.log(`  A server crashed by itself:\n${stderr.slice(-4000)}`)
  for (const { text } of faults.slice(0, 20)) console.log(`  ${text}`)
  const countOf = (wanted) => faults.filter(({ kind }) => kind === wanted).length
  console.log(`${name}. ${toList(Object.entries(FAULT_KINDS).map(([kind, words]) => [words, countOf(kind)]))}`)
  if (faults.length + crashes.length > 0) process.exitCode = 1
}
