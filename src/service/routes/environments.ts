import { Hono } from 'hono'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import { listNewest } from '../http/pages.js'
import { type AppEnv, readBody, readQuery } from '../http/request.js'
import { createId, creationTime } from '../ids.js'
import { mergeMetadata, orKept } from '../schemas/common.js'
import {
  DEFAULT_CONFIG,
  type EnvironmentUpdate,
  environmentCreation,
  environmentUpdate,
  mergeConfig,
} from '../schemas/environments.js'
import { flag, paging } from '../schemas/queries.js'
import type { Environment } from '../wire.js'

export function environmentRoutes({ store: { environments }, sandboxes }: ServiceDeps): Hono<AppEnv> {
  function applyUpdate(old: Environment, given: EnvironmentUpdate): Environment {
    if (old.archived_at) refuse(`The environment ${old.id} is archived.`, 'environment_archived')
    const config = mergeConfig(old.config, given.config)
    // The network is checked for each session, since one without the toolset needs no sandbox to enforce it.
    const problem = given.config && sandboxes.findUnsupported({ packages: config.packages })
    if (problem) refuse(problem)
    const metadata = Object.entries(mergeMetadata(old.metadata, given.metadata)).filter(([, value]) => value !== '')
    const description = orKept(given.description, old.description)
    return { ...old, name: given.name ?? old.name, description, config, metadata: Object.fromEntries(metadata) }
  }

  return new Hono<AppEnv>()
    .post('/', async (c) => {
      const given = await readBody(c, environmentCreation)
      const environment = applyUpdate(createBlankEnvironment(given.name), given)
      await environments.add(c.var.workspace, environment)
      return c.json(environment)
    })
    .get('/', async (c) => {
      const query = readQuery(c, { ...paging, include_archived: flag })
      const filter = { isArchived: query.include_archived ? undefined : false }
      return c.json(await listNewest(environments, c.var.workspace, filter, query))
    })
    .get('/:id', async (c) => c.json(await environments.get(c.var.workspace, c.req.param('id'))))
    .post('/:id', async (c) => {
      const given = await readBody(c, environmentUpdate)
      return c.json(await environments.update(c.var.workspace, c.req.param('id'), (old) => applyUpdate(old, given)))
    })
    .post('/:id/archive', async (c) => c.json(await environments.archive(c.var.workspace, c.req.param('id'))))
    .delete('/:id', async (c) => {
      const { id } = await environments.get(c.var.workspace, c.req.param('id'))
      await environments.remove(c.var.workspace, id)
      return c.json({ id, environment_id: id, type: 'environment_deleted' })
    })
}

function createBlankEnvironment(name: string): Environment {
  const id = createId('env')
  const times = { created_at: creationTime(id), updated_at: creationTime(id), archived_at: null }
  return { id, type: 'environment', name, description: null, config: DEFAULT_CONFIG, metadata: {}, ...times }
}
