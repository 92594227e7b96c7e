// What a session keeps beside its conversation, and how it comes back on a resume.
import type { ModelUsage } from '../api/index.js'
import type { CostTotals } from '../loop/model/cost-ledger.js'
import type { Journal } from '../ports/journal.js'
import type { FileReadState, SessionState } from '../ports/tool.js'
import type { Entry, StateEntry, TreeEntry } from '../transcript/entries.js'
import { isRecord } from '../util/objects.js'

export function stateOf(journal: Journal, sessionId: string, past: readonly Entry[]): SessionState {
  const values = new Map<string, unknown>()
  for (const entry of past) if (entry.type === 'agent-kernel-state') values.set(entry.key as string, entry.value)
  return recordedState(values, journal, sessionId)
}

// Apart from `stateOf`, so that these closures do not keep the past entries alive.
function recordedState(values: Map<string, unknown>, journal: Journal, sessionId: string): SessionState {
  return {
    get: <Value>(key: string) => structuredClone(values.get(key)) as Value | undefined,
    set(key, given) {
      const value = structuredClone(given)
      values.set(key, value)
      journal.append({ type: 'agent-kernel-state', sessionId, key, value } satisfies StateEntry)
    },
  }
}

/** The reference takes this entry only with all of these fields. */
export function costEntry({ costUsd, apiMs, byModel }: CostTotals, sessionId: string, startTime: number): Entry {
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

export function totalsIn(past: readonly Entry[]): CostTotals {
  const { totalCostUSD, totalAPIDuration, modelUsage } =
    past.findLast(({ type }) => type === 'cost-state') ?? ({} as Entry)
  return {
    costUsd: Number(totalCostUSD) || 0,
    apiMs: Number(totalAPIDuration) || 0,
    byModel: isRecord(modelUsage) ? (modelUsage as Record<string, ModelUsage>) : {},
  }
}

/** The files that the conversation has read or written, each as of the time of that result. */
export function sightingsIn(chain: readonly TreeEntry[]): Map<string, FileReadState> {
  const seen = new Map<string, FileReadState>()
  for (const entry of chain) {
    const output = entry.type === 'user' ? entry.toolUseResult : undefined
    if (!isRecord(output) || !entry.timestamp) continue
    const path = isRecord(output.file) ? output.file.filePath : (output.filePath ?? output.notebook_path)
    // A timestamp has whole milliseconds, and a modification time has fractions.
    if (typeof path === 'string') seen.set(path, { modifiedMs: Date.parse(entry.timestamp) + 1 })
  }
  return seen
}
