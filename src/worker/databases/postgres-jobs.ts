// BullMQ on PostgreSQL.
import type * as BullMQ from 'bullmq'
import type { Pool, PoolConfig } from 'pg'
import { type BackendOptions, callDatabase, type JobQueue } from '../database.js'
import { bullmqJobs, jobQueueName } from './bullmq-jobs.js'

type BackendFactory = typeof BullMQ.createPostgresBackend

/** One of the consumer's listens for jobs. */
const CONNECTIONS = { producer: 2, consumer: 3 }

export async function openPostgresJobs(
  bullmq: typeof BullMQ,
  createPool: (config: PoolConfig) => Pool,
  { queue, onError }: BackendOptions,
): Promise<JobQueue & { close(): Promise<void> }> {
  // BullMQ's own pools name the schema in the startup parameter `options`. PgBouncer refuses that, and a URL's replaces it.
  const verify: PoolConfig['verify'] = (client, done) =>
    client.query(`SET search_path TO ${bullmq.DEFAULT_SCHEMA}`, done)
  const [adding, taking] = [
    createPool({ max: CONNECTIONS.producer, verify }),
    createPool({ max: CONNECTIONS.consumer, verify }),
  ]
  let producer: Pick<BullMQ.Queue, 'close'> | undefined
  async function close(): Promise<void> {
    await producer?.close()
    await Promise.all([adding.end(), taking.end()])
  }

  try {
    await callDatabase(async () => {
      const client = await adding.connect()
      await bullmq.runMigrations(client).finally(() => client.release())
    })
    const [name, backend] = [jobQueueName(queue), renewingOneByOne(bullmq.createPostgresBackend)]
    const opened = new bullmq.Queue(name, { connection: adding }, backend).on('error', onError)
    producer = opened
    await callDatabase(() => opened.waitUntilReady())
    const jobs = bullmqJobs(opened, (processor, given) =>
      new bullmq.Worker(name, processor, { ...given, connection: taking }, backend).on('error', onError),
    )
    return { ...jobs, close }
  } catch (error) {
    await close()
    throw error
  }
}

/**
 * BullMQ renews all of a worker's locks in one statement, and its check for stalled jobs updates the same rows in another
 * order, so the two deadlock. A statement that takes one row holds nothing while it waits.
 */
function renewingOneByOne(createBackend: BackendFactory): BackendFactory {
  return (...args) => {
    const backend = createBackend(...args)
    const extendLocks = backend.extendLocks.bind(backend)
    backend.extendLocks = async (jobIds, tokens, duration) => {
      const failed = jobIds.map((id, index) => extendLocks([id], tokens.slice(index, index + 1), duration))
      return (await Promise.all(failed)).flat()
    }
    return backend
  }
}
