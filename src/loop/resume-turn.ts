// Where a turn goes on when there is nothing new to answer, and the record that says that it need not.
import { NO_RESULT } from '../transcript/history.js'
import { countStopHookBlocks, type TurnEnd } from '../transcript/progress.js'
import type { Agent } from './agent.js'
import type { TurnOutcome } from './outcome.js'
import { recordUnrunCalls } from './record.js'
import { acceptStructuredOutput, CALL_MODEL, type FirstStep } from './run-turn.js'
import { STRUCTURED_OUTPUT } from './structured-output.js'
import type { Turn } from './turn.js'

/** `undefined` if the turn did no work on the conversation, or only pauses. */
export function createTurnEnd({ hasBegun, stopReason }: Turn, outcome: TurnOutcome): TurnEnd | undefined {
  const isHandedOver = outcome.kind === 'stopped' && outcome.reason === 'background_requested'
  if (!hasBegun || isHandedOver || outcome.kind === 'deferred') return undefined
  // An answer's text is in the transcript already.
  const recorded = outcome.kind === 'done' ? { ...outcome, text: '' } : outcome
  return { outcome: recorded, stopReason }
}

/** Calls that a crash left without a result get one now. Deferred calls, and those that never run here, go on waiting. */
export function settleInterruptedCalls(agent: Agent): void {
  const { transcript, tools } = agent
  if (transcript.history.hasDeferredCall) return
  const lost = transcript.history.openCalls.filter(({ name }) => !tools.find(name)?.isExternal)
  recordUnrunCalls(agent, lost, NO_RESULT)
  const [external] = transcript.history.openCalls
  if (external) transcript.mark({ type: 'agent_kernel_parked', toolUseId: external.id })
}

/** A turn that was left unfinished goes on from its last recorded step, and a finished one repeats its outcome. */
export function resumeTurn(turn: Turn): FirstStep {
  const { transcript, run, tools } = turn.agent
  const { progress, history, chain } = transcript
  turn.retryCounts.stopHookBlock = countStopHookBlocks(chain)
  turn.lastText = history.lastAnswer

  if (progress?.kind === 'called') {
    const answer = progress.outputs.find(({ name }) => name === STRUCTURED_OUTPUT)
    return answer && tools.has(STRUCTURED_OUTPUT) ? acceptStructuredOutput(turn, answer.output) : CALL_MODEL
  }
  // Other writers record no ends, so their trailing reply is taken for the answer.
  if (!progress) return history.endsInReply ? { kind: 'done', text: history.lastAnswer } : CALL_MODEL

  turn.stopReason = progress.stopReason
  if (progress.kind === 'ended') {
    const outcome = progress.outcome as TurnOutcome
    if (outcome.kind === 'done') {
      const { structured } = outcome
      return { ...outcome, text: structured === undefined ? history.lastAnswer : JSON.stringify(structured) }
    }
    // A worker only finishes what another began. A program that resumes a turn which fell short wants another try.
    if (run.supervisor || (outcome.kind === 'stopped' && outcome.reason === 'stop_hook_prevented')) return outcome
  }
  return history.endsInReply ? { kind: 'handle_reply', text: history.lastAnswer } : CALL_MODEL
}
