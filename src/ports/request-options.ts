import type { EffortLevel } from '../api/models.js'
import type { ModelSpec } from '../api/provider.js'

/** How the model requests of a query are made, whichever of its agents makes them. */
export interface RequestOptions {
  readonly maxRetries: number
  readonly fallbackModels: readonly ModelSpec[]
  readonly maxOutputTokens: number | undefined
  readonly betas: readonly string[] | undefined
  readonly maxEffort: EffortLevel | undefined
  readonly taskBudget: number | undefined
  readonly partialMessages: boolean
  readonly commandOutput: boolean
  readonly autoCompact: { readonly enabled: boolean; readonly window?: number; readonly percent?: number }
}

export interface AgentModel extends ModelSpec {
  /** Answers in its place while the mode is `plan`. */
  readonly planModel?: ModelSpec
}
