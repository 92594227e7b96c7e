import { Hono } from 'hono'
import type { ServiceDeps } from '../deps.js'
import { type AppEnv, type RequestContext, readBody, readQuery } from '../http/request.js'
import { sessionCreation, sessionUpdate } from '../schemas/sessions.js'
import { createSession } from '../sessions/create.js'
import { archiveSession, deleteSession } from '../sessions/end.js'
import { listSessions, sessionListQuery } from '../sessions/list.js'
import { presentSessions } from '../sessions/state.js'
import { updateSession } from '../sessions/update.js'
import type { StoredSession } from '../store/index.js'

export function sessionRoutes(deps: ServiceDeps): Hono<AppEnv> {
  const send = async (c: RequestContext, session: StoredSession): Promise<Response> =>
    c.json((await presentSessions(deps.queue, [session]))[0])

  return new Hono<AppEnv>()
    .post('/', async (c) => send(c, await createSession(deps, c.var.workspace, await readBody(c, sessionCreation))))
    .get('/', async (c) => c.json(await listSessions(deps, c.var.workspace, readQuery(c, sessionListQuery))))
    .get('/:id', async (c) => send(c, await deps.store.sessions.get(c.var.workspace, c.req.param('id'))))
    .post('/:id', async (c) => {
      const given = await readBody(c, sessionUpdate)
      return send(c, await updateSession(deps, c.var.workspace, c.req.param('id'), given))
    })
    .post('/:id/archive', async (c) => send(c, await archiveSession(deps, c.var.workspace, c.req.param('id'))))
    .delete('/:id', async (c) => {
      await deleteSession(deps, c.var.workspace, c.req.param('id'))
      return c.json({ id: c.req.param('id'), type: 'session_deleted' })
    })
}
