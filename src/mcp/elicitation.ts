import type { ElicitationRequest, ElicitationResult } from '../api/index.js'
import { unlessAborted } from '../util/abort.js'
import { messageOf } from '../util/text.js'
import type { McpSetting } from './open-link.js'

type Answer = { action: ElicitationResult['action']; content?: Record<string, unknown> }

/** Answers a server's question: by an Elicitation hook, else by `onElicitation`, else by declining. */
export async function elicit(
  request: ElicitationRequest,
  setting: McpSetting,
  signal: AbortSignal,
): Promise<ElicitationResult> {
  const { serverName, mode, elicitationId, message, url, requestedSchema } = request
  const about = { mcp_server_name: serverName, mode, elicitation_id: elicitationId }

  const question = { ...about, message, url, requested_schema: requestedSchema }
  const before = await setting.hooks.fire('Elicitation', question, signal)
  const answer = answerIn(before) ?? (await askUser(request, setting, signal))
  const after = await setting.hooks.fire('ElicitationResult', { ...about, ...answer }, signal)
  const { action, content } = answerIn(after, answer) ?? answer
  return (action === 'accept' && content ? { action, content } : { action }) as ElicitationResult
}

/** The hooks' answer, if they gave one. A refusal by any of them wins. */
function answerIn(
  { blocked, specific }: { blocked?: string; specific: Partial<Answer>[] },
  earlier?: Answer,
): Answer | undefined {
  if (blocked !== undefined) return { action: 'decline' }
  const refusal = specific.find(({ action }) => action === 'decline' || action === 'cancel')
  const last = refusal ?? specific.findLast(({ action, content }) => action ?? content)
  const action = last?.action ?? earlier?.action
  return last && action && { action, content: last.content ?? earlier?.content }
}

async function askUser(request: ElicitationRequest, setting: McpSetting, signal: AbortSignal): Promise<Answer> {
  try {
    const asking = setting.onElicitation?.(request, { signal, requestId: crypto.randomUUID() })
    return (await unlessAborted(asking, signal)) ?? { action: 'decline' }
  } catch (error) {
    if (!signal.aborted) setting.warn(`onElicitation failed: ${messageOf(error)}`)
    return { action: 'cancel' }
  }
}
