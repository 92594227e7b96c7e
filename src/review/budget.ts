// One budget for all the queries of a review. It stands between each of them and the provider.
import type { ModelPrice, ModelRequest, Provider } from '../providers/index.js'
import { calculateCost, countPromptTokens, selectRates } from '../util/pricing.js'
import { Wakeup } from '../util/wakeup.js'

/** On the safe side: code takes more tokens than prose. */
export const CHARS_PER_TOKEN = 3
/** A request sets aside all that it may cost, so a higher limit would leave no money for its neighbours. */
const MAX_OUTPUT_TOKENS = 32_000
/** With less than this a reply is likely to be cut off, so it is worth waiting for other requests to settle. */
const USEFUL_OUTPUT_TOKENS = 12_000
const USUAL_OUTPUT_TOKENS = 4096
const MIN_OUTPUT_TOKENS = 256

type Usage = Parameters<typeof calculateCost>[0]

/** One query's use of the budget. */
export class BudgetAccount {
  /** What it is expected to cost in all. No other query starts on that money. */
  readonly expectedUsd: number
  spentUsd = 0
  /** The size of its last request, in tokens as the provider counted them and in characters. */
  promptTokens = 0
  promptChars = 0
  /** How much of that the provider has in its cache. */
  cachedTokens = 0
  /** What one more reply would cost. */
  nextReplyUsd = 0
  /** Whether a request was refused for lack of money. */
  isOverBudget = false

  constructor(expectedUsd: number) {
    this.expectedUsd = expectedUsd
  }
}

export class Budget {
  spentUsd = 0
  readonly limitUsd: number
  readonly #accounts = new Set<BudgetAccount>()
  readonly #changed = new Wakeup()
  /** The most that the requests under way can cost. */
  #reservedUsd = 0
  #requests = 0

  constructor(limitUsd: number) {
    this.limitUsd = limitUsd
  }

  /** Whether the queries under way should stop reading, while each can still pay for its answer. */
  get isLow(): boolean {
    return this.spentUsd + this.#sum(({ nextReplyUsd }) => 2 * nextReplyUsd) > this.limitUsd
  }

  /** Waits until a query can be paid for beside those under way. `undefined` if it cannot even be paid for alone. */
  async open(cost: Estimate, signal: AbortSignal): Promise<BudgetAccount | undefined> {
    for (;;) {
      const heldUsd = this.#sum((each) => Math.max(each.expectedUsd - each.spentUsd, each.nextReplyUsd))
      const isAlone = this.#accounts.size === 0
      if (this.spentUsd + heldUsd + (isAlone ? cost.leastUsd : cost.expectedUsd) <= this.limitUsd) break
      if (isAlone) return undefined
      await this.#changed.wait(signal)
    }
    const account = new BudgetAccount(cost.expectedUsd)
    this.#accounts.add(account)
    return account
  }

  close(account: BudgetAccount): void {
    this.#accounts.delete(account)
    this.#changed.notify()
  }

  /** The same provider, with each request lowered to fit the budget and charged to it. */
  meter(provider: Provider, account: BudgetAccount): Provider['stream'] {
    return async (request, onEvent) => {
      const { price } = request.model
      const chars = JSON.stringify([request.system, request.tools, request.messages]).length
      const { maxTokens, usd } = await this.#reserve(request, account, chars - account.promptChars)
      let usage: Usage | undefined
      try {
        await provider.stream({ ...request, maxTokens }, (event) => {
          if (event.type === 'message_start') usage = { ...event.message.usage }
          if (event.type === 'message_delta' && usage)
            for (const [name, count] of Object.entries(event.usage ?? {}))
              if (count) Object.assign(usage, { [name]: count })
          onEvent(event)
        })
      } finally {
        this.#reservedUsd -= usd
        this.#requests--
        if (usage) this.#charge(account, usage, price, chars)
        this.#changed.notify()
      }
    }
  }

  async #reserve(
    request: ModelRequest,
    account: BudgetAccount,
    newChars: number,
  ): Promise<{ maxTokens: number; usd: number }> {
    const { price } = request.model
    if (!price && this.limitUsd < Infinity)
      throw new Error(`The budget cannot be kept, because the price of ${request.model.id} is unknown.`)
    const wanted = Math.min(request.maxTokens, MAX_OUTPUT_TOKENS)
    const { promptTokens, cachedTokens } = account
    const tokens = promptTokens + Math.max(0, newChars) / CHARS_PER_TOKEN
    const rates = price && selectRates(price, tokens)
    const inputUsd = rates ? (cachedTokens * rates.cacheRead + (tokens - cachedTokens) * rates.cacheWrite5m) / 1e6 : 0
    const tokenUsd = (rates?.output ?? 0) / 1e6
    for (;;) {
      const leftUsd = this.limitUsd - this.spentUsd - inputUsd
      const shareUsd = Math.min(leftUsd - this.#reservedUsd, leftUsd / this.#accounts.size)
      const affordable = (usd: number): number =>
        Math.min(wanted, usd < 0 ? 0 : tokenUsd ? Math.floor(usd / tokenUsd) : wanted)
      const useful = Math.min(wanted, USEFUL_OUTPUT_TOKENS)
      const maxTokens = Math.max(affordable(shareUsd), Math.min(useful, affordable(leftUsd - this.#reservedUsd)))
      if (maxTokens < useful && this.#requests > 0) {
        await this.#changed.wait(request.signal)
        continue
      }
      account.isOverBudget = maxTokens < Math.min(wanted, MIN_OUTPUT_TOKENS)
      if (account.isOverBudget) throw new Error('The budget is used up.')
      const usd = inputUsd + maxTokens * tokenUsd
      this.#reservedUsd += usd
      this.#requests++
      return { maxTokens, usd }
    }
  }

  #charge(account: BudgetAccount, usage: Usage, price: ModelPrice | undefined, chars: number): void {
    account.promptTokens = countPromptTokens(usage) || chars / CHARS_PER_TOKEN
    account.promptChars = chars
    account.cachedTokens = (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0)
    if (!price) return
    const usd = calculateCost(usage, price)
    this.spentUsd += usd
    account.spentUsd += usd
    const inputCost =
      account.cachedTokens * price.cacheRead + (account.promptTokens - account.cachedTokens) * price.input
    account.nextReplyUsd = (inputCost + USUAL_OUTPUT_TOKENS * price.output) / 1e6
  }

  #sum(amount: (account: BudgetAccount) => number): number {
    return [...this.#accounts].reduce((sum, account) => sum + amount(account), 0)
  }
}

/**
 * At the least, a query sends its prompt and answers briefly. It is expected to think, and to look at other files twice.
 * The figures are a guess: they have not been measured on a hosted model.
 */
export function estimateCost(promptChars: number, price: ModelPrice | undefined): Estimate {
  if (!price) return { leastUsd: 0, expectedUsd: 0 }
  const tokens = promptChars / CHARS_PER_TOKEN
  const { cacheWrite5m, cacheRead, output } = selectRates(price, tokens)
  return {
    leastUsd: (tokens * cacheWrite5m + 2 * MIN_OUTPUT_TOKENS * output) / 1e6,
    expectedUsd: ((tokens + 4000) * cacheWrite5m + 2 * tokens * cacheRead + (1500 + tokens / 8) * output) / 1e6,
  }
}

export interface Estimate {
  leastUsd: number
  expectedUsd: number
}
