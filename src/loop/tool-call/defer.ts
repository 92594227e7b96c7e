// Which calls of a reply wait for an answer, so that whoever answers can see them all at once.
import type { ToolUseBlock } from '../../api/wire.js'
import type { DeferredCall } from '../../ports/supervisor.js'
import type { ToolContext } from '../../ports/tool.js'
import type { Turn } from '../turn.js'
import { type ApprovalResult, approve } from './approve.js'
import { validateInput } from './validate.js'

/** `undefined` if the call has all that it needs to be run, or refused. */
export function toDeferredCall({ agent }: Turn, { behavior, call }: ApprovalResult): DeferredCall | undefined {
  const { id, tool, input } = call
  const deferred = { id, name: tool.spec.name, input }
  if (behavior === 'defer') return { ...deferred, needs: 'approval' }
  const lacksResult = behavior === 'allow' && tool.isExternal && !agent.run.supervisor?.resultTo(id)
  return lacksResult ? { ...deferred, needs: 'result' } : undefined
}

/** Judges a call without running it. It is judged again when its turn comes. */
export async function wouldDefer(
  turn: Turn,
  { id, name, input }: ToolUseBlock,
  context: ToolContext,
): Promise<DeferredCall | undefined> {
  const tool = turn.agent.tools.find(name)
  if (!tool) return undefined
  try {
    const call = { id, tool, context, input: await validateInput(tool, input, context) }
    return toDeferredCall(turn, await approve(turn, call, { canDefer: true }))
  } catch {
    // An earlier call may yet make it valid, as by writing the file that it edits.
    return undefined
  }
}
