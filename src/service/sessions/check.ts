import { resolveConfig } from '../../index.js'
import { allowsMcpServer } from '../agent/domains.js'
import { needsSandbox } from '../agent/tools.js'
import type { ServiceDeps } from '../deps.js'
import { refuse } from '../errors.js'
import type { StoredSession } from '../store/index.js'

/** Refuses a session that could not run here as it is described. */
export async function checkRunnable({ sandboxes, env }: ServiceDeps, session: StoredSession): Promise<void> {
  const { agent, environment, budget } = session
  const problem = needsSandbox(agent) && (sandboxes.unavailable ?? sandboxes.findUnsupported(environment))
  if (problem) refuse(problem)

  const blocked = agent.mcp_servers.find(({ url }) => !allowsMcpServer(environment, url))
  if (blocked) {
    refuse(
      `The environment's network is limited. For the MCP server ${blocked.name}, set allow_mcp_servers or allowed_hosts.`,
    )
  }
  if (budget && !(await resolveConfig({ model: agent.model.id, env, cwd: '/', settingSources: [] })).model.price) {
    refuse(`The price of ${agent.model.id} is not known, so it cannot have a budget.`, 'model_not_budgetable')
  }
}
