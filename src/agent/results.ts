// The `result` message, which ends each turn.
import type { SDKResultError, SDKResultMessage, SDKResultSuccess } from '../api/index.js'
import { emptyUsage } from '../loop/model/usage.js'
import { describeFailure, type TurnOutcome } from '../loop/outcome.js'
import type { Turn } from '../loop/turn.js'
import type { MessageDraft } from '../ports/emit.js'

type OutcomeFields = Pick<SDKResultMessage, 'is_error' | 'terminal_reason'> &
  (
    | Pick<SDKResultSuccess, 'subtype' | 'result' | 'structured_output' | 'deferred_tool_use' | 'api_error_status'>
    | Pick<SDKResultError, 'subtype' | 'errors'>
  )

export type ResultDraft = Extract<MessageDraft, { type: 'result' }>

/** Takes the run's denials, so that each is reported once. */
export function createResultMessage(turn: Turn, outcome: TurnOutcome, apiMsBefore: number): ResultDraft {
  const { ledger, denials } = turn.agent.run
  const { totals } = ledger
  return {
    type: 'result',
    ...describeOutcome(turn, outcome),
    num_turns: turn.replies,
    stop_reason: turn.stopReason,
    duration_ms: Math.round(performance.now() - turn.startedAt),
    duration_api_ms: Math.max(0, Math.round(totals.apiMs - apiMsBefore)),
    total_cost_usd: totals.costUsd,
    usage: turn.usage,
    modelUsage: totals.byModel,
    permission_denials: denials.splice(0),
  }
}

/** For a query that ends before its first turn. */
export function createStartFailure(reason: string): ResultDraft {
  const nothing = { num_turns: 0, stop_reason: null, duration_ms: 0, duration_api_ms: 0, total_cost_usd: 0 }
  const fields = failure('error_during_execution', 'turn_setup_failed', reason)
  return { type: 'result', ...fields, ...nothing, usage: emptyUsage(), modelUsage: {}, permission_denials: [] }
}

function describeOutcome({ agent, lastText }: Turn, outcome: TurnOutcome): OutcomeFields {
  const success = { subtype: 'success', is_error: false } as const
  switch (outcome.kind) {
    case 'done': {
      const structured = outcome.structured !== undefined && { structured_output: outcome.structured }
      return { terminal_reason: 'completed', result: outcome.text, ...success, ...structured }
    }
    case 'stopped':
      return { ...success, terminal_reason: outcome.reason, result: outcome.text }
    case 'deferred':
      return { ...success, terminal_reason: 'tool_deferred', result: lastText, deferred_tool_use: outcome.call }
    case 'failed':
      return {
        ...success,
        is_error: true,
        terminal_reason: outcome.reason,
        result: describeFailure(outcome),
        api_error_status: outcome.status ?? null,
      }
    case 'interrupted':
      return failure('error_during_execution', outcome.reason, 'The turn was interrupted.')
    case 'max_turns':
      return failure(
        'error_max_turns',
        'max_turns',
        `Reached maximum number of turns (${agent.maxTurns}). Raise maxTurns, or resume the session.`,
      )
    case 'over_budget':
      return failure(
        'error_max_budget_usd',
        'budget_exhausted',
        `Reached maximum budget ($${agent.run.ledger.budgetUsd}). Raise maxBudgetUsd, or resume the session.`,
      )
    case 'schema_failures':
      return failure(
        'error_max_structured_output_retries',
        'structured_output_retry_exhausted',
        `The model's answers kept missing the schema of outputFormat. It was last told: ${outcome.lastError}`,
      )
  }
}

function failure(
  subtype: SDKResultError['subtype'],
  terminal_reason: OutcomeFields['terminal_reason'],
  reason: string,
): OutcomeFields {
  return { subtype, is_error: true, terminal_reason, errors: [reason] }
}
