// The calls of one reply: which of them overlap, and that each gets exactly one result.
import type { ToolUseBlock } from '../api/wire.js'
import { NOTES } from '../prompt/notes.js'
import { copyOf } from '../util/objects.js'
import { Semaphore } from '../util/semaphore.js'
import type { Outcome } from './agent.js'
import { type Answer, answerCall, newRound, type Round } from './call.js'
import { recordError, recordNote } from './record.js'
import type { Turn } from './turn.js'

const MAX_OVERLAPPING_CALLS = 10

export async function answerCalls(
  turn: Turn,
  calls: readonly ToolUseBlock[],
  unreadable: ReadonlyMap<string, string>,
): Promise<{ answers: Answer[]; ending: Outcome | undefined }> {
  const { agent, signal } = turn
  const round = newRound(turn, unreadable)
  const isOver = (): boolean => round.ending !== undefined || signal.aborted
  const slots = new Semaphore(MAX_OVERLAPPING_CALLS)

  // A call is on record before it starts, so that a resume never runs it a second time.
  if (agent.transcript.history.isParked) agent.transcript.mark({ type: 'agent_kernel_unparked' })
  for (const group of groupsOf(turn, calls)) {
    await agent.transcript.journal.saved()
    await Promise.all(group.map((call) => slots.run(async () => isOver() || answerCall(round, call))))
  }

  if (signal.aborted && round.ending?.kind !== 'parked') round.ending = { kind: 'interrupted', reason: 'aborted_tools' }
  if (round.ending?.kind === 'parked') {
    // Only the calls are on record, not that their input was unreadable.
    for (const call of agent.transcript.history.openCalls) if (unreadable.has(call.id)) await answerCall(round, call)
    agent.transcript.mark({ type: 'agent_kernel_parked', toolUseId: round.ending.call.id })
  } else if (round.ending) {
    for (const call of agent.transcript.history.openCalls) recordError(agent, call, NOTES.callSkipped)
  }
  for (const note of round.notes) recordNote(agent, note)
  if (!round.ending) await afterRound(round)
  return round
}

/** Neighbours that only read run together. Anything else runs alone, in the order given. */
function groupsOf({ agent }: Turn, calls: readonly ToolUseBlock[]): ToolUseBlock[][] {
  const groups: ToolUseBlock[][] = []
  let open: ToolUseBlock[] | undefined
  for (const call of calls) {
    const overlaps = agent.toolbox.find(call.name)?.concurrent
    if (overlaps && open) {
      open.push(call)
    } else {
      groups.push([call])
      open = overlaps ? groups.at(-1) : undefined
    }
  }
  return groups
}

async function afterRound(round: Round): Promise<void> {
  const { agent, signal, lastText } = round.turn
  for (const path of round.paths) await agent.briefer.briefOn(path)
  if (!agent.hooks.has('PostToolBatch')) return

  const tool_calls = round.answers.map(({ call, output }) => ({
    tool_name: call.name,
    tool_input: copyOf(call.input),
    tool_use_id: call.id,
    tool_response: output,
  }))
  const { context, blocked, stopped } = await agent.hooks.fire('PostToolBatch', { tool_calls }, signal)
  agent.briefer.remind(blocked ? [...context, blocked] : context)
  if (stopped) round.ending = { kind: 'stopped', text: lastText, reason: 'hook_stopped' }
}
