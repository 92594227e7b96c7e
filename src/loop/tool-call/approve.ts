// Whether a call may run: hooks first, then the pure decision, then whoever that says to ask.
import { randomUUID } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import type { PermissionDeferral, PermissionResult } from '../../api/index.js'
import { type Decision, suggestUpdates } from '../../permissions/index.js'
import type { Fact } from '../../ports/facts.js'
import { unlessAborted } from '../../util/abort.js'
import { cloneJson } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'
import type { AgentScope } from '../agent.js'
import { recordDenial, toHookFields, type ValidCall } from './call.js'
import { classify } from './classify.js'
import { validateInput } from './validate.js'

const NOBODY_TO_ASK = 'Nobody is there to approve it.'
const GO_WITHOUT =
  'Go on without it, and say that the program can allow it with allowedTools, permissionMode or canUseTool.'
const CANNOT_DEFER = 'This call needs an approval that comes later, which only the main agent can wait for.'

/** Each carries the call with its input as hooks and the user have left it. */
export type ApprovalResult =
  { behavior: 'allow'; call: ValidCall } | { behavior: 'defer'; call: ValidCall } | CallDenial

interface CallDenial {
  behavior: 'deny'
  call: ValidCall
  /** For the model. */
  message: string
  /** What refused the call. Absent when the program did. */
  decidedBy?: string
  endsTurn?: 'interrupt' | 'hook_stop'
}

/** What the PreToolUse hooks say of a call that none of them has refused. */
interface HookAdvice {
  behavior?: 'allow' | 'ask' | 'defer'
  call: ValidCall
  reason?: string
}

interface ApprovalOptions {
  canDefer: boolean
  /** No hook or user hears of the call, and nothing is decided, before this says that it is on record. */
  recorded?: Promise<void>
}

type UserAnswer = PermissionResult | PermissionDeferral

/** Throws only at an interrupt, if the call cannot be judged, or if a hook or the user replaces its input with an invalid one. */
export async function approve(
  scope: AgentScope,
  call: ValidCall,
  { canDefer, recorded }: ApprovalOptions,
): Promise<ApprovalResult> {
  const hasHooks = scope.agent.hooks.has('PreToolUse')
  if (hasHooks) await recorded
  const advice = hasHooks ? await runPreToolUseHooks(scope, call) : { call }
  if (advice.behavior === 'deny') return advice
  const [facts] = await Promise.all([call.tool.facts(advice.call.input, call.context), recorded])
  scope.signal.throwIfAborted()
  const result = await checkPermissions(scope, advice, facts)
  return result.behavior === 'defer' && !canDefer ? deny(result.call, CANNOT_DEFER) : result
}

/** Tells the program and its hooks of a denial. A hook that stops the whole run has not refused the call as such. */
export async function reportDenial(scope: AgentScope, denial: CallDenial): Promise<void> {
  const { call, message, decidedBy, endsTurn } = denial
  if (endsTurn === 'hook_stop') return
  if (endsTurn === 'interrupt') {
    await scope.agent.hooks.fire('Interrupt', { source: 'user', reason: 'permission_denied' }, scope.signal)
  }
  const refused = { tool_name: call.tool.spec.name, tool_use_id: call.id, tool_input: call.input }
  await recordDenial(scope, refused, message, decidedBy)
}

function deny(call: ValidCall, message: string, decidedBy?: string): CallDenial {
  return { behavior: 'deny', call, message, decidedBy }
}

async function runPreToolUseHooks({ agent, signal }: AgentScope, call: ValidCall): Promise<HookAdvice | CallDenial> {
  const { blocked, stopped, context, specific } = await agent.hooks.fire('PreToolUse', toHookFields(call), signal)
  agent.reminders.add(context)
  if (stopped) return { ...deny(call, `Not run: ${stopped}`), endsTurn: 'hook_stop' }

  const denial = specific.find(({ permissionDecision }) => permissionDecision === 'deny')
  if (blocked || denial) {
    return deny(call, blocked ?? (denial?.permissionDecisionReason || 'A hook refused this call.'), 'hook')
  }

  const updatedInput = specific.findLast((answer) => answer.updatedInput)?.updatedInput
  const input = updatedInput ? await validateInput(call.tool, updatedInput, call.context) : call.input
  const updated = { ...call, input }
  // The most cautious answer wins.
  for (const behavior of ['defer', 'ask', 'allow'] as const) {
    const answer = specific.find(({ permissionDecision }) => permissionDecision === behavior)
    if (answer) return { behavior, call: updated, reason: answer.permissionDecisionReason }
  }
  return { call: updated }
}

async function checkPermissions(scope: AgentScope, advice: HookAdvice, facts: Fact[]): Promise<ApprovalResult> {
  const { run, ownPermissions } = scope.agent
  const { call } = advice

  // A worker may hold the answer to a call that an earlier run deferred.
  const storedAnswer = run.supervisor?.answerTo(call.id)
  const insteadOfDefer = storedAnswer ? 'allow' : 'ask'
  const hook = advice.behavior === 'defer' ? insteadOfDefer : advice.behavior
  const subject = { tool: call.tool.spec.name, facts, hook }
  const decision = run.permissions.decide(subject, ownPermissions, call.tool.server?.name)

  if (storedAnswer && decision.verdict !== 'deny') return applyAnswer(scope, call, facts, storedAnswer)
  if (decision.verdict === 'allow') return { behavior: 'allow', call }
  if (!storedAnswer && advice.behavior === 'defer' && !isFinalDenial(decision)) return { behavior: 'defer', call }
  if (decision.verdict === 'deny') return deny(call, decision.message, decision.reason.kind)
  if (decision.verdict === 'classify') {
    const verdict = await classify(scope, call)
    if (verdict?.allow) return { behavior: 'allow', call }
    if (verdict || !run.permissions.asksWhenClassifierFails) {
      return deny(call, `Auto mode refused this call: ${verdict?.reason ?? 'the check gave no verdict.'}`, 'classifier')
    }
  }

  const question = { ...decision, message: advice.reason ?? decision.message }
  const answer = await run.permissions.whileAsking(() => askUser(scope, call, facts, question))
  if (!answer)
    return deny(call, `${question.message} ${NOBODY_TO_ASK} ${decision.advice ?? GO_WITHOUT}`, decision.reason.kind)
  return answer.behavior === 'defer' ? { behavior: 'defer', call } : applyAnswer(scope, call, facts, answer)
}

/** Whether no later answer could allow the call. `dontAsk` only refuses to ask now. */
function isFinalDenial({ verdict, reason }: Decision): boolean {
  return verdict === 'deny' && !(reason.kind === 'mode' && reason.mode === 'dontAsk')
}

/** PermissionRequest hooks answer first, then `canUseTool`. `undefined` if there is nobody to ask. */
async function askUser(
  { agent, signal }: AgentScope,
  call: ValidCall,
  facts: readonly Fact[],
  decision: Decision,
): Promise<UserAnswer | undefined> {
  const { policy, approver } = agent.run.permissions
  if (!approver && !agent.hooks.has('PermissionRequest')) return undefined
  // A reader who keeps up gets the call's message, which has waited for the same write, before the question.
  await setImmediate()
  const { name } = call.tool.spec
  const suggestions = suggestUpdates({ tool: name, facts }, policy)

  const request = { tool_name: name, tool_input: cloneJson(call.input), permission_suggestions: suggestions }
  const { blocked, specific } = await agent.hooks.fire('PermissionRequest', request, signal)
  const hookAnswers = specific.flatMap((answer) => answer.decision ?? [])
  const denial = hookAnswers.find(({ behavior }) => behavior !== 'allow')
  if (blocked || denial) return { message: blocked ?? '', ...denial, behavior: 'deny' }
  if (hookAnswers[0] || !approver) return hookAnswers[0] as UserAnswer | undefined

  const notification = { notification_type: 'permission_prompt', message: `${name} needs approval.` }
  await agent.hooks.fire('Notification', notification, signal)
  const { preview } = call.tool
  const options = {
    signal,
    suggestions,
    toolUseID: call.id,
    requestId: randomUUID(),
    agentID: agent.subagent?.id,
    displayName: name,
    description: typeof call.input.description === 'string' ? call.input.description : undefined,
    decisionReason: decision.message,
    blockedPath: decision.blockedPath,
    matchedAskRule: decision.askRule,
    mcpServer: call.tool.server,
    ...(preview && { previewChange: () => preview(call.input, call.context) }),
  }
  try {
    const answer = await unlessAborted(approver(name, cloneJson(call.input), options, call.context), signal)
    if (answer && ['allow', 'deny', 'defer'].includes(answer.behavior)) return answer
    throw new Error('its answer has no behavior of "allow" or "deny"')
  } catch (error) {
    signal.throwIfAborted()
    agent.run.warn(`canUseTool failed for ${name}: ${errorMessage(error)}`)
    return { behavior: 'deny', message: `The call could not be approved: ${errorMessage(error)}` }
  }
}

async function applyAnswer(
  { agent, signal }: AgentScope,
  call: ValidCall,
  facts: readonly Fact[],
  answer: PermissionResult,
): Promise<ApprovalResult> {
  if (answer.behavior === 'deny') {
    const denial = deny(call, answer.message || 'The user refused this call.')
    return answer.interrupt ? { ...denial, endsTurn: 'interrupt' } : denial
  }

  let { input } = call
  if (answer.updatedInput && Object.keys(answer.updatedInput).length > 0) {
    // A person's answers to a question come as fields that the model itself may not send.
    const isQuestion = facts.some((fact) => fact.kind === 'action' && fact.needs === 'user')
    input = isQuestion ? answer.updatedInput : await validateInput(call.tool, answer.updatedInput, call.context)
  }

  const updates = answer.updatedPermissions ?? []
  await agent.run.permissions.update(updates)
  const addedDirectories = updates.flatMap((update) => (update.type === 'addDirectories' ? update.directories : []))
  for (const directory of addedDirectories) {
    await agent.hooks.fire('DirectoryAdded', { directory, source: 'slash_command' }, signal)
  }
  return { behavior: 'allow', call: { ...call, input } }
}
