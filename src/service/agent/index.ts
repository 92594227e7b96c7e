// The one agent that the service's workers have. It makes a query's options from a stored session.
import { errorMessage } from '../../util/text.js'
import type { WorkerAgent, WorkerAgentContext, WorkerAgentOptions } from '../../worker/index.js'
import type { ServiceDeps } from '../deps.js'
import { addEvent } from '../events/notes.js'
import { toId } from '../ids.js'
import type { Sandbox } from '../sandbox/index.js'
import type { StoredSession } from '../store/index.js'
import { collectOutputs } from './outputs.js'
import { needsSandbox, toToolOptions } from './tools.js'

export const AGENT_NAME = 'session'
export const QUEUE_NAME = 'service'

const DEFAULT_SYSTEM_PROMPT = 'You are an agent that does what the user asks, and says plainly what it could not do.'

export function createAgent(deps: ServiceDeps): WorkerAgent {
  return async (context): Promise<WorkerAgentOptions> => {
    const found = await deps.store.sessions.findAnywhere(toId('sesn', context.sessionId))
    if (!found) throw new Error('The session has been deleted.')
    const { workspace, item: session } = found
    const { agent } = session
    const sandbox = needsSandbox(agent) ? await openSandbox(deps, workspace, session, context) : undefined
    const instructions = [agent.system ?? DEFAULT_SYSTEM_PROMPT, sandbox && describeFolders(sandbox, session)]
    return {
      ...toToolOptions(agent),
      ...(sandbox?.options ?? { cwd: '/' }),
      model: agent.model.id,
      effort: agent.model.effort?.type,
      systemPrompt: instructions.filter(Boolean).join('\n\n'),
      maxBudgetUsd: remainingBudget(session, context.earlierCostUsd),
      env: deps.env,
      blockPrivateNetwork: !deps.allowsPrivateNetwork,
      settingSources: [],
      verbatimPrompts: true,
      streamDeltas: true,
      stderr: (text) => deps.log('warn', text.trim(), { session_id: session.id }),
    }
  }
}

export function toUsd({ max_list_cost: { amount } }: NonNullable<StoredSession['budget']>): number {
  return Number(amount) / 100
}

function remainingBudget({ budget }: StoredSession, spentUsd: number): number | undefined {
  // The option takes no 0, and no request fits into this.
  return budget ? Math.max(toUsd(budget) - spentUsd, Number.EPSILON) : undefined
}

async function openSandbox(
  deps: ServiceDeps,
  workspace: string,
  { id, environment, resources }: StoredSession,
  { atEnd }: WorkerAgentContext,
): Promise<Sandbox> {
  const { sandboxes, store } = deps
  // The server that accepted the session may have been started with other flags.
  const problem = sandboxes.unavailable ?? sandboxes.findUnsupported(environment)
  if (problem) throw new Error(problem)
  const uploads = resources.map(({ file_id, mount_path }) => ({
    source: store.files.path(file_id),
    mountPath: mount_path,
  }))
  const sandbox = await sandboxes.open({ sessionId: id, config: environment, uploads })
  atEnd(() => sandbox.close())
  atEnd(async () => {
    const problems = await collectOutputs(deps, workspace, id, sandbox).catch((error: unknown) => {
      deps.log('error', errorMessage(error), { session_id: id })
      return ["The server's log has the cause."]
    })
    if (problems.length === 0) return
    const message = `Not every output was kept. ${problems.slice(0, 10).join(' ')}`
    const error = { type: 'unknown_error', message, retry_status: { type: 'retrying' } } as const
    await addEvent(deps.queue, id, { type: 'session.error', error })
  })
  return sandbox
}

function describeFolders({ folders }: Sandbox, { resources }: StoredSession): string {
  return [
    `Your working directory is ${folders.workspace}, and its files last for the whole session.`,
    `Write the files that the user should receive to ${folders.outputs}.`,
    ...(resources.length > 0 ? [`The user's files are under ${folders.uploads}, which is read-only.`] : []),
  ].join(' ')
}
