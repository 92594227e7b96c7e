// How far a transcript's last turn came. The end of a reply and the end of a turn count only if they are recorded.
import { isRecord } from '../util/objects.js'
import { type AssistantEntry, type Entry, isPrompt, type TreeEntry, toBlocks } from './entries.js'

/** The `turnEnd` of a `last-prompt` entry. The loop gives the outcome its meaning. */
export interface TurnEnd {
  outcome: { kind: string }
  stopReason: string | null
}

export type TurnProgress =
  | ({ kind: 'ended' } & TurnEnd)
  /** The last reply is whole and has no calls, but nothing has judged it: the Stop hooks, for one. */
  | { kind: 'replied'; stopReason: string | null }
  /** Nothing has followed the results of the last reply's calls. These are the calls that succeeded. */
  | { kind: 'called'; outputs: { name: string; output: unknown }[] }

export function isWithheld(stopReason: unknown): boolean {
  return stopReason === 'refusal' || stopReason === 'schema_enforcement_failed'
}

/** Whether an entry takes a turn further. A summary and news of the surroundings do not. */
export function advancesTurn(entry: TreeEntry): boolean {
  if (entry.type === 'attachment') return entry.attachment.type === 'queued_command'
  return entry.type === 'assistant' || (entry.type === 'user' && !entry.topics && !entry.isCompactSummary)
}

/** Leaves out a last reply that broke off or was withheld. None of its calls has started. */
export function withoutBrokenReply(chain: TreeEntry[]): TreeEntry[] {
  const end = chain.findLastIndex((entry) => !isResult(entry))
  const last = chain[end]
  if (last?.type !== 'assistant' || last.isApiErrorMessage) return chain
  const start = findReplyStart(chain, end)
  const isBroken =
    last.endsReply === undefined
      ? isBrokenOldReply(chain, start, last)
      : !last.endsReply || isWithheld(last.message.stop_reason)
  return isBroken ? chain.slice(0, start) : chain
}

/**
 * Release 0.1.0 wrote no `endsReply`, and a `stop_reason` on the last block only. A reply with a call is kept, since the
 * call may have started. So is one of the reference, whose entries have a `version` and need have no `stop_reason`.
 */
function isBrokenOldReply(chain: TreeEntry[], start: number, last: AssistantEntry): boolean {
  if (last.message.stop_reason !== null || 'version' in last) return false
  const isOurs = chain.some((entry) => entry.type === 'attachment' && entry.attachment.type === 'agent_kernel_prefix')
  return isOurs && listCalls(chain.slice(start)).length === 0
}

/** `undefined` if the records say nothing, and the shape of the conversation has to. */
export function readTurnProgress(entries: readonly Entry[], chain: readonly TreeEntry[]): TurnProgress | undefined {
  const tail = new Set<unknown>(chain.slice(Math.max(0, chain.findLastIndex(advancesTurn))).map(({ uuid }) => uuid))
  const end = entries.findLast(({ turnEnd, leafUuid }) => isTurnEnd(turnEnd) && tail.has(leafUuid))?.turnEnd
  if (isTurnEnd(end)) return { ...end, kind: 'ended' }

  const index = chain.findLastIndex((entry) => advancesTurn(entry) && !isResult(entry))
  const last = chain[index]
  if (last?.type !== 'assistant' || last.endsReply === undefined) return undefined
  const round = chain.slice(findReplyStart(chain, index))
  const names = new Map(listCalls(round))
  if (names.size === 0) return { kind: 'replied', stopReason: findStopReason(last, chain[index + 1]) }

  const outputs = round.flatMap((entry) => {
    if (entry.type !== 'user') return []
    const [result] = toBlocks(entry.message.content)
    const name = result?.type === 'tool_result' && !result.is_error && names.get(result.tool_use_id)
    return name ? { name, output: entry.toolUseResult } : []
  })
  return { kind: 'called', outputs }
}

/** How often Stop hooks have sent the model back since the last prompt. */
export function countStopHookBlocks(chain: readonly TreeEntry[]): number {
  const sincePrompt = chain.slice(chain.findLastIndex(isPrompt) + 1)
  return sincePrompt.filter((entry) => entry.type === 'user' && entry.isStopHookFeedback).length
}

function findStopReason({ message }: AssistantEntry, next: TreeEntry | undefined): string | null {
  const mark = next?.type === 'attachment' ? next.attachment : undefined
  return mark?.type === 'agent_kernel_reply_end' ? mark.stopReason : (message.stop_reason ?? null)
}

function isTurnEnd(value: unknown): value is TurnEnd {
  return isRecord(value) && isRecord(value.outcome) && typeof value.outcome.kind === 'string'
}

function isResult(entry: TreeEntry): boolean {
  return entry.type === 'user' && toBlocks(entry.message.content)[0]?.type === 'tool_result'
}

function findReplyStart(chain: readonly TreeEntry[], end: number): number {
  const { id } = (chain[end] as AssistantEntry).message
  let start = end
  for (let before = chain[start - 1]; before?.type === 'assistant'; before = chain[--start - 1]) {
    if (before.message.id !== id || before.endsReply) break
  }
  return start
}

function listCalls(entries: readonly TreeEntry[]): [id: string, name: string][] {
  const blocks = entries.flatMap((entry) => (entry.type === 'assistant' ? entry.message.content : []))
  return blocks.filter((block) => block.type === 'tool_use').map(({ id, name }) => [id, name])
}
