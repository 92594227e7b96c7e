import type { SDKMessage } from '../index.js'
import type { FindingEntry } from './findings.js'
import type { Group } from './groups.js'
import type { Plan } from './plan.js'
import type { Finding } from './report.js'

/** Is told what a review does, as it happens. */
export interface Observer {
  warn(text: string): void
  /** `status` can be called at any time from then on. */
  onStart?(plan: Plan, status: () => ReviewerStatus): void
  onMessage?(message: SDKMessage, agent: string): void
  onFinding?(finding: Finding): void
  /** Also for a group that failed, but not for one that never began. */
  onGroupEnd?(group: Group, failure: string | undefined): void
  onSecondLook?(entry: FindingEntry, agent: string): void
}

export interface ReviewerStatus {
  filesRead: number
  filesTotal: number
  spentUsd: number
}
