// The tool calls of one reply: which of them overlap, and that each gets exactly one result.
import type { ToolContent, ToolUseBlock } from '../../api/wire.js'
import type { DeferredCall } from '../../ports/supervisor.js'
import { ToolError } from '../../ports/tool.js'
import { NOTES } from '../../prompt/notes.js'
import { cloneJson } from '../../util/objects.js'
import { Semaphore } from '../../util/semaphore.js'
import { errorMessage } from '../../util/text.js'
import { yieldIfDue } from '../../util/time-slice.js'
import { EndTurnError, type ToolCallResult, type TurnOutcome } from '../outcome.js'
import { abridgeOutput, recordError, recordNote, recordResult, recordUnrunCalls, reportStep } from '../record.js'
import { STRUCTURED_OUTPUT } from '../structured-output.js'
import type { ToolSet } from '../tool-set.js'
import type { Turn } from '../turn.js'
import { approve, reportDenial } from './approve.js'
import { createToolContext } from './context.js'
import { toDeferredCall, wouldDefer } from './defer.js'
import { applyHookFeedback, execute } from './execute.js'
import { ResultBudget } from './result-budget.js'
import { limitErrorText, limitResultSize, resultText } from './result-size.js'
import { findTool, validateInput } from './validate.js'

const MAX_OVERLAPPING_CALLS = 10

interface ToolCallBatch {
  readonly turn: Turn
  /** Why the input of a call, by its id, could not be parsed. */
  readonly inputErrors: ReadonlyMap<string, string>
  readonly results: ToolCallResult[]
  readonly budget: ResultBudget
  /** The ids of the calls whose tool has been started. */
  readonly started: Set<string>
  /** The calls that wait for an answer, by id. */
  readonly deferred: Map<string, DeferredCall>
  /** Texts for the model, to follow the results. */
  readonly notes: string[]
  /** The files that were worked on, which may bring instructions of their own. */
  readonly paths: string[]
  /** The calls were deferred by an earlier turn, and are being asked again. */
  readonly wasDeferred: boolean
  /** Resolves when the calls that are being started are on record. */
  recorded?: Promise<void>
  /** Set by the first call that ends the turn. No further call starts after that. */
  outcome?: TurnOutcome
}

export async function runToolCalls(
  turn: Turn,
  calls: readonly ToolUseBlock[],
  inputErrors: ReadonlyMap<string, string>,
): Promise<Pick<ToolCallBatch, 'results' | 'outcome'>> {
  const { agent, signal } = turn
  const { transcript } = agent
  const wasDeferred = transcript.history.hasDeferredCall
  const budget = new ResultBudget(turn)
  const batch: ToolCallBatch = {
    turn,
    inputErrors,
    wasDeferred,
    budget,
    results: [],
    started: new Set(),
    deferred: new Map(),
    notes: [],
    paths: [],
  }
  const slots = new Semaphore(MAX_OVERLAPPING_CALLS)
  async function runUnlessEnded(call: ToolUseBlock): Promise<void> {
    await yieldIfDue()
    if (!batch.outcome && !signal.aborted) await runToolCall(batch, call)
  }

  for (const group of groupConcurrentCalls(calls, agent.tools)) {
    // A call is on record before it starts, so that a resume never runs it a second time. One that only reads has its
    // input checked and its paths resolved during the write.
    batch.recorded = transcript.journal.saved()
    if (!group.every(({ name }) => agent.tools.find(name)?.concurrent)) await batch.recorded
    await Promise.all([batch.recorded, ...group.map((call) => slots.run(() => runUnlessEnded(call)))])
  }

  if (signal.aborted && batch.outcome?.kind !== 'deferred') {
    batch.outcome = { kind: 'interrupted', reason: 'aborted_tools' }
  }
  await settleOpenCalls(batch)
  for (const note of batch.notes) recordNote(agent, note)
  if (!batch.outcome) await finishBatch(batch)
  return batch
}

/** Neighbouring calls that only read run together. Any other call runs alone, in the order given. */
function groupConcurrentCalls(calls: readonly ToolUseBlock[], tools: ToolSet): ToolUseBlock[][] {
  const groups: ToolUseBlock[][] = []
  let previousIsConcurrent = false
  for (const call of calls) {
    const isConcurrent = tools.find(call.name)?.concurrent ?? false
    if (isConcurrent && previousIsConcurrent) groups.at(-1)?.push(call)
    else groups.push([call])
    previousIsConcurrent = isConcurrent
  }
  return groups
}

/** Records the call's result, unless it is deferred. Whatever goes wrong is a result too. */
async function runToolCall(batch: ToolCallBatch, block: ToolUseBlock): Promise<void> {
  const { agent } = batch.turn
  const work = (): Promise<ToolCallResult | undefined> =>
    runStages(batch, block).catch(async (error: unknown) => {
      // A store that is down ends the turn, and is not the call's failure.
      await batch.recorded
      return recordFailedCall(batch, block, error)
    })
  await (agent.run.tracer?.toolCall(agent, block, work) ?? work())
}

/** One call from the model's input to its result: validate, approve, execute, record. */
async function runStages(batch: ToolCallBatch, block: ToolUseBlock): Promise<ToolCallResult | undefined> {
  const { turn } = batch
  const { agent, signal } = turn
  const { id } = block

  const tool = await findTool(turn, block)
  const inputError = batch.inputErrors.get(id)
  if (inputError) throw new ToolError(inputError)
  batch.budget.requireRoom()
  const context = createToolContext(turn, id, batch.notes, batch.budget)
  const requested = { id, tool, context, input: await validateInput(tool, block.input, context) }

  const approval = await approve(turn, requested, { canDefer: !agent.subagent, recorded: batch.recorded })
  const { call } = approval
  const deferred = toDeferredCall(turn, approval)
  if (deferred) {
    batch.deferred.set(id, deferred)
    batch.outcome ??= { kind: 'deferred', call: { id, name: tool.spec.name, input: call.input } }
    return undefined
  }
  if (approval.behavior === 'deny') {
    // The outcome is set before any hook is awaited, so that no other call starts meanwhile.
    if (approval.endsTurn === 'hook_stop') stopByHook(batch)
    if (approval.endsTurn === 'interrupt') batch.outcome ??= { kind: 'interrupted', reason: 'aborted_tools' }
    await reportDenial(turn, approval)
    throw new ToolError(approval.message)
  }

  const supplied = agent.run.supervisor?.resultTo(id)
  if (supplied?.isError) throw new ToolError(resultText(supplied.content))
  if (supplied) {
    return recordFinishedCall(batch, block, await limitResultSize(supplied.content, context), supplied.content)
  }

  if (batch.wasDeferred) {
    // Only now, so that a crash while the call is asked again leaves it deferred.
    if (agent.transcript.history.hasDeferredCall) agent.transcript.mark({ type: 'agent_kernel_unparked' })
    await agent.transcript.journal.saved()
  }
  if (agent.run.supervisor) await agent.run.supervisor.beforeCall()
  if (batch.outcome && batch.outcome.kind !== 'deferred') throw new ToolError(NOTES.callSkipped)
  if (!signal.aborted) batch.started.add(id)
  const output = await execute(turn, call, () => stopByHook(batch))
  if (typeof call.input.file_path === 'string' && !tool.server) batch.paths.push(call.input.file_path)

  const content = await limitResultSize(tool.present(output, call.input), context)
  return recordFinishedCall(batch, block, content, output)
}

function recordFinishedCall(
  batch: ToolCallBatch,
  block: ToolUseBlock,
  shown: ToolContent,
  whole: unknown,
): ToolCallResult {
  const { budget, turn } = batch
  const content = budget.addContent(block.id, shown)
  // The final answer is never abridged. It is no bigger than the call that gave it.
  const isAnswer = block.name === STRUCTURED_OUTPUT
  const output = isAnswer ? whole : budget.addOutput(whole)
  const stored = isAnswer ? whole : abridgeOutput(output)
  recordResult(turn.agent, { type: 'tool_result', tool_use_id: block.id, content }, output, stored)
  const result = { call: block, output, isError: false }
  batch.results.push(result)
  return result
}

function recordFailedCall(batch: ToolCallBatch, call: ToolUseBlock, error: unknown): ToolCallResult | undefined {
  const { agent, signal, model } = batch.turn
  if (staysDeferred(batch) && !batch.started.has(call.id)) return undefined
  if (error instanceof EndTurnError) batch.outcome ??= error.outcome
  const abortNote = batch.started.has(call.id) ? NOTES.callInterrupted : NOTES.callSkipped
  const text = signal.aborted ? abortNote : limitErrorText(errorMessage(error), model)
  batch.budget.addContent(call.id, text)
  recordError(agent, call, text)
  const result = { call, output: text, isError: true }
  batch.results.push(result)
  return result
}

/** When the turn ends early, the calls that have no result are skipped, or wait with the deferred one. */
async function settleOpenCalls(batch: ToolCallBatch): Promise<void> {
  const { outcome, inputErrors } = batch
  const { agent } = batch.turn
  if (!outcome) return
  const { openCalls } = agent.transcript.history
  if (staysDeferred(batch) && openCalls[0]) {
    return agent.transcript.mark({ type: 'agent_kernel_parked', toolUseId: openCalls[0].id })
  }
  if (outcome.kind !== 'deferred') return recordUnrunCalls(agent, openCalls, NOTES.callSkipped)

  // The transcript does not show that an input could not be parsed, so those calls cannot wait for a resume.
  for (const call of openCalls) {
    if (inputErrors.has(call.id)) await runToolCall(batch, call)
  }
  agent.transcript.mark({ type: 'agent_kernel_parked', toolUseId: outcome.call.id })
  if (agent.run.supervisor) await reportDeferredCalls(batch, outcome.call.id)
}

async function reportDeferredCalls({ turn, deferred, budget }: ToolCallBatch, firstId: string): Promise<void> {
  const { agent } = turn
  const calls: DeferredCall[] = []
  for (const call of agent.transcript.history.openCalls) {
    if (call.id !== firstId && !agent.run.supervisor?.defersTogether) continue
    const found = deferred.get(call.id) ?? (await wouldDefer(turn, call, createToolContext(turn, call.id, [], budget)))
    if (found) calls.push(found)
  }
  reportStep(agent, { kind: 'deferred', calls })
}

/** Whether the query was closed before the calls had their answers. */
function staysDeferred({ wasDeferred, turn }: ToolCallBatch): boolean {
  return wasDeferred && turn.agent.lifetime.aborted
}

async function finishBatch(batch: ToolCallBatch): Promise<void> {
  const { agent, signal } = batch.turn
  for (const path of batch.paths) await agent.reminders.recordNestedInstructions(path)
  if (!agent.hooks.has('PostToolBatch')) return

  const tool_calls = batch.results.map(({ call, output }) => ({
    tool_name: call.name,
    tool_input: cloneJson(call.input),
    tool_use_id: call.id,
    tool_response: output,
  }))
  const verdict = await agent.hooks.fire('PostToolBatch', { tool_calls }, signal)
  applyHookFeedback(agent, verdict, () => stopByHook(batch))
}

function stopByHook(batch: ToolCallBatch): void {
  batch.outcome ??= { kind: 'stopped', text: batch.turn.lastText, reason: 'hook_stopped' }
}
