import * as v from 'valibot'
import type { Client } from '../../worker/index.js'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import { type Page, readCursor, writeCursor } from '../http/pages.js'
import { toId } from '../ids.js'
import { count, created, flag, id, order, paging, repeated, toTimeRange } from '../schemas/queries.js'
import type { ListFilter, ListRange } from '../store/collection.js'
import type { Session } from '../wire.js'
import { presentSessions } from './state.js'

/** With more running or waiting than this, they are common enough to be found by reading on. */
const MAX_NAMED_IDS = 10_000

export const sessionListQuery = {
  ...paging,
  ...created,
  order,
  include_archived: flag,
  agent_id: v.optional(id),
  agent_version: v.optional(count(2 ** 31)),
  statuses: repeated(v.picklist(['rescheduling', 'running', 'idle', 'terminated'])),
  /** Our addition: only the sessions that wait for an answer. */
  requires_action: flag,
}

type SessionQuery = v.InferOutput<v.StrictObjectSchema<typeof sessionListQuery, undefined>>

export async function listSessions(
  deps: ServiceDeps,
  workspace: string,
  query: SessionQuery,
): Promise<Page<Session> & { prev_page: string | null }> {
  if (query.agent_version && !query.agent_id) refuse('agent_version needs agent_id.')
  const cursor = readCursor(query.page, query.order)
  const { order = query.order ?? 'desc', after, isBackward = false } = cursor ?? {}
  const direction = (order === 'asc') === isBackward ? 'desc' : 'asc'
  const found = await findSessions(deps, workspace, query, { order: direction, after, limit: query.limit + 1 })

  const hasMore = found.length > query.limit
  const data = found.slice(0, query.limit)
  if (isBackward) data.reverse()
  const beyond = (session: Session | undefined, isBackward: boolean): string | null =>
    session ? writeCursor({ order, after: session.id, isBackward }) : null
  return {
    data,
    next_page: hasMore || isBackward ? beyond(data.at(-1), false) : null,
    prev_page: (isBackward ? hasMore : cursor) ? beyond(data[0], true) : null,
  }
}

async function findSessions(
  { store, queue }: ServiceDeps,
  workspace: string,
  query: SessionQuery,
  range: ListRange,
): Promise<Session[]> {
  const common = { parent: query.agent_id, parentVersion: query.agent_version, created: toTimeRange(query) }
  async function find(filter: ListFilter): Promise<Session[]> {
    const found: Session[] = []
    for await (const page of store.sessions.scan(workspace, { ...common, ...filter }, range)) {
      found.push(...(await presentSessions(queue, page)).filter((session) => hasStatus(session, query)))
      if (found.length >= range.limit) break
    }
    return found
  }
  const found = (await Promise.all((await narrowByStatus(queue, workspace, query)).map(find))).flat()
  return found.sort((one, other) => (one.id < other.id === (range.order === 'asc') ? -1 : 1))
}

function hasStatus({ status, awaited_event_ids: awaited }: Session, query: SessionQuery): boolean {
  const waits = awaited.length > 0
  return (query.statuses?.includes(status) ?? true) && waits === (query.requires_action ?? waits)
}

/** Most sessions are idle, so the few others are looked up and not searched for. No session passes two of the filters. */
async function narrowByStatus(queue: Client, workspace: string, query: SessionQuery): Promise<ListFilter[]> {
  const { statuses = ['idle', 'running', 'terminated'], requires_action: waits, include_archived } = query
  const hasArchived = !waits && include_archived && statuses.includes('terminated')
  const broad = [{ isArchived: hasArchived ? undefined : false }]
  if (!waits && statuses.includes('idle')) return broad
  const archived = hasArchived ? [{ isArchived: true }] : []
  if (!waits && !statuses.includes('running')) return archived

  const ids: string[] = []
  for await (const { sessionId } of queue.sessions({ owner: workspace, state: waits ? 'waiting' : 'running' })) {
    if (ids.push(toId('sesn', sessionId)) > MAX_NAMED_IDS) return broad
  }
  return [{ ids, isArchived: false }, ...archived]
}
