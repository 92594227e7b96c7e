import { once } from 'node:events'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { readProcessVariables } from '../../config/index.js'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import { startWorker, type WorkerOptions } from '../../worker/index.js'
import { DEFAULT_LOCK_MS } from '../../worker/worker.js'
import { killWhenBlocked } from '../blocked-loop.js'
import { warn } from '../output.js'
import { createCommand, parse, wholeNumber } from './parsing.js'

const DATABASE_VARIABLE = 'AGENT_KERNEL_DATABASE_URL'
const LINGER_MS = 5000
const REPEAT_MS = 10_000

type WorkerFlags = Omit<Partial<WorkerOptions>, 'agents' | 'database'> & { agents: string; database?: string }

export async function run(args: string[], signal: AbortSignal): Promise<number> {
  const command = createCommand('worker')
    .description('Runs prompts from a queue. On SIGTERM it hands its sessions over to other workers, and ends.')
    .requiredOption('--agents <file>', 'a module whose default export is { name: () => options }')
    .option('--database <url>', `a postgres:// or redis:// URL (default: $${DATABASE_VARIABLE})`)
    .option('--queue <name>', 'the queue to serve (default: "default")')
    .option('--concurrency <count>', 'how many sessions run at once (default: 10)', wholeNumber)
    .option('--lock-ms <ms>', 'how long a silent worker keeps its sessions (default: 30000)', wholeNumber)
    .option('--max-attempts <count>', 'how many workers a prompt may lose in a row (default: 5)', wholeNumber)
  if (!parse(command, args)) return 0
  const {
    agents: file,
    database = readProcessVariables().AGENT_KERNEL_DATABASE_URL,
    ...flags
  } = command.opts<WorkerFlags>()
  if (!database) throw new Error(`Name the database with --database or ${DATABASE_VARIABLE}.`)

  try {
    const agents = await loadAgents(file)
    // The agents' commands inherit this environment, and have no business with the database.
    delete process.env[DATABASE_VARIABLE]
    const worker = await startWorker({ ...flags, database: database.trim(), agents, onError: reporter() })
    const { lockMs = DEFAULT_LOCK_MS } = flags
    killWhenBlocked(lockMs, `The worker was blocked for longer than its lock of ${lockMs} ms, and ends itself.`)
    warn(`The worker is ready, with the agents: ${Object.keys(agents).join(', ')}.`)
    if (!signal.aborted) await once(signal, 'abort')
    warn('Handing sessions over. A second signal ends the worker at once.')
    await worker.close()
    return 0
  } finally {
    // The agents' module may hold connections of its own, which would keep the process alive.
    setTimeout(() => process.exit(), LINGER_MS).unref()
  }
}

async function loadAgents(file: string): Promise<WorkerOptions['agents']> {
  const { default: agents } = await import(pathToFileURL(resolve(file)).href).catch((error: unknown) => {
    throw new Error(`${file} could not be loaded: ${errorMessage(error).replace(/ imported from .*\/chunks\/.*/, '')}`)
  })
  if (isRecord(agents)) return agents as WorkerOptions['agents']
  throw new Error(`${file} must have a default export of the form { name: () => options }.`)
}

/** An outage brings the same few errors many times a second. */
function reporter(): (error: Error) => void {
  const recent = new Set<string>()
  return (error) => {
    const text = errorMessage(error instanceof AggregateError ? error.errors[0] : error)
    if (recent.has(text)) return
    recent.add(text)
    setTimeout(() => recent.delete(text), REPEAT_MS).unref()
    warn(text)
  }
}
