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

/** Every error that the kernel throws. `code` is stable; the message says what to do. */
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
