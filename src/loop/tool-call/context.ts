import { randomUUID } from 'node:crypto'
import type { ToolContent } from '../../api/wire.js'
import { isHidden } from '../../permissions/index.js'
import { type ToolContext, ToolError, type ToolInput } from '../../ports/tool.js'
import type { AgentScope } from '../agent.js'
import { askModel } from '../model/request.js'
import { approve, reportDenial } from './approve.js'
import { execute } from './execute.js'
import type { ResultBudget } from './result-budget.js'
import { limitResultSize, maxResultChars, resultText } from './result-size.js'
import { findTool, validateInput } from './validate.js'

/** What a tool, or a skill's text, may use. `notes` collects its texts for the model, which are otherwise dropped. */
export function createToolContext(
  scope: AgentScope,
  toolUseId: string,
  notes?: string[],
  budget?: ResultBudget,
): ToolContext {
  const { agent, model, signal } = scope
  const policy = agent.run.permissions.effectivePolicy(agent.ownPermissions)
  const realPaths = new Map<string, Promise<string>>()
  return {
    toolUseId,
    sessionId: agent.transcript.sessionId,
    effort: agent.effort,
    signal,
    workspace: agent.run.workspace,
    agent: agent.files,
    hooks: agent.hooks,
    tasks: agent.tasks,
    state: agent.state,
    maxResultChars: maxResultChars(model),
    realPath(path) {
      const real = realPaths.get(path) ?? agent.run.workspace.host.realPath(path)
      realPaths.set(path, real)
      return real
    },
    isHidden: (path) => isHidden(policy, path),
    reserveMedia: (bytes) => budget?.reserveMedia(toolUseId, Math.ceil((bytes * 4) / 3)),
    note: (text) => notes?.push(text),
    ask: (request) => askModel(scope, request),
    call: async (name, input) => resultText(await runNestedCall(scope, name, input)),
    useModel: (name) => agent.useSkillModel(name),
    spawn: (job) => agent.spawn(job, toolUseId, signal),
  }
}

/** A call that the model did not make. It passes the same checks, but is not recorded and cannot end the turn. */
export async function runNestedCall(scope: AgentScope, name: string, input: ToolInput): Promise<ToolContent> {
  const id = randomUUID()
  const tool = await findTool(scope, { type: 'tool_use', id, name, input })
  const context = createToolContext(scope, id)
  const requested = { id, tool, context, input: await validateInput(tool, input, context) }

  const approval = await approve(scope, requested, { canDefer: false })
  if (approval.behavior === 'deny') {
    await reportDenial(scope, approval)
    throw new ToolError(approval.message)
  }

  await scope.agent.run.supervisor?.beforeCall()
  const output = await execute(scope, approval.call)
  return limitResultSize(tool.present(output, approval.call.input), context)
}
