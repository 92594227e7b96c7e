// The service's own table, beside those of the queue. The same SQL runs on SQLite and PostgreSQL.
import { join } from 'node:path'
import { AgentKernelError } from '../../index.js'
import { loadPeer } from '../../util/peer.js'
import { errorMessage } from '../../util/text.js'
import { openSqlite, type QueueOptions } from '../../worker/index.js'

const VERSION = 1
const TIMEOUT_MS = 30_000

const CREATE = `
  CREATE TABLE IF NOT EXISTS agent_kernel_service_objects (
    kind text NOT NULL,
    id text NOT NULL,
    workspace text NOT NULL,
    parent text NOT NULL,
    parent_version bigint NOT NULL,
    is_archived integer NOT NULL,
    revision integer NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (kind, id)
  );
  CREATE INDEX IF NOT EXISTS agent_kernel_service_lists
    ON agent_kernel_service_objects (kind, workspace, is_archived, id);
  CREATE INDEX IF NOT EXISTS agent_kernel_service_workspaces ON agent_kernel_service_objects (kind, workspace, id);
  CREATE INDEX IF NOT EXISTS agent_kernel_service_children ON agent_kernel_service_objects (kind, workspace, parent, id);
  CREATE INDEX IF NOT EXISTS agent_kernel_service_versions
    ON agent_kernel_service_objects (kind, workspace, parent, parent_version, id);
  INSERT INTO agent_kernel_versions VALUES ('service', ${VERSION}) ON CONFLICT DO NOTHING`

export interface Sql {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>
}

export interface Database extends Sql {
  /** What workers and clients connect to. */
  readonly forQueue: QueueOptions['database']
  close(): Promise<void>
}

export async function openDatabase(
  dataFolder: string,
  url: string | undefined,
  onError: (error: Error) => void,
): Promise<Database> {
  if (url === undefined) {
    const file = await openSqlite(join(dataFolder, 'service.db'))
    return { forQueue: file, query: (text, values) => file.query(text, values), close: () => file.close() }
  }
  // The URL is not quoted, since it may hold a password.
  if (!/^postgres(ql)?:\/\//.test(url)) throw new Error('The database must be a postgres:// URL. Name none for SQLite.')
  const { default: pg } = await loadPeer('pg', 'A service on PostgreSQL', () => import('pg'))
  const timeouts = { connectionTimeoutMillis: TIMEOUT_MS, query_timeout: TIMEOUT_MS }
  const pool = new pg.Pool({ connectionString: url, max: 5, keepAlive: true, ...timeouts }).on('error', onError)
  // A run that fails with the code `store_failed` is repeated. Any other error would end its turn.
  const query: Sql['query'] = (text, values) =>
    pool.query(text, values).catch((cause: unknown) => {
      throw new AgentKernelError('store_failed', `PostgreSQL failed: ${errorMessage(cause)}`, { cause })
    })
  return { forQueue: url, query, close: () => pool.end() }
}

/** Call it once the queue is connected, which makes the table of versions. */
export async function prepareTable(database: Database): Promise<void> {
  const { rows } = await database.query("SELECT version FROM agent_kernel_versions WHERE name = 'service'")
  const [row] = rows as { version: number }[]
  if (row && row.version > VERSION) {
    throw new Error(`The data is of version ${row.version}, and this release knows ${VERSION}. Upgrade agent-kernel.`)
  }
  // Servers that start together would collide in PostgreSQL's catalogue.
  const lock = "SELECT pg_advisory_xact_lock(hashtext('agent_kernel_versions'));"
  if (!row) await database.query(typeof database.forQueue === 'string' ? lock + CREATE : CREATE)
}
