// Starts the built program, with `folder` as its home and working directory, and `flags` such as `{ 'lock-ms': 2000 }`.
// `ready` resolves to whether it came to take work, and `exited` to its exit code or signal.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { fileURLToPath } from 'node:url'

const PROGRAM = fileURLToPath(new URL('../../dist/cli.js', import.meta.url))

/** An exit takes the servers and workers with it, which a signal alone would not. */
export function exitOnSignals() {
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(128 + constants.signals[signal]))
}

export function spawnWorker(folder, flags, env) {
  return spawnCommand([PROGRAM, 'worker'], folder, flags, env, ({ stderr }) => stderr.includes('The worker is ready'))
}

/** Once it is ready, it has a `url`. */
export function spawnServer(folder, flags, env, nodeFlags = []) {
  return spawnCommand([...nodeFlags, PROGRAM, 'serve'], folder, { port: 0, ...flags }, env, (server) => {
    server.url = /(http:\S+)\n/.exec(server.stdout)?.[1]
    return server.url
  })
}

function spawnCommand(command, folder, flags, env, isReady) {
  const args = Object.entries(flags).map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`))
  const child = spawn(process.execPath, [...command, ...args], {
    cwd: folder,
    env: { PATH: process.env.PATH, HOME: folder, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const kill = () => child.kill('SIGKILL')
  process.setMaxListeners(process.getMaxListeners() + 1).once('exit', kill)
  const exited = once(child, 'close').then(([code, signal]) => {
    process.off('exit', kill).setMaxListeners(process.getMaxListeners() - 1)
    return signal ?? code
  })

  const program = { pid: child.pid, stdout: '', stderr: '', exited, signal: (name) => child.kill(name) }
  program.end = () => {
    kill()
    return exited
  }
  let hasStarted = false
  program.ready = new Promise((resolve) => {
    for (const name of ['stdout', 'stderr']) {
      child[name].on('data', (data) => {
        program[name] += data
        if (!hasStarted && isReady(program)) {
          hasStarted = true
          resolve(true)
        }
      })
    }
    exited.then(() => resolve(false))
  })
  return program
}

/** Keeps processes running, as a supervisor would. `start(place)` spawns one. */
export class Fleet {
  /** What each process said that ended without being told to, once it had been ready. */
  crashes = []
  members
  #isStopped = false

  constructor(size, start) {
    const keep = (place) => {
      const member = start(place)
      member.exited.then(async (ending) => {
        if (this.#isStopped) return
        this.members[place] = keep(place)
        if (ending !== 'SIGKILL' && ending !== 0 && (await member.ready)) this.crashes.push(member.stderr)
      })
      return member
    }
    this.members = Array.from({ length: size }, (_, place) => keep(place))
  }

  async ready() {
    await Promise.all(this.members.map(({ ready }) => ready))
  }

  stop() {
    this.#isStopped = true
    return Promise.all(this.members.map((member) => member.end()))
  }
}
