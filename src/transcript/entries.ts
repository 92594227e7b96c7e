// The format of a transcript, which is the reference's: one JSON object a line, only ever appended. Entries with a `uuid`
// form a tree through `parentUuid`, in which chain.ts finds the conversation. Unknown types are skipped.
//
// Besides the types below, these lie outside the tree:
// - `last-prompt`: `leafUuid` is the end of the live branch, and `turnEnd` says how the turn ended there.
// - `cost-state`: the running cost and usage.
// - `custom-title`, `tag`: the last wins. They are repeated, because a listing reads only a file's start and end.
// - `agent_metadata`: in a subagent's transcript, its `agentType` and the `toolUseId` of the call that started it.
// - `agent-kernel-checkpoint`: the `version` (1), and the `messageId` of a user message.
// - `agent-kernel-backup`: the same, with a `path` and its `FileSnapshot` from sessions/checkpoints.ts.
// - `agent-kernel-archived`: `archived`, in a store.
import type { SessionStoreEntry } from '../api/index.js'
import type { Block, Reply, ToolSpec } from '../api/wire.js'

/** Goes up when an older release would misread what a newer one writes. */
export const TRANSCRIPT_VERSION = 1

type EntryBase = {
  uuid: string
  parentUuid: string | null
  sessionId?: string
  timestamp?: string
  cwd?: string
  isSidechain?: boolean
  agentId?: string
}

/** A prompt, a note or one tool result. */
export type UserEntry = EntryBase & {
  type: 'user'
  message: { role: 'user'; content: string | Block[] }
  toolUseResult?: unknown
  /** Written by the kernel for the model, not by the user. */
  isMeta?: boolean
  isCompactSummary?: boolean
  /** Set on a prompt. Editors restore the mode from it. */
  permissionMode?: string
  /** Set on a prompt that holds a skill's text: the `/name args` that the user wrote. */
  typedCommand?: string
  /** Set on an entry of system reminders: the topic of each of its text blocks. */
  topics?: string[]
  /** Set on a note that tells of the end of this background subagent. */
  taskId?: string
  /** Set on a note by which a Stop hook sent the model back. */
  isStopHookFeedback?: boolean
}

/** One block of a reply, whose blocks share `message.id`. One with `isApiErrorMessage` is not sent to the model. */
export type AssistantEntry = EntryBase & {
  type: 'assistant'
  message: Pick<Reply, 'role'> & Partial<Omit<Reply, 'content'>> & { content: Block[] }
  isApiErrorMessage?: boolean
  /** Whether the reply is whole with this block. Absent in what other writers and release 0.1.0 recorded. */
  endsReply?: boolean
}

/** Our own marks in the tree. Other readers follow an attachment's link and skip what it holds. */
export type Mark =
  /**
   * The model, system prompt and tools of every request from here on. Earlier thinking blocks are valid only with the
   * earlier prefix, and are dropped.
   */
  | {
      type: 'agent_kernel_prefix'
      version: number
      model: string
      system: readonly string[]
      tools: readonly ToolSpec[]
    }
  /** The API refused an image or a document, so those of these entries are left out, or else all before this point. */
  | { type: 'agent_kernel_media_dropped'; uuids?: string[] }
  /** These prompts were too long for the model, and are left out. */
  | { type: 'agent_kernel_withdrawn'; uuids: string[] }
  /** The calls that have no result yet wait for an answer, and have not started. */
  | { type: 'agent_kernel_parked'; toolUseId: string }
  /** The parked calls may have started. */
  | { type: 'agent_kernel_unparked' }
  /** The reply before this is whole, though that was not yet known when its last block was recorded. */
  | { type: 'agent_kernel_reply_end'; stopReason: string | null }
  /** Written by the reference: a user's message that came in mid-turn. */
  | { type: 'queued_command'; prompt: string | Block[] }

export type AttachmentEntry = EntryBase & { type: 'attachment'; attachment: Mark }

/** A compaction, which is a new root. The entries that it preserves follow its summary. */
export type BoundaryEntry = EntryBase & {
  type: 'system'
  subtype: 'compact_boundary'
  logicalParentUuid?: string | null
  compactMetadata: {
    trigger: 'auto' | 'manual'
    preTokens: number
    preservedSegment?: { headUuid: string; tailUuid: string; anchorUuid: string }
    preservedMessages?: { uuids: string[]; anchorUuid: string }
  }
}

export type TreeEntry = UserEntry | AssistantEntry | AttachmentEntry | BoundaryEntry

/** A value of `SessionValues`. It is outside the tree, and the last for a key wins. */
export type StateEntry = { type: 'agent-kernel-state'; sessionId: string; key: string; value: unknown }

/** A subagent has gone to the background. It is outside the tree. */
export type TaskEntry = {
  type: 'agent-kernel-task'
  sessionId: string
  taskId: string
  toolUseId: string
  description: string
  outputFile: string
}

export type Entry = SessionStoreEntry

export function toBlocks(content: string | Block[]): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content
}

/** Whether the user wrote it, as opposed to the kernel or a tool. */
export function isPrompt(entry: TreeEntry): entry is UserEntry {
  if (entry.type !== 'user' || entry.isMeta || entry.isCompactSummary) return false
  return toBlocks(entry.message.content).every(({ type }) => type !== 'tool_result')
}

export function isReply(entry: TreeEntry): entry is AssistantEntry {
  return entry.type === 'assistant' && !entry.isApiErrorMessage
}
