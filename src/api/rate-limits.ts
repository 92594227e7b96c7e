import type { Envelope } from './envelope.js'

type LimitStatus = 'allowed' | 'allowed_warning' | 'rejected'

/** The state of a rate limit. Only `status` and `resetsAt`, in seconds since 1970, are reported. */
export type SDKRateLimitInfo = {
  status: LimitStatus
  resetsAt?: number
  rateLimitType?:
    | 'five_hour'
    | 'seven_day'
    | 'seven_day_opus'
    | 'seven_day_sonnet'
    | 'seven_day_overage_included'
    | 'overage'
  utilization?: number
  surpassedThreshold?: number
  overageStatus?: LimitStatus
  overageResetsAt?: number
  overageDisabledReason?:
    | 'overage_not_provisioned'
    | 'org_level_disabled'
    | 'org_level_disabled_until'
    | 'out_of_credits'
    | 'seat_tier_level_disabled'
    | 'member_level_disabled'
    | 'seat_tier_zero_credit_limit'
    | 'group_zero_credit_limit'
    | 'member_zero_credit_limit'
    | 'org_service_level_disabled'
    | 'no_limits_configured'
    | 'fetch_error'
    | 'unknown'
  isUsingOverage?: boolean
  overageInUse?: boolean
  errorCode?: 'credits_required'
}

/** A rate limit has outlasted the retries (`rejected`), or a later request has got through (`allowed`). */
export type SDKRateLimitEvent = Envelope & { type: 'rate_limit_event'; rate_limit_info: SDKRateLimitInfo }
