import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response'
import { Hono } from 'hono'
import * as v from 'valibot'
import { abortScope } from '../../util/abort.js'
import { errorMessage } from '../../util/text.js'
import type { ServiceDeps } from '../deps.js'
import { ApiError } from '../errors.js'
import { listEvents } from '../events/list.js'
import { EventBatch } from '../events/send.js'
import { endWithError, PREVIEW_TYPES, writeStream } from '../events/stream.js'
import { toThread } from '../events/translate.js'
import type { KeyLimits } from '../http/limits.js'
import { readCursor } from '../http/pages.js'
import { type AppEnv, type RequestContext, readBody, readQuery } from '../http/request.js'
import { toUuid } from '../ids.js'
import { eventBatch } from '../schemas/events.js'
import { count, created, order, paging, repeated, toTimeRange } from '../schemas/queries.js'
import { readState, requireOpen } from '../sessions/state.js'

interface EventRouteDeps extends ServiceDeps {
  limits: KeyLimits
  closing: AbortSignal
}

const listQuery = { ...paging, ...created, order, limit: v.optional(count(1000), '1000'), types: repeated(v.string()) }

export function eventRoutes(deps: EventRouteDeps): Hono<AppEnv> {
  const { store, queue } = deps
  return new Hono<AppEnv>()
    .post('/:id/events', async (c) => {
      const { events } = await readBody(c, eventBatch)
      const { id } = await store.sessions.get(c.var.workspace, c.req.param('id'))
      const { waiting } = requireOpen(await readState(queue, id))
      const awaited = waiting.map(({ call }) => call.id)
      const batch = await new EventBatch(deps, c.var.workspace, id, awaited).check(events)
      return c.json({ data: await batch.store() })
    })
    .get('/:id/events', async (c) => {
      const query = readQuery(c, listQuery)
      const session = await store.sessions.get(c.var.workspace, c.req.param('id'))
      const cursor = readCursor(query.page, query.order) ?? { order: query.order ?? 'asc' }
      return c.json(await listEvents(queue, session, { ...query, ...cursor, processed: toTimeRange(query) }))
    })
    .get('/:id/events/stream', (c) => openStream(deps, c, c.req.param('id')))
}

async function openStream(deps: EventRouteDeps, c: RequestContext, id: string): Promise<Response> {
  const { event_deltas: previews = [] } = readQuery(c, { event_deltas: repeated(v.picklist(PREVIEW_TYPES)) })
  const { outgoing } = c.env
  const thread = toThread(await deps.store.sessions.get(c.var.workspace, id))
  // Its `close` has passed, so nothing would release what is taken below.
  if (outgoing.destroyed) return RESPONSE_ALREADY_SENT
  outgoing.once('close', deps.limits.admitStream(c.var.key.id))
  const scope = abortScope(deps.closing)
  outgoing.once('close', () => scope.abort())
  const { signal } = scope

  const entries = await deps.queue.subscribe(toUuid(id), { signal })
  const { requestId, isKeyValid } = c.var
  writeStream(outgoing, entries, { thread, previews, isKeyValid, signal }).catch((error: unknown) => {
    if (!signal.aborted) deps.log('error', errorMessage(error), { request_id: requestId })
    const cause = signal.aborted ? 'The server is closing.' : 'The stream has failed.'
    endWithError(outgoing, new ApiError(503, `${cause} The session goes on: open another stream, and list its events.`))
  })
  return RESPONSE_ALREADY_SENT
}
