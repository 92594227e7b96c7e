// SQLite on a thread of its own, so that a write to disk never holds up the event loop.
import { once } from 'node:events'
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, resolve } from 'node:path'
import { Worker } from 'node:worker_threads'
import { AgentKernelError } from '../../api/errors.js'
import { errorMessage } from '../../util/text.js'
import type { SqliteDatabase } from '../types.js'
import { lockFile } from './file-lock.js'
import { LocalJobs } from './local-jobs.js'

/** With no values, the text may hold several statements, and gives no rows. */
export type Statement = [text: string, values?: unknown[]]

type ThreadReply = { rows: unknown[] } | { error: string }

// Requests that arrive together share one transaction, and so one wait for the disk. Replies follow the commit.
const THREAD_SOURCE = String.raw`
  const { parentPort, receiveMessageOnPort, workerData } = require('node:worker_threads')
  const database = new (require(workerData.library).Database)(workerData.path)
  database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL')
  database.exec('PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY')
  const prepared = new Map()

  function forgetStatements() {
    for (const statement of prepared.values()) {
      try {
        statement.finalize()
      } catch {} // One that failed reports its error again.
    }
    prepared.clear()
  }
  function run([text, values]) {
    if (!values) return database.exec(text), []
    if (prepared.size > 500) forgetStatements()
    if (!prepared.has(text)) {
      prepared.set(text, database.prepare(text.replace(/('[^']*')|\$(\d+)/g, (_, quoted, n) => quoted ?? '?' + n)))
    }
    return prepared.get(text).all(values.map((value) => value ?? null))
  }
  function answer([first, ...rest]) {
    database.exec('SAVEPOINT request')
    try {
      const rows = run(first)
      if (rows.length > 0) rest.forEach(run)
      database.exec('RELEASE request')
      return { rows }
    } catch (error) {
      forgetStatements()
      if (!database.inTransaction) throw error
      database.exec('ROLLBACK TO request; RELEASE request')
      return { error: error.message }
    }
  }
  parentPort.on('message', (first) => {
    const requests = [first]
    for (let next; requests.length < 500 && (next = receiveMessageOnPort(parentPort)); ) requests.push(next.message)
    const work = requests.filter((request) => request !== 'close')
    try {
      database.exec('BEGIN')
      const replies = work.map(answer)
      database.exec('COMMIT')
      parentPort.postMessage(replies)
    } catch (error) {
      if (database.inTransaction) database.exec('ROLLBACK')
      parentPort.postMessage(work.map(() => ({ error: error.message })))
    }
    if (work.length === requests.length) return
    forgetStatements()
    database.close()
    parentPort.close()
  })
  parentPort.postMessage([])`

/** Opens a file, or makes it. It is refused while another process, or another call of this, has the file. */
export async function openSqlite(file: string): Promise<SqliteDatabase> {
  const path = resolve(file)
  let unlock: (() => Promise<void>) | undefined
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 })
    unlock = await lockFile(path)
    // The library's own lock is a folder, which a killed process leaves behind.
    await rm(`${path}.lock`, { recursive: true, force: true })
    await writeFile(path, '', { flag: 'a', mode: 0o600 })
    const workerData = { path, library: createRequire(import.meta.url).resolve('node-sqlite3-wasm') }
    const thread = new Worker(THREAD_SOURCE, { eval: true, execArgv: [], env: {}, workerData })
    await once(thread, 'message')
    return new SqliteFile(thread, unlock)
  } catch (cause) {
    await unlock?.()
    if (cause instanceof AgentKernelError) throw cause
    throw new AgentKernelError('store_failed', `${path} cannot be opened: ${errorMessage(cause)}`, { cause })
  }
}

/** What the workers and clients of one queue share besides the file. */
interface LocalQueue {
  jobs: LocalJobs
  listeners: Set<(text: string) => void>
}

export class SqliteFile implements SqliteDatabase {
  readonly #thread: Worker
  readonly #exited: Promise<void>
  readonly #queues = new Map<string, LocalQueue>()
  /** In the order of their requests, which is that of the replies. */
  readonly #pending: ((reply: ThreadReply) => void)[] = []
  /** Why no more requests are taken. */
  #ending: string | undefined

  constructor(thread: Worker, unlock: () => Promise<void>) {
    this.#thread = thread
    thread.on('message', (replies: ThreadReply[]) => {
      const waiters = this.#pending.splice(0, replies.length)
      for (const [index, reply] of replies.entries()) waiters[index]?.(reply)
    })
    thread.on('error', (error) => {
      this.#ending = errorMessage(error)
    })
    this.#exited = new Promise((exited) => thread.once('exit', exited)).then(() => {
      this.#ending ??= 'its thread has ended'
      for (const settle of this.#pending.splice(0)) settle({ error: this.#ending })
      return unlock()
    })
  }

  async query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }> {
    const givesRows = /^\s*(SELECT|WITH|PRAGMA)\b|\bRETURNING\b/i.test(text)
    return { rows: await this.transact([[text, values ?? (givesRows ? [] : undefined)]]) }
  }

  /** Gives the rows of the first statement. If there are any, the others run too, all or none. */
  async transact(statements: Statement[]): Promise<unknown[]> {
    const reply = await new Promise<ThreadReply>((settle) => {
      if (this.#ending) return settle({ error: this.#ending })
      this.#thread.postMessage(statements)
      this.#pending.push(settle)
    })
    if ('error' in reply) throw new AgentKernelError('store_failed', `SQLite failed: ${reply.error}`)
    return reply.rows
  }

  queue(name: string): LocalQueue {
    const queue = this.#queues.get(name) ?? { jobs: new LocalJobs(), listeners: new Set() }
    this.#queues.set(name, queue)
    return queue
  }

  close(): Promise<void> {
    if (!this.#ending) this.#thread.postMessage('close')
    this.#ending ??= 'the database is closed'
    return this.#exited
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }
}
