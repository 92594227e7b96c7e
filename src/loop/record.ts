// Whatever enters the conversation is recorded first and yielded second, under one uuid.
// The caller gets copies, so that nothing it does to a message changes the history or a call.
import { randomUUID } from 'node:crypto'
import type { SDKUserMessage } from '../api/index.js'
import type { Block, Reply, ToolResultBlock, ToolUseBlock } from '../api/wire.js'
import type { RunStep } from '../ports/supervisor.js'
import { reminder } from '../prompt/reminders.js'
import type { UserEntry } from '../transcript/entries.js'
import { errorResult } from '../transcript/history.js'
import { cloneJson, isRecord, measureJson } from '../util/objects.js'
import type { Agent } from './agent.js'
import { emptyUsage } from './model/usage.js'
import { describeFailure, type TurnFailure } from './outcome.js'

/** Above the most text that a result gives the model. */
const MAX_STORED_FIELD_CHARS = 128 * 1024
const MAX_STORED_FIELDS = 20

export function parentToolUseId(agent: Agent): string | null {
  return agent.subagent?.toolUseId ?? null
}

/** Tells a worker how far the main agent has come. */
export function reportStep(agent: Agent, step: RunStep): void {
  if (agent.run.supervisor && !agent.subagent) agent.emit({ type: 'agent_kernel_step', step, uuid: randomUUID() })
}

export function recordBlock(agent: Agent, head: Reply, block: Block, endsReply: boolean, aborted?: true): void {
  const message = { ...head, content: [block] }
  const uuid = agent.transcript.add({ type: 'assistant', message, endsReply })
  agent.emit({
    type: 'assistant',
    message: cloneJson(message) as Reply,
    parent_tool_use_id: parentToolUseId(agent),
    uuid,
    ...(aborted && { aborted }),
  })
}

/** An output without its big parts, such as whole files. Its small fields, which a resume needs, stay. */
export function abridgeOutput(output: unknown, depth = 2): unknown {
  if (measureJson(output, MAX_STORED_FIELD_CHARS) <= MAX_STORED_FIELD_CHARS) return output
  if (Array.isArray(output)) return []
  if (!isRecord(output) || depth === 0) return null
  const fields = Object.entries(output).slice(0, MAX_STORED_FIELDS)
  const kept = fields.map(([name, value]) => [name, abridgeOutput(value, depth - 1)])
  return { ...Object.fromEntries(kept), contentOmitted: true }
}

/** The program gets `output`, and the transcript `stored`. */
export function recordResult(agent: Agent, result: ToolResultBlock, output: unknown, stored = output): void {
  const message = { role: 'user' as const, content: [result] }
  const uuid = agent.transcript.add({ type: 'user', message, toolUseResult: stored })
  agent.emit({
    type: 'user',
    message: cloneJson(message),
    parent_tool_use_id: parentToolUseId(agent),
    tool_use_result: output,
    uuid,
  })
}

export function recordError(agent: Agent, call: ToolUseBlock, text: string): void {
  recordResult(agent, errorResult(call.id, text), text)
}

/** Gives calls that will not run their result, which says why. */
export function recordUnrunCalls(agent: Agent, calls: readonly ToolUseBlock[], reason: string): void {
  for (const call of calls) recordError(agent, call, reason)
}

/** A text from the kernel to the model. */
export function recordNote(agent: Agent, text: string, tags?: Pick<UserEntry, 'taskId' | 'isStopHookFeedback'>): void {
  const message = { role: 'user' as const, content: [{ type: 'text' as const, text: reminder(text) }] }
  const uuid = agent.transcript.add({ type: 'user', message, isMeta: true, ...tags })
  agent.emit({
    type: 'user',
    message: cloneJson(message),
    parent_tool_use_id: parentToolUseId(agent),
    isSynthetic: true,
    uuid,
  })
}

export function recordPrompt(
  agent: Agent,
  content: SDKUserMessage['message']['content'],
  uuid?: string,
  typedCommand?: string,
): string {
  const message = { role: 'user' as const, content: cloneJson(content) as Block[] }
  const permissionMode = agent.run.permissions.policy.mode
  return agent.transcript.add({ type: 'user', message, uuid, permissionMode, ...(typedCommand && { typedCommand }) })
}

/** Shown to the caller as a reply, and never sent to the model. */
export function recordFailure(agent: Agent, failure: TurnFailure): void {
  const { error } = failure
  const message = createSyntheticReply(describeFailure(failure))
  const uuid = agent.transcript.add({ type: 'assistant', message, isApiErrorMessage: true })
  agent.emit({ type: 'assistant', message, parent_tool_use_id: parentToolUseId(agent), error, uuid })
}

/** An answer that the agent's own model did not write, such as the report of a forked skill. */
export function recordAnswer(agent: Agent, text: string): void {
  const reply = createSyntheticReply(text)
  recordBlock(agent, reply, { type: 'text', text, citations: null }, true)
}

export function createSyntheticReply(text: string): Reply {
  return {
    id: randomUUID(),
    type: 'message',
    role: 'assistant',
    model: '<synthetic>',
    content: [{ type: 'text', text, citations: null }],
    stop_reason: 'stop_sequence',
    stop_sequence: '',
    stop_details: null,
    container: null,
    context_management: null,
    diagnostics: null,
    usage: emptyUsage(),
  }
}
