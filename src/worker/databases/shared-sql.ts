// The statements that are put together, and that PostgreSQL and SQLite read alike. `$1` is the queue.
import type { Database } from '../database.js'

/** A condition is left out and not made void, so that the planner can choose the index for it. */
export function selectByAge(
  ...[{ owner, state }, before, limit]: Parameters<Database['listByAge']>
): [text: string, ...values: unknown[]] {
  const values: unknown[] = [before.createdAt, before.sessionId, limit]
  const bind = (value: unknown): string => `$${values.push(value) + 1}`
  const conditions = ['queue = $1', '(created_at, session_id) < ($2, $3)']
  if (owner !== undefined) conditions.push(`owner = ${bind(owner)}`)
  if (state && state !== 'idle') conditions.push(`state = ${bind(state)} AND state <> 'idle'`)
  const text = `
    SELECT session_id AS "sessionId", CAST(created_at AS double precision) AS "createdAt"
    FROM agent_kernel_queue_sessions WHERE ${conditions.join(' AND ')}
    ORDER BY created_at DESC, session_id DESC LIMIT $4`
  return [text, ...values]
}

/** Takes the session, a cursor and a limit. */
export function selectSessionLog(order: 'asc' | 'desc'): string {
  return `
    SELECT CAST(sequence AS double precision) AS cursor, prompt_id AS "promptId", item AS line
    FROM agent_kernel_queue_logs WHERE queue = $1 AND session_id = $2
    AND ${order === 'asc' ? 'sequence > $3 ORDER BY sequence' : 'sequence < $3 ORDER BY sequence DESC'} LIMIT $4`
}

/** `wanted` is a table of the sessions' `id`, each with its `number` in the order of the results. */
export function selectLastCursors(wanted: string): string {
  const session = 'WHERE queue = $1 AND session_id = wanted.id'
  return `
    SELECT (
      SELECT CAST(coalesce((SELECT max(sequence) FROM agent_kernel_queue_logs ${session}), 0) AS double precision)
      FROM agent_kernel_queue_sessions ${session}
    ) AS cursor
    FROM ${wanted} ORDER BY number`
}
