// The terminal beside pi's and bare Node, each in a tmux pane.
// Usage: npm run bench:terminal -- [--peers FOLDER] [--runs 7]
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { availableParallelism, loadavg, tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { says, scriptedModel } from '../dist/testing.js'
import { install } from './harness/peers.mjs'
import { Tree } from './harness/tree.mjs'

const MODEL = 'claude-sonnet-4-6'
const TIMEOUT_MS = 180_000
const SETTLE_MS = 15_000
const IDLE_MS = 10_000
const KEYS = 41
/** Ten replies of 1,000 lines, which together fit in the model's window. */
const REPLIES = Array.from({ length: 10 }, (_, reply) =>
  [...Array.from({ length: 1000 }, (_, line) => `Line ${line} of **part** ${reply}.`), `ENDOF${reply}`].join('\n'),
)

const { values: flags } = parseArgs({ options: { peers: { type: 'string' }, runs: { type: 'string', default: '7' } } })
const peers = flags.peers && resolve(flags.peers)
// The newest pi needs Node 22.
const piName = Number.parseInt(process.versions.node, 10) >= 22 ? 'pi' : 'pi-0.74'
const pi = peers && join(peers, piName, 'node_modules/@earendil-works/pi-coding-agent/dist/cli.js')
if (pi && !existsSync(pi)) install(peers, [piName])

const ECHO = "process.stdin.setRawMode(true).on('data', (keys) => process.stdout.write(keys))"
const CONTESTANTS = {
  node: ['-e', ECHO],
  'agent-kernel': [resolve('dist/cli.js'), '--model', MODEL],
  ...(pi && { [piName]: [pi, '--offline', '--provider', 'anthropic', '--model', MODEL] }),
}

/** A program in a tmux server of its own, whose control mode reports each write as it happens. */
class Pane {
  #written = ''
  #onOutput = () => {}

  constructor(args, server) {
    this.folder = mkdtempSync(join(tmpdir(), 'agent-kernel-bench-'))
    const [cwd, home] = [join(this.folder, 'project'), join(this.folder, 'home')]
    for (const folder of [cwd, join(home, '.pi/agent')]) mkdirSync(folder, { recursive: true })
    writeFileSync(
      join(home, '.pi/agent/models.json'),
      JSON.stringify({ providers: { anthropic: { baseUrl: server.url } } }),
    )

    // The shell waits for a line, so that the start of tmux is not timed. Without echo, only the program shows a key.
    const command = ['sh', '-c', 'stty -echo; echo "PID $$."; read go; exec "$@"', 'sh', process.execPath, ...args]
    const session = ['-S', join(this.folder, 'tmux'), '-f', '/dev/null', 'new-session', '-x', '120', '-y', '40']
    const env = { PATH: process.env.PATH, HOME: home, LANG: 'C.UTF-8', ...server.env }
    this.tmux = spawn('tmux', ['-u', '-C', ...session, ...command], { cwd, env, stdio: ['pipe', 'pipe', 'inherit'] })
    this.exited = once(this.tmux, 'exit')
    createInterface(this.tmux.stdout).on('line', (line) => {
      if (!line.startsWith('%output')) return
      this.#written = this.#written.slice(-100) + line.replace(/^%output \S+ /, '')
      this.#onOutput()
    })
  }

  async open() {
    this.pid = Number((await this.#until(/PID (\d+)\./))[1])
    return this
  }

  /** The milliseconds from these keys until the program has written what matches. */
  async time(keys, pattern) {
    this.#written = ''
    const began = performance.now()
    this.tmux.stdin.write(`send-keys ${keys}\n`)
    await this.#until(pattern)
    return performance.now() - began
  }

  async close() {
    new Tree(this.pid).kill()
    await this.exited
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 })
  }

  #until(pattern) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`${pattern} never came: ${this.#written}`)), TIMEOUT_MS)
      this.#onOutput = () => {
        const match = pattern.exec(this.#written)
        if (!match) return
        clearTimeout(timer)
        resolve(match)
      }
    })
  }
}

async function inPane(args, replies, measure) {
  const server = await scriptedModel(replies.map(says)).listen()
  const pane = await new Pane(args, server).open()
  try {
    return await measure(pane)
  } finally {
    await Promise.all([pane.close(), server.close()])
  }
}

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]
const timeStart = (pane) => pane.time('Enter zqx', /zqx/)

async function timeKeys(pane) {
  const times = []
  for (let key = 0; key < KEYS; key++) {
    await sleep(60)
    // A letter that is nowhere else on the screen, and another one each time.
    const letter = String.fromCodePoint(0x430 + key)
    times.push(await pane.time(letter, new RegExp(letter)))
  }
  return median(times)
}

async function measureIdle(pane) {
  await sleep(SETTLE_MS)
  const tree = new Tree(pane.pid)
  const before = tree.cpuMs()
  await sleep(IDLE_MS)
  const rssOf = ({ pid }) => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1])
  return {
    'Idle memory, PSS (MB)': tree.sample().pss / 2 ** 20,
    'Idle memory, RSS (MB)': tree.running().reduce((sum, each) => sum + rssOf(each), 0) / 1024,
    'CPU until idle (ms)': before,
    'CPU in 10 idle seconds (ms)': tree.cpuMs() - before,
  }
}

async function measureSession(pane, isAgent) {
  await timeStart(pane)
  const figures = { ...(await measureIdle(pane)), 'A key, at the start (ms)': await timeKeys(pane) }
  if (!isAgent) return figures
  for (const index of REPLIES.keys()) {
    await pane.time('go Enter', new RegExp(`ENDOF${index}`))
    await sleep(500)
  }
  return { ...figures, 'A key, after 10,000 lines (ms)': await timeKeys(pane) }
}

const loadBefore = loadavg()[0]
const starts = Object.fromEntries(Object.keys(CONTESTANTS).map((name) => [name, { prompt: [], answer: [] }]))
// In turns, so that a change in the machine's load falls on all alike.
for (let run = 0; run < Number(flags.runs); run++) {
  for (const [name, args] of Object.entries(CONTESTANTS)) {
    starts[name].prompt.push(await inPane(args, [], timeStart))
    if (name === 'node') continue
    starts[name].answer.push(await inPane([...args, 'Say it'], ['ANSWER'], (pane) => pane.time('Enter', /ANSWER/)))
  }
}

const table = {}
for (const [name, args] of Object.entries(CONTESTANTS)) {
  const figures = {
    'Start, until a key shows (ms)': median(starts[name].prompt),
    'Start, until an answer shows (ms)': median(starts[name].answer),
    ...(await inPane(args, REPLIES, (pane) => measureSession(pane, name !== 'node'))),
  }
  for (const [metric, value] of Object.entries(figures)) {
    table[metric] = {
      ...table[metric],
      ...(value !== undefined && { [name]: Number(value.toFixed(value < 100 ? 1 : 0)) }),
    }
  }
}
console.table(table)
const load = `${loadBefore.toFixed(1)} before and ${loadavg()[0].toFixed(1)} after`
console.log(`Node ${process.versions.node}, ${availableParallelism()} cores, load ${load}, ${flags.runs} starts each.`)
