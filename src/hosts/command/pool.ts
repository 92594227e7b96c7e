import { unlessAborted } from '../../util/abort.js'
import { Semaphore } from '../../util/semaphore.js'
import { failure, ShellConnection, type Transport } from './connection.js'

const IDLE_MS = 60_000
/** sshd starts to refuse at ten handshakes at once. */
const MAX_HANDSHAKES = 4
/** For this long after a failed attempt, calls fail without another, so that a queue of them does not wait in turn. */
const RETRY_AFTER_MS = 1000

/** Connections are made when all are busy, and kept until a minute has passed or the process needs the room. */
export class ConnectionPool {
  readonly #transport: Transport
  /** Owns the connections that serve no query in particular. */
  readonly #id = crypto.randomUUID()
  readonly #handshakes = new Semaphore(MAX_HANDSHAKES)
  readonly #all = new Set<ShellConnection>()
  readonly #idle: { connection: ShellConnection; timer: NodeJS.Timeout }[] = []
  #lastFailure: { error: unknown; at: number } | undefined
  #isClosed = false

  constructor(transport: Transport) {
    this.#transport = transport
  }

  async take(signal?: AbortSignal, owner: string = this.#id): Promise<ShellConnection> {
    const idle = this.#takeIdle(owner)
    if (idle) return idle
    const opening = this.#handshakes.run(async () => this.#takeIdle(owner) ?? this.#open(owner), signal)
    if (!signal) return opening
    return unlessAborted(opening, signal).catch((error) => {
      opening.then(this.give.bind(this), () => {})
      throw error
    })
  }

  give(connection: ShellConnection): void {
    if (!connection.isOpen) return
    const timer = setTimeout(() => connection.close(), IDLE_MS).unref()
    this.#idle.push({ connection, timer })
    connection.slot.setIdle(() => connection.close())
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const { timer } of this.#idle.splice(0)) clearTimeout(timer)
    await Promise.all([...this.#all].map((connection) => connection.close()))
  }

  /** Takes the most recently used connection, so that surplus ones reach their idle timeout. */
  #takeIdle(owner: string): ShellConnection | undefined {
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      clearTimeout(idle.timer)
      if (idle.connection.isOpen && idle.connection.slot.setBusy(owner)) return idle.connection
    }
    return undefined
  }

  async #open(owner: string): Promise<ShellConnection> {
    if (this.#isClosed) throw failure(this.#transport, 'It has been closed.')
    if (this.#lastFailure && performance.now() - this.#lastFailure.at < RETRY_AFTER_MS) throw this.#lastFailure.error
    const connection = await ShellConnection.open(this.#transport, owner).catch((error) => {
      this.#lastFailure = { error, at: performance.now() }
      throw error
    })
    this.#lastFailure = undefined
    this.#all.add(connection)
    connection.closed.then(() => this.#all.delete(connection))
    if (this.#isClosed) await connection.close()
    return connection
  }
}
