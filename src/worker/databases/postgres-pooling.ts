// A pooler such as PgBouncer may lend a connection for only one transaction. Notices and settings would then be lost.
import { randomBytes } from 'node:crypto'
import type { Pool } from 'pg'
import { AgentKernelError } from '../../api/errors.js'
import { sleep } from '../../util/abort.js'
import { callDatabase } from '../database.js'

const ROUNDS = 5
/** Lets a notification that is on its way arrive. */
const PAUSE_MS = 500

/** Call it before anything sets a connection's state, which a pooler would pass on to its other clients. */
export async function requireSessionPooling(pool: Pool): Promise<void> {
  if (await callDatabase(() => deliversNotifications(pool))) return
  throw new AgentKernelError(
    'invalid_option',
    'The database does not deliver notifications (LISTEN), which a queue needs. A pooler in transaction or statement mode ' +
      'drops them. Connect to PostgreSQL itself, or give this database pool_mode = session in PgBouncer.',
  )
}

/** The listener stays silent, since a pooler passes on what arrives during a client's own statement. */
async function deliversNotifications(pool: Pool): Promise<boolean> {
  const channel = `agent_kernel_probe_${randomBytes(8).toString('hex')}`
  const listener = await pool.connect()
  const heard = new AbortController()
  try {
    await listener.query(`LISTEN ${channel}`)
    listener.on('notification', (notice) => notice.channel === channel && heard.abort())
    for (let round = 0; round < ROUNDS && !heard.signal.aborted; round++) {
      await pool.query(`NOTIFY ${channel}`)
      await sleep(PAUSE_MS, heard.signal).catch(() => {})
    }
    return heard.signal.aborted
  } finally {
    listener.release(true)
  }
}
