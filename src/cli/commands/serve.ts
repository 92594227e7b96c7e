import { once } from 'node:events'
import { resolve } from 'node:path'
import { setFlagsFromString } from 'node:v8'
import { type Command, InvalidArgumentError } from 'commander'
import { readProcessVariables } from '../../config/index.js'
import { toSafeJson } from '../../presentation/plain.js'
import { DEFAULT_WORKSPACE, Keys } from '../../service/keys.js'
import type { Log } from '../../service/log.js'
import { startService } from '../../service/server.js'
import { DEFAULT_LOCK_MS } from '../../worker/worker.js'
import { killWhenBlocked } from '../blocked-loop.js'
import { createCommand, parse, wholeNumber } from './parsing.js'
import { DATA_OPTION, runKeys } from './serve-keys.js'

const MIN_KEY_CHARS = 16

interface ServeFlags {
  host: string
  port: number
  data: string
  database?: string
  sandbox: boolean
  hostCommand?: string
  allowPrivateNetwork: boolean
  sessionMemoryMb: number
  sessionProcesses: number
  sessionDiskMb: number
  concurrency: number
  lockMs: number
  maxAttempts?: number
  maxRequestsPerMinute: number
  maxStreams: number
}

const log: Log = (level, message, fields) => {
  process.stderr.write(`${toSafeJson({ time: new Date().toISOString(), level, message, ...fields })}\n`)
}

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  if (args[0] === 'keys') return runKeys(args.slice(1))
  const command = defineCommand()
  if (!parse(command, args)) return 0
  const flags = command.opts<ServeFlags>()
  const { AGENT_KERNEL_SERVE_KEY: givenKey, AGENT_KERNEL_DATABASE_URL: givenUrl } = readProcessVariables()
  const databaseUrl = (flags.database ?? givenUrl)?.trim()
  checkFlags(flags, databaseUrl)
  // Without a sandbox the sessions' commands inherit this environment.
  delete process.env.AGENT_KERNEL_SERVE_KEY
  delete process.env.AGENT_KERNEL_DATABASE_URL
  // On a large machine V8 lets the heap grow to four times what is in use before it collects.
  if (!process.versions.bun) setFlagsFromString('--heap-growing-percent=50')

  const dataFolder = resolve(flags.data)
  const keys = new Keys(dataFolder, givenKey?.trim())
  const { host, port, hostCommand, concurrency, lockMs } = flags
  const service = await startService({
    ...{ host, port, dataFolder, databaseUrl, keys, hostCommand, concurrency, lockMs, log },
    maxAttempts: flags.maxAttempts,
    isolates: flags.sandbox,
    allowsPrivateNetwork: flags.allowPrivateNetwork,
    sessionLimits: { memoryMb: flags.sessionMemoryMb, processes: flags.sessionProcesses, diskMb: flags.sessionDiskMb },
    limits: { requestsPerMinute: flags.maxRequestsPerMinute, streams: flags.maxStreams },
    env: { ...process.env },
  })
  try {
    if (databaseUrl) killWhenBlocked(lockMs, `The server was blocked for longer than ${lockMs} ms, and ends itself.`)
    await announceKey(keys, givenKey?.trim())
    console.log(`agent-kernel is serving at ${service.url}`)
    if (!signal.aborted) await once(signal, 'abort')
    log('info', 'Handing sessions over. A second signal ends the server at once.')
  } finally {
    await service.close()
  }
  return 0
}

function defineCommand(): Command {
  return createCommand('serve')
    .description('Serves the Managed Agents API, and runs its sessions. `serve keys` manages the keys of its clients.')
    .option('--port <number>', 'the port, or 0 for a free one', numberUpTo(65_535), 8787)
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option(...DATA_OPTION)
    .option(
      '--database <url>',
      'a postgres:// URL, for several machines (default: $AGENT_KERNEL_DATABASE_URL, or SQLite)',
    )
    .option('--host-command <command>', "gives a shell in a session's container or machine, in place of bubblewrap")
    .option('--no-sandbox', "run tools with the server's own rights, files and network")
    .option('--allow-private-network', 'let sessions reach loopback and private addresses', false)
    .option('--session-memory-mb <size>', "the memory of a session's sandbox", wholeNumber, 4096)
    .option('--session-processes <count>', 'its processes and threads', wholeNumber, 512)
    .option('--session-disk-mb <size>', 'its files, less uploads', wholeNumber, 10_240)
    .option('--concurrency <count>', 'how many sessions run here at once', numberUpTo(100_000), 1000)
    .option('--lock-ms <ms>', 'how long a silent machine keeps its sessions', wholeNumber, DEFAULT_LOCK_MS)
    .option('--max-attempts <count>', 'how many servers a turn may lose in a row (default: 5)', wholeNumber)
    .option('--max-requests-per-minute <count>', 'for each key, on this server', wholeNumber, 12_000)
    .option('--max-streams <count>', 'open event streams for each key, on this server', wholeNumber, 2000)
}

function numberUpTo(most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text.trim()) && Number(text) <= most) return Number(text)
    throw new InvalidArgumentError(`Give a whole number from 0 to ${most}.`)
  }
}

function checkFlags({ hostCommand, sandbox, concurrency }: ServeFlags, databaseUrl: string | undefined): void {
  if (hostCommand !== undefined && !sandbox) throw new Error('Give either --host-command or --no-sandbox.')
  if (hostCommand?.trim() === '') throw new Error('--host-command is empty.')
  if (concurrency === 0 && !databaseUrl)
    throw new Error('With --concurrency 0 and no --database, no session would run.')
}

async function announceKey(keys: Keys, givenKey: string | undefined): Promise<void> {
  if (givenKey !== undefined) {
    if (givenKey.length < MIN_KEY_CHARS) log('warn', 'AGENT_KERNEL_SERVE_KEY is short enough to be guessed.')
  } else if ((await keys.list()).length === 0) {
    console.log(`A key for clients, which is shown only now: ${(await keys.create(DEFAULT_WORKSPACE)).key}`)
  }
}
