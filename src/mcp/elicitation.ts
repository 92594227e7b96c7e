import type { ElicitationRequest, ElicitationResult } from '../api/index.js'
import { unlessAborted } from '../util/abort.js'
import { errorMessage } from '../util/text.js'
import type { McpDeps } from './open-client.js'

type ElicitationResponse = { action: ElicitationResult['action']; content?: Record<string, unknown> }

/** Answers a server's question: by an Elicitation hook, else by `onElicitation`, else by declining. */
export async function elicit(
  request: ElicitationRequest,
  deps: McpDeps,
  signal: AbortSignal,
): Promise<ElicitationResult> {
  const { serverName, mode, elicitationId, message, url, requestedSchema } = request
  const about = { mcp_server_name: serverName, mode, elicitation_id: elicitationId }

  const question = { ...about, message, url, requested_schema: requestedSchema }
  const before = await deps.hooks.fire('Elicitation', question, signal)
  const answer = readHookAnswer(before) ?? (await askUser(request, deps, signal))
  const after = await deps.hooks.fire('ElicitationResult', { ...about, ...answer }, signal)
  const { action, content } = readHookAnswer(after, answer) ?? answer
  return (action === 'accept' && content ? { action, content } : { action }) as ElicitationResult
}

/** The hooks' answer, if they gave one. A refusal by any of them wins. */
function readHookAnswer(
  { blocked, specific }: { blocked?: string; specific: Partial<ElicitationResponse>[] },
  earlier?: ElicitationResponse,
): ElicitationResponse | undefined {
  if (blocked !== undefined) return { action: 'decline' }
  const refusal = specific.find(({ action }) => action === 'decline' || action === 'cancel')
  const last = refusal ?? specific.findLast(({ action, content }) => action ?? content)
  const action = last?.action ?? earlier?.action
  return last && action && { action, content: last.content ?? earlier?.content }
}

async function askUser(request: ElicitationRequest, deps: McpDeps, signal: AbortSignal): Promise<ElicitationResponse> {
  try {
    const asking = deps.onElicitation?.(request, { signal, requestId: crypto.randomUUID() })
    return (await unlessAborted(asking, signal)) ?? { action: 'decline' }
  } catch (error) {
    if (!signal.aborted) deps.warn(`onElicitation failed: ${errorMessage(error)}`)
    return { action: 'cancel' }
  }
}
