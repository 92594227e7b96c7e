// Builds the service's parts in order, and closes them in reverse.
import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { abortScope } from '../util/abort.js'
import { errorMessage } from '../util/text.js'
import { connectClient, startWorker } from '../worker/index.js'
import { AGENT_NAME, createAgent, QUEUE_NAME } from './agent/index.js'
import type { ServiceDeps } from './deps.js'
import { ApiError } from './errors.js'
import { createApp } from './http/app.js'
import { KeyLimits, type Limits } from './http/limits.js'
import type { Keys } from './keys.js'
import { createSandboxes, type SandboxOptions } from './sandbox/index.js'
import { openDatabase } from './store/database.js'
import { openStore } from './store/index.js'

/** How long the requests under way may take once the server is closing. */
const DRAIN_MS = 10_000
/** Longer than clients and load balancers keep an idle connection, so that it is they who close it. */
const KEEP_ALIVE_MS = 65_000
/** Enough for the largest upload on a slow line. */
const REQUEST_MS = 1_800_000

/** The service offers no tool that could wait for a background command, and no run outlasts its turn. */
const QUERY_VARIABLES = { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' }

export interface ServiceOptions extends SandboxOptions {
  host: string
  port: number
  /** A `postgres://` URL. Default: SQLite, in the data folder. */
  databaseUrl?: string
  keys: Keys
  limits: Limits
  /** How many sessions run here at once. With 0 they run on the other machines. */
  concurrency: number
  lockMs: number
  maxAttempts?: number
}

export interface Service {
  url: string
  /** Hands running sessions over, ends the streams, and waits for the requests under way. */
  close(): Promise<void>
}

export async function startService(options: ServiceOptions): Promise<Service> {
  const cleanUps: (() => Promise<void>)[] = []
  async function close(): Promise<void> {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp()
  }
  try {
    return { url: await build(options, (cleanUp) => void cleanUps.push(cleanUp)), close }
  } catch (error) {
    await close()
    throw error
  }
}

async function build(options: ServiceOptions, onClose: (cleanUp: () => Promise<void>) => void): Promise<string> {
  const { dataFolder, keys, concurrency, lockMs, maxAttempts, allowsPrivateNetwork, log } = options
  const onError = (error: Error): void => log('error', errorMessage(error))

  const database = await openDatabase(dataFolder, options.databaseUrl, onError)
  onClose(() => database.close())
  const place = { database: database.forQueue, queue: QUEUE_NAME }
  const queue = await connectClient(place)
  onClose(() => queue.close())
  const [store, sandboxes] = await Promise.all([openStore(database, dataFolder), createSandboxes(options)])
  if (sandboxes.unavailable) log('warn', `Sessions with the toolset will be refused. ${sandboxes.unavailable}`)
  const env = { ...options.env, ...QUERY_VARIABLES }
  const deps: ServiceDeps = { store, queue, sandboxes, env, allowsPrivateNetwork, log }

  const closing = abortScope()
  let isDraining = false
  async function checkHealth(): Promise<void> {
    if (isDraining) throw new ApiError(503, 'The server is closing.')
    await database.query('SELECT 1').catch(() => Promise.reject(new ApiError(503, 'The database does not answer.')))
  }
  const app = createApp({ ...deps, keys, limits: new KeyLimits(options.limits), closing: closing.signal, checkHealth })
  const timeouts = { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_MS }
  const server = createServer(timeouts, getRequestListener(app.fetch, { overrideGlobalObjects: false }))
  await once(server.listen({ host: options.host, port: options.port, backlog: 4096 }), 'listening')
  onClose(() => closeServer(server.on('error', onError), () => closing.abort()))

  // Last to start and first to close, so that streams carry its sessions' events until it has handed them over.
  const agents = { [AGENT_NAME]: createAgent(deps) }
  const worker =
    concurrency > 0 ? await startWorker({ ...place, agents, concurrency, lockMs, maxAttempts, onError }) : undefined
  onClose(async () => {
    isDraining = true
    await worker?.close()
  })
  return toUrl(server.address() as AddressInfo)
}

async function closeServer(server: Server, endStreams: () => void): Promise<void> {
  const closed = once(server.close(), 'close')
  endStreams()
  const sweep = setInterval(() => server.closeIdleConnections(), 50)
  const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_MS)
  await closed
  clearInterval(sweep)
  clearTimeout(deadline)
}

function toUrl({ address, family, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://127.0.0.1:${port}`
  return `http://${family === 'IPv6' ? `[${address}]` : address}:${port}`
}
