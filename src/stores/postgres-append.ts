// The append of the PostgreSQL store, which a worker makes on a condition of its own.
import type { SessionKey, SessionStoreEntry } from '../api/sessions.js'
import { buildSummaryPatch } from './summary.js'

/** Gives a row if `condition` held. The transcript stays locked until the commit, so positions appear in their order. */
export function appendStatement(condition = 'true'): string {
  return `
    WITH transcript AS (
      INSERT INTO agent_kernel_transcripts AS t (project_key, session_id, subpath, last_position, summary)
      SELECT $1::text, $2::text, $3::text, cardinality($4::text[]), $6::jsonb || $7::jsonb WHERE ${condition}
      ON CONFLICT (project_key, session_id, subpath) DO UPDATE SET
        last_position = t.last_position + excluded.last_position,
        modified_at = clock_timestamp(),
        summary = $6::jsonb || t.summary || $7::jsonb
      RETURNING id, last_position - cardinality($4::text[]) AS start
    ), entries AS (
      INSERT INTO agent_kernel_entries (transcript_id, position, uuid, entry)
      SELECT id, start + number, uuid, entry
      FROM transcript, unnest($4::text[], $5::text[]) WITH ORDINALITY AS batch (uuid, entry, number)
      ORDER BY number
      ON CONFLICT (transcript_id, uuid) DO NOTHING
    )
    SELECT id FROM transcript`
}

export function appendValues(key: SessionKey, entries: SessionStoreEntry[]): unknown[] {
  const { first, last } = buildSummaryPatch(key.subpath ? [] : entries)
  const lines = entries.map((entry) => JSON.stringify(entry))
  return [...keyColumns(key), entries.map(escapeUuid), lines, JSON.stringify(first), JSON.stringify(last)]
}

export function keyColumns({ projectKey, sessionId, subpath = '' }: SessionKey): string[] {
  return [projectKey, sessionId, subpath]
}

/** Escaped as in JSON, since a caller chooses some of them. */
export function escapeUuid({ uuid }: SessionStoreEntry): string | null {
  return typeof uuid === 'string' ? JSON.stringify(uuid).slice(1, -1) : null
}
