import * as v from 'valibot'
import { isRecord } from '../../util/objects.js'
import type { Agent } from '../wire.js'
import { metadataPatch, orKept, text, unsupported, version } from './common.js'
import { checkTools, mcpServers, tools } from './tools.js'

/** Lets a field be given as a plain string, which stands for the object with that `key`. */
const expandString = (key: string): v.GenericSchema<unknown> =>
  v.pipe(
    v.unknown(),
    v.transform((given) => (isRecord(given) ? given : { [key]: given })),
  )

const effort = v.pipe(
  expandString('type'),
  v.strictObject({ type: v.picklist(['low', 'medium', 'high', 'xhigh', 'max']) }),
)

const model = v.pipe(
  expandString('id'),
  v.strictObject({
    id: text(2048, 1),
    effort: v.nullish(effort),
    speed: unsupported('standard'),
    inference_geo: unsupported(),
  }),
  v.transform(({ id, effort }): Agent['model'] => ({ id, speed: 'standard', ...(effort && { effort }) })),
)

/** What a session may override. */
export const behaviour = {
  model: v.optional(model),
  system: v.nullish(text(100_000)),
  tools: v.nullish(tools),
  mcp_servers: v.nullish(mcpServers),
  skills: unsupported(),
}

const fields = {
  ...behaviour,
  description: v.nullish(text(2048)),
  metadata: metadataPatch,
  multiagent: unsupported(),
  execution_identity: unsupported('service_account'),
}

export const agentCreation = v.strictObject({ ...fields, name: text(256, 1), model })
export const agentUpdate = v.strictObject({ ...fields, name: v.optional(text(256, 1)), version: v.optional(version) })

export type AgentUpdate = v.InferOutput<typeof agentUpdate>

type Behaviour = Pick<Agent, 'model' | 'system' | 'tools' | 'mcp_servers'>

export function applyBehaviour<Old extends Behaviour>(old: Old, given: Pick<AgentUpdate, keyof Behaviour>): Old {
  return checkTools({
    ...old,
    model: given.model ?? old.model,
    system: orKept(given.system, old.system) || null,
    tools: orKept(given.tools, old.tools) ?? [],
    mcp_servers: orKept(given.mcp_servers, old.mcp_servers) ?? [],
  })
}
