// What a session keeps beside its conversation, and how it comes back on a resume.
import { AgentKernelError } from '../api/errors.js'
import type { ModelUsage, Options } from '../api/index.js'
import type { CostTotals } from '../loop/model/cost-ledger.js'
import type { Journal } from '../ports/journal.js'
import type { FileReadState, LineRange, SessionValues } from '../ports/tool.js'
import { ALL_LINES, subtractShownPart } from '../tools/files/read-state.js'
import { type Entry, isPrompt, type StateEntry, type TreeEntry } from '../transcript/entries.js'
import { isRecord } from '../util/objects.js'
import { forEachInSlices } from '../util/time-slice.js'

/** The uuids of the user's messages, compacted ones too. Those that `resumeSessionAt` dropped may be sent anew. */
export type PromptLog = Map<string, 'recorded' | 'dropped'>

/** Values that are written to the transcript as they are set. */
export class JournaledValues implements SessionValues {
  readonly #journal: Journal
  readonly #sessionId: string
  readonly #values = new Map<string, unknown>()

  constructor(journal: Journal, sessionId: string, past: readonly Entry[] = []) {
    this.#journal = journal
    this.#sessionId = sessionId
    for (const entry of past) {
      if (entry.type === 'agent-kernel-state') this.#values.set(entry.key as string, entry.value)
    }
  }

  get<Value>(key: string): Value | undefined {
    return structuredClone(this.#values.get(key)) as Value | undefined
  }

  set(key: string, given: unknown): void {
    const value = structuredClone(given)
    this.#values.set(key, value)
    this.#journal.append({ type: 'agent-kernel-state', sessionId: this.#sessionId, key, value } satisfies StateEntry)
  }
}

/** The branch of the transcript that a resumed session goes on from. */
export async function restoreChain(
  past: Entry[],
  { resumeSessionAt: at, resumeDropsTurn }: Options,
): Promise<TreeEntry[]> {
  const { buildChain } = await import('../transcript/chain.js')
  const chain = await buildChain(past, { at })
  if (!chain) {
    throw new AgentKernelError(
      'session_not_found',
      `No message found with message.uuid of: ${at}. Check resumeSessionAt.`,
    )
  }
  if (!at || !resumeDropsTurn) return chain

  const kept = new Set(chain.map(({ uuid }) => uuid))
  const droppedPrompts = (await buildChain(past))?.filter((entry) => isPrompt(entry) && !kept.has(entry.uuid))
  const unexpected = droppedPrompts?.find(({ uuid }) => uuid !== resumeDropsTurn)
  if (!unexpected) return chain
  throw new AgentKernelError(
    'invalid_option',
    `resumeSessionAt would also drop the prompt ${unexpected.uuid}, which resumeDropsTurn does not name.`,
  )
}

export async function restorePromptLog(
  past: readonly Entry[],
  chain: readonly TreeEntry[],
  options: Options,
): Promise<PromptLog> {
  const log: PromptLog = new Map()
  if (past.length === 0) return log
  const offChain = options.resumeSessionAt ? 'dropped' : 'recorded'
  await forEachInSlices(past, ({ type, uuid, toolUseResult }) => {
    if (type === 'user' && uuid && toolUseResult === undefined) log.set(uuid, offChain)
  })
  await forEachInSlices(chain, ({ uuid }) => {
    if (log.has(uuid)) log.set(uuid, 'recorded')
  })
  return log
}

/** The reference takes this entry only with all of these fields. */
export function createCostEntry({ costUsd, apiMs, byModel }: CostTotals, sessionId: string, startTime: number): Entry {
  return {
    type: 'cost-state',
    sessionId,
    totalCostUSD: costUsd,
    modelUsage: byModel,
    totalAPIDuration: Math.round(apiMs),
    totalAPIDurationWithoutRetries: Math.round(apiMs),
    totalToolDuration: 0,
    totalLinesAdded: 0,
    totalLinesRemoved: 0,
    totalDuration: Date.now() - startTime,
    startTime,
    hasUnknownModelCost: Object.values(byModel).some(({ costBasis }) => costBasis === 'unknown'),
  }
}

export function restoreCostTotals(past: readonly Entry[]): CostTotals {
  const { totalCostUSD, totalAPIDuration, modelUsage } =
    past.findLast(({ type }) => type === 'cost-state') ?? ({} as Entry)
  return {
    costUsd: Number(totalCostUSD) || 0,
    apiMs: Number(totalAPIDuration) || 0,
    byModel:
      isRecord(modelUsage) && Object.values(modelUsage).every(isRecord)
        ? (modelUsage as Record<string, ModelUsage>)
        : {},
  }
}

/** The files that the conversation has read or written, each as of the time of that result. */
export function restoreReadFiles(chain: readonly TreeEntry[]): Map<string, FileReadState> {
  const seen = new Map<string, FileReadState>()
  for (const entry of chain) {
    const output = entry.type === 'user' ? entry.toolUseResult : undefined
    if (!isRecord(output) || !entry.timestamp) continue
    const path = isRecord(output.file) ? output.file.filePath : (output.filePath ?? output.notebook_path)
    if (typeof path !== 'string') continue
    // A timestamp has whole milliseconds, and a modification time has fractions.
    seen.set(path, { modifiedMs: Date.parse(entry.timestamp) + 1, unread: restoreUnread(output, seen.get(path)) })
  }
  return seen
}

/** What is still unread after a Read, Write or edit with this output. */
function restoreUnread(output: Record<string, unknown>, earlier: FileReadState | undefined): LineRange[] | undefined {
  if (output.oldString || output.notebook_path) return earlier && !earlier.unread ? undefined : ALL_LINES
  if (!isRecord(output.file)) return undefined
  const { startLine: first, numLines: count, totalLines: total, isPartial } = output.file
  const unread = earlier ? earlier.unread : ALL_LINES
  if (typeof first !== 'number' || typeof count !== 'number' || typeof total !== 'number') {
    return isPartial ? unread : undefined
  }
  return subtractShownPart(unread, { first, count, total })
}
