// A session's logs, read as one history.
import { type LogItem, NO_TOTALS } from './formats.js'
import type { Queue } from './queue.js'
import { findToolBlock } from './run-log.js'
import type { SessionEvent } from './types.js'

/** Small, because a reader who has stalled holds one page, and an event can be megabytes. */
const PAGE = 50

export const END_OF_HISTORY = Number.MAX_SAFE_INTEGER

export interface HistoryPage {
  events: SessionEvent[]
  /** Where the next page starts. */
  cursor: number
  hasMore: boolean
}

export async function readHistoryPage(
  queue: Queue,
  sessionId: string,
  after: number,
  order: 'asc' | 'desc',
): Promise<HistoryPage> {
  const lines = await queue.database.readSessionLog(sessionId, after, order, PAGE)
  return {
    events: lines.flatMap(({ cursor, promptId, line }) => toEvent(JSON.parse(line), cursor, promptId) ?? []),
    cursor: lines.at(-1)?.cursor ?? after,
    hasMore: lines.length === PAGE,
  }
}

export async function* readHistory(
  queue: Queue,
  sessionId: string,
  after: number,
  order: 'asc' | 'desc',
): AsyncGenerator<SessionEvent, void> {
  for (let page: HistoryPage = { events: [], cursor: after, hasMore: true }; page.hasMore; ) {
    page = await readHistoryPage(queue, sessionId, page.cursor, order)
    yield* page.events
  }
}

/** Whether the latest reply has made this call, and it has no result yet. */
export async function isCallOpen(queue: Queue, sessionId: string, callId: string): Promise<boolean> {
  for await (const event of readHistory(queue, sessionId, END_OF_HISTORY, 'desc')) {
    if (event.type === 'request_started' || (event.type === 'stop' && event.state !== 'waiting')) return false
    const block = event.type === 'message' ? findToolBlock(event.message) : undefined
    if (block?.id === callId) return block.name !== undefined
  }
  return false
}

function toEvent(item: LogItem, cursor: number, promptId: string): SessionEvent | undefined {
  if (!('id' in item)) return undefined
  if (item.type === 'begin') return { ...item, type: 'prompt', cursor } as SessionEvent
  if (item.type !== 'stop') return { ...item, cursor } as SessionEvent
  const { message: result, waiting = [], totals = NO_TOTALS, ...stop } = item
  return { ...stop, ...(result && { result }), promptId, waiting, totals, cursor } as SessionEvent
}
