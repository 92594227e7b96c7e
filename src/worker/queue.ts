// A queue's sessions, and every way in which one changes. The records are the truth; a job only wakes a worker.

import { isDeepStrictEqual } from 'node:util'
import { AgentKernelError } from '../api/errors.js'
import { KeyedLock } from '../util/keyed-lock.js'
import { loadPeer } from '../util/peer.js'
import { callDatabase, type Database } from './database.js'
import {
  type LogItem,
  type QueuedPrompt,
  type SessionRecord,
  type Stop,
  type StoredAnswer,
  sessionStatus,
  VERSION,
} from './formats.js'
import { openPostgres } from './postgres.js'
import { openRedis } from './redis.js'
import type { QueueOptions, Ticket } from './types.js'

export const PAGE = 200
const MAX_UNFINISHED = 1000
const OPENERS = new Map([
  ['postgres', openPostgres],
  ['postgresql', openPostgres],
  ['redis', openRedis],
  ['rediss', openRedis],
])

/** BullMQ never gives up on a job: it is the record that counts a prompt's attempts. */
const JOB_OPTIONS = {
  attempts: 2 ** 31 - 1,
  backoff: { type: 'fixed', delay: 1000 },
  stackTraceLimit: 1,
  removeOnComplete: true,
  removeOnFail: true,
}

/** A session's next record, and what goes into a log with it. */
type RecordChange = { record: SessionRecord; log?: { promptId: string; item: LogItem } }

export class Queue {
  readonly name: string
  readonly database: Database
  /** Changes to one session take turns in this process. If they raced, all but one would have to be repeated. */
  readonly #lock = new KeyedLock()

  private constructor(name: string, database: Database) {
    this.name = name
    this.database = database
  }

  static async open(
    { database: url, queue = 'default' }: QueueOptions,
    onError: (error: Error) => void,
  ): Promise<Queue> {
    const open = OPENERS.get(/^(\w+):\/\//.exec(url)?.[1] ?? '')
    // The URL is not quoted, since it may hold a password.
    if (!open) throw new AgentKernelError('invalid_option', 'database must be a postgres:// or redis:// URL.')
    if (typeof queue !== 'string' || !/^[\w-]{1,64}$/.test(queue)) {
      const rule = '1 to 64 letters, digits, hyphens and underscores'
      throw new AgentKernelError('invalid_option', `queue must be ${rule}, but is ${JSON.stringify(queue)}.`)
    }
    const bullmq = await loadPeer('bullmq', 'A queue', () => import('bullmq'))
    const database = await open({ url, queue, jobQueue: `agent-kernel-v${VERSION}-${queue}`, bullmq, onError })
    try {
      await callDatabase(() => database.jobs.waitUntilReady())
    } catch (error) {
      await database.close()
      throw error
    }
    return new Queue(queue, database)
  }

  async records(sessionIds: string[]): Promise<SessionRecord[]> {
    return (await this.database.read(sessionIds)).map(({ record }) => parseRecord(record))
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

  /** A session has one job at a time. If that one is running, another follows it. */
  async wake(...sessionIds: string[]): Promise<void> {
    const jobs = sessionIds.map((sessionId) => ({
      name: 'wake',
      data: { sessionId },
      opts: { ...JOB_OPTIONS, deduplication: { id: sessionId, keepLastIfActive: true } },
    }))
    await callDatabase(() => this.database.jobs.addBulk(jobs))
  }

  /** Has one worker at a time look for sessions whose job was never added, or is gone. */
  async scheduleSweep(every: number): Promise<void> {
    const opts = { removeOnComplete: true, removeOnFail: true }
    await callDatabase(() => this.database.jobs.upsertJobScheduler('sweep', { every }, { data: {}, opts }))
  }

  async accept(ticket: Ticket, item: QueuedPrompt): Promise<void> {
    const { sessionId, promptId } = ticket
    await this.#change(sessionId, async (record) => {
      const [earlier] = await this.readLog(ticket, 0, 1)
      if (earlier) {
        if (isDeepStrictEqual({ ...earlier, trace: undefined }, { ...item, trace: undefined })) return undefined
        throw new AgentKernelError(
          'invalid_argument',
          'This idempotencyKey was used for another agent, prompt or data.',
        )
      }
      if (record.prompts.length >= MAX_UNFINISHED) {
        const advice = 'Wait for some to end, or cancel them.'
        throw new AgentKernelError(
          'invalid_argument',
          `The session has ${MAX_UNFINISHED} unfinished prompts. ${advice}`,
        )
      }
      return { record: { ...record, prompts: [...record.prompts, promptId] }, log: { promptId, item } }
    })
    // After a repeat too: the first submission may have ended between the two steps.
    await this.wake(sessionId)
  }

  /** Makes `writer` the session's only one, if it has a prompt to run. `admit` may throw to leave it as it is. */
  async claim(sessionId: string, writer: string, admit: (losses: number) => void): Promise<SessionRecord | undefined> {
    const { record } = await this.#change(sessionId, (record) => {
      if (sessionStatus(record) !== 'ready' || record.writer === writer) return undefined
      const losses = record.writer ? (record.losses ?? 0) + 1 : 0
      admit(losses)
      return { record: { ...record, writer, losses, hasRun: true } }
    })
    return record.writer === writer ? record : undefined
  }

  /** Ends a run. With no `stop`, the prompt is left for another worker to go on with. */
  async release({ sessionId, promptId }: Ticket, writer: string, agent: string, stop?: Stop): Promise<void> {
    const { record } = await this.#change(sessionId, (held) => {
      if (held.writer !== writer) return undefined
      const record = { ...held, writer: undefined, losses: undefined }
      const call = stop?.state === 'waiting' && stop.message?.subtype === 'success' && stop.message.deferred_tool_use
      // A prompt that was cancelled as it parked runs once more, to give its calls their results.
      if (!stop || (call && held.isCancelled)) return { record }
      const log = { promptId, item: stop }
      if (!call) return { record: { prompts: held.prompts.slice(1) }, log }
      return { record: { ...record, answer: undefined, parked: { agent, call, since: Date.now() } }, log }
    })
    if (sessionStatus(record) === 'ready' && !record.writer) await this.wake(sessionId)
  }

  async answer(sessionId: string, answer: StoredAnswer): Promise<boolean> {
    const { isChanged } = await this.#change(sessionId, ({ parked, ...record }) => {
      if (parked?.call.id !== answer.toolUseId) return undefined
      const promptId = record.prompts[0] as string
      return { record: { ...record, answer }, log: { promptId, item: { type: 'resume', answer } } }
    })
    if (isChanged) await this.wake(sessionId)
    return isChanged
  }

  /** A prompt that has run is ended by a worker, since only a worker may write to the transcript. */
  async cancel({ sessionId, promptId }: Ticket): Promise<boolean> {
    const { isChanged } = await this.#change(sessionId, (record) => {
      const place = record.prompts.indexOf(promptId)
      if (place < 0) return undefined
      if (place === 0 && record.hasRun) {
        const log = record.parked && { promptId, item: { type: 'resume' as const } }
        return { record: { ...record, parked: undefined, isCancelled: true }, log }
      }
      const prompts = record.prompts.toSpliced(place, 1)
      return { record: { ...record, prompts }, log: { promptId, item: { type: 'stop', state: 'cancelled' } } }
    })
    if (isChanged) await this.wake(sessionId)
    return isChanged
  }

  async remove(sessionId: string): Promise<void> {
    const [{ revision, record } = { revision: 0 }] = await this.database.read([sessionId])
    if (
      record &&
      (sessionStatus(parseRecord(record)) !== 'idle' || !(await this.database.remove(sessionId, revision)))
    ) {
      const advice = 'Cancel them, and wait until they have ended.'
      throw new AgentKernelError('invalid_argument', `Session ${sessionId} has unfinished prompts. ${advice}`)
    }
    await callDatabase(() => this.database.store.delete({ projectKey: this.name, sessionId }))
  }

  /** Reads, decides and writes, and does so again if somebody else wrote in between. */
  async #change(
    sessionId: string,
    decide: (record: SessionRecord) => RecordChange | undefined | Promise<RecordChange | undefined>,
  ): Promise<{ record: SessionRecord; isChanged: boolean }> {
    return this.#lock.run(sessionId, async () => {
      for (;;) {
        const [{ revision, record: stored } = { revision: 0 }] = await this.database.read([sessionId])
        const change = await decide(parseRecord(stored))
        if (!change) return { record: parseRecord(stored), isChanged: false }
        const { record, log } = change
        const line = log && { promptId: log.promptId, line: JSON.stringify(log.item) }
        if (await this.database.commit(sessionId, revision, record, line)) return { record, isChanged: true }
      }
    })
  }
}

function parseRecord(stored: string | undefined): SessionRecord {
  return stored ? JSON.parse(stored) : { prompts: [] }
}
