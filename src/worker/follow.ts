// Reads a log as it grows.
import { sleep, unlessAborted } from '../util/abort.js'
import { errorCode } from '../util/text.js'
import { TIMEOUT_MS } from './database.js'
import type { LogItem } from './formats.js'
import { readHistoryPage } from './history.js'
import { NoticeReader } from './notice-reader.js'
import type { Notice } from './notices.js'
import { PAGE, type Queue } from './queue.js'
import type { SessionDelta, SessionEvent, Ticket } from './types.js'

const RETRY_MS = 500
/** Far more than the database is ever ahead of the notices. */
const REMEMBERED_IDS = 64

/** A prompt's log from `from` on. Ends at a stop that nothing follows. `check` throws if the prompt is gone. */
export async function* followPrompt(
  queue: Queue,
  ticket: Ticket,
  from: number,
  check: () => Promise<void>,
  signal: AbortSignal,
): AsyncGenerator<[position: number, item: LogItem]> {
  await retryRead(() => queue.notices.connect().then(check), signal)
  const notices = new NoticeReader(queue.notices, ticket.sessionId)
  let next = from
  let isStopped = false
  try {
    for (;;) {
      const items = await retryRead(() => queue.readLog(ticket, next), signal)
      for (const item of items) {
        isStopped = item.type === 'stop'
        yield [next++, item]
      }
      if (isStopped && items.length === 0) return
      if (isStopped || items.length === PAGE) continue

      let notice: Notice
      do notice = await notices.next(signal)
      while (notice.type === 'delta')
      if (notice.type !== 'log') await retryRead(check, signal)
    }
  } finally {
    notices.close()
  }
}

/** A session's history from beyond the cursor `after`, with the deltas of the block that comes next. */
export async function* followSession(
  queue: Queue,
  sessionId: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<SessionEvent | SessionDelta, void> {
  let cursor = after
  const isBehind = async (): Promise<boolean> => ((await queue.cursors.lastCursor(sessionId)) ?? Infinity) > cursor
  const notices = new NoticeReader(queue.notices, sessionId, isBehind)
  const deltas = new DeltaFilter()
  try {
    for (let notice: Notice = { type: 'log' }; ; notice = await notices.next(signal)) {
      if (notice.type === 'delta') {
        if (deltas.admit(notice)) yield notice
        continue
      }
      for (let hasMore = true; hasMore; ) {
        const page = await retryRead(() => readHistoryPage(queue, sessionId, cursor, 'asc'), signal)
        ;({ cursor, hasMore } = page)
        for (const event of page.events) {
          deltas.observe(event)
          yield event
        }
      }
      if (notice.type !== 'log' && !(await retryRead(() => queue.records([sessionId]), signal))[0]) return
    }
  } finally {
    notices.close()
  }
}

/** Passes a block's pieces only from its first, with none missing, and only until the whole block has been read. */
class DeltaFilter {
  readonly #readIds: string[] = []
  #last: SessionDelta | undefined
  #isReplyOver = false

  observe({ id, type }: SessionEvent): void {
    if (type === 'request_started' || type === 'request_ended') this.#isReplyOver = type === 'request_ended'
    if (type === 'message' && this.#readIds.push(id) > REMEMBERED_IDS) this.#readIds.shift()
  }

  admit(delta: SessionDelta): boolean {
    const expected = delta.id === this.#last?.id ? this.#last.index + 1 : 0
    if (delta.index !== expected || this.#isReplyOver || this.#readIds.includes(delta.id)) return false
    this.#last = delta
    return true
  }
}

/** Retries a read for long enough to outlast a restart of the database. */
async function retryRead<Value>(read: () => Promise<Value>, signal: AbortSignal): Promise<Value> {
  const deadline = Date.now() + TIMEOUT_MS
  for (;;) {
    try {
      return await unlessAborted(read(), signal)
    } catch (error) {
      if (errorCode(error) !== 'store_failed' || Date.now() > deadline) throw error
    }
    await sleep(RETRY_MS, signal)
  }
}
