// What every request passes through: an id, a key, the limits, a line in the log, and the API's form of errors.
import { Hono, type MiddlewareHandler } from 'hono'
import { errorCode, errorMessage } from '../../util/text.js'
import { QueueError } from '../../worker/index.js'
import type { ServiceDeps } from '../deps.js'
import { ApiError, refuse } from '../errors.js'
import { createId } from '../ids.js'
import type { Keys } from '../keys.js'
import type { Log } from '../log.js'
import { agentRoutes } from '../routes/agents.js'
import { consoleRoutes } from '../routes/console.js'
import { environmentRoutes } from '../routes/environments.js'
import { eventRoutes } from '../routes/events.js'
import { fileRoutes } from '../routes/files.js'
import { sessionRoutes } from '../routes/sessions.js'
import { NOT_SUPPORTED } from '../schemas/common.js'
import type { KeyLimits } from './limits.js'
import type { AppEnv, RequestContext } from './request.js'

const UNBUILT_ROUTES = [
  '/v1/sessions/:id/:feature{threads|resources}/*',
  '/v1/environments/:id/:feature{work}/*',
  '/v1/:feature{vaults|memory_stores|skills|deployments|deployment_runs|dreams|messages|models}/*',
]

export interface AppDeps extends ServiceDeps {
  keys: Keys
  limits: KeyLimits
  /** Aborts when the server takes no more requests. */
  closing: AbortSignal
  /** Rejects unless the server can do its work. */
  checkHealth(): Promise<void>
}

export function createApp(deps: AppDeps): Hono<AppEnv> {
  const app = new Hono<AppEnv>()
  app.use(identifyAndLog(deps.log))
  app.get('/health', (c) => deps.checkHealth().then(() => c.json({ status: 'ok' })))
  app.route('/', consoleRoutes())

  app.use('/v1/*', authenticate(deps))
  app.route('/v1/agents', agentRoutes(deps))
  app.route('/v1/environments', environmentRoutes(deps))
  app.route('/v1/sessions', sessionRoutes(deps))
  app.route('/v1/sessions', eventRoutes(deps))
  app.route('/v1/files', fileRoutes(deps))
  for (const path of UNBUILT_ROUTES) app.all(path, (c) => refuse(`The ${c.req.param('feature')} API ${NOT_SUPPORTED}.`))

  app.notFound((c) => sendError(c, new ApiError(404, `There is no route ${c.req.method} ${c.req.path}.`)))
  app.onError((error, c) => {
    const refusal = toApiError(error)
    if (refusal.status >= 500 && refusal !== error) {
      deps.log('error', errorMessage(error), { request_id: c.var.requestId })
    }
    if (refusal.status === 429) c.header('retry-after', String(deps.limits.retryAfterSeconds))
    return sendError(c, refusal)
  })
  return app
}

function identifyAndLog(log: Log): MiddlewareHandler<AppEnv> {
  return (c, next) => {
    const { outgoing } = c.env
    const { method, path } = c.req
    const [requestId, start] = [createId('req'), performance.now()]
    c.set('requestId', requestId)
    outgoing.setHeader('request-id', requestId).setHeader('x-content-type-options', 'nosniff')
    // Neither the query nor the body: either could hold what a client keeps secret.
    outgoing.once('close', () => {
      const ms = Math.round(performance.now() - start)
      const fields = { request_id: requestId, method, path, status: outgoing.statusCode, ms, key_id: c.var.key?.id }
      if (path !== '/health') log('info', 'request', fields)
    })
    return next()
  }
}

function authenticate({ keys, limits }: AppDeps): MiddlewareHandler<AppEnv> {
  return async (c, next) => {
    const offered = c.req.header('x-api-key') ?? /^Bearer +(.+)$/i.exec(c.req.header('authorization') ?? '')?.[1]
    if (!offered) throw new ApiError(401, 'Send a key, as "Authorization: Bearer KEY" or as "x-api-key".')
    const key = await keys.identify(offered)
    if (!key) throw new ApiError(401, 'The key is not one of this server, or has been revoked.')
    c.set('key', key)
    c.set('workspace', key.workspace)
    c.set('isKeyValid', async () => (await keys.identify(offered)) !== undefined)
    if ((c.req.header('anthropic-workspace-id') ?? key.workspace) !== key.workspace) {
      throw new ApiError(403, `anthropic-workspace-id must be that of the key, which is ${key.workspace}.`)
    }
    c.env.outgoing.setHeader('cache-control', 'no-store')
    const release = limits.admitRequest(key.id)
    await next().finally(release)
  }
}

function toApiError(error: unknown): ApiError {
  if (error instanceof ApiError) return error
  if (error instanceof QueueError) return new ApiError(error.reason === 'queue_full' ? 429 : 409, error.message)
  switch (errorCode(error)) {
    case 'invalid_argument':
      return new ApiError(400, errorMessage(error))
    case 'session_not_found':
      return new ApiError(404, 'The session has been deleted.')
    default:
      return new ApiError(500, "The server failed. Its log has the cause, under this request's id.")
  }
}

function sendError(c: RequestContext, error: ApiError): Response {
  if (error.status === 409) c.header('x-should-retry', 'false')
  return c.json({ type: 'error', error, request_id: c.var.requestId }, error.status)
}
