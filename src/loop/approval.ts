// Whether a call may run: hooks first, then the pure decision, then whoever it says to ask.
import { randomUUID } from 'node:crypto'
import type { PermissionDeferral, PermissionResult, SDKPermissionDenial } from '../api/index.js'
import { type Decision, suggestionsFor } from '../permissions/index.js'
import type { Fact } from '../ports/facts.js'
import { ToolError } from '../ports/tool.js'
import { unlessAborted } from '../util/abort.js'
import { copyOf } from '../util/objects.js'
import { messageOf } from '../util/text.js'
import type { Call, Round } from './call.js'
import { hookFieldsOf } from './call.js'
import { checkInput } from './input.js'
import type { Turn } from './turn.js'

const NOBODY_TO_ASK =
  'Nobody is there to approve it. Go on without it, and say that the program can allow it with allowedTools, permissionMode or canUseTool.'

type Ruling = PermissionResult | PermissionDeferral

/** Resolves to false if the call is parked, and throws if it is refused. It may replace the call's input. */
export async function approve(round: Round, call: Call): Promise<boolean> {
  const { turn } = round
  const hook = turn.agent.hooks.has('PreToolUse') ? await askHooks(round, call) : undefined
  const { tool, context } = call
  const facts = await tool.facts(call.input, context)
  const answer = turn.agent.run.supervisor?.answerTo(call.id)
  const verdictOfHook = hook?.verdict === 'defer' ? (answer ? 'allow' : 'ask') : hook?.verdict
  const subject = { tool: tool.spec.name, facts, hook: verdictOfHook }
  const decision = turn.agent.run.authority.decide(subject, turn.agent.grants, tool.server?.name)

  if (answer && decision.verdict !== 'deny') return obey(round, call, facts, answer)
  if (decision.verdict === 'allow') return true
  if (!answer && hook?.verdict === 'defer' && !isFinal(decision)) return park(round, call)
  if (decision.verdict === 'deny') return refuse(turn, call, decision.message, decision.reason.kind)
  if (decision.verdict === 'classify') {
    const { classify } = await import('./classify.js')
    const verdict = await classify(turn, call)
    if (verdict?.allow) return true
    if (verdict || !turn.agent.run.authority.setting.askWithoutVerdict) {
      return refuse(
        turn,
        call,
        `Auto mode refused this call: ${verdict?.reason ?? 'the check gave no verdict.'}`,
        'classifier',
      )
    }
  }
  return askPerson(round, call, facts, { ...decision, message: hook?.reason ?? decision.message })
}

/** No later answer could allow the call. `dontAsk` only refuses to ask now. */
function isFinal({ verdict, reason }: Decision): boolean {
  return verdict === 'deny' && !(reason.kind === 'mode' && reason.mode === 'dontAsk')
}

async function askHooks(
  round: Round,
  call: Call,
): Promise<{ verdict: 'allow' | 'ask' | 'defer'; reason?: string } | undefined> {
  const { turn } = round
  const { blocked, stopped, context, specific } = await turn.agent.hooks.fire(
    'PreToolUse',
    hookFieldsOf(call),
    turn.signal,
  )
  turn.agent.briefer.remind(context)
  if (stopped) {
    round.ending ??= { kind: 'stopped', text: turn.lastText, reason: 'hook_stopped' }
    throw new ToolError(`Not run: ${stopped}`)
  }

  const denial = specific.find(({ permissionDecision }) => permissionDecision === 'deny')
  if (blocked || denial) {
    return refuse(turn, call, blocked ?? (denial?.permissionDecisionReason || 'A hook refused this call.'), 'hook')
  }
  const updatedInput = specific.findLast((answer) => answer.updatedInput)?.updatedInput
  if (updatedInput) call.input = await checkInput(call.tool, updatedInput, call.context)

  for (const verdict of ['defer', 'ask', 'allow'] as const) {
    const answer = specific.find(({ permissionDecision }) => permissionDecision === verdict)
    if (answer) return { verdict, reason: answer.permissionDecisionReason }
  }
  return undefined
}

async function askPerson(round: Round, call: Call, facts: readonly Fact[], decision: Decision): Promise<boolean> {
  const { turn } = round
  const { authority } = turn.agent.run
  const ruling = await authority.whileAsking(() => rulingOn(turn, call, facts, decision))
  if (!ruling) return refuse(turn, call, `${decision.message} ${NOBODY_TO_ASK}`, decision.reason.kind)
  return ruling.behavior === 'defer' ? park(round, call) : obey(round, call, facts, ruling)
}

async function obey(round: Round, call: Call, facts: readonly Fact[], ruling: PermissionResult): Promise<boolean> {
  const { turn } = round
  const { authority } = turn.agent.run
  if (ruling.behavior === 'deny') {
    if (ruling.interrupt) {
      round.ending ??= { kind: 'interrupted', reason: 'aborted_tools' }
      await turn.agent.hooks.fire('Interrupt', { source: 'user', reason: 'permission_denied' }, turn.signal)
    }
    return refuse(turn, call, ruling.message || 'The user refused this call.')
  }

  const { updatedInput } = ruling
  const updatedPermissions = ruling.updatedPermissions ?? []
  if (updatedInput && Object.keys(updatedInput).length > 0) {
    // A person's answers to a question come as fields that the model itself may not send.
    const isAnswer = facts.some((fact) => fact.kind === 'action' && fact.needs === 'user')
    call.input = isAnswer ? updatedInput : await checkInput(call.tool, updatedInput, call.context)
  }
  await authority.update(updatedPermissions)
  for (const directory of updatedPermissions.flatMap((update) =>
    update.type === 'addDirectories' ? update.directories : [],
  )) {
    await turn.agent.hooks.fire('DirectoryAdded', { directory, source: 'slash_command' }, turn.signal)
  }
  return true
}

/** PermissionRequest hooks answer first. `undefined` if there is nobody to ask. */
async function rulingOn(
  { agent, signal }: Turn,
  call: Call,
  facts: readonly Fact[],
  decision: Decision,
): Promise<Ruling | undefined> {
  const { policy, setting } = agent.run.authority
  if (!setting.approver && !agent.hooks.has('PermissionRequest')) return undefined
  const { name } = call.tool.spec
  const suggestions = suggestionsFor({ tool: name, facts }, policy)

  const request = { tool_name: name, tool_input: copyOf(call.input), permission_suggestions: suggestions }
  const { blocked, specific } = await agent.hooks.fire('PermissionRequest', request, signal)
  const answers = specific.flatMap((answer) => answer.decision ?? [])
  const denial = answers.find(({ behavior }) => behavior !== 'allow')
  if (blocked || denial) return { message: blocked ?? '', ...denial, behavior: 'deny' }
  if (answers[0] || !setting.approver) return answers[0] as Ruling | undefined

  await agent.hooks.fire(
    'Notification',
    { notification_type: 'permission_prompt', message: `${name} needs approval.` },
    signal,
  )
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
  }
  try {
    const ruling = await unlessAborted(setting.approver(name, copyOf(call.input), options, call.context), signal)
    if (ruling && ['allow', 'deny', 'defer'].includes(ruling.behavior)) return ruling
    throw new Error('its answer has no behavior of "allow" or "deny"')
  } catch (error) {
    signal.throwIfAborted()
    agent.run.warn(`canUseTool failed for ${name}: ${messageOf(error)}`)
    return { behavior: 'deny', message: `The call could not be approved: ${messageOf(error)}` }
  }
}

async function park(round: Round, call: Call): Promise<false> {
  if (round.turn.agent.subagent || round.isAside) {
    return refuse(
      round.turn,
      call,
      'This call needs an approval that comes later, which only the main agent can wait for.',
    )
  }
  round.ending ??= { kind: 'parked', call: { id: call.id, name: call.tool.spec.name, input: call.input } }
  return false
}

async function refuse(turn: Turn, { id, tool, input }: Call, reason: string, decidedBy?: string): Promise<never> {
  await reportRefusal(turn, { tool_name: tool.spec.name, tool_use_id: id, tool_input: input }, reason, decidedBy)
  throw new ToolError(reason)
}

/** `decidedBy` is absent when a person refused, which the program knows already. */
export async function reportRefusal(
  turn: Turn,
  denial: SDKPermissionDenial,
  reason: string,
  decidedBy?: string,
): Promise<void> {
  const { agent, signal } = turn
  agent.run.denials.push(copyOf(denial))
  if (decidedBy) {
    const { tool_name, tool_use_id } = denial
    const about = { tool_name, tool_use_id, agent_id: agent.subagent?.id }
    agent.emit({
      type: 'system',
      subtype: 'permission_denied',
      ...about,
      decision_reason_type: decidedBy,
      message: reason,
    })
  }
  const { specific } = await agent.hooks.fire('PermissionDenied', { ...copyOf(denial), reason }, signal)
  if (specific.some(({ retry }) => retry))
    agent.briefer.remind([`You may try the refused ${denial.tool_name} call again.`])
}
