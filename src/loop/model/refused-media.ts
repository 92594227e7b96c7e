// An attachment that the API refuses is in every later request too, and servers word such a refusal as they like. So
// whether an attachment is the cause is found out by trying.
import { ProviderError, type ProviderFault } from '../../api/errors.js'
import type { Block } from '../../api/wire.js'
import { refusedMediaNote } from '../../prompt/notes.js'
import { reminder } from '../../prompt/reminders.js'
import { isReply, type TreeEntry, toBlocks } from '../../transcript/entries.js'
import { createMediaFilter } from '../../transcript/history.js'
import type { AgentScope } from '../agent.js'
import { recordPrefix } from './prefix.js'

/** Local servers answer a bad image with a 500, and routers with a 404 if the model takes none. */
const REFUSALS: readonly ProviderFault[] = ['bad_media', 'invalid_request', 'too_long', 'server', 'model_not_found']

interface MediaEntry {
  uuid: string
  /** No reply has followed it, so the API has never taken it. */
  isNew: boolean
  hasDocument: boolean
}

export function mayBeAboutMedia({ agent }: AgentScope, error: unknown): boolean {
  return isRefusal(error) && listMediaEntries(agent.transcript.chain).length > 0
}

/** Leaves out one set of attachments after another. If none helps, all of them stay, and `refusal` is thrown. */
export async function sendWithLessMedia<Value>(
  { agent, model }: AgentScope,
  refusal: ProviderError,
  send: () => Promise<Value>,
): Promise<Value> {
  const { transcript } = agent
  const before = transcript.position
  for (const uuids of listSuspects(listMediaEntries(transcript.chain))) {
    transcript.mark({ type: 'agent_kernel_media_dropped', uuids })
    recordPrefix(agent, model)
    const content = reminder(refusedMediaNote(refusal.message))
    transcript.add({ type: 'user', message: { role: 'user', content }, isMeta: true })
    const sent = transcript.position
    try {
      const reply = await send()
      agent.run.warn(`Some images or documents are no longer sent to the model. ${refusal.message}`)
      return reply
    } catch (error) {
      // After an interrupt, the start of a reply may be on record.
      if (transcript.position.length === sent.length) transcript.rewind(before)
      if (!isRefusal(error)) throw error
    }
  }
  throw refusal
}

function isRefusal(error: unknown): boolean {
  return error instanceof ProviderError && REFUSALS.includes(error.fault)
}

/** The old ones come first, so that a limit on their number does not cost the model what it has just asked to see. */
function listSuspects(entries: readonly MediaEntry[]): string[][] {
  const sets = [
    entries.filter(({ isNew }) => !isNew),
    entries.filter(({ isNew, hasDocument }) => isNew && hasDocument),
    entries.filter(({ isNew }) => isNew),
    entries,
  ].map((set) => set.map(({ uuid }) => uuid))
  return sets.filter((set, index) => set.length > 0 && String(set) !== String(sets[index - 1]))
}

/** The entries whose images or documents are still being sent. */
function listMediaEntries(chain: readonly TreeEntry[]): MediaEntry[] {
  const isDropped = createMediaFilter(chain)
  const lastReply = chain.findLastIndex(isReply)
  return chain.flatMap((entry, index) => {
    const types = listBlockTypes(findUserContent(entry))
    const hasDocument = types.includes('document')
    const isSent = (hasDocument || types.includes('image')) && !isDropped(entry, index)
    return isSent ? { uuid: entry.uuid, isNew: index > lastReply, hasDocument } : []
  })
}

function findUserContent(entry: TreeEntry): string | Block[] | undefined {
  if (entry.type === 'user') return entry.message.content
  return entry.type === 'attachment' && entry.attachment?.type === 'queued_command' ? entry.attachment.prompt : []
}

function listBlockTypes(content: string | Block[] | undefined): string[] {
  return toBlocks(content ?? []).flatMap((block) =>
    block.type === 'tool_result' ? listBlockTypes(block.content as Block[]) : block.type,
  )
}
