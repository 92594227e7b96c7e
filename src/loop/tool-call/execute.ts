// Runs an approved call, and the hooks that follow it.
import type { SDKToolProgressMessage } from '../../api/index.js'
import type { HookFields, HookVerdict } from '../../ports/hooks.js'
import { unlessAborted } from '../../util/abort.js'
import { errorMessage } from '../../util/text.js'
import type { Agent, AgentScope } from '../agent.js'
import { parentToolUseId } from '../record.js'
import { toHookFields, type ValidCall } from './call.js'

const PROGRESS_EVERY_MS = 30_000
const HEARTBEAT = { heartbeat: true }

/** Resolves to the tool's output, or to a hook's replacement for it. `onStop` is called if a hook ends the turn. */
export async function execute({ agent, signal }: AgentScope, call: ValidCall, onStop?: () => void): Promise<unknown> {
  const { hooks, files } = agent
  const startedAt = performance.now()
  const cwdBefore = files.cwd
  const hookFields = (): HookFields<'PreToolUse'> & { duration_ms: number } => ({
    ...toHookFields(call),
    duration_ms: Math.round(performance.now() - startedAt),
  })

  let output: unknown
  const heartbeat = setInterval(() => reportProgress(agent, call, startedAt, HEARTBEAT), PROGRESS_EVERY_MS).unref()
  try {
    signal.throwIfAborted()
    const reportOutput = (output_tail: string): void => reportProgress(agent, call, startedAt, { output_tail })
    const context = agent.run.requestOptions.commandOutput ? { ...call.context, reportOutput } : call.context
    output = await unlessAborted(call.tool.run(call.input, context), signal)
  } catch (error) {
    const failure = { ...hookFields(), error: errorMessage(error), is_interrupt: signal.aborted }
    // After an interrupt the hook is still told, but the turn does not wait for it.
    const verdict = await unlessAborted(hooks.fire('PostToolUseFailure', failure), signal)
    applyHookFeedback(agent, verdict, onStop)
    throw error
  } finally {
    clearInterval(heartbeat)
    if (files.cwd !== cwdBefore) await hooks.fire('CwdChanged', { old_cwd: cwdBefore, new_cwd: files.cwd }, signal)
  }

  if (!hooks.has('PostToolUse')) return output
  const verdict = await hooks.fire('PostToolUse', { ...hookFields(), tool_response: output }, signal)
  applyHookFeedback(agent, verdict, onStop)
  return applyOutputUpdates(agent, call, output, verdict)
}

/** A hook that runs after a call cannot undo it, so its reason for blocking only goes to the model. */
export function applyHookFeedback(agent: Agent, verdict: Omit<HookVerdict, 'specific'>, onStop?: () => void): void {
  agent.reminders.add(verdict.context)
  if (verdict.blocked) agent.reminders.add([verdict.blocked])
  if (verdict.stopped) onStop?.()
}

function applyOutputUpdates(
  agent: Agent,
  call: ValidCall,
  original: unknown,
  { specific }: HookVerdict<'PostToolUse'>,
): unknown {
  const { spec, server } = call.tool
  let output = original
  for (const { updatedToolOutput, updatedMCPToolOutput } of specific) {
    const replacement = updatedToolOutput ?? (server ? updatedMCPToolOutput : undefined)
    if (replacement === undefined) continue
    if (canPresent(call, replacement, output)) {
      output = replacement
    } else {
      agent.run.warn(`A PostToolUse hook's updatedToolOutput is ignored: it lacks the shape of ${spec.name}'s output.`)
    }
  }
  return output
}

function canPresent({ tool, input }: ValidCall, replacement: unknown, output: unknown): boolean {
  if (!tool.server && typeof replacement !== typeof output) return false
  try {
    return tool.present(replacement, input) !== undefined
  } catch {
    return false
  }
}

function reportProgress(
  agent: Agent,
  { id, tool }: ValidCall,
  startedAt: number,
  news: Pick<SDKToolProgressMessage, 'heartbeat' | 'output_tail'>,
): void {
  agent.emit({
    type: 'tool_progress',
    tool_use_id: id,
    tool_name: tool.spec.name,
    parent_tool_use_id: parentToolUseId(agent),
    elapsed_time_seconds: Math.round((performance.now() - startedAt) / 1000),
    ...news,
  })
}
