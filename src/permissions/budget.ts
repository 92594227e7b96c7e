/** A step is about one comparison of two characters. */
const MAX_STEPS = 4_000_000

export class BudgetExceededError extends Error {
  constructor() {
    super(`Matching the patterns took more than the limit of ${MAX_STEPS.toLocaleString('en-US')} steps.`)
  }
}

/**
 * Bounds one stretch of matching. Rules, paths and commands each have a limit, but the work is their product, and a
 * repository can supply all three.
 */
export class Budget {
  #steps = MAX_STEPS

  get isSpent(): boolean {
    return this.#steps < 0
  }

  spend(steps: number): void {
    this.#steps -= steps
    if (this.isSpent) throw new BudgetExceededError()
  }
}
