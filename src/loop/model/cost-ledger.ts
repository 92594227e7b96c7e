import { AgentKernelError } from '../../api/errors.js'
import type { ModelUsage } from '../../api/index.js'
import type { ModelSpec } from '../../api/provider.js'
import type { Reply } from '../../api/wire.js'
import { calculateCost, selectRates } from '../../util/pricing.js'
import { Wakeup } from '../../util/wakeup.js'

/** With less than this a reply is likely to be cut off, so it is worth waiting for other requests to settle. */
const USEFUL_OUTPUT_TOKENS = 4096

export interface PromptSize {
  /** Sent before, and so expected to be read from the cache. */
  cached: number
  fresh: number
}

export interface BudgetReservation {
  maxTokens: number
  /** Charges what the request used, if anything, and frees the rest. */
  settle(usage: Reply['usage'] | undefined, elapsedMs: number): void
}

/** The totals of a session, which go on over resumes. */
export interface CostTotals {
  costUsd: number
  apiMs: number
  byModel: Record<string, ModelUsage>
}

/** Thrown in place of a request that the budget cannot pay for. */
export class OverBudgetError extends Error {
  constructor() {
    super('The budget is used up.')
  }
}

/** The one account of a query: replies, summaries, classifiers and subagents all draw on it. */
export class CostLedger {
  totals: CostTotals = { costUsd: 0, apiMs: 0, byModel: {} }
  /** Told after each charge, so that a crash loses no cost. */
  onCharge: ((totals: CostTotals) => void) | undefined
  /** How many agents are at work. No request may take more than an equal share of what is left. */
  activeAgents = 1
  readonly budgetUsd: number | undefined
  readonly #provider: string
  #spentUsd: number
  #reservedUsd = 0
  #reservations = 0
  readonly #settled = new Wakeup()

  constructor(budgetUsd: number | undefined, provider: string, spentUsd = 0) {
    this.budgetUsd = budgetUsd
    this.#provider = provider
    this.#spentUsd = spentUsd
  }

  get isOverBudget(): boolean {
    return this.budgetUsd !== undefined && this.#spentUsd >= this.budgetUsd
  }

  /** Throws unless the budget can be kept with this model. */
  checkPrice(model: ModelSpec): void {
    if (this.budgetUsd === undefined || model.price) return
    throw new AgentKernelError(
      'invalid_option',
      `maxBudgetUsd cannot be kept, because the price of ${model.id} is unknown. Give it in settings.modelPricing.overrides.`,
    )
  }

  /** Sets aside the most that a request can cost, lowering its output limit to fit. */
  async reserve(model: ModelSpec, prompt: PromptSize, wanted: number, signal: AbortSignal): Promise<BudgetReservation> {
    this.checkPrice(model)
    if (this.budgetUsd === undefined || !model.price) return this.#setAside(model, wanted, 0)

    const rates = selectRates(model.price, prompt.cached + prompt.fresh)
    const inputUsd = (prompt.cached * rates.cacheRead + prompt.fresh * rates.cacheWrite5m) / 1e6
    const tokenUsd = rates.output / 1e6
    for (;;) {
      const leftUsd = this.budgetUsd - this.#spentUsd - inputUsd
      if (leftUsd <= tokenUsd) throw new OverBudgetError()
      const shareUsd = Math.min(leftUsd - this.#reservedUsd, leftUsd / this.activeAgents)
      const affordable = tokenUsd > 0 ? Math.floor(shareUsd / tokenUsd) : wanted
      if (affordable >= Math.min(wanted, USEFUL_OUTPUT_TOKENS) || this.#reservations === 0) {
        const maxTokens = Math.max(1, Math.min(wanted, affordable))
        return this.#setAside(model, maxTokens, inputUsd + maxTokens * tokenUsd)
      }
      await this.#settled.wait(signal)
    }
  }

  #setAside(model: ModelSpec, maxTokens: number, usd: number): BudgetReservation {
    this.#reservedUsd += usd
    this.#reservations++
    const settle = (usage: Reply['usage'] | undefined, elapsedMs: number): void => {
      this.#reservedUsd -= usd
      this.#reservations--
      this.totals.apiMs += elapsedMs
      if (usage) {
        this.#charge(model, usage)
        this.onCharge?.(this.totals)
      }
      this.#settled.notify()
    }
    return { maxTokens, settle }
  }

  #charge(model: ModelSpec, usage: Reply['usage']): void {
    const usd = model.price ? calculateCost(usage, model.price) : 0
    const before = this.totals.byModel[model.id]
    this.#spentUsd += usd
    this.totals.costUsd += usd
    // A new object each time, so that results already yielded do not change.
    this.totals.byModel = {
      ...this.totals.byModel,
      [model.id]: {
        inputTokens: (before?.inputTokens ?? 0) + (usage.input_tokens ?? 0),
        outputTokens: (before?.outputTokens ?? 0) + (usage.output_tokens ?? 0),
        cacheReadInputTokens: (before?.cacheReadInputTokens ?? 0) + (usage.cache_read_input_tokens ?? 0),
        cacheCreationInputTokens: (before?.cacheCreationInputTokens ?? 0) + (usage.cache_creation_input_tokens ?? 0),
        webSearchRequests: (before?.webSearchRequests ?? 0) + (usage.server_tool_use?.web_search_requests ?? 0),
        costUSD: (before?.costUSD ?? 0) + usd,
        contextWindow: model.contextWindow,
        maxOutputTokens: model.maxOutputTokens,
        provider: this.#provider,
        ...(!model.price && { costBasis: 'unknown' }),
      },
    }
  }
}
