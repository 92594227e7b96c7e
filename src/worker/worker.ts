// Takes sessions from the queue, and runs one prompt for each job.
import { randomUUID } from 'node:crypto'
import { AgentKernelError } from '../api/errors.js'
import { callStore } from '../sessions/store-calls.js'
import { callIgnoringErrors } from '../util/callbacks.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { isRecord } from '../util/objects.js'
import { errorMessage, plural } from '../util/text.js'
import type { Consumer } from './database.js'
import type { QueuedPrompt, SessionRecord, Stop, WakeJob } from './formats.js'
import { Lease } from './lease.js'
import { Queue } from './queue.js'
import { PromptRun } from './run.js'
import { traced } from './tracing.js'
import { claim, type RunEnd, release } from './transitions.js'
import type { Worker, WorkerOptions } from './types.js'

export const DEFAULT_LOCK_MS = 30_000
const LONGEST_WATCH_MS = 1000
const PROBE_MS = 5000

type WorkerConfig = Required<Omit<WorkerOptions, 'database' | 'queue'>>

/** Thrown so that the job comes again a little later. */
class JobPostponed extends Error {}

/** Connects, makes the tables if need be, and runs prompts until it is closed. */
export async function startWorker(options: WorkerOptions): Promise<Worker> {
  const config = resolveConfig(options)
  const worker = new QueueWorker(await Queue.open(options, config.onError), config)
  try {
    await worker.start()
  } catch (error) {
    await worker.close()
    throw error
  }
  return worker
}

function resolveConfig(options: WorkerOptions): WorkerConfig {
  const { agents, concurrency = 10, lockMs = DEFAULT_LOCK_MS, maxAttempts = 5, onError = warn } = options
  const functions = isRecord(agents) ? Object.values(agents) : []
  if (functions.length === 0 || functions.some((agent) => typeof agent !== 'function')) {
    throw new AgentKernelError('invalid_option', 'agents must be of the form { name: () => options }.')
  }
  const counts = [
    ['concurrency', concurrency, 1],
    ['lockMs', lockMs, 1000],
    ['maxAttempts', maxAttempts, 1],
  ] as const
  for (const [name, value, least] of counts) {
    if (Number.isInteger(value) && value >= least && value <= LONGEST_TIMER_MS) continue
    throw new AgentKernelError('invalid_option', `${name} must be a whole number from ${least} to ${LONGEST_TIMER_MS}.`)
  }
  return { agents, concurrency, lockMs, maxAttempts, onError: (error) => callIgnoringErrors(() => onError(error)) }
}

function warn(error: Error): void {
  process.emitWarning(errorMessage(error), 'AgentKernelWarning')
}

class QueueWorker implements Worker {
  readonly #queue: Queue
  readonly #config: WorkerConfig
  readonly #jobs = new Set<Promise<void>>()
  readonly #leases = new Set<Lease>()
  readonly #leaving = new AbortController()
  /** The writer of the one run here that is its prompt's last attempt. */
  #lastAttempt: string | undefined
  #consumer: Consumer | undefined
  #watch: NodeJS.Timeout | undefined
  /** The leases whose records are to be read next. */
  readonly #stale = new Set<Lease>()
  #isReading = false
  #closed: Promise<void> | undefined

  constructor(queue: Queue, config: WorkerConfig) {
    this.#queue = queue
    this.#config = config
  }

  async start(): Promise<void> {
    const { concurrency, lockMs } = this.#config
    await this.#queue.notices.connect()
    this.#watch = setInterval(() => this.#refresh(this.#leases), Math.min(LONGEST_WATCH_MS, lockMs / 8))
    this.#consumer = await this.#queue.jobs.consume((job) => this.#track(this.#process(job)), { concurrency, lockMs })
  }

  close(): Promise<void> {
    this.#closed ??= this.#close()
    return this.#closed
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close()
  }

  async #close(): Promise<void> {
    this.#leaving.abort()
    await this.#consumer?.pause()
    await Promise.allSettled(this.#jobs)
    // A graceful close of BullMQ never ends while the database is down, so in that case it is forced.
    const answer = await callStore('answer', PROBE_MS, () => this.#queue.records([])).catch(() => undefined)
    await this.#consumer?.close(answer === undefined)
    clearInterval(this.#watch)
    await this.#queue.close()
  }

  #track(job: Promise<void>): Promise<void> {
    this.#jobs.add(job)
    return job.finally(() => this.#jobs.delete(job))
  }

  async #process({ sessionId }: WakeJob): Promise<void> {
    const writer = randomUUID()
    try {
      if (!sessionId) return await this.#sweep()
      if (this.#leaving.signal.aborted) return await this.#queue.jobs.wake([sessionId])
      await this.#claimAndRun(sessionId, writer)
    } catch (error) {
      if (!(error instanceof JobPostponed)) this.#config.onError(error as Error)
      throw error
    } finally {
      if (this.#lastAttempt === writer) this.#lastAttempt = undefined
    }
  }

  async #sweep(): Promise<void> {
    for await (const sessionIds of this.#queue.sessions('ready')) await this.#queue.jobs.wake(sessionIds)
  }

  /**
   * A prompt that crashes a worker costs the other prompts there an attempt too. So only one prompt at a time may make
   * its last attempt here.
   */
  #admit(writer: string, losses: number): void {
    if (losses === 0 || losses !== this.#config.maxAttempts - 1) return
    this.#lastAttempt ??= writer
    if (this.#lastAttempt !== writer) throw new JobPostponed('Another prompt is on its last attempt here.')
  }

  async #claimAndRun(sessionId: string, writer: string): Promise<void> {
    const queue = this.#queue
    let lease: Lease | undefined
    let hasMissedChange = false
    // From before the claim, since the notice of a change may overtake the claim's reply.
    const stopListening = queue.notices.listen(sessionId, ({ type }) => {
      if (type !== 'record' && type !== 'gap') return
      if (lease) void this.#refresh([lease])
      else hasMissedChange = true
    })
    try {
      const { record } = await queue.change(sessionId, (held) => {
        const claimed = claim(held, writer)
        if (claimed) this.#admit(writer, claimed.record.losses ?? 0)
        return claimed
      })
      if (record.writer !== writer) return
      lease = new Lease(queue, sessionId, record, this.#config.lockMs / 4)
      this.#leases.add(lease)
      if (hasMissedChange) void this.#refresh([lease])
      await this.#run(lease, record)
    } finally {
      stopListening()
      if (lease) this.#leases.delete(lease)
    }
  }

  async #run(lease: Lease, { losses = 0 }: SessionRecord): Promise<void> {
    const { agents, maxAttempts, onError } = this.#config
    const { ticket, writer } = lease
    const queue = this.#queue
    const past = await queue.readWholeLog(ticket)
    const { agent, trace } = past[0] as QueuedPrompt
    const run = new PromptRun({ queue, agents, onError, leaving: this.#leaving.signal }, lease, past)

    const span = { ...ticket, queue: queue.name, attempt: losses + 1, trace }
    const end: RunEnd = losses >= maxAttempts ? { stop: givenUp(losses) } : await traced(span, () => run.run())
    if (lease.lost.signal.aborted) onError(new Error(`Another worker has taken over session ${ticket.sessionId}.`))
    else await queue.changeAndWake(ticket.sessionId, (held) => release(held, writer, agent, end))
  }

  /** Tells runs whether they have been answered, cancelled or taken over. Those that ask during a read share the next. */
  async #refresh(leases: Iterable<Lease>): Promise<void> {
    for (const lease of leases) this.#stale.add(lease)
    if (this.#isReading) return
    this.#isReading = true
    while (this.#stale.size > 0) {
      const batch = [...this.#stale]
      this.#stale.clear()
      const askedAt = performance.now()
      try {
        const records = await this.#queue.records(batch.map(({ ticket }) => ticket.sessionId))
        for (const [index, record] of records.entries()) batch[index]?.observe(record, askedAt)
      } catch (error) {
        this.#config.onError(error as Error)
      }
    }
    this.#isReading = false
  }
}

function givenUp(losses: number): Stop {
  const cause = 'It may be what crashes or blocks them, or the database may be refusing what it writes.'
  return {
    type: 'stop',
    state: 'failed',
    error: `The prompt was given up after ${plural(losses, 'worker')} failed to finish it. ${cause}`,
  }
}
