// The loop: call the model, run its tool calls, feed the results back, until a reply has no calls.
import type { ToolUseBlock } from '../api/wire.js'
import { NOTES } from '../prompt/notes.js'
import { pace } from '../util/pace.js'
import { ReplyAssembler } from './model/assembler.js'
import { withdrawOversizedPrompts } from './model/context-window.js'
import { OverBudgetError } from './model/cost-ledger.js'
import { requestReply } from './model/next-reply.js'
import { MAX_PAUSES } from './model/request.js'
import type { TurnOutcome, TurnSuccess } from './outcome.js'
import { recordFailure, recordNote, recordUnrunCalls } from './record.js'
import { STRUCTURED_OUTPUT } from './structured-output.js'
import { runToolCalls } from './tool-call/batch.js'
import type { Turn } from './turn.js'

const MAX_CUT_OFFS = 3
const MAX_SCHEMA_FAILURES = 5
const MAX_STOP_HOOK_BLOCKS = 8

export const CALL_MODEL = { kind: 'call_model' } as const

/** A new turn calls the model. One that was cut off may go on from a reply that it has, or from its answer. */
export type FirstStep =
  | typeof CALL_MODEL
  | { kind: 'handle_reply'; text: string }
  | { kind: 'run_stop_hooks'; answer: TurnSuccess }
  | TurnOutcome

/** What each step returns: the step that follows it, or how the turn ends. */
type NextStep =
  FirstStep | { kind: 'run_tools'; calls: readonly ToolUseBlock[]; inputErrors: ReadonlyMap<string, string> }

/** How the user's side of the conversation gets into a turn. */
export interface TurnInput {
  /** Records what is to be answered, or ends the turn without the model. */
  begin(): Promise<FirstStep>
  /** Records what has come in since the last request: the user's messages, and reports of background subagents. */
  drainPending?(): Promise<void>
}

/** Runs until the model has answered. Afterwards every call has its result, unless it is deferred. */
export function runTurn(turn: Turn, input: TurnInput): Promise<TurnOutcome> {
  const work = (): Promise<TurnOutcome> => runToEnd(turn, input)
  return turn.agent.run.tracer?.turn(turn.agent, turn.usage, work) ?? work()
}

async function runToEnd(turn: Turn, input: TurnInput): Promise<TurnOutcome> {
  const { agent, signal } = turn
  let outcome: TurnOutcome
  try {
    outcome = await runSteps(turn, input)
  } catch (error) {
    if (signal.aborted) outcome = { kind: 'interrupted', reason: 'aborted_streaming' }
    else if (error instanceof OverBudgetError) outcome = { kind: 'over_budget' }
    else throw error
  }

  // Closing a query is no answer to a call that waits for one.
  const staysDeferred = agent.lifetime.aborted && agent.transcript.history.hasDeferredCall
  if (outcome.kind === 'interrupted' && staysDeferred) turn.hasBegun = false
  else if (outcome.kind === 'interrupted') {
    recordUnrunCalls(agent, agent.transcript.history.openCalls, NOTES.callSkipped)
    recordNote(agent, NOTES.interrupted)
  }
  if (outcome.kind === 'failed') {
    if (outcome.reason === 'prompt_too_long') withdrawOversizedPrompts(turn)
    recordFailure(agent, outcome)
    await agent.hooks.fire('StopFailure', { error: outcome.error, error_details: outcome.message })
  }
  return outcome
}

async function runSteps(turn: Turn, input: TurnInput): Promise<TurnOutcome> {
  let next: NextStep = await input.begin()
  turn.hasBegun = ['call_model', 'handle_reply', 'run_stop_hooks'].includes(next.kind)

  // Calls that an earlier run deferred are answered before the model is asked again.
  const { history } = turn.agent.transcript
  if (next.kind === 'call_model' && history.hasDeferredCall) {
    next = { kind: 'run_tools', calls: history.openCalls, inputErrors: new Map() }
  }

  for (;;) {
    switch (next.kind) {
      case 'call_model':
        next = await callModel(turn, input)
        break
      case 'handle_reply':
        next = handleReply(turn, { text: next.text, calls: [], inputErrors: new Map() })
        break
      case 'run_tools':
        next = await runTools(turn, next.calls, next.inputErrors)
        break
      case 'run_stop_hooks':
        next = checkBackgroundCommands(turn) ?? (await runStopHooks(turn, next.answer))
        break
      default:
        return next
    }
  }
}

async function callModel(turn: Turn, input: TurnInput): Promise<NextStep> {
  const { agent, signal } = turn
  const { run, maxTurns } = agent
  if (run.ledger.isOverBudget) return { kind: 'over_budget' }
  if (maxTurns !== undefined && turn.earlierReplies + turn.replies >= maxTurns) return { kind: 'max_turns' }

  await run.waitForReader(signal)
  await pace(signal)
  await input.drainPending?.()
  const order = agent.subagent ? undefined : run.supervisor?.beforeRequest()
  if (order === 'interrupt') return { kind: 'interrupted', reason: 'aborted_streaming' }
  if (order === 'hand_over') return { kind: 'stopped', text: turn.lastText, reason: 'background_requested' }

  const reply = await requestReply(turn)
  if (!(reply instanceof ReplyAssembler)) return reply
  turn.replies++
  turn.lastText = reply.text || turn.lastText
  return handleReply(turn, reply)
}

function handleReply(
  turn: Turn,
  { calls, text, inputErrors }: Pick<ReplyAssembler, 'calls' | 'text' | 'inputErrors'>,
): NextStep {
  const { agent, retryCounts, stopReason } = turn
  if (agent.run.ledger.isOverBudget) {
    recordUnrunCalls(agent, calls, NOTES.callOverBudget)
    return { kind: 'over_budget' }
  }
  if (stopReason === 'max_tokens' || stopReason === 'model_context_window_exceeded') return handleCutOff(turn, calls)

  retryCounts.cutOff = 0
  if (stopReason === 'tool_use' && calls.length > 0) {
    retryCounts.emptyReply = 0
    retryCounts.pause = 0
    return { kind: 'run_tools', calls, inputErrors }
  }

  recordUnrunCalls(agent, calls, NOTES.callSkipped)
  if (stopReason === 'pause_turn' && ++retryCounts.pause <= MAX_PAUSES) return CALL_MODEL
  if (!text.trim() && ++retryCounts.emptyReply === 1) return retryWithNote(turn, NOTES.empty)
  if (agent.tools.has(STRUCTURED_OUTPUT) && ++retryCounts.missingStructuredOutput === 1) {
    return retryWithNote(turn, NOTES.structuredOutput)
  }
  return { kind: 'run_stop_hooks', answer: { kind: 'done', text } }
}

function handleCutOff(turn: Turn, calls: readonly ToolUseBlock[]): NextStep {
  recordUnrunCalls(turn.agent, calls, NOTES.callCutOff)
  turn.mustCompact = turn.stopReason === 'model_context_window_exceeded'
  const cutOffs = ++turn.retryCounts.cutOff
  if (cutOffs <= MAX_CUT_OFFS) return retryWithNote(turn, NOTES.cutOff)

  const message = `The model's reply hit the output limit ${cutOffs} times in a row. Ask for less at once, or raise CLAUDE_CODE_MAX_OUTPUT_TOKENS.`
  return { kind: 'failed', error: 'max_output_tokens', message, reason: 'model_error' }
}

async function runTools(
  turn: Turn,
  calls: readonly ToolUseBlock[],
  inputErrors: ReadonlyMap<string, string>,
): Promise<NextStep> {
  const { outcome, results } = await runToolCalls(turn, calls, inputErrors)
  if (outcome) return outcome

  // With `outputFormat`, the answer is a call whose input fits the schema.
  const attempts = results.filter(({ call }) => call.name === STRUCTURED_OUTPUT)
  const accepted = attempts.find(({ isError }) => !isError)
  if (accepted) return acceptStructuredOutput(turn, accepted.output)
  turn.retryCounts.schemaFailure += attempts.length
  if (turn.retryCounts.schemaFailure < MAX_SCHEMA_FAILURES) return CALL_MODEL
  return { kind: 'schema_failures', lastError: String(attempts.at(-1)?.output) }
}

export function acceptStructuredOutput(turn: Turn, structured: unknown): FirstStep {
  turn.stopReason = 'end_turn'
  return { kind: 'run_stop_hooks', answer: { kind: 'done', text: JSON.stringify(structured), structured } }
}

/** A model may end its reply in order to wait for a command, which ending the agent would kill. */
function checkBackgroundCommands(turn: Turn): NextStep | undefined {
  const warning = turn.agent.tasks.takeEndWarning()
  return warning ? retryWithNote(turn, warning) : undefined
}

/** A Stop hook may send the model back to work. */
async function runStopHooks(turn: Turn, answer: TurnSuccess): Promise<NextStep> {
  const { agent, signal, retryCounts } = turn
  const { subagent, hooks, transcript } = agent
  const fields = { stop_hook_active: retryCounts.stopHookBlock > 0, last_assistant_message: answer.text }
  const { stopped, blocked, context } = subagent
    ? await hooks.fire('SubagentStop', { ...fields, agent_transcript_path: transcript.journal.path }, signal)
    : await hooks.fire('Stop', fields, signal)

  // A hook that was cut off has not agreed.
  signal.throwIfAborted()
  agent.reminders.add(context)
  if (stopped) return { kind: 'stopped', text: answer.text, reason: 'stop_hook_prevented' }
  if (!blocked || ++retryCounts.stopHookBlock > MAX_STOP_HOOK_BLOCKS) return answer
  recordNote(agent, blocked, { isStopHookFeedback: true })
  return CALL_MODEL
}

function retryWithNote({ agent }: Turn, note: string): NextStep {
  recordNote(agent, note)
  return CALL_MODEL
}
