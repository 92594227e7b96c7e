// Takes sessions from the queue, and runs one prompt for each job.
import { randomUUID } from 'node:crypto'
import { AgentKernelError } from '../api/errors.js'
import { callStore } from '../sessions/store-calls.js'
import { callIgnoringErrors } from '../util/callbacks.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { isRecord } from '../util/objects.js'
import { errorMessage, plural } from '../util/text.js'
import { type Consumer, callDatabase } from './database.js'
import type { LogItem, QueuedPrompt, SessionRecord, Stop, WakeJob } from './formats.js'
import { Lease } from './lease.js'
import { PAGE, Queue } from './queue.js'
import { runPrompt } from './run.js'
import { traced } from './tracing.js'
import type { Ticket, Worker, WorkerOptions } from './types.js'

export const DEFAULT_LOCK_MS = 30_000
const LONGEST_WATCH_MS = 1000
const PROBE_MS = 5000
/** BullMQ would stand still for 15 seconds after each refused connection. */
const RECONNECT_MS = 1000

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
  #isPolling = false
  #closed: Promise<void> | undefined

  constructor(queue: Queue, config: WorkerConfig) {
    this.#queue = queue
    this.#config = config
  }

  async start(): Promise<void> {
    const { concurrency, lockMs } = this.#config
    await this.#queue.scheduleSweep(2 * lockMs)
    this.#watch = setInterval(() => this.#pollLeases(), Math.min(LONGEST_WATCH_MS, lockMs / 8))
    const consumer = this.#queue.database.consume(({ data }) => this.#track(this.#process(data)), {
      concurrency,
      lockDuration: lockMs,
      stalledInterval: Math.ceil(lockMs / 4),
      maxStalledCount: 2 ** 31 - 1,
      runRetryDelay: RECONNECT_MS,
    })
    this.#consumer = consumer
    await callDatabase(() => consumer.waitUntilReady())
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
    await this.#consumer?.pause(true)
    await Promise.allSettled(this.#jobs)
    // A graceful close of BullMQ never ends while the database is down, so in that case it is forced.
    const answer = await callStore('answer', PROBE_MS, () => this.#queue.records([])).catch(() => undefined)
    await this.#consumer?.close(answer === undefined)
    clearInterval(this.#watch)
    await this.#queue.database.close()
  }

  #track(job: Promise<void>): Promise<void> {
    this.#jobs.add(job)
    return job.finally(() => this.#jobs.delete(job))
  }

  async #process({ sessionId }: WakeJob): Promise<void> {
    const writer = randomUUID()
    try {
      if (!sessionId) return await this.#sweep()
      if (this.#leaving.signal.aborted) return await this.#queue.wake(sessionId)
      const claimed = await this.#queue.claim(sessionId, writer, (losses) => this.#admit(writer, losses))
      if (claimed) await this.#run(sessionId, claimed)
    } catch (error) {
      if (!(error instanceof JobPostponed)) this.#config.onError(error as Error)
      throw error
    } finally {
      if (this.#lastAttempt === writer) this.#lastAttempt = undefined
    }
  }

  async #sweep(): Promise<void> {
    for await (const sessionIds of this.#queue.sessions('ready')) await this.#queue.wake(...sessionIds)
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

  async #run(sessionId: string, claimed: SessionRecord): Promise<void> {
    const { agents, lockMs, maxAttempts, onError } = this.#config
    const { losses = 0 } = claimed
    const queue = this.#queue
    const lease = new Lease(queue, sessionId, claimed, lockMs / 4)
    const past = await this.#readWholeLog(lease.ticket)
    const { agent, trace } = past[0] as QueuedPrompt
    if (losses >= maxAttempts) return queue.release(lease.ticket, lease.writer, agent, givenUp(losses))

    this.#leases.add(lease)
    const stop = await traced({ ...lease.ticket, queue: queue.name, attempt: losses + 1, trace }, () =>
      runPrompt({ queue, agents, leaving: this.#leaving.signal }, lease, past),
    ).finally(() => this.#leases.delete(lease))
    if (lease.lost.signal.aborted) onError(new Error(`Another worker has taken over session ${sessionId}.`))
    else await queue.release(lease.ticket, lease.writer, agent, stop)
  }

  async #readWholeLog(ticket: Ticket): Promise<LogItem[]> {
    const items: LogItem[] = []
    for (;;) {
      const page = await this.#queue.readLog(ticket, items.length)
      items.push(...page)
      if (page.length < PAGE) return items
    }
  }

  /** One read tells every run here whether it has been cancelled or taken over. */
  async #pollLeases(): Promise<void> {
    const leases = [...this.#leases]
    if (this.#isPolling || leases.length === 0) return
    this.#isPolling = true
    const askedAt = performance.now()
    try {
      const records = await this.#queue.records(leases.map(({ ticket }) => ticket.sessionId))
      for (const [index, record] of records.entries()) leases[index]?.observe(record, askedAt)
    } catch (error) {
      this.#config.onError(error as Error)
    } finally {
      this.#isPolling = false
    }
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
