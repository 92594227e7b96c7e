/**
 * Why something failed.
 *
 * - `aborted`: the query's `abortController`.
 * - `invalid_option`, `invalid_argument`: the message names the value and what it must be.
 * - `unsupported`: a feature that this library lacks, or a sandbox that cannot be enforced.
 * - `missing_peer`: an optional package is missing or too old. The message has the command that installs it.
 * - `cwd_not_found`: `cwd` is not a folder.
 * - `session_not_found`, `session_exists`: the value of `resume`, `resumeSessionAt` or `sessionId`.
 * - `store_failed`, `host_failed`, `provider_failed`, `mcp_failed`: that part failed, and was needed.
 * - `process_failed`: the process from `spawnClaudeCodeProcess` did not start, or ended too early.
 * - `input_failed`: the prompt's iterable threw, which is the `cause`, or yielded something that is not a message.
 * - `query_ended`: a method that changes the query was called too late.
 * - `run_failed`: the query's last result has `is_error`.
 */
export type AgentKernelErrorCode =
  | 'aborted'
  | 'invalid_option'
  | 'invalid_argument'
  | 'unsupported'
  | 'missing_peer'
  | 'cwd_not_found'
  | 'session_not_found'
  | 'session_exists'
  | 'store_failed'
  | 'host_failed'
  | 'provider_failed'
  | 'mcp_failed'
  | 'process_failed'
  | 'input_failed'
  | 'query_ended'
  | 'run_failed'

/**
 * Every error that the kernel throws. `code` is stable; the message says what to do. `query()` itself throws only for a
 * malformed option or a controller that is already aborted.
 *
 * For programs that match on text, errors and results keep these phrases: `Invalid API key`, `Not logged in`,
 * `Credit balance is too low`, `Prompt is too long`, `API Error: <status>`, `Reached maximum number of turns`,
 * `Reached maximum budget`, `No conversation found with session ID`, `No message found with message.uuid`,
 * `is already in use` and `blocked by a PreModelSwitch hook`.
 */
export class AgentKernelError extends Error {
  override name = 'AgentKernelError'
  readonly code: AgentKernelErrorCode

  constructor(code: AgentKernelErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Thrown by a query whose `abortController` was aborted. */
export class AbortError extends AgentKernelError {
  override name = 'AbortError'

  constructor(message = 'The query was aborted.', options?: ErrorOptions) {
    super('aborted', message, options)
  }
}

/** Why a model request failed, in the terms that decide what the loop does next. */
export type ProviderFault =
  | 'connection' // No answer, or a stream that was cut, stalled or malformed.
  | 'rate_limit'
  | 'overloaded'
  | 'server'
  | 'authentication'
  | 'billing'
  | 'model_not_found'
  | 'too_long' // The history is compacted and sent again.
  | 'bad_media' // It is sent again with fewer images and documents.
  | 'stale_thinking' // Thinking is dropped from the history.
  | 'invalid_request'

const TRANSIENT: readonly ProviderFault[] = ['connection', 'rate_limit', 'overloaded', 'server']

export interface ProviderErrorOptions extends ErrorOptions {
  status?: number
  retryAfterMs?: number
  /** By default, true for the faults that pass by themselves. */
  retryable?: boolean
}

/** A failed attempt to get a reply from a model. */
export class ProviderError extends AgentKernelError {
  override name = 'ProviderError'
  readonly fault: ProviderFault
  readonly status: number | undefined
  readonly retryAfterMs: number | undefined
  readonly retryable: boolean

  constructor(fault: ProviderFault, message: string, options: ProviderErrorOptions = {}) {
    super('provider_failed', message, options)
    this.fault = fault
    this.status = options.status
    this.retryAfterMs = options.retryAfterMs
    this.retryable = options.retryable ?? TRANSIENT.includes(fault)
  }
}
