// One call, from the model's input to its result.
import { randomUUID } from 'node:crypto'
import type { ToolContent, ToolUseBlock } from '../api/wire.js'
import { isHidden, isRemoved } from '../permissions/index.js'
import type { HookFields, HookVerdict } from '../ports/hooks.js'
import { type Tool, type ToolContext, ToolError, type ToolInput } from '../ports/tool.js'
import { NOTES } from '../prompt/notes.js'
import { unlessAborted } from '../util/abort.js'
import { copyOf } from '../util/objects.js'
import { head, messageOf, nearest, tail } from '../util/text.js'
import type { Agent, Outcome } from './agent.js'
import { approve, reportRefusal } from './approval.js'
import { checkInput } from './input.js'
import { parentOf, recordError, recordResult } from './record.js'
import { ask } from './request.js'
import { fitted, maxResultChars, textInResult } from './result-size.js'
import type { Turn } from './turn.js'

const PROGRESS_EVERY_MS = 30_000

/** What the calls of one reply have come to so far. */
export interface Round {
  readonly turn: Turn
  readonly unreadable: ReadonlyMap<string, string>
  readonly answers: Answer[]
  /** The ids of the calls whose tool has been run. */
  readonly started: Set<string>
  /** For the model, after the results. */
  readonly notes: string[]
  /** The files that were worked on, which may bring instructions of their own. */
  readonly paths: string[]
  /** The call is not the model's, but made for a skill's text. */
  readonly isAside?: boolean
  /** Once it is set, no further call starts. */
  ending: Outcome | undefined
}

export function newRound(turn: Turn, unreadable: Round['unreadable'] = new Map()): Round {
  return { turn, unreadable, answers: [], started: new Set(), notes: [], paths: [], ending: undefined }
}

export interface Answer {
  call: ToolUseBlock
  output: unknown
  isError: boolean
}

/** A call whose tool exists and whose input is valid. */
export interface Call {
  readonly id: string
  readonly tool: Tool
  readonly context: ToolContext
  input: ToolInput
}

/** Thrown by a call that ends its turn too: the user or a hook has stopped a subagent. */
export class Halt extends ToolError {
  readonly outcome: Outcome

  constructor(message: string, outcome: Outcome) {
    super(message)
    this.outcome = outcome
  }
}

/** Records the call's result, unless it is parked. Whatever goes wrong is a result too. */
export function answerCall(round: Round, block: ToolUseBlock): Promise<void> {
  return round.turn.agent.run.tracer?.call(round, block, () => answer(round, block)) ?? answer(round, block)
}

async function answer(round: Round, block: ToolUseBlock): Promise<void> {
  const { agent, signal, model } = round.turn
  try {
    const result = await perform(round, block)
    if (!result) return
    recordResult(agent, { type: 'tool_result', tool_use_id: block.id, content: result.content }, result.output)
    round.answers.push({ call: block, output: result.output, isError: false })
  } catch (error) {
    if (error instanceof Halt) round.ending ??= error.outcome
    const cutShort = round.started.has(block.id) ? NOTES.callInterrupted : NOTES.callSkipped
    const text = signal.aborted ? cutShort : shortened(messageOf(error), maxResultChars(model))
    recordError(agent, block, text)
    round.answers.push({ call: block, output: text, isError: true })
  }
}

/** Takes a call through its checks and runs it, with no record of its own. `undefined` if it was parked. */
async function perform(
  round: Round,
  block: ToolUseBlock,
): Promise<{ output: unknown; content: ToolContent } | undefined> {
  const tool = await toolFor(round.turn, block)
  const unreadable = round.unreadable.get(block.id)
  if (unreadable) throw new ToolError(unreadable)

  const context = contextFor(round, block.id)
  const call: Call = { id: block.id, tool, context, input: await checkInput(tool, block.input, context) }
  if (!(await approve(round, call))) return undefined
  const { supervisor } = round.turn.agent.run
  if (supervisor) await supervisor.beforeCall()
  if (round.ending && round.ending.kind !== 'parked') throw new ToolError(NOTES.callSkipped)

  const output = await runWithHooks(round, call)
  if (typeof call.input.file_path === 'string' && !tool.server) round.paths.push(call.input.file_path)
  return { output, content: await fitted(tool.present(output, call.input), context) }
}

async function toolFor(turn: Turn, { id, name, input }: ToolUseBlock): Promise<Tool> {
  const { toolbox, run } = turn.agent
  const tool = toolbox.find(name)
  if (tool) return tool

  if (isRemoved(run.authority.policy, name)) {
    const reason = `${name} is disallowed in this session. Go on without it.`
    await reportRefusal(turn, { tool_name: name, tool_use_id: id, tool_input: input as ToolInput }, reason, 'rule')
    throw new ToolError(reason)
  }
  const meant = nearest(
    name,
    toolbox.tools.map(({ spec }) => spec.name),
  )
  throw new ToolError(
    `There is no tool named ${name}. ${meant ? `Did you mean ${meant}?` : 'Use one of those on offer.'}`,
  )
}

export function contextFor({ turn, notes }: Round, toolUseId: string): ToolContext {
  const { agent, signal } = turn
  const policy = agent.run.authority.policyUnder(agent.grants)
  return {
    toolUseId,
    signal,
    workspace: agent.run.workspace,
    agent: agent.place,
    hooks: agent.hooks,
    tasks: agent.tasks,
    state: agent.state,
    maxResultChars: maxResultChars(turn.model),
    isHidden: (path) => isHidden(policy, path),
    note: (text) => void notes.push(text),
    ask: (question) => ask(turn, question),
    async call(name, input) {
      const result = await perform(
        { ...newRound(turn), isAside: true },
        { type: 'tool_use', id: randomUUID(), name, input },
      )
      return textInResult(result?.content ?? '')
    },
  }
}

async function runWithHooks(round: Round, call: Call): Promise<unknown> {
  const { agent, signal } = round.turn
  const { hooks, place } = agent
  const [startedAt, old_cwd] = [performance.now(), place.cwd]
  const fields = (): HookFields<'PreToolUse'> & { duration_ms: number } => ({
    ...hookFieldsOf(call),
    duration_ms: Math.round(performance.now() - startedAt),
  })

  let output: unknown
  const heartbeat = setInterval(reportProgress, PROGRESS_EVERY_MS, agent, call, startedAt).unref()
  try {
    signal.throwIfAborted()
    round.started.add(call.id)
    output = await unlessAborted(call.tool.run(call.input, call.context), signal)
  } catch (error) {
    const failure = { ...fields(), error: messageOf(error), is_interrupt: signal.aborted }
    // After an interrupt the hook is still told, but the turn does not wait for it.
    heed(round, await unlessAborted(hooks.fire('PostToolUseFailure', failure), signal))
    throw error
  } finally {
    clearInterval(heartbeat)
    if (place.cwd !== old_cwd) await hooks.fire('CwdChanged', { old_cwd, new_cwd: place.cwd }, signal)
  }

  if (!hooks.has('PostToolUse')) return output
  const verdict = await hooks.fire('PostToolUse', { ...fields(), tool_response: output }, signal)
  heed(round, verdict)
  for (const { updatedToolOutput, updatedMCPToolOutput } of verdict.specific) {
    const replacement = updatedToolOutput ?? (call.tool.server ? updatedMCPToolOutput : undefined)
    if (replacement === undefined) continue
    if (canPresent(call, replacement, output)) output = replacement
    else
      agent.run.warn(
        `A PostToolUse hook's updatedToolOutput is ignored: it lacks the shape of ${call.tool.spec.name}'s output.`,
      )
  }
  return output
}

function reportProgress(agent: Agent, { id, tool }: Call, startedAt: number): void {
  agent.emit({
    type: 'tool_progress',
    tool_use_id: id,
    tool_name: tool.spec.name,
    parent_tool_use_id: parentOf(agent),
    elapsed_time_seconds: Math.round((performance.now() - startedAt) / 1000),
    heartbeat: true,
  })
}

export function hookFieldsOf({ id, tool, input }: Call): HookFields<'PreToolUse'> {
  return {
    tool_name: tool.spec.name,
    tool_input: copyOf(input),
    tool_use_id: id,
    ...(tool.server && { mcp_server: tool.server }),
  }
}

function heed(round: Round, { context, blocked, stopped }: Omit<HookVerdict, 'specific'>): void {
  round.turn.agent.briefer.remind(blocked ? [...context, blocked] : context)
  if (stopped) round.ending ??= { kind: 'stopped', text: round.turn.lastText, reason: 'hook_stopped' }
}

function canPresent({ tool, input }: Call, replacement: unknown, output: unknown): boolean {
  if (!tool.server && typeof replacement !== typeof output) return false
  try {
    return tool.present(replacement, input) !== undefined
  } catch {
    return false
  }
}

function shortened(text: string, maxChars: number): string {
  if (!text.trim()) return 'The call failed without a message.'
  return text.length <= maxChars ? text : `${head(text, maxChars / 2)}\n[…]\n${tail(text, maxChars / 2)}`
}
