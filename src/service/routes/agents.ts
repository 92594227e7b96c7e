import { Hono } from 'hono'
import * as v from 'valibot'
import type { ServiceDeps } from '../deps.js'
import { listNewest, readCursor, toPage } from '../http/pages.js'
import { type AppEnv, readBody, readQuery } from '../http/request.js'
import { createId, creationTime } from '../ids.js'
import { type AgentUpdate, agentCreation, agentUpdate, applyBehaviour } from '../schemas/agents.js'
import { mergeMetadata, orKept } from '../schemas/common.js'
import { count, created, flag, paging, toTimeRange } from '../schemas/queries.js'
import type { Agent } from '../wire.js'

export function agentRoutes({ store: { agents } }: ServiceDeps): Hono<AppEnv> {
  return new Hono<AppEnv>()
    .post('/', async (c) => {
      const given = await readBody(c, agentCreation)
      const agent = applyUpdate(createBlankAgent(given), given)
      await agents.latest.add(c.var.workspace, agent)
      return c.json(agent)
    })
    .get('/', async (c) => {
      const query = readQuery(c, { ...paging, ...created, include_archived: flag })
      const filter = { isArchived: query.include_archived ? undefined : false, created: toTimeRange(query) }
      return c.json(await listNewest(agents.latest, c.var.workspace, filter, query))
    })
    .get('/:id', async (c) => {
      const { version } = readQuery(c, { version: v.optional(count(2 ** 31)) })
      return c.json(await agents.get(c.var.workspace, c.req.param('id'), version))
    })
    .post('/:id', async (c) => {
      const given = await readBody(c, agentUpdate)
      const change = (old: Agent): Agent => applyUpdate(old, given)
      return c.json(await agents.update(c.var.workspace, c.req.param('id'), given.version, change))
    })
    .post('/:id/archive', async (c) => c.json(await agents.latest.archive(c.var.workspace, c.req.param('id'))))
    .get('/:id/versions', async (c) => {
      const { page, limit } = readQuery(c, paging)
      const cursor = readCursor(page, 'desc')
      const before = cursor && (Number(cursor.after) || 0)
      const versions = await agents.listVersions(c.var.workspace, c.req.param('id'), before, limit + 1)
      return c.json(toPage(versions, limit, ({ version }) => ({ order: 'desc', after: String(version) })))
    })
}

function createBlankAgent({ name, model }: Pick<Agent, 'name' | 'model'>): Agent {
  const id = createId('agent')
  return {
    id,
    type: 'agent',
    version: 1,
    name,
    model,
    description: null,
    system: null,
    tools: [],
    mcp_servers: [],
    skills: [],
    multiagent: null,
    execution_identity: { type: 'service_account' },
    metadata: {},
    created_at: creationTime(id),
    updated_at: creationTime(id),
    archived_at: null,
  }
}

function applyUpdate(old: Agent, given: AgentUpdate): Agent {
  return {
    ...applyBehaviour(old, given),
    name: given.name ?? old.name,
    description: orKept(given.description, old.description) || null,
    metadata: mergeMetadata(old.metadata, given.metadata),
    // Unlike the rest of `model`, the effort is kept unless it is given.
    model: { ...old.model, ...given.model },
  }
}
