// Sessions as a client sees them.
import type { SessionAge } from './database.js'
import { listParkedCalls, NO_TOTALS, type SessionRecord, type SessionStatus, sessionStatus } from './formats.js'
import { PAGE, type Queue } from './queue.js'
import type { Client, SessionState, WaitingCall } from './types.js'

type SessionFilter = NonNullable<Parameters<Client['sessions']>[0]>

export const STORED_STATES: Record<SessionState['state'], SessionStatus> = {
  idle: 'idle',
  running: 'ready',
  waiting: 'waiting',
  closed: 'idle',
}

export async function* listSessions(queue: Queue, filter: SessionFilter): AsyncGenerator<SessionState, void> {
  for await (const sessionIds of listCandidates(queue, filter)) {
    for (const [index, record] of (await queue.records(sessionIds)).entries()) {
      if (!record) continue
      const session = toSessionState(sessionIds[index] as string, record)
      const { owner = session.owner, state = session.state } = filter
      if (session.owner === owner && session.state === state) yield session
    }
  }
}

export function listWaitingCalls(sessionId: string, record: SessionRecord): WaitingCall[] {
  if (!record.parked) return []
  const { agent, since } = record.parked
  const promptId = record.prompts[0] as string
  return listParkedCalls(record).map(({ needs, ...call }) => ({ sessionId, promptId, agent, call, needs, since }))
}

async function* listCandidates(queue: Queue, { owner, state, sessionIds }: SessionFilter): AsyncGenerator<string[]> {
  if (sessionIds) {
    for (let start = 0; start < sessionIds.length; start += PAGE) yield sessionIds.slice(start, start + PAGE)
    return
  }
  const filter = { owner, state: state && STORED_STATES[state] }
  let before: SessionAge | undefined = { createdAt: Number.MAX_SAFE_INTEGER, sessionId: '' }
  while (before) {
    const page: SessionAge[] = await queue.database.listByAge(filter, before, PAGE)
    if (page.length > 0) yield page.map(({ sessionId }) => sessionId)
    before = page[PAGE - 1]
  }
}

function toSessionState(sessionId: string, record: SessionRecord): SessionState {
  const { owner, createdAt = 0, updatedAt = createdAt, totals = NO_TOTALS, hasFailed, isClosed } = record
  const status = sessionStatus(record)
  const open = status === 'ready' ? 'running' : status
  const waiting = listWaitingCalls(sessionId, record)
  const state = isClosed ? 'closed' : open
  return { sessionId, owner, state, createdAt, updatedAt, waiting, totals, ...(hasFailed && { hasFailed }) }
}
