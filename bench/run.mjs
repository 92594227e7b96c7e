// The side-by-side benchmark. docs/performance.md gives the method.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { availableParallelism, loadavg, networkInterfaces, tmpdir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { parseArgs } from 'node:util'
import { rgPath } from '@vscode/ripgrep'
import { CONTESTANTS } from './contestants/index.mjs'
import { findBun, install, PEERS } from './harness/peers.mjs'
import { ratiosOf, tableOf } from './harness/table.mjs'
import { startServer, trial } from './harness/trial.mjs'
import { WORKLOADS } from './harness/workloads.mjs'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
const USAGE = `npm run bench -- [--peers FOLDER] [--who a,b] [--json] [workload...]
npm run bench -- install --peers FOLDER [--who a,b]
contestants: ${Object.keys(CONTESTANTS).join(' ')}
workloads: ${Object.keys(WORKLOADS).join(' ')}`

function stop(reason) {
  console.error(`${reason}\n\n${USAGE}`)
  process.exit(2)
}

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { peers: { type: 'string' }, who: { type: 'string' }, json: { type: 'boolean' } },
})
const peers = resolve(flags.peers ?? '')
const canRun = (name) => Number.parseInt(process.versions.node, 10) >= (CONTESTANTS[name].needsNode ?? 0)
const usual = Object.keys(CONTESTANTS).filter((name) => (flags.peers ? canRun(name) : !(name in PEERS)))
const names = flags.who?.split(',') ?? usual
const outsiders = names.filter((name) => name in PEERS)
for (const name of names) if (!(name in CONTESTANTS)) stop(`No contestant is called ${name}.`)
for (const name of names) if (!canRun(name)) stop(`${name} needs Node ${CONTESTANTS[name].needsNode}.`)
if (process.platform !== 'linux') stop('The benchmark reads /proc, so it needs Linux.')
if ((outsiders.length > 0 || positionals[0] === 'install') && `${peers}/`.startsWith(ROOT))
  stop('--peers must name a folder outside the project.')

if (positionals[0] === 'install') {
  install(peers, outsiders)
  process.exit(0)
}

const workloads = positionals.length ? positionals : Object.keys(WORKLOADS)
for (const name of workloads) if (!(name in WORKLOADS)) stop(`No workload is called ${name}.`)
for (const name of outsiders) if (!existsSync(join(peers, name, 'node_modules'))) stop(`${name} is not installed.`)

// Other people's programs are measured only where they can reach no network.
if (outsiders.length > 0 && Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
  const isolation = process.getuid() === 0 ? ['--net'] : ['--net', '--map-root-user']
  const again = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh', process.execPath, ...process.argv.slice(1)]
  process.exit(spawnSync('unshare', [...isolation, ...again], { stdio: 'inherit' }).status ?? 1)
}

const machine = { node: process.version, cores: availableParallelism(), loadAtStart: loadavg()[0] }
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'bench-')))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }))
process.on('SIGINT', () => process.exit(130))
const cwd = mkdirSync(join(scratch, 'project'), { recursive: true })
const server = await startServer()

/** A contestant, with a home that nothing has used yet. */
function entrant(name) {
  const { inProcessPeer, packageName, usesBun } = CONTESTANTS[name]
  return {
    ...CONTESTANTS[name],
    name,
    runtime: usesBun ? findBun(join(peers, name)) : process.execPath,
    server,
    cwd,
    home: mkdtempSync(join(scratch, 'home-')),
    tmp: mkdtempSync(join(scratch, 'tmp-')),
    folder: name === 'kernel' ? resolve(ROOT) : join(peers, name, packageName ? `node_modules/${packageName}` : ''),
    loader: pathToFileURL(join(peers, name, 'load.mjs')).href,
    path: inProcessPeer ? dirname(rgPath) + delimiter + process.env.PATH : process.env.PATH,
  }
}

// Warms the server, so that the first contestant does not pay for its compilation.
await trial(entrant('floor'), { mode: 'fleet', agents: 100, turns: 30 })

const rows = new Map()
const failures = []
for (const workload of workloads) {
  for (const name of names) {
    const start = performance.now()
    try {
      for await (const [metric, value] of WORKLOADS[workload](entrant(name))) {
        const key = `${workload} ${metric}`
        if (!rows.has(key)) rows.set(key, { workload, metric, values: {} })
        rows.get(key).values[name] = value
      }
    } catch (error) {
      failures.push({ workload, who: name, reason: error.message.slice(0, 400) })
    }
    console.error(`${workload}, ${name}: took ${((performance.now() - start) / 1000).toFixed(1)} s`)
  }
}
server.stop()

const subject = names.includes('kernel') ? 'kernel' : 'reference'
const rated = [...rows.values()].map((row) => ({ ...row, ratios: ratiosOf(row.values, subject) }))
const report = { machine, versions: PEERS, contestants: names, subject, rows: rated, failures }
const heading = `Node ${machine.node}, ${machine.cores} cores, load ${machine.loadAtStart} at the start. Less is better.`
console.log(flags.json ? JSON.stringify(report, null, 2) : `${heading}\n${tableOf(report)}`)
process.exitCode = failures.length ? 1 : 0
