import { AgentKernelError } from '../../api/errors.js'
import type { HostCommand } from '../../api/host.js'
import type { Slot } from '../../util/slot-pool.js'
import { errorMessage, tail } from '../../util/text.js'
import type { LocalProcess } from '../children.js'
import { spawnLocally } from '../local.js'
import { MarkSplitter } from './marks.js'
import { request, setupScript } from './remote-shell.js'

/** Silence is counted in ticks, so that a stall of our own event loop is not taken for a lost host. */
const TICKS = 4
const CLOSE_TIMEOUT_MS = 5000
const MAX_STDERR_CHARS = 1000

export type StreamName = 'stdout' | 'stderr'

/** Receives what arrives on a connection. A connection has one listener at a time. */
export interface ConnectionListener {
  data(channel: StreamName, bytes: Buffer): void
  mark(channel: StreamName, text: string): void
  ended(error: AgentKernelError): void
}

export interface Transport {
  command: HostCommand
  timeoutMs: number
}

export interface ShellReply {
  output: Buffer
  status: number
  stderr: string
}

/** One process of the command prefix, with a shell at the remote end. */
export class ShellConnection {
  /** Resolves when the prefix has ended. */
  readonly closed: Promise<void>
  readonly #process: LocalProcess
  readonly #transport: Transport
  #listener: ConnectionListener | undefined
  #stderr = ''
  #fault: string | undefined
  #isEnding = false
  #silentTicks = 0
  #ticker: NodeJS.Timeout | undefined

  static async open(transport: Transport, owner: string): Promise<ShellConnection> {
    // Most connections are busy only for a moment, so a slot is worth waiting for.
    const process = await spawnLocally({ ...transport.command, owner, waitMs: transport.timeoutMs }).catch((error) => {
      throw failure(transport, errorMessage(error))
    })
    const word = crypto.randomUUID()
    const connection = new ShellConnection(process, transport, word)
    // Whatever a login script prints comes before the first marks, and is dropped.
    await new Promise<void>((resolve, reject) => {
      let marks = 0
      const mark = (): void => {
        marks++
        // One on stdout and one on stderr.
        if (marks === 2) resolve()
      }
      connection.setListener({ data() {}, mark, ended: reject })
      connection.send(setupScript(word, process.treeMark))
    })
    connection.setListener(undefined)
    return connection
  }

  private constructor(process: LocalProcess, transport: Transport, word: string) {
    this.#process = process
    this.#transport = transport
    for (const channel of ['stdout', 'stderr'] as const) this.#listen(channel, word)
    const lastWords = new Promise((resolve) => process.stderr.once('close', resolve))
    this.closed = process.exited.then(async () => {
      this.#isEnding = true
      process.kill()
      // A shared ssh connection that was started along the way may hold the pipe for long.
      const timer = setTimeout(() => process.stderr.destroy(), 200)
      await lastWords
      clearTimeout(timer)
      process.stdout.destroy()
      const user = this.#listener
      this.setListener(undefined)
      user?.ended(failure(transport, this.#fault ?? (this.#stderr.trim() || 'The connection ended.')))
    })
  }

  get slot(): Slot {
    return this.#process.slot
  }

  get isOpen(): boolean {
    return !this.#isEnding
  }

  /**
   * While a connection has a listener, it keeps the event loop alive and checks that the remote shell still responds.
   */
  setListener(user: ConnectionListener | undefined): void {
    this.#listener = user
    this.#silentTicks = 0
    this.#process.keepAlive(user !== undefined)
    clearInterval(this.#ticker)
    if (user) this.#ticker = setInterval(() => this.#tick(), this.#transport.timeoutMs / TICKS)
  }

  send(script: string): void {
    if (!this.#isEnding) this.#process.stdin?.write(script)
  }

  setFlowing(channel: StreamName, isFlowing: boolean): void {
    const stream = this.#process[channel]
    if (isFlowing || this.#isEnding) stream.resume()
    else stream.pause()
  }

  ask(script: string, maxBytes: number): Promise<ShellReply> {
    return new Promise((resolve, reject) => {
      if (!this.isOpen) throw failure(this.#transport, 'The connection ended.')
      const pieces: Buffer[] = []
      let size = 0
      this.setListener({
        data: (channel, bytes) => {
          if (channel === 'stderr') return
          size += bytes.length
          if (size > maxBytes) this.#abandon(`It sent more than the ${maxBytes} bytes that an answer may have.`)
          else pieces.push(bytes)
        },
        mark: (channel, text) => {
          if (channel === 'stderr' || this.#fault) return
          this.setListener(undefined)
          resolve({
            output: Buffer.concat(pieces),
            status: Number.parseInt(text, 10),
            stderr: text.replace(/^\d+ /, ''),
          })
        },
        ended: reject,
      })
      this.send(request(script))
    })
  }

  /** At the end of its input the far shell kills what it runs, and exits. */
  close(): Promise<void> {
    if (this.#isEnding) return this.closed
    this.#isEnding = true
    this.#process.keepAlive(true)
    this.#process.stdin?.end()
    this.#process.stdout.resume()
    this.#process.stderr.resume()
    const timer = setTimeout(() => this.#process.kill(), CLOSE_TIMEOUT_MS)
    return this.closed.finally(() => clearTimeout(timer))
  }

  #listen(channel: StreamName, word: string): void {
    const splitter = new MarkSplitter(word, {
      data: (bytes) => {
        if (channel === 'stderr') this.#stderr = tail(this.#stderr + bytes, MAX_STDERR_CHARS)
        this.#listener?.data(channel, bytes)
      },
      mark: (text) => {
        if (channel === 'stderr') this.#stderr = ''
        if (text !== 'alive') this.#listener?.mark(channel, text)
      },
    })
    this.#process[channel].on('error', (error) => this.#abandon(error.message))
    this.#process[channel].on('data', (chunk: Buffer) => {
      this.#silentTicks = 0
      splitter.add(chunk)
    })
  }

  #tick(): void {
    if (this.#process.stdout.isPaused() || this.#process.stderr.isPaused()) return
    if (++this.#silentTicks > TICKS) this.#abandon(`It gave no sign of life for ${this.#transport.timeoutMs} ms.`)
    else if (this.#silentTicks === 2) this.send('say alive >&2\n')
  }

  #abandon(fault: string): void {
    this.#fault ??= fault
    this.#isEnding = true
    this.#process.kill()
  }
}

export function failure({ command }: Transport, cause: string): AgentKernelError {
  // Later words of the prefix may hold a secret, and this text goes to the model.
  return new AgentKernelError('host_failed', `The host cannot be reached through ${command.argv[0]}. ${cause}`)
}
