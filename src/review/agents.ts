// Runs the queries of a review: each can only read, and only within the project.
import { randomUUID } from 'node:crypto'
import { type HookInput, type HookJSONOutput, type Options, query, type SDKResultMessage } from '../index.js'
import type { Provider } from '../providers/index.js'
import { type AbortScope, abortScope, onAbort, unlessAborted } from '../util/abort.js'
import { errorMessage, head, plural } from '../util/text.js'
import type { AuditLog } from './audit.js'
import { type Budget, type BudgetAccount, CHARS_PER_TOKEN, type Estimate } from './budget.js'
import type { Observer } from './observer.js'
import type { Plan } from './plan.js'
import { WRAP_UP } from './prompt.js'

const READ_TOOLS = ['Read', 'Glob', 'Grep']
const QUERIES_AT_ONCE = 6
const MAX_FAILURES_IN_A_ROW = 3
const MAX_QUOTED_CHARS = 1000
/** Past this share of the context window, an agent is told to finish. */
const FULL_CONTEXT = 0.7
/** Errors that every further query would meet too. */
const FATAL = ['authentication_failed', 'billing_error', 'model_not_found']

export interface ReviewJob {
  /** For the audit log and the progress lines. */
  name: string
  prompt: string
  cost: Estimate
  options: Options
  /** Whether the model has given all that is wanted of it, so that no further request is worth paying for. */
  isFinished?(): boolean
  /** What to tell a model that ends too soon. */
  objectToEnd?(): string | undefined
  /** `failure` says why the query was cut short, or never began. Returns whether the job was done all the same. */
  settle(outcome: { result?: SDKResultMessage; failure?: string }): boolean
}

export class AgentPool {
  turns = 0
  readonly #plan: Plan
  readonly #budget: Budget
  readonly #audit: AuditLog
  readonly #observer: Observer
  readonly #scope: AbortScope
  /** Why nothing more is started. */
  #halted: string | undefined
  /** For the first query. */
  #sessionId: string | undefined
  #failuresInARow = 0

  constructor(plan: Plan, budget: Budget, audit: AuditLog, observer: Observer, signal: AbortSignal) {
    this.#plan = plan
    this.#budget = budget
    this.#audit = audit
    this.#observer = observer
    this.#scope = abortScope(signal)
    this.#sessionId = audit.sessionId
  }

  /** Starts the jobs in order, while the budget lasts. Each is settled once. */
  async run(jobs: Iterable<ReviewJob>): Promise<void> {
    const { signal } = this.#scope
    const running = new Set<Promise<void>>()
    let refusal: string | undefined
    let isFirst = true
    for (const job of jobs) {
      while (running.size >= (this.#plan.isParallel ? QUERIES_AT_ONCE : 1)) await Promise.race(running)
      const account =
        refusal || this.#findHalt() ? undefined : await this.#budget.open(job.cost, signal).catch(() => {})
      refusal ??= this.#findHalt() ?? (account ? undefined : this.#overBudget())
      if (!account || refusal) {
        if (account) this.#budget.close(account)
        job.settle({ failure: refusal })
        continue
      }

      let onReply = (): void => {}
      const replied = new Promise<void>((resolve) => {
        onReply = resolve
      })
      const done = this.#runJob(job, account, onReply).finally(() => running.delete(done))
      running.add(done)
      // The shared prefix can be read from the cache only once a reply to it has begun.
      if (isFirst) await unlessAborted(Promise.race([replied, done]), signal).catch(() => {})
      isFirst = false
    }
    await Promise.all(running)
  }

  #findHalt(): string | undefined {
    return this.#halted ?? (this.#scope.signal.aborted ? 'It was interrupted.' : undefined)
  }

  #overBudget(): string {
    return `It was cut short by the budget of $${this.#budget.limitUsd}. Raise --max-budget-usd, or review less at once.`
  }

  async #runJob(job: ReviewJob, account: BudgetAccount, onReply: () => void): Promise<void> {
    const { provider } = this.#plan.config
    const stream = this.#budget.meter(provider, account)
    const metered: Provider = {
      name: provider.name,
      features: provider.features,
      model: (name) => provider.model(name),
      stream: (request, onEvent) =>
        stream(request, (event) => {
          onReply()
          if (event.type === 'message_stop') this.turns++
          onEvent(event)
        }),
    }
    const abortController = new AbortController()
    const stopListening = onAbort(this.#scope.signal, () => abortController.abort())
    const options: Options = {
      ...this.#plan.options,
      ...job.options,
      provider: metered,
      tools: READ_TOOLS,
      sessionId: this.#sessionId ?? randomUUID(),
      title: `${this.#plan.title}: ${job.name}`,
      hooks: this.#createHooks(job, account),
      stderr: (text) => this.#observer.warn(text),
      abortController,
    }
    this.#sessionId = undefined

    let result: SDKResultMessage | undefined
    let failure: string | undefined
    let isFatal = false
    try {
      for await (const message of query({ prompt: job.prompt, options })) {
        if (message.type === 'result') result = message
        if (message.type === 'assistant' && message.error) isFatal = FATAL.includes(message.error)
        this.#observer.onMessage?.(message, job.name)
      }
    } catch (error) {
      failure = this.#explain(error, result, account)
    }
    stopListening()

    const isDone = job.settle({
      result,
      failure: failure ?? (this.#scope.signal.aborted ? this.#findHalt() : undefined),
    })
    this.#failuresInARow = isDone ? 0 : this.#failuresInARow + 1
    if (isFatal || this.#failuresInARow >= MAX_FAILURES_IN_A_ROW)
      this.#halted ??= isFatal
        ? failure
        : `No more was started after ${MAX_FAILURES_IN_A_ROW} agents in a row had failed.`
    this.#budget.close(account)
  }

  #explain(error: unknown, result: SDKResultMessage | undefined, account: BudgetAccount): string | undefined {
    if (this.#scope.signal.aborted) return this.#findHalt()
    if (account.isOverBudget) return this.#overBudget()
    if (result?.subtype === 'error_max_turns')
      return `It was cut short by the limit of ${plural(this.#plan.maxTurns, 'turn')}. Raise --max-turns.`
    return head(errorMessage(error), MAX_QUOTED_CHARS)
  }

  #createHooks(job: ReviewJob, account: BudgetAccount): Options['hooks'] {
    const { maxTurns, config } = this.#plan
    let rounds = 0

    const record = async (input: HookInput): Promise<HookJSONOutput> => {
      await this.#audit.record(input, job.name)
      if (!this.#audit.failure) return {}
      this.#halted = this.#audit.failure
      this.#scope.abort()
      return { continue: false }
    }
    // A run that simply hit a limit would have spent its share and reported nothing.
    const afterCalls = async (input: HookInput): Promise<HookJSONOutput> => {
      if (job.isFinished?.()) return { continue: false }
      const resultChars = 'tool_calls' in input ? JSON.stringify(input.tool_calls).length : 0
      const isFull = account.promptTokens + resultChars / CHARS_PER_TOKEN > config.model.contextWindow * FULL_CONTEXT
      if (++rounds < maxTurns - 1 && !isFull && !this.#budget.isLow) return {}
      return { hookSpecificOutput: { hookEventName: 'PostToolBatch', additionalContext: WRAP_UP } }
    }
    const beforeEnd = async (input: HookInput): Promise<HookJSONOutput> => {
      const reason = 'stop_hook_active' in input && input.stop_hook_active ? undefined : job.objectToEnd?.()
      return reason ? { decision: 'block', reason } : {}
    }

    return {
      PostToolUse: [{ hooks: [record] }],
      PostToolUseFailure: [{ hooks: [record] }],
      PermissionDenied: [{ hooks: [record] }],
      PostToolBatch: [{ hooks: [afterCalls] }],
      Stop: [{ hooks: [beforeEnd] }],
    }
  }
}
