import * as v from 'valibot'
import { behaviour } from './agents.js'
import { list, metadataPatch, text, unsupported, version } from './common.js'
import { userMessage } from './events.js'
import { mcpServers, tools } from './tools.js'

const reference = { id: v.string(), version: v.optional(version) }

const agent = v.pipe(
  v.unknown(),
  v.transform((given) => (typeof given === 'string' ? { type: 'agent', id: given } : given)),
  v.variant('type', [
    v.strictObject({ type: v.literal('agent'), ...reference }),
    v.strictObject({ type: v.literal('agent_with_overrides'), ...reference, ...behaviour }),
  ]),
)

const budget = v.strictObject({
  type: v.literal('limit'),
  max_list_cost: v.strictObject({
    amount: v.pipe(v.string(), v.regex(/^[1-9]\d{0,11}$/, 'must be a whole number of cents above 0, as a string')),
    currency: v.literal('USD'),
  }),
})

const resource = v.variant('type', [
  v.strictObject({ type: v.literal('file'), file_id: v.string(), mount_path: v.nullish(text(1024, 1)) }),
])

const fields = {
  title: v.nullish(text(500)),
  metadata: metadataPatch,
  budget: v.nullish(budget),
  vault_ids: unsupported(),
}

export const sessionCreation = v.strictObject({
  ...fields,
  agent,
  environment_id: v.string(),
  resources: v.optional(list(resource, 500), []),
  initial_events: v.optional(list(v.variant('type', [userMessage]), 50), []),
  async_tools: unsupported('disabled'),
})

export const sessionUpdate = v.strictObject({
  ...fields,
  agent: v.optional(v.strictObject({ tools: v.optional(tools), mcp_servers: v.optional(mcpServers) })),
})

export type SessionCreation = v.InferOutput<typeof sessionCreation>
export type SessionUpdate = v.InferOutput<typeof sessionUpdate>
