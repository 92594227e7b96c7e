const ERROR_TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  409: 'invalid_request_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  500: 'api_error',
  503: 'overloaded_error',
} as const

/** A refusal whose message is meant for the client. */
export class ApiError extends Error {
  readonly status: keyof typeof ERROR_TYPES
  readonly errorCode: string | undefined

  constructor(status: ApiError['status'], message: string, errorCode?: string) {
    super(message)
    this.status = status
    this.errorCode = errorCode
  }

  toJSON(): object {
    const details = this.errorCode && { details: { error_code: this.errorCode } }
    return { type: ERROR_TYPES[this.status], message: this.message, ...details }
  }
}

export function refuse(message: string, errorCode?: string): never {
  throw new ApiError(400, message, errorCode)
}
