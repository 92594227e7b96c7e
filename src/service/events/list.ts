// A page of a session's events. A place is an entry's cursor, and an index among the events of that entry.
import type { Client } from '../../worker/index.js'
import { type Cursor, type Page, writeCursor } from '../http/pages.js'
import { toUuid } from '../ids.js'
import type { TimeRange } from '../store/collection.js'
import type { StoredSession } from '../store/index.js'
import type { WireEvent } from '../wire.js'
import { toThread, toUserMessages, translate } from './translate.js'

/** A page ends early past this, so that a list of large results costs bounded memory. */
const PAGE_CHARS = 8 * 2 ** 20
/** Stands for the cursor of the queued messages, which come after all of the history. */
const QUEUED = Number.MAX_SAFE_INTEGER

export interface EventQuery extends Omit<Cursor, 'after'> {
  after?: string
  limit: number
  types?: string[]
  processed: TimeRange
}

type Group = [cursor: number, events: WireEvent[]]

export async function listEvents(queue: Client, session: StoredSession, query: EventQuery): Promise<Page<WireEvent>> {
  const { order, limit } = query
  const [start, skipped = 0] =
    query.after?.split('.').map((part) => Math.min(Number.parseInt(part, 10) || 0, QUEUED)) ?? []
  const data: WireEvent[] = []
  let [chars, after] = [0, '']
  for await (const [cursor, group] of readGroups(queue, session, order, start)) {
    for (const [index, event] of (order === 'asc' ? group : group.toReversed()).entries()) {
      if ((cursor === start && index < skipped) || !matches(event, query)) continue
      if (data.length === limit || chars > PAGE_CHARS) return { data, next_page: writeCursor({ order, after }) }
      data.push(event)
      chars += JSON.stringify(event).length
      after = `${cursor}.${index + 1}`
    }
  }
  return { data, next_page: null }
}

/** From the group at `start`, which is included. */
async function* readGroups(
  queue: Client,
  session: StoredSession,
  order: Cursor['order'],
  start: number | undefined,
): AsyncGenerator<Group> {
  const [sessionId, thread] = [toUuid(session.id), toThread(session)]
  // Read first, so that a message which begins meanwhile is in one of the two lists.
  const queued = await queue.queued(sessionId)
  const messages = queued.flatMap(({ promptId, prompt, data }) => toUserMessages(promptId, prompt, data))
  const waiting = new Map(messages.map((message) => [message.id, message]))

  if (order === 'desc' && (start ?? QUEUED) === QUEUED) yield [QUEUED, messages]
  const step = order === 'asc' ? -1 : 1
  const after = start === undefined ? undefined : Math.max(0, Math.min(start + step, QUEUED))
  for await (const entry of queue.history(sessionId, { order, after })) {
    const events = translate(entry, thread)
    const wasQueued = events.some(({ id }) => waiting.delete(id))
    if (!wasQueued || order === 'asc') yield [entry.cursor, events]
  }
  if (order === 'asc') yield [QUEUED, [...waiting.values()]]
}

function matches({ type, processed_at }: WireEvent, { types, processed: { from = 0, to } }: EventQuery): boolean {
  const time = processed_at ? Date.parse(processed_at) : Infinity
  return (!types || types.includes(type)) && time >= from && (to === undefined || time < to)
}
