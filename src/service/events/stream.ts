// A session's events as server-sent events.
import { once } from 'node:events'
import type { ServerResponse } from 'node:http'
import type { SessionDelta, SessionEvent } from '../../worker/index.js'
import { createId, toId } from '../ids.js'
import type { StreamEvent } from '../wire.js'
import { type Thread, translate } from './translate.js'

const PING_MS = 15_000

export const PREVIEW_TYPES = ['agent.message', 'agent.thinking'] as const

export interface StreamOptions {
  thread: Thread
  previews: (typeof PREVIEW_TYPES)[number][]
  /** Asked at each ping, so that a revoked key does not go on reading. */
  isKeyValid(): Promise<boolean>
  /** Aborts when the client has gone, or the server is closing. */
  signal: AbortSignal
}

/** Reads the next entry only once the last has left, so a slow reader holds one page of the history and no more. */
export async function writeStream(
  response: ServerResponse,
  entries: AsyncIterable<SessionEvent | SessionDelta>,
  { thread, previews, isKeyValid, signal }: StreamOptions,
): Promise<void> {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' }).flushHeaders()
  const pings = setInterval(async () => {
    if (!response.writableNeedDrain) response.write(toFrame({ type: 'ping' }))
    if (!(await isKeyValid().catch(() => false))) response.destroy()
  }, PING_MS)

  try {
    for await (const entry of entries) {
      const events = entry.type === 'delta' ? toPreview(entry, previews) : translate(entry, thread)
      if (events.length > 0 && !response.write(events.map(toFrame).join(''))) await once(response, 'drain', { signal })
    }
    response.end(toFrame({ type: 'session.deleted', id: createId('sevt'), processed_at: new Date().toISOString() }))
  } finally {
    clearInterval(pings)
  }
}

/** Clients throw on this frame. A stream that merely ended would look like a finished turn to a simple loop. */
export function endWithError(response: ServerResponse, error: object): void {
  response.end(toFrame({ type: 'error', error }))
}

function toFrame(event: StreamEvent | { type: 'ping' | 'error'; error?: object }): string {
  return `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`
}

function toPreview(
  { id: entryId, index, block, text }: SessionDelta,
  previews: StreamOptions['previews'],
): StreamEvent[] {
  const type = block === 'text' ? 'agent.message' : 'agent.thinking'
  if (!previews.includes(type)) return []
  const id = toId('sevt', entryId)
  const start: StreamEvent[] = index === 0 ? [{ type: 'event_start', event: { type, id } }] : []
  if (!text) return start
  const delta = { type: 'content_delta', index: 0, content: { type: 'text', text } } as const
  return [...start, { type: 'event_delta', event_id: id, delta }]
}
