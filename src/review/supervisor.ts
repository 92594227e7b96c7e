// Watches one run, steers it through hooks, and knows afterwards what it fell short of.
import { relative } from 'node:path'
import type { HookInput, HookJSONOutput, Options, SDKMessage, SDKResultMessage } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { STRUCTURED_OUTPUT } from '../loop/structured-output.js'
import { costOf } from '../util/pricing.js'
import { head, messageOf, plural } from '../util/text.js'
import type { AuditLog } from './audit.js'
import type { Checked } from './findings.js'
import { correctionOf, REPORT_NOW } from './prompt.js'
import { type Finding, reaches } from './report.js'

/** The rest of the budget is kept for the report. */
const SHARE_FOR_READING = 0.75
const MAX_QUOTED_CHARS = 1000

type Input<Event> = Extract<HookInput, { hook_event_name: Event }>

export interface Limits {
  maxTurns: number
  /** Absent if the model's price is unknown. */
  maxBudgetUsd?: number
}

export interface Brief extends Limits {
  root: string
  model: ModelSpec
  assignment: string
  agents: readonly string[]
  /** The files whose changes are in the prompt itself. */
  shown: readonly string[]
  audit: AuditLog
  check(findings: readonly Finding[]): Promise<Checked>
}

export class Supervisor {
  /** The latest, which stands if the run is cut short while the model corrects it. */
  answer: Checked | undefined
  readonly filesRead: Set<string>
  readonly #brief: Brief
  readonly #shortfalls = new Set<string>()
  readonly #replies = new Set<string>()
  readonly #costs = new Map<string, number>()
  readonly #rounds = new Map<string | undefined, number>()
  #hasSeenCode: boolean
  #result: SDKResultMessage | undefined

  constructor(brief: Brief) {
    this.#brief = brief
    this.filesRead = new Set(brief.shown)
    this.#hasSeenCode = brief.shown.length > 0
  }

  get turns(): number {
    return this.#result?.num_turns ?? this.#replies.size
  }

  get costUsd(): number | null {
    if (!this.#brief.model.price) return null
    return this.#result?.total_cost_usd ?? [...this.#costs.values()].reduce((sum, usd) => sum + usd, 0)
  }

  get hooks(): Options['hooks'] {
    const hooks = [(input: HookInput): Promise<HookJSONOutput> => this.#onHook(input)]
    const events = ['PostToolUse', 'PostToolUseFailure', 'PermissionDenied', 'PostToolBatch', 'Stop']
    return {
      PreToolUse: [{ matcher: 'Agent', hooks }],
      ...Object.fromEntries(events.map((name) => [name, [{ hooks }]])),
    }
  }

  see(message: SDKMessage): void {
    const { price } = this.#brief.model
    if (message.type === 'result') this.#result = message
    if (message.type !== 'assistant' || message.error) return
    if (!message.parent_tool_use_id) this.#replies.add(message.message.id)
    if (price) this.#costs.set(message.message.id, costOf(message.message.usage, price))
  }

  /** `failure` is what the query threw. */
  shortfalls(failure: unknown): string[] {
    const ending = this.#faultOfEnding(failure) ?? this.#faultOfAnswer()
    return [...new Set([...this.#shortfalls, ...(ending ? [ending] : [])])]
  }

  #faultOfEnding(failure: unknown): string | undefined {
    const result = this.#result
    if (result?.subtype === 'error_max_turns') return this.#outOf('turns')
    if (result?.subtype === 'error_max_budget_usd') return this.#outOf('money')
    if (result?.subtype === 'error_max_structured_output_retries')
      return "The model's findings kept missing the schema."
    if (failure) return messageOf(failure)
    if (this.answer) return undefined
    const said = result?.subtype === 'success' && head(result.result, MAX_QUOTED_CHARS)
    return `The model ended without giving its findings.${said ? ` It said: ${said}` : ''}`
  }

  #faultOfAnswer(): string | undefined {
    if (!this.#hasSeenCode) return 'The model answered without reading any code.'
    const [gravest] = this.answer?.unverified ?? []
    if (gravest && !reaches(this.answer?.findings ?? [], gravest.severity))
      return 'Its gravest finding is at a place that does not exist.'
    return undefined
  }

  #outOf(what: 'turns' | 'money'): string {
    const { maxTurns, maxBudgetUsd } = this.#brief
    return what === 'turns'
      ? `It was cut short by the limit of ${plural(maxTurns, 'turn')}. Raise --max-turns, or review less at once.`
      : `It was cut short by the budget of $${maxBudgetUsd}. Raise --max-budget-usd, or review less at once.`
  }

  async #onHook(input: HookInput): Promise<HookJSONOutput> {
    try {
      await this.#brief.audit.record(input)
    } catch (error) {
      this.#shortfalls.add(`The audit log cannot be written: ${messageOf(error)}`)
      return { continue: false }
    }
    switch (input.hook_event_name) {
      case 'PreToolUse':
        return this.#briefSubagent(input)
      case 'PostToolUse':
        return this.#noteSuccess(input)
      case 'PostToolUseFailure':
        if (input.tool_name === 'Agent' && !input.is_interrupt)
          this.#shortfalls.add(head(input.error, MAX_QUOTED_CHARS))
        return {}
      case 'PostToolBatch':
        return this.#watchLimits(input)
      case 'Stop': {
        const unverified = input.stop_hook_active ? [] : (this.answer?.unverified ?? [])
        return unverified.length > 0 ? { decision: 'block', reason: correctionOf(unverified) } : {}
      }
      default:
        return {}
    }
  }

  /** Only our subagents have a limit on turns. They run in the foreground, on the model whose price is known. */
  #briefSubagent({ tool_input }: Input<'PreToolUse'>): HookJSONOutput {
    const { agents, assignment } = this.#brief
    const { subagent_type = '', description, prompt } = tool_input as Record<string, string>
    if (!agents.includes(subagent_type))
      return { decision: 'block', reason: `subagent_type must be ${agents.join(' or ')}.` }
    const updatedInput = { subagent_type, description, prompt: `${assignment}\n\n${prompt}` }
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput } }
  }

  async #noteSuccess({ tool_name, tool_input, tool_response }: Input<'PostToolUse'>): Promise<HookJSONOutput> {
    const { root, check } = this.#brief
    if (tool_name === STRUCTURED_OUTPUT) this.answer = await check((tool_response as Checked).findings)
    if (tool_name === 'Read') this.filesRead.add(relative(root, (tool_input as { file_path: string }).file_path))
    this.#hasSeenCode ||=
      tool_name === 'Read' || (tool_name === 'Grep' && !!(tool_response as { content?: string }).content)
    return {}
  }

  /** A run that simply hit its limit would have spent everything and reported nothing. */
  #watchLimits({ agent_id, tool_calls }: Input<'PostToolBatch'>): HookJSONOutput {
    const { maxTurns, maxBudgetUsd = Infinity } = this.#brief
    const rounds = (this.#rounds.get(agent_id) ?? 0) + 1
    this.#rounds.set(agent_id, rounds)
    const isPoor = (this.costUsd ?? 0) >= maxBudgetUsd * SHARE_FOR_READING
    const isAnswer = tool_calls.some(({ tool_name }) => tool_name === STRUCTURED_OUTPUT)
    if (isAnswer || (!isPoor && rounds < maxTurns - 1)) return {}
    this.#shortfalls.add(this.#outOf(isPoor ? 'money' : 'turns'))
    return { hookSpecificOutput: { hookEventName: 'PostToolBatch', additionalContext: REPORT_NOW } }
  }
}
