// The loop: ask, run the calls, feed the results back, until a reply has no calls.
import type { ToolUseBlock } from '../api/wire.js'
import { NOTES } from '../prompt/notes.js'
import { pace } from '../util/pace.js'
import type { Outcome } from './agent.js'
import { Assembler } from './assembler.js'
import { answerCalls } from './calls.js'
import { withdrawOversizedPrompts } from './compaction.js'
import { OverBudget } from './ledger.js'
import { nextReply } from './next-reply.js'
import { recordError, recordFailure, recordNote } from './record.js'
import { MAX_PAUSES } from './request.js'
import { STRUCTURED_OUTPUT } from './structured-output.js'
import type { Turn } from './turn.js'

const MAX_CUT_OFFS = 3
const MAX_MISFITS = 5
const MAX_STOP_BLOCKS = 8

type Beginning = () => Promise<Outcome | undefined>

/**
 * Runs until the model has answered. `begin` records what is to be answered, or ends the turn without the model.
 * Afterwards every call has its result, unless it is parked.
 */
export function runTurn(turn: Turn, begin: Beginning): Promise<Outcome> {
  return turn.agent.run.tracer?.turn(turn, () => play(turn, begin)) ?? play(turn, begin)
}

async function play(turn: Turn, begin: Beginning): Promise<Outcome> {
  const { agent, signal } = turn
  let outcome: Outcome | undefined
  try {
    outcome = (await begin()) ?? (await resumeParkedCalls(turn))
    while (!outcome) outcome = limitReached(turn) ?? (await step(turn))
  } catch (error) {
    if (signal.aborted) outcome = { kind: 'interrupted', reason: 'aborted_streaming' }
    else if (error instanceof OverBudget) outcome = { kind: 'over_budget' }
    else throw error
  }

  if (outcome.kind === 'interrupted') {
    refuse(turn, agent.transcript.history.openCalls, NOTES.callSkipped)
    recordNote(agent, NOTES.interrupted)
  }
  if (outcome.kind === 'failed') {
    if (outcome.reason === 'prompt_too_long') withdrawOversizedPrompts(turn)
    recordFailure(agent, outcome)
    await agent.hooks.fire('StopFailure', { error: outcome.error, error_details: outcome.message })
  }
  return outcome
}

async function resumeParkedCalls(turn: Turn): Promise<Outcome | undefined> {
  const { isParked, openCalls } = turn.agent.transcript.history
  return isParked ? runCalls(turn, openCalls, new Map()) : undefined
}

async function runCalls(
  turn: Turn,
  calls: readonly ToolUseBlock[],
  unreadable: Map<string, string>,
): Promise<Outcome | undefined> {
  const { ending, answers } = await answerCalls(turn, calls, unreadable)
  if (ending) return ending

  const attempts = answers.filter(({ call }) => call.name === STRUCTURED_OUTPUT)
  const fit = attempts.find(({ isError }) => !isError)
  if (fit) {
    turn.stopReason = 'end_turn'
    return askStopHooks(turn, { kind: 'done', text: JSON.stringify(fit.output), structured: fit.output })
  }
  turn.strikes.misfit += attempts.length
  return turn.strikes.misfit >= MAX_MISFITS ? { kind: 'misfits', fault: String(attempts.at(-1)?.output) } : undefined
}

function limitReached({ agent, replies, earlierReplies }: Turn): Outcome | undefined {
  if (agent.run.ledger.isOverBudget) return { kind: 'over_budget' }
  return agent.maxTurns !== undefined && earlierReplies + replies >= agent.maxTurns ? { kind: 'max_turns' } : undefined
}

async function step(turn: Turn): Promise<Outcome | undefined> {
  const { agent, signal, strikes } = turn
  await agent.run.readerCaughtUp(signal)
  await pace(signal)
  await agent.takeNews(signal)
  const order = agent.subagent ? undefined : agent.run.supervisor?.beforeRequest()
  if (order === 'interrupt') return { kind: 'interrupted', reason: 'aborted_streaming' }
  if (order === 'hand_over') return { kind: 'stopped', text: turn.lastText, reason: 'background_requested' }
  const reply = await nextReply(turn)
  if (!(reply instanceof Assembler)) return reply

  const { calls, text } = reply
  turn.replies++
  turn.lastText = text || turn.lastText
  if (agent.run.ledger.isOverBudget) {
    refuse(turn, calls, NOTES.callOverBudget)
    return { kind: 'over_budget' }
  }
  if (turn.stopReason === 'max_tokens' || turn.stopReason === 'model_context_window_exceeded')
    return goOnAfterCutOff(turn, calls)

  strikes.cutOff = 0
  if (turn.stopReason === 'tool_use' && calls.length > 0) {
    strikes.empty = strikes.pause = 0
    return runCalls(turn, calls, reply.unreadable)
  }
  refuse(turn, calls, NOTES.callSkipped)
  if (turn.stopReason === 'pause_turn' && ++strikes.pause <= MAX_PAUSES) return undefined
  return finish(turn, text)
}

function goOnAfterCutOff(turn: Turn, calls: readonly ToolUseBlock[]): Outcome | undefined {
  refuse(turn, calls, NOTES.callCutOff)
  turn.mustCompact = turn.stopReason === 'model_context_window_exceeded'
  if (++turn.strikes.cutOff > MAX_CUT_OFFS) {
    const message = `The model's reply hit the output limit ${turn.strikes.cutOff} times in a row. Ask for less at once, or raise CLAUDE_CODE_MAX_OUTPUT_TOKENS.`
    return { kind: 'failed', error: 'max_output_tokens', message, reason: 'model_error' }
  }
  recordNote(turn.agent, NOTES.cutOff)
  return undefined
}

/** The model has stopped. Returns `undefined` if it is sent back to work. */
async function finish(turn: Turn, text: string): Promise<Outcome | undefined> {
  const { agent, strikes } = turn
  if (!text.trim() && strikes.empty++ === 0) return sendBack(turn, NOTES.empty)
  if (agent.toolbox.has(STRUCTURED_OUTPUT) && strikes.prose++ === 0) return sendBack(turn, NOTES.structuredOutput)
  return askStopHooks(turn, { kind: 'done', text })
}

async function askStopHooks(turn: Turn, done: Extract<Outcome, { kind: 'done' }>): Promise<Outcome | undefined> {
  const { agent, signal, strikes } = turn
  const { subagent, hooks, transcript } = agent
  const fields = { stop_hook_active: strikes.stopBlock > 0, last_assistant_message: done.text }
  const { stopped, blocked, context } = await (subagent
    ? hooks.fire('SubagentStop', { ...fields, agent_transcript_path: transcript.journal.path }, signal)
    : hooks.fire('Stop', fields, signal))

  agent.briefer.remind(context)
  if (stopped) return { kind: 'stopped', text: done.text, reason: 'stop_hook_prevented' }
  if (!blocked || ++strikes.stopBlock > MAX_STOP_BLOCKS) return done
  return sendBack(turn, blocked)
}

function sendBack({ agent }: Turn, note: string): undefined {
  recordNote(agent, note)
}

function refuse({ agent }: Turn, calls: readonly ToolUseBlock[], reason: string): void {
  for (const call of calls) recordError(agent, call, reason)
}
