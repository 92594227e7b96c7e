import type { Pool, PoolConfig } from 'pg'
import { type PostgresPool, postgresStore } from '../../stores/postgres.js'
import { appendStatement, appendValues } from '../../stores/postgres-append.js'
import { loadPeer } from '../../util/peer.js'
import { type Backend, type BackendOptions, callDatabase, type Database, TIMEOUT_MS } from '../database.js'
import { sessionStatus, VERSION } from '../formats.js'
import { loadBullmq } from './bullmq-jobs.js'
import { PostgresChannel } from './postgres-channel.js'
import { openPostgresJobs } from './postgres-jobs.js'
import { requireSessionPooling } from './postgres-pooling.js'
import { selectByAge, selectLastCursors, selectSessionLog } from './shared-sql.js'

const CONNECTIONS = 5

const CREATE = `
  SELECT pg_advisory_xact_lock(hashtext('agent_kernel_versions'));
  CREATE TABLE IF NOT EXISTS agent_kernel_queue_sessions (
    queue text NOT NULL,
    session_id text NOT NULL,
    revision integer NOT NULL,
    state text NOT NULL,
    writer text,
    record text NOT NULL,
    modified_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (queue, session_id)
  );
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_unfinished
    ON agent_kernel_queue_sessions (queue, state, session_id) WHERE state <> 'idle';
  CREATE TABLE IF NOT EXISTS agent_kernel_queue_logs (
    queue text NOT NULL,
    session_id text NOT NULL,
    prompt_id text NOT NULL,
    position integer NOT NULL,
    item text NOT NULL,
    PRIMARY KEY (queue, session_id, prompt_id, position),
    FOREIGN KEY (queue, session_id) REFERENCES agent_kernel_queue_sessions ON DELETE CASCADE
  );
  INSERT INTO agent_kernel_versions VALUES ('queue', ${VERSION}) ON CONFLICT DO NOTHING`

// Only adds, and rewrites no row, so that release 0.1.0 goes on working with the same tables. Every line is written under
// the lock of its session's row, so within a session `sequence` grows in the order of the commits.
const ADD_HISTORY = `
  SELECT pg_advisory_xact_lock(hashtext('agent_kernel_versions'));
  ALTER TABLE agent_kernel_queue_sessions
    ADD COLUMN IF NOT EXISTS owner text, ADD COLUMN IF NOT EXISTS created_at bigint NOT NULL DEFAULT 0;
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_ages ON agent_kernel_queue_sessions (queue, created_at, session_id);
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_owners
    ON agent_kernel_queue_sessions (queue, owner, created_at, session_id);
  ALTER TABLE agent_kernel_queue_logs ADD COLUMN IF NOT EXISTS sequence bigint;
  CREATE SEQUENCE IF NOT EXISTS agent_kernel_queue_sequence OWNED BY agent_kernel_queue_logs.sequence;
  ALTER TABLE agent_kernel_queue_logs ALTER COLUMN sequence SET DEFAULT nextval('agent_kernel_queue_sequence');
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_history ON agent_kernel_queue_logs (queue, session_id, sequence);
  INSERT INTO agent_kernel_versions VALUES ('queue_history', ${VERSION}) ON CONFLICT DO NOTHING`

const SESSION = 'agent_kernel_queue_sessions WHERE queue = $1 AND session_id = $2'
const LOG = 'agent_kernel_queue_logs WHERE queue = $1 AND session_id = $2 AND prompt_id = $3'

// The lock makes a takeover wait for a write that is under way. Each write is one statement, and never a transaction
// of several, because a process that stalled in the middle of one would keep the lock.
const fence = (writer: string): string => `SELECT FROM ${SESSION} AND writer = ${writer} FOR NO KEY UPDATE`

const APPEND_TO_TRANSCRIPT = appendStatement(`EXISTS (${fence('$8')})`)

const APPEND_TO_LOG = `
  WITH held AS (${fence('$4')}), added AS (
    INSERT INTO agent_kernel_queue_logs
    SELECT $1, $2, $3, $5 + number - 1, item FROM held, unnest($6::text[]) WITH ORDINALITY AS batch (item, number)
    ORDER BY number
    ON CONFLICT DO NOTHING
  )
  SELECT FROM held`

const COMMIT = `
  WITH session AS (
    INSERT INTO agent_kernel_queue_sessions AS s (queue, session_id, revision, state, writer, record, owner, created_at)
    SELECT $1::text, $2::text, $5 + 1, $6, $7, $8, $9, $10 WHERE $5 = 0 OR EXISTS (SELECT FROM ${SESSION})
    ON CONFLICT (queue, session_id) DO UPDATE
    SET revision = $5 + 1, state = $6, writer = $7, record = $8, owner = $9, modified_at = now() WHERE s.revision = $5
    RETURNING revision
  ), logged AS (
    INSERT INTO agent_kernel_queue_logs
    SELECT $1, $2, log, row_number() OVER (PARTITION BY log ORDER BY number) + (
      SELECT coalesce(max(position), -1) FROM agent_kernel_queue_logs
      WHERE queue = $1 AND session_id = $2 AND prompt_id = log
    ), line
    FROM session, unnest($3::text[], $4::text[]) WITH ORDINALITY AS batch (log, line, number)
    ORDER BY number
  )
  SELECT FROM session`

const READ = `
  SELECT coalesce(revision, 0) AS revision, record
  FROM unnest($2::text[]) WITH ORDINALITY AS wanted (id, number)
  LEFT JOIN agent_kernel_queue_sessions ON queue = $1 AND session_id = id ORDER BY number`

const LIST = `
  SELECT session_id AS id FROM agent_kernel_queue_sessions
  WHERE queue = $1 AND state = $2 AND state <> 'idle' AND session_id > $3 ORDER BY session_id LIMIT $4`

const REMOVE = `DELETE FROM ${SESSION} AND revision = $3 RETURNING revision`
const READ_LOG = `SELECT item FROM ${LOG} AND position >= $4::bigint ORDER BY position LIMIT $5`
const LAST_CURSORS = selectLastCursors('unnest($2::text[]) WITH ORDINALITY AS wanted (id, number)')
const LAST_IN_LOG = `SELECT position, item AS line FROM ${LOG} ORDER BY position DESC LIMIT 1`

export async function openPostgres(options: BackendOptions): Promise<Backend> {
  const { url, queue, onError } = options
  const bullmq = await loadBullmq()
  const { default: pg } = await loadPeer('pg', 'A queue on PostgreSQL', () => import('pg'))
  const config = { connectionString: url, connectionTimeoutMillis: TIMEOUT_MS, keepAlive: true }
  function createPool(more: PoolConfig): Pool {
    // A connection that breaks while it is lent out fails its statement, and would also end the process.
    return new pg.Pool({ ...config, ...more })
      .on('error', onError)
      .on('connect', (client) => client.on('error', () => {}))
  }
  const pool = createPool({ query_timeout: TIMEOUT_MS, max: CONNECTIONS })
  const database = createDatabase(pool, queue)
  try {
    await requireSessionPooling(pool)
    // The store makes its own tables on first use, the table of versions among them.
    await callDatabase(() => database.store.load({ projectKey: queue, sessionId: '' }).then(() => prepare(pool)))
    const jobs = await openPostgresJobs(bullmq, createPool, options)
    const channel = new PostgresChannel(() => new pg.Client({ ...config, query_timeout: TIMEOUT_MS }), options)
    const close = async (): Promise<void> => void (await Promise.all([jobs.close(), channel.close(), pool.end()]))
    return { database, jobs, channel, close }
  } catch (error) {
    await pool.end()
    throw error
  }
}

function createDatabase(pool: Pool, queue: string): Database {
  const ask = async <Row>(text: string, ...values: unknown[]): Promise<Row[]> =>
    (await callDatabase(() => pool.query(text, [queue, ...values]))).rows as Row[]
  const holds = async (text: string, ...values: unknown[]): Promise<boolean> => (await ask(text, ...values)).length > 0

  return {
    store: postgresStore(pool),
    read: (sessionIds) => ask(READ, sessionIds),
    commit(sessionId, revision, record, lines) {
      const { writer, owner, createdAt = 0 } = record
      const columns = [revision, sessionStatus(record), writer, JSON.stringify(record), owner, createdAt]
      const logs = lines.map(({ promptId }) => promptId)
      const items = lines.map(({ line }) => line)
      return holds(COMMIT, sessionId, logs, items, ...columns)
    },
    remove: (sessionId, revision) => holds(REMOVE, sessionId, revision),
    list: async (...page) => (await ask<{ id: string }>(LIST, ...page)).map(({ id }) => id),
    listByAge: (...page) => ask(...selectByAge(...page)),
    async readLog({ sessionId, promptId }, from, limit) {
      return (await ask<{ item: string }>(READ_LOG, sessionId, promptId, from, limit)).map(({ item }) => item)
    },
    async lastInLog({ sessionId, promptId }) {
      return (await ask<{ position: number; line: string }>(LAST_IN_LOG, sessionId, promptId))[0]
    },
    readSessionLog: (sessionId, after, order, limit) => ask(selectSessionLog(order), sessionId, after, limit),
    async readLastCursors(sessionIds) {
      return (await ask<{ cursor: number | null }>(LAST_CURSORS, sessionIds)).map(({ cursor }) => cursor)
    },
    // These two run several times in each turn, so they have names, by which a connection keeps them parsed.
    async appendToLog(writer, { sessionId, promptId }, from, lines) {
      const values = [queue, sessionId, promptId, writer, from, lines]
      return (
        (await callDatabase(() => pool.query({ name: 'append_to_log', text: APPEND_TO_LOG, values }))).rows.length > 0
      )
    },
    async appendToTranscript(writer, key, entries) {
      const values = [...appendValues(key, entries), writer]
      return (await pool.query({ name: 'append_to_transcript', text: APPEND_TO_TRANSCRIPT, values })).rows.length > 0
    },
  }
}

async function prepare(pool: PostgresPool): Promise<void> {
  for (const [name, create] of Object.entries({ queue: CREATE, queue_history: ADD_HISTORY })) {
    const { rows } = await pool.query('SELECT version FROM agent_kernel_versions WHERE name = $1', [name])
    const [row] = rows as { version: number }[]
    if (!row) await pool.query(create)
    else if (row.version > VERSION) {
      throw new Error(
        `its tables are of version ${row.version}, and this release knows only ${VERSION}. Upgrade agent-kernel.`,
      )
    }
  }
}
