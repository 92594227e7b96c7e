import { AgentKernelError } from '../../api/errors.js'
import type { Backend } from '../database.js'
import type { QueueOptions } from '../types.js'
import { openPostgres } from './postgres.js'
import { openRedis } from './redis.js'
import { openSqliteBackend } from './sqlite.js'
import { SqliteFile } from './sqlite-file.js'

const OPENERS = new Map([
  ['postgres', openPostgres],
  ['postgresql', openPostgres],
  ['redis', openRedis],
  ['rediss', openRedis],
])

export function openBackend(
  database: QueueOptions['database'],
  queue: string,
  onError: (error: Error) => void,
): Promise<Backend> {
  if (database instanceof SqliteFile) return openSqliteBackend(database, queue)
  const url = String(database)
  const open = OPENERS.get(/^(\w+):\/\//.exec(url)?.[1] ?? '')
  if (open) return open({ url, queue, onError })
  // The URL is not quoted, since it may hold a password.
  throw new AgentKernelError(
    'invalid_option',
    'database must be a postgres:// or redis:// URL, or come from openSqlite.',
  )
}
