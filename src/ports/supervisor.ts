import type { PermissionResult } from '../api/index.js'

/** How a worker steers a query that is one of several runs of the same prompt. */
export interface Supervisor {
  /** What the earlier runs used of `maxTurns` and `maxBudgetUsd`. */
  readonly spent: { replies: number; usd: number }
  /** The answer to a deferred call. It replaces the question that was put off, and overrides no refusal. */
  answerTo(toolUseId: string): PermissionResult | undefined
  /** Awaited between the approval of a call and its start. It aborts a query that may not go on. */
  beforeCall(): Promise<void>
  /** Whether the main agent stops here. `hand_over` records nothing, so that another run can go on. */
  beforeRequest(): 'hand_over' | 'interrupt' | undefined
}
