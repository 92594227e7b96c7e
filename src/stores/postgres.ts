import { AgentKernelError } from '../api/errors.js'
import type { SessionStore, SessionStoreEntry, SessionSummaryEntry } from '../api/sessions.js'
import { errorCode } from '../util/text.js'
import { appendStatement, appendValues, keyColumns } from './postgres-append.js'
import { parseSummaryFields } from './summary.js'

/** The part of a `pg` pool or client that the store uses. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>
}

const VERSION = 1
const UNDEFINED_TABLE = '42P01'
const PAGE = 1000

// Statements sent together are one transaction, so the lock is held until the tables are there for all to see.
// An entry is text because jsonb would reorder its keys and refuse NUL.
const CREATE = `
  SELECT pg_advisory_xact_lock(hashtext('agent_kernel_versions'));
  CREATE TABLE IF NOT EXISTS agent_kernel_versions (name text PRIMARY KEY, version integer NOT NULL);
  CREATE TABLE IF NOT EXISTS agent_kernel_transcripts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_key text NOT NULL,
    session_id text NOT NULL,
    subpath text NOT NULL,
    last_position bigint NOT NULL DEFAULT 0,
    modified_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    summary jsonb NOT NULL DEFAULT '{}',
    UNIQUE (project_key, session_id, subpath)
  );
  CREATE TABLE IF NOT EXISTS agent_kernel_entries (
    transcript_id bigint NOT NULL REFERENCES agent_kernel_transcripts ON DELETE CASCADE,
    position bigint NOT NULL,
    uuid text,
    entry text NOT NULL,
    PRIMARY KEY (transcript_id, position),
    UNIQUE (transcript_id, uuid)
  );
  INSERT INTO agent_kernel_versions VALUES ('sessions', ${VERSION}) ON CONFLICT DO NOTHING`

const READ = `
  SELECT position, entry FROM agent_kernel_entries
  WHERE position > $4 AND transcript_id =
    (SELECT id FROM agent_kernel_transcripts WHERE project_key = $1 AND session_id = $2 AND subpath = $3)
  ORDER BY position LIMIT ${PAGE}`

const LISTED = 'session_id AS "sessionId", floor(extract(epoch FROM modified_at) * 1000)::float8 AS mtime'
const OF_PROJECT = "FROM agent_kernel_transcripts WHERE project_key = $1 AND subpath = ''"
const OF_SESSION = 'FROM agent_kernel_transcripts WHERE project_key = $1 AND session_id = $2'

/**
 * Keeps sessions in PostgreSQL, through your own `pg` pool, which you also close. Its tables are made on first use, in
 * the first schema of the connection's `search_path`. A role that may not create tables can use those that another has
 * made. The database's encoding should be UTF-8, and an append is atomic.
 *
 * `agent_kernel_transcripts` has a row for each transcript. Its entries go with it, so old sessions can be removed in
 * SQL:
 *
 * ```sql
 * DELETE FROM agent_kernel_transcripts WHERE (project_key, session_id) IN (
 * SELECT project_key, session_id FROM agent_kernel_transcripts
 * GROUP BY 1, 2 HAVING max(modified_at) < now() - interval '90 days');
 * ```
 */
export function postgresStore(pool: PostgresPool): Required<SessionStore> {
  let prepared: Promise<void> | undefined

  async function query<Row>(text: string, values: unknown[]): Promise<Row[]> {
    prepared ??= prepare(pool).catch((error) => {
      prepared = undefined
      throw error
    })
    await prepared
    return (await pool.query(text, values)).rows as Row[]
  }

  return {
    async append(key, entries) {
      if (entries.length === 0) return
      await query(appendStatement(), appendValues(key, entries))
    },

    async load(key) {
      const entries: SessionStoreEntry[] = []
      let rows: { position: string; entry: string }[] = []
      do {
        rows = await query(READ, [...keyColumns(key), rows.at(-1)?.position ?? 0])
        for (const { entry } of rows) entries.push(JSON.parse(entry))
      } while (rows.length === PAGE)
      return entries.length > 0 ? entries : null
    },

    listSessions: (projectKey) => query(`SELECT ${LISTED} ${OF_PROJECT}`, [projectKey]),

    async listSessionSummaries(projectKey) {
      type Row = Omit<SessionSummaryEntry, 'data'> & { summary: string }
      const rows = await query<Row>(`SELECT ${LISTED}, summary::text ${OF_PROJECT}`, [projectKey])
      return rows.map(({ summary, ...listed }) => ({ ...listed, data: parseSummaryFields(JSON.parse(summary)) }))
    },

    async delete(key) {
      await query(`DELETE ${OF_SESSION} AND $3 IN ('', subpath)`, keyColumns(key))
    },

    async listSubkeys({ projectKey, sessionId }) {
      const text = `SELECT subpath ${OF_SESSION} AND subpath <> '' ORDER BY id`
      return (await query<{ subpath: string }>(text, [projectKey, sessionId])).map(({ subpath }) => subpath)
    },
  }
}

/** Looks before it creates, so that a role that may not create tables can use ones made for it. */
async function prepare(pool: PostgresPool): Promise<void> {
  const found = await pool.query("SELECT version FROM agent_kernel_versions WHERE name = 'sessions'").catch((error) => {
    if (errorCode(error) !== UNDEFINED_TABLE) throw error
  })
  const [row] = (found?.rows ?? []) as { version: number }[]
  if (!row) await pool.query(CREATE)
  else if (row.version > VERSION) {
    const versions = `version ${row.version}, and this release knows only ${VERSION}`
    throw new AgentKernelError('store_failed', `The session tables are of ${versions}. Upgrade agent-kernel.`)
  }
}
