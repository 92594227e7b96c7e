// Has a built release write one sample of each stored format, for the tests to open with every later one.
// Usage: node test/stored/write.mjs RELEASE_FOLDER OUT_FOLDER. Needs the servers of .ci/install-services.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { S3 } from '@aws-sdk/client-s3'
import { Redis } from 'ioredis'
import pg from 'pg'
import { findProgram } from '../../scripts/services/programs.mjs'
import { startPostgres, startRedis, startS3 } from '../../scripts/services/servers.mjs'
import { FILES, PROJECT_KEY, runTour, SESSION_ID, tourModel } from './samples.mjs'

const [release, out] = process.argv.slice(2).map((path) => resolve(path))
const load = (entry) => import(join(release, 'dist', `${entry}.js`))
const [kernel, testing] = await Promise.all([load('index'), load('testing')])
const { calls, says, scriptedModel, thinks } = testing

// A fixed folder, because the samples hold its path.
const ROOT = '/tmp/bookshop'
const [cwd, home] = [join(ROOT, 'project'), join(ROOT, 'home')]
const env = { PATH: '/usr/bin:/bin', HOME: home }
const defer = async () => ({ behavior: 'defer' })
const base = { cwd, env, model: 'claude-sonnet-4-6', settingSources: [], tools: ['Bash', 'Agent'], canUseTool: defer }
const order = calls('Bash', { command: 'echo Dune >> orders.txt' })
const save = (name, value) => writeFileSync(join(out, name), `${JSON.stringify(value, undefined, 2)}\n`)

/** A session with a subagent, a compaction, a title and, at its end, a deferred call. */
async function writeSession(where) {
  rmSync(join(home, '.claude'), { recursive: true, force: true })
  const task = { subagent_type: 'general-purpose', description: 'Count', prompt: 'Count the books.' }
  const model = scriptedModel([
    [thinks('A job for a subagent.'), calls('Agent', { ...task, run_in_background: false })],
    says('Twelve.'),
    says('There are twelve.'),
    says('<summary>The shop has twelve books.</summary>'),
    order,
  ])
  for (const [index, prompt] of ['How many books?', '/compact', 'Order Dune.'].entries()) {
    const session = index === 0 ? { sessionId: SESSION_ID, title: 'Stock ✓' } : { resume: SESSION_ID }
    for await (const _ of kernel.query({ prompt, options: { ...base, ...model.options, ...session, ...where } }));
  }
  model.expectScriptUsedUp()
}

/** A prompt whose call waits for a person, another behind it, and a job that no worker has seen. */
async function writeQueue(database) {
  const { connectClient, startWorker } = await load('worker')
  const model = scriptedModel([order])
  const worker = await startWorker({ database, agents: { clerk: () => ({ ...base, ...model.options }) } })
  const client = await connectClient({ database })
  const waiting = await client.submit({ agent: 'clerk', prompt: 'Order Dune.', idempotencyKey: 'order-1' })
  for await (const _ of client.messages(waiting));
  await worker.close()
  await client.submit({ agent: 'clerk', prompt: 'Thanks.', sessionId: waiting.sessionId, idempotencyKey: 'order-2' })
  await client.submit({ agent: 'clerk', prompt: 'Hello.', idempotencyKey: 'order-3' })
  await client.close()
}

async function writePostgres({ url }) {
  const pool = new pg.Pool({ connectionString: url })
  await writeSession({ sessionStore: (await load('stores-postgres')).postgresStore(pool), projectKey: PROJECT_KEY })
  await pool.end()
  await writeQueue(url)
  const pgDump = join(dirname(realpathSync(findProgram('postgres'))), 'pg_dump')
  const dump = (...flags) =>
    String(execFileSync(pgDump, ['--column-inserts', '--no-owner', ...flags, url])).replace(/^(--.*|\\.*|)\n/gm, '')
  writeFileSync(join(out, 'postgres.sql'), dump('--exclude-schema=bullmq'))
  // BullMQ makes and migrates its own tables. A queue's counter it makes only with the first job.
  const jobs = dump('--schema=bullmq', '--data-only', '--exclude-table=*.migration*')
  const [counter] = /bullmq\.bullmq_jid_\w+/.exec(jobs)
  writeFileSync(join(out, 'postgres-jobs.sql'), `CREATE SEQUENCE IF NOT EXISTS ${counter};\n${jobs}`)
}

/** As the commands that make each key again. */
async function writeRedis({ url }) {
  const redis = new Redis(url)
  await writeSession({ sessionStore: (await load('stores-redis')).redisStore(redis), projectKey: PROJECT_KEY })
  await writeQueue(url)
  const commands = {
    string: async (key) => [['SET', key, await redis.get(key)]],
    list: async (key) => [['RPUSH', key, ...(await redis.lrange(key, 0, -1))]],
    set: async (key) => [['SADD', key, ...(await redis.smembers(key))]],
    hash: async (key) => [['HSET', key, ...Object.entries(await redis.hgetall(key)).flat()]],
    zset: async (key) => [['ZADD', key, ...(await redis.zrange(key, 0, -1, 'WITHSCORES')).flat().reverse()]],
    stream: async (key) => (await redis.xrange(key, '-', '+')).map(([id, fields]) => ['XADD', key, id, ...fields]),
  }
  const all = []
  for (const key of (await redis.keys('*')).sort()) {
    // A key that expires, such as a lock, is gone by the time of an upgrade.
    if ((await redis.pttl(key)) < 0) all.push(...(await commands[await redis.type(key)](key)))
  }
  save('redis.json', all)
  redis.disconnect()
}

async function writeS3({ config, bucket: Bucket }) {
  const s3 = new S3(config)
  await s3.deleteObject({ Bucket, Key: 'ready' })
  const sessionStore = (await load('stores-s3')).s3Store(s3, { bucket: Bucket })
  await writeSession({ sessionStore, projectKey: PROJECT_KEY })
  const objects = []
  for (const { Key } of (await s3.listObjectsV2({ Bucket })).Contents) {
    const { Body, Metadata } = await s3.getObject({ Bucket, Key })
    objects.push({ Key, Metadata, Body: await Body.transformToString() })
  }
  save('s3.json', objects)
  s3.destroy()
}

async function writeRecording() {
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true })
    writeFileSync(join(cwd, name), text)
  }
  const real = tourModel(testing, cwd)
  const model = testing.recordModel(join(out, 'recording.json'), { ...real.options, placeholders: { cwd } })
  await runTour(kernel, { cwd, env, ...model.options })
  real.expectScriptUsedUp()
  await model.save()
}

mkdirSync(ROOT)
try {
  for (const folder of [cwd, home, out]) mkdirSync(folder, { recursive: true })
  await writeSession({})
  const projects = join(home, '.claude/projects')
  cpSync(join(projects, readdirSync(projects)[0]), join(out, 'transcript'), { recursive: true })
  for (const [start, write] of [
    [startPostgres, writePostgres],
    [startRedis, writeRedis],
    [startS3, writeS3],
  ]) {
    const server = await start()
    await write(server).finally(server.stop)
  }
  await writeRecording()
} finally {
  rmSync(ROOT, { recursive: true })
}
