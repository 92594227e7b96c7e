// The types of features that are ignored or refused. They are declared so that a program which names them still compiles.

import type { ModelUsage } from './models.js'

/** A dialog for `onUserDialog` to show. Never asked for. */
export type UserDialogRequest = {
  dialogKind: string
  payload: Record<string, unknown>
  toolUseID?: string
}

/** How a dialog was closed. */
export type UserDialogResult = { behavior: 'completed'; result: unknown } | { behavior: 'cancelled' }

/** Shows a dialog. Never called. */
export type OnUserDialog = (
  request: UserDialogRequest,
  options: { signal: AbortSignal; requestId: string },
) => Promise<UserDialogResult | null>

type PlanWindow = { utilization: number | null; utilization_precise?: number | null; resets_at: string | null }

type PlanWindowName = 'five_hour' | 'seven_day' | 'seven_day_oauth_apps' | 'seven_day_opus' | 'seven_day_sonnet'

type PlanLimits = Partial<Record<PlanWindowName, PlanWindow | null>> & {
  model_scoped?: (PlanWindow & { display_name: string })[]
  extra_usage?: {
    is_enabled: boolean
    monthly_limit: number | null
    used_credits: number | null
    utilization: number | null
    currency?: string | null
  } | null
}

type PlanHabits = Record<'agents' | 'skills' | 'plugins' | 'mcp_servers', { name: string; pct: number }[]> & {
  request_count: number
  session_count: number
  behaviors: {
    key:
      | 'cache_miss'
      | 'long_context'
      | 'subagent_heavy'
      | 'high_parallel'
      | 'cron'
      | 'max_effort'
      | 'workflow'
      | 'always_on_context'
      | 'large_tool_results'
    pct: number
    count: number
  }[]
}

/** A report on a claude.ai plan's usage. The method that would return it is refused. */
export type SDKControlGetUsageResponse = {
  session: {
    total_cost_usd: number
    total_api_duration_ms: number
    total_duration_ms: number
    total_lines_added: number
    total_lines_removed: number
    model_usage: Record<string, ModelUsage>
  }
  subscription_type: string | null
  rate_limits_available: boolean
  rate_limits: PlanLimits | null
  behaviors: { day: PlanHabits; week: PlanHabits } | null
}
