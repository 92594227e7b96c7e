// The job queue of several processes, on PostgreSQL or Redis.
import type * as BullMQ from 'bullmq'
import { loadPeer } from '../../util/peer.js'
import { callDatabase, type JobQueue } from '../database.js'
import { VERSION, type WakeJob } from '../formats.js'

/** BullMQ would stand still for 15 seconds after each refused connection. */
const RECONNECT_MS = 1000
const FOREVER = 2 ** 31 - 1
const LEAVE_NO_TRACE = { removeOnComplete: true, removeOnFail: true }
/** BullMQ never gives up on a job: it is the record that counts a prompt's attempts. */
const JOB_OPTIONS = {
  ...LEAVE_NO_TRACE,
  attempts: FOREVER,
  backoff: { type: 'fixed', delay: 1000 },
  stackTraceLimit: 1,
}

type Producer = Pick<BullMQ.Queue<WakeJob>, 'addBulk' | 'upsertJobScheduler'>
type CreateWorker = (
  processor: (job: { data: WakeJob }) => Promise<void>,
  options: Omit<BullMQ.WorkerOptions, 'connection'>,
) => Pick<BullMQ.Worker, 'close' | 'pause' | 'waitUntilReady'>

export function loadBullmq(): Promise<typeof BullMQ> {
  return loadPeer('bullmq', 'A queue', () => import('bullmq'))
}

export function jobQueueName(queue: string): string {
  return `agent-kernel-v${VERSION}-${queue}`
}

export function bullmqJobs(producer: Producer, createWorker: CreateWorker): JobQueue {
  return {
    async wake(sessionIds) {
      const jobs = sessionIds.map((sessionId) => ({
        name: 'wake',
        data: { sessionId },
        opts: { ...JOB_OPTIONS, deduplication: { id: sessionId, keepLastIfActive: true } },
      }))
      await callDatabase(() => producer.addBulk(jobs))
    },

    async consume(processor, { concurrency, lockMs }) {
      const sweep = { data: {}, opts: LEAVE_NO_TRACE }
      await callDatabase(() => producer.upsertJobScheduler('sweep', { every: 2 * lockMs }, sweep))
      const worker = createWorker(({ data }) => processor(data), {
        concurrency,
        lockDuration: lockMs,
        stalledInterval: Math.ceil(lockMs / 4),
        maxStalledCount: FOREVER,
        runRetryDelay: RECONNECT_MS,
      })
      try {
        await callDatabase(() => worker.waitUntilReady())
      } catch (error) {
        await worker.close(true)
        throw error
      }
      return { pause: () => worker.pause(true), close: (force) => worker.close(force) }
    },
  }
}
