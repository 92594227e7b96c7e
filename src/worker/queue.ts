// A queue's sessions, read and changed. The records are the truth; a job only wakes a worker.
import { AgentKernelError } from '../api/errors.js'
import { KeyedLock } from '../util/keyed-lock.js'
import { CursorPoll } from './cursor-poll.js'
import { type Backend, callDatabase, type Database, type JobQueue } from './database.js'
import { openBackend } from './databases/index.js'
import { QueueError } from './errors.js'
import { type LogItem, parseRecord, type SessionRecord, sessionStatus } from './formats.js'
import { Notices } from './notices.js'
import type { RecordChange } from './transitions.js'
import type { QueueOptions, Ticket } from './types.js'

export const PAGE = 200

type Decide = (record: SessionRecord, exists: boolean) => RecordChange | undefined | Promise<RecordChange | undefined>

interface ChangeResult {
  record: SessionRecord
  isChanged: boolean
}

export class Queue {
  readonly name: string
  readonly database: Database
  readonly jobs: JobQueue
  readonly notices: Notices
  readonly cursors: CursorPoll
  readonly #backend: Backend
  /** Changes to one session take turns in this process. If they raced, all but one would have to be repeated. */
  readonly #lock = new KeyedLock()

  private constructor(name: string, backend: Backend) {
    this.name = name
    this.database = backend.database
    this.jobs = backend.jobs
    this.notices = new Notices(backend.channel)
    this.cursors = new CursorPoll(backend.database)
    this.#backend = backend
  }

  static async open({ database, queue = 'default' }: QueueOptions, onError: (error: Error) => void): Promise<Queue> {
    if (typeof queue !== 'string' || !/^[\w-]{1,64}$/.test(queue)) {
      const rule = '1 to 64 letters, digits, hyphens and underscores'
      throw new AgentKernelError('invalid_option', `queue must be ${rule}, but is ${JSON.stringify(queue)}.`)
    }
    return new Queue(queue, await openBackend(database, queue, onError))
  }

  async close(): Promise<void> {
    await this.notices.flush()
    await this.#backend.close()
  }

  /** `undefined` for a session that is not there. */
  async records(sessionIds: string[]): Promise<(SessionRecord | undefined)[]> {
    return (await this.database.read(sessionIds)).map(({ record }) => (record ? parseRecord(record) : undefined))
  }

  async requireRecord(sessionId: string): Promise<SessionRecord> {
    const [record] = await this.records([sessionId])
    return record ?? this.refuseMissing(sessionId)
  }

  refuseMissing(sessionId: string): never {
    throw new AgentKernelError('session_not_found', `There is no session ${sessionId} in the queue ${this.name}.`)
  }

  async *sessions(state: 'ready' | 'waiting'): AsyncGenerator<string[]> {
    let page = await this.database.list(state, '', PAGE)
    while (page.length > 0) {
      yield page
      page = await this.database.list(state, page.at(-1) as string, PAGE)
    }
  }

  async readLog(ticket: Ticket, from: number, limit = PAGE): Promise<LogItem[]> {
    return (await this.database.readLog(ticket, from, limit)).map((line) => JSON.parse(line))
  }

  async readWholeLog(ticket: Ticket): Promise<LogItem[]> {
    const items: LogItem[] = []
    for (;;) {
      const page = await this.readLog(ticket, items.length)
      items.push(...page)
      if (page.length < PAGE) return items
    }
  }

  async remove(sessionId: string): Promise<void> {
    const [{ revision, record: stored } = { revision: 0 }] = await this.database.read([sessionId])
    const record = parseRecord(stored)
    if (stored && (sessionStatus(record) !== 'idle' || !(await this.database.remove(sessionId, revision, record)))) {
      const advice = 'Cancel them, and wait until they have ended.'
      throw new QueueError('conflict', `Session ${sessionId} has unfinished prompts. ${advice}`)
    }
    this.notices.publish(sessionId, { type: 'removed' })
    await callDatabase(() => this.database.store.delete({ projectKey: this.name, sessionId }))
  }

  /** As `change`, and then has a worker look: the one that runs the session, or else any. */
  async changeAndWake(sessionId: string, decide: Decide): Promise<ChangeResult> {
    const result = await this.change(sessionId, decide)
    const { record, isChanged } = result
    if (isChanged && record.writer) this.notices.publish(sessionId, { type: 'record' })
    // Even with no change: an earlier try may have ended between the two steps.
    if (sessionStatus(record) === 'ready' && !record.writer) await this.jobs.wake([sessionId])
    return result
  }

  /** Reads, decides and writes, and does so again if somebody else wrote in between. */
  change(sessionId: string, decide: Decide): Promise<ChangeResult> {
    return this.#lock.run(sessionId, async () => {
      for (;;) {
        const [{ revision, record: stored } = { revision: 0 }] = await this.database.read([sessionId])
        const change = await decide(parseRecord(stored), Boolean(stored))
        if (!change) return { record: parseRecord(stored), isChanged: false }

        const now = Date.now()
        const record = { ...change.record, updatedAt: now, ...(!stored && { createdAt: now }) }
        const lines = (change.logs ?? []).map(({ promptId, item }) => ({ promptId, line: JSON.stringify(item) }))
        if (!(await this.database.commit(sessionId, revision, record, lines))) continue
        if (lines.length > 0) this.notices.publish(sessionId, { type: 'log' })
        return { record, isChanged: true }
      }
    })
  }
}
