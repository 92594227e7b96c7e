import { Readable, Writable } from 'node:stream'
import type { HostCommand, HostProcess } from '../../api/host.js'
import { TREE_VARIABLE } from '../end-trees.js'
import { systemError } from '../errors.js'
import type { ConnectionListener, ShellConnection, StreamName } from './connection.js'
import { words } from './files.js'
import type { ConnectionPool } from './pool.js'
import { printCommand } from './remote-shell.js'

const LINGER_CHECK_MS = 2000

type Exit = Awaited<HostProcess['exited']>

/** The script that starts a program. With input, the program reads a named pipe that the remote shell writes to. */
export function buildStartScript({ argv, cwd, env = {}, stdin }: HostCommand): string {
  // It starts with the prefix's mark, so that our watchdog finds it too where the far side is this machine.
  const mark = `"$ak_mark"-${crypto.randomUUID()}`
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`)
  const program = `${words(...variables)} ${TREE_VARIABLE}=${mark} $ak_setsid ${words(...argv)}`
  const run = `run ${words(cwd)} "$ak_input" -- ${program} & ak_tree="$! "${mark}`
  const start = stdin
    ? `ak_input=\${TMPDIR:-/tmp}/agent-kernel-${crypto.randomUUID()}
       if mkfifo -m 600 "$ak_input"; then ${run}; exec 4>"$ak_input"; rm -f "$ak_input"; else say unfed; fi`
    : `ak_input=/dev/null; ${run}`
  return `if can_run ${words(cwd, argv[0] ?? '', env.PATH ?? '')}; then ${start}; else say missing; fi\n`
}

/** A program on the remote host. It has a connection to itself until it, and all that it left running, have ended. */
export class RemoteProcess implements HostProcess, ConnectionListener {
  readonly stdin: Writable | undefined
  readonly stdout = this.#output('stdout')
  readonly stderr = this.#output('stderr')
  #resolveGone: (() => void) | undefined
  readonly gone = new Promise<void>((resolve) => {
    this.#resolveGone = resolve
  })
  readonly exited: Promise<Exit>
  readonly started: Promise<void>
  readonly #command: HostCommand
  readonly #pool: ConnectionPool
  readonly #open = new Set<StreamName>(['stdout', 'stderr'])
  #connection: ShellConnection | undefined
  #pid = 0
  #isLingering = false
  #wasKilled = false
  #onExit!: (exit: Exit) => void
  #onStart!: { resolve(): void; reject(error: Error): void }
  #onWritten: (() => void) | undefined

  constructor(command: HostCommand, connection: ShellConnection, pool: ConnectionPool) {
    this.#command = command
    this.#connection = connection
    this.#pool = pool
    this.stdin = command.stdin ? this.#input() : undefined
    this.exited = new Promise((resolve) => {
      this.#onExit = resolve
    })
    this.started = new Promise((resolve, reject) => {
      this.#onStart = { resolve, reject }
    })
    connection.setListener(this)
  }

  kill(): void {
    this.#wasKilled = true
    this.#connection?.close()
  }

  data(channel: StreamName, bytes: Buffer): void {
    const stream = this[channel]
    if (this.#wasKilled || stream.destroyed || !this.#open.has(channel)) return
    if (!stream.push(bytes)) this.#connection?.setFlowing(channel, false)
  }

  mark(channel: StreamName, text: string): void {
    const [event, value, lingering] = text.split(' ')
    if (event === 'started') {
      this.#pid = Number.parseInt(value ?? '', 10)
      this.#connection?.send(`ak_tree="$ak_tree ${this.#pid}"\n`)
      this.#onStart.resolve()
    } else if (event === 'exited' && !this.#wasKilled) {
      this.#isLingering = lingering !== undefined
      this.#onExit({ code: Number(value), signal: null })
    } else if (event === 'written') {
      this.#written()
    } else if (event === 'drained') {
      this.#end(channel)
      if (this.#open.size === 0) this.#finish()
    } else if (event === 'missing' || event === 'unfed') {
      this.#refuse(event)
    }
  }

  ended(error: Error): void {
    this.#connection = undefined
    this.#onStart.reject(error)
    if (!this.#wasKilled && this.#open.has('stderr')) this.stderr.push(`\n${error.message}\n`)
    for (const channel of this.#open) this.#end(channel)
    this.#written()
    this.#onExit({ code: null, signal: this.#wasKilled ? 'SIGKILL' : 'SIGHUP' })
  }

  #refuse(event: 'missing' | 'unfed'): void {
    const { argv, cwd } = this.#command
    this.#onStart.reject(
      event === 'missing'
        ? systemError('ENOENT', `The host has no program ${argv[0]}, or no folder ${cwd}.`)
        : systemError('EROFS', `To give ${argv[0]} input, the host needs a writable /tmp.`),
    )
    this.#finish()
  }

  #output(channel: StreamName): Readable {
    const flow = (): void => this.#connection?.setFlowing(channel, true)
    return new Readable({ read: flow, highWaterMark: 65_536 }).on('close', flow)
  }

  /** A write runs in the background, so that the far shell still sees the order to kill a program that does not read. */
  #input(): Writable {
    return new Writable({
      write: (bytes: Buffer, _encoding, done) => {
        if (!this.#connection) return done()
        this.#onWritten = done
        this.#connection.send(`{ (${printCommand(bytes)} >&4) 2>/dev/null; say written >&2; } &\n`)
      },
      final: (done) => {
        this.#connection?.send('exec 4>&-\n')
        done()
      },
    })
  }

  #written(): void {
    const done = this.#onWritten
    this.#onWritten = undefined
    done?.()
  }

  #end(channel: StreamName): void {
    if (this.#open.delete(channel)) this[channel].push(null)
    this.#connection?.setFlowing(channel, true)
  }

  /** Gives the connection back, once nothing is left for `kill` to end through it. */
  #finish(): void {
    const connection = this.#connection
    if (!connection?.isOpen) return
    if (this.#onWritten) {
      // The answer to that write would reach the connection's next user.
      this.kill()
      return
    }
    connection.setListener(undefined)
    if (this.#isLingering) {
      setTimeout(() => this.#checkLingering(connection), LINGER_CHECK_MS).unref()
      return
    }
    this.#connection = undefined
    this.#resolveGone?.()
    connection.send('exec 4>&-; ak_tree=; wait\n')
    this.#pool.give(connection)
  }

  async #checkLingering(connection: ShellConnection): Promise<void> {
    const answer = await connection.ask(`kill -s 0 -- -${this.#pid}`, 0).catch(() => undefined)
    this.#isLingering = answer?.status === 0
    this.#finish()
  }
}
