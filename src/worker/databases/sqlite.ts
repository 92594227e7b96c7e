import { AgentKernelError } from '../../api/errors.js'
import type { SessionStoreEntry } from '../../api/index.js'
import { escapeUuid, keyColumns } from '../../stores/postgres-append.js'
import type { Backend, Database, SessionAge, SessionLine } from '../database.js'
import { sessionStatus, VERSION } from '../formats.js'
import { selectByAge, selectLastCursors, selectSessionLog } from './shared-sql.js'
import type { SqliteFile, Statement } from './sqlite-file.js'

const ENTRIES_PAGE = 1000

const CREATE = `
  CREATE TABLE IF NOT EXISTS agent_kernel_queue_sessions (
    queue text NOT NULL,
    session_id text NOT NULL,
    revision integer NOT NULL,
    state text NOT NULL,
    writer text,
    owner text,
    created_at integer NOT NULL,
    record text NOT NULL,
    PRIMARY KEY (queue, session_id)
  );
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_unfinished
    ON agent_kernel_queue_sessions (queue, state, session_id) WHERE state <> 'idle';
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_ages ON agent_kernel_queue_sessions (queue, created_at, session_id);
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_owners
    ON agent_kernel_queue_sessions (queue, owner, created_at, session_id);
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_unfinished_owners
    ON agent_kernel_queue_sessions (queue, owner, state, created_at, session_id) WHERE state <> 'idle';
  CREATE TABLE IF NOT EXISTS agent_kernel_queue_logs (
    sequence integer PRIMARY KEY AUTOINCREMENT,
    queue text NOT NULL,
    session_id text NOT NULL,
    prompt_id text NOT NULL,
    position integer NOT NULL,
    item text NOT NULL,
    UNIQUE (queue, session_id, prompt_id, position),
    FOREIGN KEY (queue, session_id) REFERENCES agent_kernel_queue_sessions ON DELETE CASCADE
  );
  CREATE INDEX IF NOT EXISTS agent_kernel_queue_history ON agent_kernel_queue_logs (queue, session_id, sequence);
  CREATE TABLE IF NOT EXISTS agent_kernel_entries (
    position integer PRIMARY KEY,
    project_key text NOT NULL,
    session_id text NOT NULL,
    subpath text NOT NULL,
    uuid text,
    entry text NOT NULL,
    UNIQUE (project_key, session_id, subpath, uuid)
  );
  CREATE INDEX IF NOT EXISTS agent_kernel_transcripts ON agent_kernel_entries (project_key, session_id, subpath, position);
  INSERT INTO agent_kernel_versions VALUES ('queue', ${VERSION})`

const SESSION = 'agent_kernel_queue_sessions WHERE queue = $1 AND session_id = $2'
const LOG = 'agent_kernel_queue_logs WHERE queue = $1 AND session_id = $2 AND prompt_id = $3'
const TRANSCRIPT = 'agent_kernel_entries WHERE project_key = $1 AND session_id = $2'

const FENCE = `SELECT 1 FROM ${SESSION} AND writer = $3`
const COMMIT = `
  INSERT INTO agent_kernel_queue_sessions
  SELECT $1, $2, $3 + 1, $4, $5, $6, $7, $8 WHERE $3 = 0 OR EXISTS (SELECT 1 FROM ${SESSION})
  ON CONFLICT DO UPDATE SET revision = $3 + 1, state = $4, writer = $5, owner = $6, record = $8 WHERE revision = $3
  RETURNING revision`
const ADD_TO_LOG = `
  INSERT OR IGNORE INTO agent_kernel_queue_logs (queue, session_id, prompt_id, position, item)
  VALUES ($1, $2, $3, coalesce($4, (SELECT max(position) + 1 FROM ${LOG}), 0), $5)`
const ADD_ENTRY = 'INSERT OR IGNORE INTO agent_kernel_entries VALUES (NULL, $1, $2, $3, $4, $5)'
const READ = `
  SELECT coalesce(revision, 0) AS revision, record FROM json_each($2) AS wanted
  LEFT JOIN agent_kernel_queue_sessions ON queue = $1 AND session_id = wanted.value ORDER BY wanted.key`
const LIST = `
  SELECT session_id AS id FROM agent_kernel_queue_sessions
  WHERE queue = $1 AND state = $2 AND state <> 'idle' AND session_id > $3 ORDER BY session_id LIMIT $4`
const REMOVE = `DELETE FROM ${SESSION} AND revision = $3 RETURNING revision`
const READ_LOG = `SELECT item FROM ${LOG} AND position >= $4 ORDER BY position LIMIT $5`
const LAST_CURSORS = selectLastCursors('(SELECT value AS id, key AS number FROM json_each($2)) AS wanted')
const LAST_IN_LOG = `SELECT position, item AS line FROM ${LOG} ORDER BY position DESC LIMIT 1`
const READ_ENTRIES = `
  SELECT position, entry FROM ${TRANSCRIPT} AND subpath = $3 AND position > $4 ORDER BY position LIMIT ${ENTRIES_PAGE}`

export async function openSqliteBackend(file: SqliteFile, queue: string): Promise<Backend> {
  await prepare(file)
  const { jobs, listeners } = file.queue(queue)
  let own: ((text: string) => void) | undefined
  return {
    database: createDatabase(file, queue),
    jobs,
    channel: {
      async send(texts) {
        for (const text of texts) for (const listener of listeners) listener(text)
      },
      async listen(onText) {
        own = onText
        listeners.add(onText)
      },
    },
    async close() {
      if (own) listeners.delete(own)
    },
  }
}

function createDatabase(file: SqliteFile, queue: string): Database {
  const ask = <Row>(text: string, ...values: unknown[]): Promise<Row[]> =>
    file.transact([[text, [queue, ...values]]]) as Promise<Row[]>
  const holds = async (...statements: Statement[]): Promise<boolean> => (await file.transact(statements)).length > 0

  return {
    store: createStore(file),
    read: (sessionIds) => ask(READ, JSON.stringify(sessionIds)),
    commit(sessionId, revision, record, lines) {
      const { writer, owner, createdAt } = record
      const columns = [revision, sessionStatus(record), writer, owner, createdAt, JSON.stringify(record)]
      const logged = lines.map(
        ({ promptId, line }): Statement => [ADD_TO_LOG, [queue, sessionId, promptId, null, line]],
      )
      return holds([COMMIT, [queue, sessionId, ...columns]], ...logged)
    },
    remove: (sessionId, revision) => holds([REMOVE, [queue, sessionId, revision]]),
    list: async (...page) => (await ask<{ id: string }>(LIST, ...page)).map(({ id }) => id),
    listByAge(filter, before, limit) {
      const [text, ...values] = selectByAge(filter, before, limit)
      return ask<SessionAge>(text, ...values)
    },
    async readLog({ sessionId, promptId }, from, limit) {
      return (await ask<{ item: string }>(READ_LOG, sessionId, promptId, from, limit)).map(({ item }) => item)
    },
    async lastInLog({ sessionId, promptId }) {
      return (await ask<{ position: number; line: string }>(LAST_IN_LOG, sessionId, promptId))[0]
    },
    readSessionLog: (sessionId, after, order, limit) =>
      ask<SessionLine>(selectSessionLog(order), sessionId, after, limit),
    async readLastCursors(sessionIds) {
      return (await ask<{ cursor: number | null }>(LAST_CURSORS, JSON.stringify(sessionIds))).map(
        ({ cursor }) => cursor,
      )
    },
    appendToLog(writer, { sessionId, promptId }, from, lines) {
      const added = lines.map(
        (line, index): Statement => [ADD_TO_LOG, [queue, sessionId, promptId, from + index, line]],
      )
      return holds([FENCE, [queue, sessionId, writer]], ...added)
    },
    appendToTranscript(writer, key, entries) {
      const added = entries.map(
        (entry): Statement => [ADD_ENTRY, [...keyColumns(key), escapeUuid(entry), JSON.stringify(entry)]],
      )
      return holds([FENCE, [queue, key.sessionId, writer]], ...added)
    },
  }
}

function createStore(file: SqliteFile): Database['store'] {
  return {
    async load(key) {
      const entries: SessionStoreEntry[] = []
      let rows: { position: number; entry: string }[] = []
      do {
        rows = (await file.transact([[READ_ENTRIES, [...keyColumns(key), rows.at(-1)?.position ?? 0]]])) as typeof rows
        for (const { entry } of rows) entries.push(JSON.parse(entry))
      } while (rows.length === ENTRIES_PAGE)
      return entries.length > 0 ? entries : null
    },
    async delete(key) {
      await file.query(`DELETE FROM ${TRANSCRIPT} AND $3 IN ('', subpath)`, keyColumns(key))
    },
  }
}

async function prepare(file: SqliteFile): Promise<void> {
  await file.query('CREATE TABLE IF NOT EXISTS agent_kernel_versions (name text PRIMARY KEY, version integer NOT NULL)')
  const { rows } = await file.query("SELECT version FROM agent_kernel_versions WHERE name = 'queue'")
  const [row] = rows as { version: number }[]
  if (!row) await file.query(`${CREATE} ON CONFLICT DO NOTHING`)
  else if (row.version > VERSION) {
    const versions = `version ${row.version}, and this release knows only ${VERSION}`
    throw new AgentKernelError('store_failed', `The queue's tables are of ${versions}. Upgrade agent-kernel.`)
  }
}
