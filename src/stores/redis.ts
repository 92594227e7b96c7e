import type { SessionKey, SessionStore, SessionStoreEntry } from '../api/sessions.js'
import { buildSummaryPatch, parseSummaryFields } from './summary.js'

/** The part of an `ioredis` client or cluster that the store uses. */
export interface RedisClient {
  eval(script: string, numberOfKeys: number, keysAndArguments: string[]): Promise<unknown>
  lrange(key: string, start: number, stop: number): Promise<string[]>
  smembers(key: string): Promise<string[]>
  hgetall(key: string): Promise<Record<string, string>>
}

const ROOT = 'agent-kernel:v1'
const PAGE = 1000

// ARGV: session id, subpath, the summary's patch, then a uuid (or nothing) and a line for each entry.
const APPEND = `
  local index, summary, subpaths, entries, uuids = unpack(KEYS)
  for i = 4, #ARGV, 2 do
    if ARGV[i] == '' or redis.call('SADD', uuids, ARGV[i]) == 1 then redis.call('RPUSH', entries, ARGV[i + 1]) end
  end
  if ARGV[2] ~= '' then return redis.call('SADD', subpaths, ARGV[2]) end
  local patch = cjson.decode(ARGV[3])
  for field, value in pairs(patch.first) do redis.call('HSETNX', summary, field, value) end
  for field, value in pairs(patch.last) do redis.call('HSET', summary, field, value) end
  local now = redis.call('TIME')
  return redis.call('ZADD', index, now[1] * 1000 + math.floor(now[2] / 1000), ARGV[1])`

// Takes ARGV[2] out of the first key with the command ARGV[1], and deletes the other keys.
const DELETE = `
  redis.call(ARGV[1], KEYS[1], ARGV[2])
  for i = 2, #KEYS do redis.call('UNLINK', KEYS[i]) end`

// A script's reply has the same shape in both versions of the protocol.
const LIST = `return redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES')`

/**
 * Keeps sessions in Redis, through your own `ioredis` client, which you also close. Its `keyPrefix` is honoured. Turn
 * on `appendonly` and set `maxmemory-policy noeviction`, or Redis may forget sessions. An append is atomic.
 *
 * `agent-kernel:v1:{PROJECT}` is a sorted set of session ids, by the time of their last write. Names are URL-encoded,
 * and the other keys start with that one:
 *
 * - `:SESSION:entries[:SUBPATH]` lists the entries as JSON, and `:SESSION:uuids[:SUBPATH]` is the set of their ids.
 * - `:SESSION:subpaths` is the set of subpaths in use.
 * - `:SESSION:summary` is a hash of the summary, each value as JSON.
 */
export function redisStore(client: RedisClient): Required<SessionStore> {
  const run = (script: string, keys: string[], values: string[]): Promise<unknown> =>
    client.eval(script, keys.length, keys.concat(values))

  async function listSessions(projectKey: string): Promise<{ sessionId: string; mtime: number }[]> {
    const reply = (await run(LIST, [projectIndexKey(projectKey)], [])) as string[]
    return reply.flatMap((sessionId, at) => (at % 2 === 0 ? { sessionId, mtime: Number(reply[at + 1]) } : []))
  }

  return {
    async append(key, entries) {
      if (entries.length === 0) return
      const { summary, subpaths, entries: list, uuids } = sessionKeys(key)
      const patch = JSON.stringify(buildSummaryPatch(entries))
      const pairs = entries.flatMap((entry) => [
        typeof entry.uuid === 'string' ? entry.uuid : '',
        JSON.stringify(entry),
      ])
      const keys = [projectIndexKey(key.projectKey), summary, subpaths, list, uuids]
      await run(APPEND, keys, [key.sessionId, key.subpath ?? '', patch].concat(pairs))
    },

    async load(key) {
      const entries: SessionStoreEntry[] = []
      let lines: string[]
      do {
        lines = await client.lrange(sessionKeys(key).entries, entries.length, entries.length + PAGE - 1)
        for (const line of lines) entries.push(JSON.parse(line))
      } while (lines.length === PAGE)
      return entries.length > 0 ? entries : null
    },

    listSessions,

    async listSessionSummaries(projectKey) {
      const summaries = (await listSessions(projectKey)).map(async ({ sessionId, mtime }) => {
        const fields = await client.hgetall(sessionKeys({ projectKey, sessionId }).summary)
        return { sessionId, mtime, data: parseSummaryFields(fields) }
      })
      return Promise.all(summaries)
    },

    async delete(key) {
      const { summary, subpaths } = sessionKeys(key)
      const targetSubpaths = key.subpath ? [key.subpath] : ['', ...(await client.smembers(subpaths))]
      const keys = targetSubpaths
        .map((subpath) => sessionKeys({ ...key, subpath }))
        .flatMap(({ entries, uuids }) => [entries, uuids])
      if (key.subpath) await run(DELETE, [subpaths, ...keys], ['SREM', key.subpath])
      else await run(DELETE, [projectIndexKey(key.projectKey), summary, subpaths, ...keys], ['ZREM', key.sessionId])
    },

    listSubkeys: (key) => client.smembers(sessionKeys(key).subpaths),
  }
}

/** The braces put a project's keys in one slot of a cluster, where one script can change them together. */
function projectIndexKey(projectKey: string): string {
  return `${ROOT}:{${encodeURIComponent(projectKey)}}`
}

function sessionKeys(key: SessionKey): Record<'summary' | 'subpaths' | 'entries' | 'uuids', string> {
  const session = `${projectIndexKey(key.projectKey)}:${encodeURIComponent(key.sessionId)}`
  const transcript = key.subpath ? `:${encodeURIComponent(key.subpath)}` : ''
  return {
    summary: `${session}:summary`,
    subpaths: `${session}:subpaths`,
    entries: `${session}:entries${transcript}`,
    uuids: `${session}:uuids${transcript}`,
  }
}
