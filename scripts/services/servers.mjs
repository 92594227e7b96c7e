// Starts real servers on loopback, each on free ports and with a temporary folder. Every starter resolves, once its
// server answers, to its address and:
//   halt()     ends the server and keeps its data
//   restart()  halts it if need be, and starts it again at the same address
//   stop()     ends it and removes its data
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chownSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { findProgram } from './programs.mjs'

const HOST = '127.0.0.1'
const NOBODY = 65534
const START_TIMEOUT_MS = 90_000
const run = promisify(execFile)

/** `url` is a connection string for `pg`. */
export async function startPostgres() {
  const program = realpathSync(findProgram('postgres'))
  const tool = (name) => join(dirname(program), name)
  const [port] = await freePorts(1)
  const folder = makeFolder('postgres')
  const user = handToNobody(folder)
  const cluster = ['-D', folder, '-U', 'postgres', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync']
  await run(tool('initdb'), cluster, { ...user, cwd: folder })
  const server = await supervise({
    program,
    args: ['-D', folder, '-h', HOST, '-p', port, '-k', '', '-c', 'max_connections=200'],
    folder,
    user,
    haltSignal: 'SIGQUIT', // Ends its children too, and leaves the data as a crash would.
    probe: () => run(tool('pg_isready'), ['-h', HOST, '-p', port, '-U', 'postgres']),
  })
  return { ...server, url: `postgres://postgres@${HOST}:${port}/postgres` }
}

/** Stands before the PostgreSQL of `startPostgres`, with its default settings. `urlFor(mode)` names a pool of that mode. */
export async function startPgBouncer(postgres) {
  const program = findProgram('pgbouncer')
  const [port] = await freePorts(1)
  const folder = makeFolder('pgbouncer')
  const target = `host=${HOST} port=${new URL(postgres.url).port} dbname=postgres user=postgres`
  const pools = ['session', 'transaction', 'statement'].map((mode) => `${mode} = ${target} pool_mode=${mode}`)
  const own = [`listen_addr = ${HOST}`, `listen_port = ${port}`, 'unix_socket_dir =', 'auth_type = any']
  writeFileSync(join(folder, 'pgbouncer.ini'), ['[databases]', ...pools, '[pgbouncer]', ...own, ''].join('\n'))
  const probe = () => once(connect(port, HOST).end(), 'connect')
  const server = await supervise({ program, args: ['pgbouncer.ini'], folder, user: handToNobody(folder), probe })
  return { ...server, urlFor: (mode) => `postgres://postgres@${HOST}:${port}/${mode}` }
}

/** `url` is an address for `ioredis`. The append-only file is on, so a restart loses nothing. */
export async function startRedis() {
  const program = findProgram('redis-server')
  const [port] = await freePorts(1)
  const server = await supervise({
    program,
    args: ['--bind', HOST, '--port', port, '--save', '', '--appendonly', 'yes'],
    folder: makeFolder('redis'),
    probe: () => pingRedis(port),
  })
  return { ...server, url: `redis://${HOST}:${port}` }
}

/** `config` is the argument of `new S3Client()`, and `bucket` exists. */
export async function startS3() {
  const program = findProgram('weed')
  const folder = makeFolder('s3')
  const parts = ['master', 'volume', 'filer', 's3']
  const portFlags = parts.flatMap((part) => [`${part}.port`, `${part}.port.grpc`])
  const ports = await freePorts(portFlags.length)
  const credentials = { accessKeyId: 'dummy', secretAccessKey: 'dummy' }
  const identity = { name: 'test', credentials: [{ accessKey: 'dummy', secretKey: 'dummy' }], actions: ['Admin'] }
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities: [identity] }))
  const flags = {
    ...Object.fromEntries(portFlags.map((flag, index) => [flag, ports[index]])),
    dir: folder,
    ip: HOST,
    'ip.bind': HOST,
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 256,
    'volume.max': 32,
    'volume.minFreeSpace': '100MiB',
    'filer.localSocket': join(folder, 'filer.sock'),
    s3: true,
    's3.config': join(folder, 's3.json'),
    's3.localSocket': join(folder, 's3.sock'),
    's3.port.iceberg': 0,
  }
  const config = {
    endpoint: `http://${HOST}:${flags['s3.port']}`,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials,
  }
  const bucket = 'sessions'
  const args = ['server', ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)]
  // No flag moves these.
  const leftovers = parts.map((part) => `/tmp/seaweedfs-${part}-grpc-${flags[`${part}.port.grpc`]}.sock`)
  const server = await supervise({ program, args, folder, leftovers, probe: () => writeToBucket(config, bucket) })
  return { ...server, config, bucket }
}

async function supervise({ program, args, folder, leftovers = [], user, haltSignal = 'SIGKILL', probe }) {
  let child
  let closed
  const kill = () => child.kill(haltSignal)

  async function start() {
    let output = ''
    child = spawn(program, args, { ...user, cwd: folder, env: { HOME: folder }, stdio: ['ignore', 'pipe', 'pipe'] })
    closed = new Promise((resolve) => child.on('close', resolve).on('error', (error) => resolve(error)))
    process.once('exit', kill)
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (data) => {
        output = (output + data).slice(-4000)
      })
    }
    for (const deadline = Date.now() + START_TIMEOUT_MS; ; await sleep(50)) {
      try {
        return await probe()
      } catch (cause) {
        if (child.exitCode === null && Date.now() < deadline) continue
        await stop()
        throw new Error(`${program} did not start:\n${output}`, { cause })
      }
    }
  }
  async function halt() {
    process.off('exit', kill)
    kill()
    await closed
  }
  async function restart() {
    await halt()
    await start()
  }
  async function stop() {
    await halt()
    for (const path of [folder, ...leftovers]) rmSync(path, { recursive: true, force: true })
  }

  await start()
  return { halt, restart, stop }
}

function makeFolder(name) {
  return mkdtempSync(join(tmpdir(), `agent-kernel-${name}-`))
}

/** PostgreSQL and PgBouncer refuse to run as root. Gives the options that spawn them as the folder's owner. */
function handToNobody(folder) {
  if (process.getuid() !== 0) return {}
  chownSync(folder, NOBODY, NOBODY)
  return { uid: NOBODY, gid: NOBODY }
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, HOST))
  await Promise.all(servers.map((server) => once(server, 'listening')))
  const ports = servers.map((server) => String(server.address().port))
  await Promise.all(servers.map((server) => once(server.close(), 'close')))
  return ports
}

/** Redis listens while it still loads its data, and answers with an error until then. */
async function pingRedis(port) {
  const socket = connect(port, HOST)
  try {
    socket.write('PING\r\n')
    const [reply] = await once(socket, 'data', { signal: AbortSignal.timeout(2000) })
    if (!String(reply).startsWith('+PONG')) throw new Error(String(reply))
  } finally {
    socket.destroy()
  }
}

/** SeaweedFS listens before it has a volume to write to. */
async function writeToBucket(config, Bucket) {
  const { S3, BucketAlreadyExists, BucketAlreadyOwnedByYou } = await import('@aws-sdk/client-s3')
  const client = new S3({ ...config, maxAttempts: 1 })
  const request = { abortSignal: AbortSignal.timeout(15_000) }
  try {
    await client.createBucket({ Bucket }, request).catch((error) => {
      if (!(error instanceof BucketAlreadyExists || error instanceof BucketAlreadyOwnedByYou)) throw error
    })
    await client.putObject({ Bucket, Key: 'ready', Body: 'ready' }, request)
  } finally {
    client.destroy()
  }
}
