// How far earlier runs came with a prompt. The transcript says so: it is written before anything takes effect.

import { restoreCostTotals } from '../agent/session-state.js'
import type { SDKMessage } from '../api/index.js'
import type { Supervisor } from '../ports/supervisor.js'
import { type Entry, type TreeEntry, toBlocks } from '../transcript/entries.js'
import { isWithheld } from '../transcript/progress.js'
import type { LogItem } from './formats.js'
import { findToolBlock } from './run-log.js'
import type { Ticket } from './types.js'

export interface PromptProgress {
  /** Whether the prompt is in the transcript. */
  hasBegun: boolean
  spent: Supervisor['spent']
  earlierCostUsd: number
  /** Messages that are in the transcript but not in the log, because a worker died between the two writes. */
  unlogged: SDKMessage[]
  /** Those of them that belong to a reply which broke off. */
  retracted: Set<SDKMessage>
  /** The calls that earlier prompts left without a result. One may still be parked, and a person may have refused it. */
  orphans: Set<string>
}

export function readProgress(
  { sessionId, promptId }: Ticket,
  entries: Entry[],
  log: LogItem[],
  joined: string[] = [],
): PromptProgress {
  const start = entries.findIndex(({ uuid }) => uuid === promptId)
  const before = start < 0 ? entries : entries.slice(0, start)
  const since = entries.slice(before.length + 1) as TreeEntry[]
  const replyIds = since.flatMap((entry) =>
    entry.type === 'assistant' && !entry.isApiErrorMessage && entry.endsReply !== false ? entry.message.id : [],
  )
  const logged = new Set<unknown>([...joined, ...log.map((item) => item.type === 'message' && item.message.uuid)])
  const unlogged = since.flatMap((entry) => (logged.has(entry.uuid) ? [] : toSdkMessage(entry, sessionId)))
  const earlierCostUsd = restoreCostTotals(before).costUsd
  return {
    hasBegun: start >= 0,
    spent: {
      replies: new Set(replyIds).size,
      usd: restoreCostTotals(entries).costUsd - earlierCostUsd,
    },
    earlierCostUsd,
    unlogged,
    retracted: findRetracted(unlogged, since),
    orphans: findOpenCalls(before as TreeEntry[]),
  }
}

function findRetracted(messages: SDKMessage[], entries: TreeEntry[]): Set<SDKMessage> {
  const wholeReplies = new Set<string | undefined>()
  let replyId: string | undefined
  for (const entry of entries) {
    if (entry.type === 'assistant') replyId = isWithheld(entry.message.stop_reason) ? undefined : entry.message.id
    const isEndMark = entry.type === 'attachment' && entry.attachment.type === 'agent_kernel_reply_end'
    if (isEndMark || (entry.type === 'assistant' && entry.endsReply !== false)) wholeReplies.add(replyId)
  }

  const blocks = messages.filter((message) => message.type === 'assistant' && !wholeReplies.has(message.message.id))
  const callIds = new Set(blocks.flatMap((message) => findToolBlock(message)?.id ?? []))
  const results = messages.filter((message) => callIds.has(findToolBlock(message)?.id as string))
  return new Set([...blocks, ...results])
}

function findOpenCalls(entries: TreeEntry[]): Set<string> {
  const open = new Set<string>()
  for (const entry of entries) {
    if (entry.type !== 'assistant' && entry.type !== 'user') continue
    for (const block of toBlocks(entry.message.content)) {
      if (block.type === 'tool_use') open.add(block.id)
      if (block.type === 'tool_result') open.delete(block.tool_use_id)
    }
  }
  return open
}

/** Replies and the results of calls. */
function toSdkMessage(entry: TreeEntry, session_id: string): SDKMessage | [] {
  if (entry.type !== 'assistant' && (entry.type !== 'user' || entry.isMeta || entry.isCompactSummary)) return []
  const { type, message, uuid } = entry
  const output = entry.type === 'user' && { tool_use_result: entry.toolUseResult }
  return { type, message, parent_tool_use_id: null, ...output, uuid, session_id } as SDKMessage
}
