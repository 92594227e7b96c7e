// Notices over LISTEN and NOTIFY, on a connection of their own so that they never queue behind a write.
import { createHash } from 'node:crypto'
import type { Client } from 'pg'
import { type BackendOptions, type Channel, callDatabase } from '../database.js'

const RECONNECT_MS = 1000

export class PostgresChannel implements Channel {
  readonly #createClient: () => Client
  readonly #onError: BackendOptions['onError']
  readonly #name: string
  #connection: Promise<Client> | undefined
  #listener: { onText(text: string): void; onGap(): void } | undefined
  #retry: NodeJS.Timeout | undefined
  #isClosed = false

  constructor(createClient: () => Client, { queue, onError }: BackendOptions) {
    this.#createClient = createClient
    this.#onError = onError
    // A name has at most 63 bytes.
    this.#name = `agent_kernel_${createHash('sha256').update(queue).digest('hex').slice(0, 32)}`
  }

  // Apart from the write that it tells of, because transactions that notify commit one at a time.
  async send(texts: string[]): Promise<void> {
    await this.#query('SELECT pg_notify($1, text) FROM unnest($2::text[]) AS text', [this.#name, texts])
  }

  async listen(onText: (text: string) => void, onGap: () => void): Promise<void> {
    this.#listener = { onText, onGap }
    await this.#query(`LISTEN ${this.#name}`)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearTimeout(this.#retry)
    await this.#connection?.then(
      (client) => client.end(),
      () => {},
    )
  }

  #query(text: string, values?: unknown[]): Promise<unknown> {
    return callDatabase(async () => {
      if (this.#isClosed) throw new Error('the connection is closed')
      this.#connection ??= this.#connect()
      return (await this.#connection).query(text, values)
    })
  }

  async #connect(): Promise<Client> {
    const client = this.#createClient()
    client.on('error', this.#onError)
    client.on('notification', ({ payload = '' }) => this.#listener?.onText(payload))
    client.once('end', () => this.#reconnectSoon())
    await client.connect().catch(async (error: unknown) => {
      await client.end()
      throw error
    })
    return client
  }

  #reconnectSoon(): void {
    this.#connection = undefined
    const listener = this.#listener
    if (!listener || this.#isClosed) return
    clearTimeout(this.#retry)
    // A failure ends the connection, and so comes here again.
    const listenAgain = (): Promise<void> => this.#query(`LISTEN ${this.#name}`).then(listener.onGap, () => {})
    this.#retry = setTimeout(listenAgain, RECONNECT_MS)
  }
}
