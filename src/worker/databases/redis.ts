import { once } from 'node:events'
import type { Redis } from 'ioredis'
import { type RedisClient, redisStore } from '../../stores/redis.js'
import { loadPeer } from '../../util/peer.js'
import {
  type Backend,
  type BackendOptions,
  type Channel,
  callDatabase,
  type Database,
  type SessionAge,
} from '../database.js'
import { type SessionRecord, sessionStatus, VERSION } from '../formats.js'
import type { Ticket } from '../types.js'
import { bullmqJobs, jobQueueName, loadBullmq } from './bullmq-jobs.js'

const FENCED_OUT = 'fenced out'
/** Enough for any safe integer, so that times sort as text. */
const TIME_DIGITS = 16

// Goes before another script, which finds its own keys and arguments where it expects them.
const FENCE = `
  if redis.call('HGET', table.remove(KEYS), 'writer') ~= table.remove(ARGV) then return '${FENCED_OUT}' end`

const UNLESS_CHANGED = `
  if (redis.call('HGET', KEYS[1], 'revision') or '0') ~= ARGV[1] then return 0 end`

// A session's history is a list of "PROMPT:POSITION", which points into its logs.
const COMMIT = `${UNLESS_CHANGED}
  local session, ready, waiting, ages, owned, logs, history = unpack(KEYS, 1, 7)
  local revision, id, state, writer, record, age = unpack(ARGV, 1, 6)
  redis.call('HSET', session, 'revision', revision + 1, 'writer', writer, 'record', record)
  for name, index in pairs({ ready = ready, waiting = waiting }) do
    if name == state then redis.call('ZADD', index, 0, id) else redis.call('ZREM', index, id) end
  end
  redis.call('ZADD', ages, 0, age)
  redis.call('ZADD', owned, 0, age)
  for i = 8, #KEYS do
    local length = redis.call('RPUSH', KEYS[i], ARGV[i - 1])
    if length == 1 then redis.call('SADD', logs, KEYS[i]) end
    redis.call('RPUSH', history, string.match(KEYS[i], '[^:]*$') .. ':' .. length - 1)
  end
  return 1`

const REMOVE = `${UNLESS_CHANGED}
  for _ = 1, 2 do redis.call('ZREM', table.remove(KEYS), ARGV[2]) end
  for _, key in ipairs(KEYS) do redis.call('UNLINK', key) end
  return 1`

const READ_HISTORY = `
  local prefix, after, order, limit = ARGV[1], tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4])
  local first, last = after, after + limit - 1
  if order == 'desc' then
    last = math.min(after - 1, redis.call('LLEN', KEYS[1])) - 1
    first = math.max(0, last - limit + 1)
  end
  local found = {}
  if last < first then return found end
  for i, pointer in ipairs(redis.call('LRANGE', KEYS[1], first, last)) do
    local prompt, position = string.match(pointer, '(.*):(.*)')
    found[i] = { first + i, prompt, redis.call('LINDEX', prefix .. prompt, position) }
  end
  return found`

const READ = `
  local found = {}
  for i, key in ipairs(KEYS) do found[i] = redis.call('HMGET', key, 'revision', 'record') end
  return found`

// Takes each session's record and history.
const LAST_CURSORS = `
  local found = {}
  for i = 1, #KEYS / 2 do found[i] = redis.call('EXISTS', KEYS[2 * i - 1]) == 1 and redis.call('LLEN', KEYS[2 * i]) end
  return found`

const APPEND_TO_LOG = `
  for i = 2 + redis.call('LLEN', KEYS[1]) - ARGV[1], #ARGV do
    local length = redis.call('RPUSH', KEYS[1], ARGV[i])
    redis.call('RPUSH', KEYS[2], string.match(KEYS[1], '[^:]*$') .. ':' .. length - 1)
  end`

const LAST_IN_LOG = `return { redis.call('LLEN', KEYS[1]), redis.call('LINDEX', KEYS[1], -1) }`

export async function openRedis({ url, queue, onError }: BackendOptions): Promise<Backend> {
  const bullmq = await loadBullmq()
  const client = await connect(url, onError)
  // Under this: the sorted sets `:ready`, `:waiting`, `:ages` and `:owner:OWNER`, and for each session the hash
  // `:SESSION:record`, the lists `:SESSION:log:PROMPT` and `:SESSION:history`, and the set `:SESSION:logs`.
  const root = `agent-kernel:queue:v${VERSION}:{${queue}}`
  const name = jobQueueName(queue)
  const producer = new bullmq.Queue(name, { connection: client }, bullmq.createRedisBackend).on('error', onError)
  const jobs = bullmqJobs(producer, (processor, given) => {
    const options = { ...given, connection: { url } }
    return new bullmq.Worker(name, processor, options, bullmq.createRedisBackend).on('error', onError)
  })

  // A connection that subscribes can do nothing else.
  let subscriber: Redis | undefined
  const channel: Channel = {
    async send(texts) {
      if (client.status === 'ready') await callDatabase(() => client.publish(`${root}:notices`, texts.join('\n')))
    },
    async listen(onText, onGap) {
      subscriber ??= client.duplicate().on('error', onError).on('ready', onGap)
      const listening = subscriber.removeAllListeners('message').on('message', (_, text) => onText(text))
      await callDatabase(() => listening.subscribe(`${root}:notices`))
    },
  }
  async function close(): Promise<void> {
    await producer.close()
    subscriber?.disconnect()
    client.disconnect()
  }
  await callDatabase(() => producer.waitUntilReady()).catch(async (error: unknown) => {
    await close()
    throw error
  })
  return { database: createDatabase(client, root), jobs, channel, close }
}

function createDatabase(client: Redis, root: string): Database {
  const historyKey = (sessionId: string): string => `${root}:${sessionId}:history`
  const agesKey = (owner?: string): string => (owner === undefined ? `${root}:ages` : `${root}:owner:${owner}`)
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
    async commit(sessionId, revision, record, lines) {
      const indexes = [`${root}:ready`, `${root}:waiting`, agesKey(), agesKey(record.owner)]
      const logs = lines.map(({ promptId }) => logKey({ sessionId, promptId }))
      const keys = [recordKey(sessionId), ...indexes, logIndexKey(sessionId), historyKey(sessionId), ...logs]
      const fields = [revision, sessionId, sessionStatus(record), record.writer ?? '', JSON.stringify(record)]
      return (
        (await run(COMMIT, keys, [...fields, formatAge(sessionId, record), ...lines.map(({ line }) => line)])) === 1
      )
    },
    async remove(sessionId, revision, record) {
      const logs = await callDatabase(() => client.smembers(logIndexKey(sessionId)))
      const keys = [recordKey(sessionId), logIndexKey(sessionId), historyKey(sessionId), ...logs]
      const indexes = [agesKey(), agesKey(record.owner)]
      return (await run(REMOVE, [...keys, ...indexes], [revision, formatAge(sessionId, record)])) === 1
    },
    async listByAge({ owner }, before, limit) {
      const newest = `(${formatAge(before.sessionId, before)}`
      return (await callDatabase(() => client.zrevrangebylex(agesKey(owner), newest, '-', 'LIMIT', 0, limit))).map(
        parseAge,
      )
    },
    async readSessionLog(sessionId, after, order, limit) {
      const values = [logKey({ sessionId, promptId: '' }), after, order, limit]
      const found = await run<[number, string, string][]>(READ_HISTORY, [historyKey(sessionId)], values)
      const lines = found.map(([cursor, promptId, line]) => ({ cursor, promptId, line }))
      return order === 'asc' ? lines : lines.reverse()
    },
    readLastCursors(sessionIds) {
      const keys = sessionIds.flatMap((id) => [recordKey(id), historyKey(id)])
      return run(LAST_CURSORS, keys)
    },
    list: (state, after, limit) =>
      callDatabase(() => client.zrangebylex(`${root}:${state}`, `(${after}`, '+', 'LIMIT', 0, limit)),
    readLog: (ticket, from, limit) => callDatabase(() => client.lrange(logKey(ticket), from, from + limit - 1)),
    async lastInLog(ticket) {
      const [length, line] = await run<[number, string]>(LAST_IN_LOG, [logKey(ticket)])
      return length > 0 ? { position: length - 1, line } : undefined
    },
    appendToLog(writer, ticket, from, lines) {
      const given = [logKey(ticket), historyKey(ticket.sessionId), String(from), ...lines]
      return fenced(writer, ticket.sessionId, (to) => to.eval(APPEND_TO_LOG, 2, given))
    },
    appendToTranscript: (writer, key, entries) =>
      fenced(writer, key.sessionId, (to) => redisStore(to).append(key, entries)),
  }
}

function formatAge(sessionId: string, { createdAt = 0 }: Pick<SessionRecord, 'createdAt'>): string {
  return `${String(createdAt).padStart(TIME_DIGITS, '0')}${sessionId}`
}

function parseAge(age: string): SessionAge {
  return { createdAt: Number(age.slice(0, TIME_DIGITS)), sessionId: age.slice(TIME_DIGITS) }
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
