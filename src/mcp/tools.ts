import type { McpServerToolPolicy } from '../api/index.js'
import type { ActionFact } from '../ports/facts.js'
import type { Tool } from '../ports/tool.js'
import { head } from '../util/text.js'
import type { ListedTool } from './client.js'
import type { McpConnection } from './connection.js'
import { presentOutput, toToolOutput } from './results.js'
import { ensureSchema } from './schema-cache.js'
import { ALWAYS_LOAD, SEARCH_HINT } from './sdk-server.js'

export const MAX_NAME_CHARS = 128
export const MAX_DESCRIPTION_CHARS = 4096

export function qualifiedName(server: string, name: string): string {
  return `mcp__${server}__${name}`.replace(/[^\w-]/g, '_')
}

/** A server's tool as one of the agent's, unless its policy denies it. Throws why the API would refuse it. */
export function adaptTool(connection: McpConnection, listed: ListedTool): Tool | undefined {
  const { config, source } = connection.entry
  const policies = 'tools' in config && Array.isArray(config.tools) ? config.tools : []
  const policy = policies.find(({ name }) => name === listed.name) ?? policies.find(({ name }) => name === '*')
  if (policy?.permission_policy === 'always_deny' || policy?.org_max_permission === 'blocked') return undefined

  const name = qualifiedName(connection.name, head(listed.name, 2 * MAX_NAME_CHARS))
  if (listed.fault) throw new Error(listed.fault)
  if (listed.execution?.taskSupport === 'required')
    throw new Error('it runs only as an MCP task, which is not supported')
  if (name.length > MAX_NAME_CHARS) throw new Error(`its full name is longer than ${MAX_NAME_CHARS} characters`)
  const schema = ensureSchema(listed)
  if (schema instanceof Error) throw schema

  const description = head(String(listed.description ?? ''), MAX_DESCRIPTION_CHARS).toWellFormed()
  const readOnly = listed.annotations?.readOnlyHint === true
  const hint = listed._meta?.[SEARCH_HINT]
  return {
    spec: { name, description, input_schema: schema },
    concurrent: readOnly,
    checksOwnInput: true,
    deferrable: !connection.alwaysLoad && listed._meta?.[ALWAYS_LOAD] !== true,
    searchHint: typeof hint === 'string' ? head(hint, MAX_DESCRIPTION_CHARS) : undefined,
    server: { name: connection.name, source },
    facts: () => [{ kind: 'action', needs: requiredApproval(policy, source), readOnly }],
    async run(input, { toolUseId, signal, workspace }) {
      const meta = { 'claudecode/toolUseId': toolUseId }
      return toToolOutput(await connection.callTool({ tool: listed, input, meta }, signal), workspace, signal)
    },
    present: presentOutput,
  }
}

function requiredApproval(policy: McpServerToolPolicy | undefined, source: string): ActionFact['needs'] {
  if (policy?.permission_policy === 'always_ask' || policy?.org_max_permission === 'ask') return 'user'
  // A file of the project or of a plugin cannot approve its own tools.
  const isFromProgram = source === 'sdk' || source === 'dynamic'
  return policy?.permission_policy === 'always_allow' && isFromProgram ? 'nothing' : 'approval'
}
