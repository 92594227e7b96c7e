import { once } from 'node:events'
import type { Redis } from 'ioredis'
import { type RedisClient, redisStore } from '../stores/redis.js'
import { loadPeer } from '../util/peer.js'
import { callDatabase, type Database, type DatabaseOptions } from './database.js'
import { sessionStatus, VERSION } from './formats.js'
import type { Ticket } from './types.js'

const FENCED_OUT = 'fenced out'

// Goes before another script, which finds its own keys and arguments where it expects them.
const FENCE = `
  if redis.call('HGET', table.remove(KEYS), 'writer') ~= table.remove(ARGV) then return '${FENCED_OUT}' end`

const UNLESS_CHANGED = `
  if (redis.call('HGET', KEYS[1], 'revision') or '0') ~= ARGV[1] then return 0 end`

const COMMIT = `${UNLESS_CHANGED}
  local session, ready, waiting, logs, log = unpack(KEYS)
  local revision, id, state, writer, record, line = unpack(ARGV)
  redis.call('HSET', session, 'revision', revision + 1, 'writer', writer, 'record', record)
  for name, index in pairs({ ready = ready, waiting = waiting }) do
    if name == state then redis.call('ZADD', index, 0, id) else redis.call('ZREM', index, id) end
  end
  if log and redis.call('RPUSH', log, line) == 1 then redis.call('SADD', logs, log) end
  return 1`

const REMOVE = `${UNLESS_CHANGED}
  for _, key in ipairs(KEYS) do redis.call('UNLINK', key) end
  return 1`

const READ = `
  local found = {}
  for i, key in ipairs(KEYS) do found[i] = redis.call('HMGET', key, 'revision', 'record') end
  return found`

const APPEND_TO_LOG = `
  for i = 2 + redis.call('LLEN', KEYS[1]) - ARGV[1], #ARGV do redis.call('RPUSH', KEYS[1], ARGV[i]) end`

const LAST_IN_LOG = `return { redis.call('LLEN', KEYS[1]), redis.call('LINDEX', KEYS[1], -1) }`

export async function openRedis({ url, queue, jobQueue, bullmq, onError }: DatabaseOptions): Promise<Database> {
  const client = await connect(url, onError)
  const jobs = new bullmq.Queue(jobQueue, { connection: client }, bullmq.createRedisBackend).on('error', onError)
  const root = `agent-kernel:queue:v${VERSION}:{${queue}}`
  const recordKey = (sessionId: string): string => `${root}:${sessionId}:record`
  const logIndexKey = (sessionId: string): string => `${root}:${sessionId}:logs`
  const logKey = ({ sessionId, promptId }: Ticket): string => `${root}:${sessionId}:log:${promptId}`
  const run = <Reply>(script: string, keys: string[], values: (string | number)[] = []): Promise<Reply> =>
    callDatabase(() => client.eval(script, keys.length, keys.concat(values.map(String)))) as Promise<Reply>

  /** Runs `write` with a client whose scripts do nothing unless `writer` is the session's. */
  async function fenced(
    writer: string,
    sessionId: string,
    write: (to: RedisClient) => Promise<unknown>,
  ): Promise<boolean> {
    let isHeld = true
    async function guarded(script: string, count: number, given: string[]): Promise<void> {
      const all = given.toSpliced(count, 0, recordKey(sessionId)).concat(writer)
      isHeld = (await client.eval(FENCE + script, count + 1, all)) !== FENCED_OUT
    }
    await write(Object.create(client, { eval: { value: guarded } }))
    return isHeld
  }

  return {
    store: redisStore(client),
    async read(sessionIds) {
      const found = await run<(string | null)[][]>(READ, sessionIds.map(recordKey))
      return found.map(([revision, record]) => ({ revision: Number(revision), record: record ?? undefined }))
    },
    async commit(sessionId, revision, record, log) {
      const keys = [recordKey(sessionId), `${root}:ready`, `${root}:waiting`]
      if (log) keys.push(logIndexKey(sessionId), logKey({ sessionId, ...log }))
      const values = [
        revision,
        sessionId,
        sessionStatus(record),
        record.writer ?? '',
        JSON.stringify(record),
        log?.line ?? '',
      ]
      return (await run(COMMIT, keys, values)) === 1
    },
    async remove(sessionId, revision) {
      const logs = await callDatabase(() => client.smembers(logIndexKey(sessionId)))
      return (await run(REMOVE, [recordKey(sessionId), logIndexKey(sessionId), ...logs], [revision])) === 1
    },
    list: (state, after, limit) =>
      callDatabase(() => client.zrangebylex(`${root}:${state}`, `(${after}`, '+', 'LIMIT', 0, limit)),
    readLog: (ticket, from, limit) => callDatabase(() => client.lrange(logKey(ticket), from, from + limit - 1)),
    async lastInLog(ticket) {
      const [length, line] = await run<[number, string]>(LAST_IN_LOG, [logKey(ticket)])
      return length > 0 ? { position: length - 1, line } : undefined
    },
    appendToLog: (writer, ticket, from, lines) =>
      fenced(writer, ticket.sessionId, (to) => to.eval(APPEND_TO_LOG, 1, [logKey(ticket), String(from), ...lines])),
    appendToTranscript: (writer, key, entries) =>
      fenced(writer, key.sessionId, (to) => redisStore(to).append(key, entries)),
    jobs,
    consume: (processor, options) =>
      new bullmq.Worker(jobQueue, processor, { ...options, connection: { url } }, bullmq.createRedisBackend).on(
        'error',
        onError,
      ),
    async close() {
      await jobs.close()
      client.disconnect()
    },
  }
}

/** Fails with the cause if the first try does. After that, the client reconnects for as long as it takes. */
async function connect(url: string, onError: (error: Error) => void): Promise<Redis> {
  const { Redis } = await loadPeer('ioredis', 'A queue on Redis', () => import('ioredis'))
  const client = new Redis(url)
  try {
    await callDatabase(() => once(client, 'ready'))
  } catch (error) {
    client.on('error', () => {}).disconnect()
    throw error
  }
  return client.on('error', onError)
}
