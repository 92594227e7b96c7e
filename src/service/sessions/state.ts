// A session as clients see it: what they have set, and where the queue says that it stands.
import type { Client, SessionState } from '../../worker/index.js'
import { ApiError } from '../errors.js'
import { toUsage } from '../events/usage.js'
import { callEventId, creationTime, toUuid } from '../ids.js'
import type { StoredSession } from '../store/index.js'
import type { Session } from '../wire.js'

const STATUSES = { idle: 'idle', waiting: 'idle', running: 'running', closed: 'terminated' } as const

/** For a session whose deletion was cut off after the queue's part. */
const REMOVED: SessionState = {
  sessionId: '',
  state: 'closed',
  createdAt: 0,
  updatedAt: 0,
  waiting: [],
  totals: { costUsd: 0, modelUsage: {}, activeMs: 0 },
}

export async function readState(queue: Client, sessionId: string): Promise<SessionState> {
  for await (const state of queue.sessions({ sessionIds: [toUuid(sessionId)] })) return state
  return REMOVED
}

export function requireOpen(state: SessionState): SessionState {
  if (state.state === 'closed') throw new ApiError(409, 'The session is archived. Make another.')
  return state
}

export async function presentSessions(queue: Client, sessions: StoredSession[]): Promise<Session[]> {
  const states = new Map<string, SessionState>()
  const sessionIds = sessions.map(({ id }) => toUuid(id))
  for await (const state of queue.sessions({ sessionIds })) states.set(state.sessionId, state)
  return sessions.map((session) => present(session, states.get(toUuid(session.id)) ?? REMOVED))
}

function present(
  { environment, ...session }: StoredSession,
  { state, updatedAt, waiting, totals, hasFailed }: SessionState,
): Session {
  const created_at = creationTime(session.id)
  const changedAt = Math.max(updatedAt, Date.parse(session.updated_at))
  const lifeMs = (state === 'closed' ? changedAt : Date.now()) - Date.parse(created_at)
  return {
    ...session,
    type: 'session',
    status: STATUSES[state],
    awaited_event_ids: waiting.map(({ call }) => callEventId(call.id)),
    last_turn_failed: hasFailed ?? false,
    created_at,
    updated_at: new Date(changedAt).toISOString(),
    usage: toUsage(totals),
    stats: { active_seconds: totals.activeMs / 1000, duration_seconds: lifeMs / 1000 },
    async_tools: { type: 'disabled' },
    outcome_evaluations: [],
    vault_ids: [],
    deployment_id: null,
  }
}
