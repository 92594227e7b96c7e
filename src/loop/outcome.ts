import type { SDKAssistantMessageError, SDKDeferredToolUse, TerminalReason } from '../api/index.js'
import type { ToolUseBlock } from '../api/wire.js'
import { ToolError } from '../ports/tool.js'

/** Every way in which a turn can end. */
export type TurnOutcome =
  | TurnSuccess
  | { kind: 'stopped'; text: string; reason: 'hook_stopped' | 'stop_hook_prevented' | 'background_requested' }
  | { kind: 'deferred'; call: SDKDeferredToolUse }
  | { kind: 'interrupted'; reason: 'aborted_streaming' | 'aborted_tools' }
  | { kind: 'max_turns' }
  | { kind: 'over_budget' }
  | { kind: 'schema_failures'; lastError: string }
  | TurnFailure

export interface TurnSuccess {
  kind: 'done'
  text: string
  structured?: unknown
}

export interface TurnFailure {
  kind: 'failed'
  error: SDKAssistantMessageError
  message: string
  status?: number
  reason: TerminalReason
}

/** The message for the program, after the words by which programs written for the reference know the fault. */
export function describeFailure({ error, message, status, reason }: TurnFailure): string {
  if (reason === 'prompt_too_long') return `Prompt is too long. ${message}`
  if (reason !== 'api_error') return message
  if (error === 'billing_error' && /credit balance/i.test(message)) return `Credit balance is too low. ${message}`
  if (error === 'authentication_failed' && status === 401) return `Invalid API key. ${message}`
  if (error === 'authentication_failed' && status === undefined) return `Not logged in. ${message}`
  return status === undefined ? `API Error: ${message}` : `API Error: ${status} ${message}`
}

/** How one tool call ended. A deferred call has no result yet. */
export interface ToolCallResult {
  call: ToolUseBlock
  output: unknown
  isError: boolean
}

/** Thrown by a tool whose failure also ends the turn, as when the user or a hook has stopped a subagent. */
export class EndTurnError extends ToolError {
  readonly outcome: TurnOutcome

  constructor(message: string, outcome: TurnOutcome) {
    super(message)
    this.outcome = outcome
  }
}
