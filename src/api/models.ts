import type { BetaUsage } from './peer-types.js'

/** How much work the model puts into a reply. */
export type EffortLevel = 'low' | 'medium' | 'high' | 'xhigh' | 'max'

/** Whether thinking blocks come back with a summary, or without text. */
export type ThinkingDisplay = 'summarized' | 'omitted'

/** The model decides when to think, and for how long. */
export type ThinkingAdaptive = { type: 'adaptive'; display?: ThinkingDisplay }

/** The model thinks within a budget of tokens. */
export type ThinkingEnabled = { type: 'enabled'; budgetTokens?: number; display?: ThinkingDisplay }

/** The model answers without thinking first. */
export type ThinkingDisabled = { type: 'disabled' }

/** How the model thinks before it answers. */
export type ThinkingConfig = ThinkingAdaptive | ThinkingEnabled | ThinkingDisabled

/** A beta feature of the Messages API that a query may turn on. */
export type SdkBeta = 'context-1m-2025-08-07'

/** A model that can be chosen, and what it can do. */
export type ModelInfo = {
  /** What to pass as `model`: an alias or an id. */
  value: string
  /** The id that `value` stands for. */
  resolvedModel?: string
  displayName: string
  description: string
  supportsEffort?: boolean
  supportedEffortLevels?: EffortLevel[]
  supportsAdaptiveThinking?: boolean
  supportsFastMode?: boolean
  supportsAutoMode?: boolean
}

/** What one model used and cost, over all of a query's requests. */
export type ModelUsage = {
  inputTokens: number
  outputTokens: number
  thinkingTokens?: number
  cacheReadInputTokens: number
  cacheCreationInputTokens: number
  cacheCreationEphemeral5mInputTokens?: number
  cacheCreationEphemeral1hInputTokens?: number
  webSearchRequests: number
  /** An estimate from the price table, not a bill. */
  costUSD: number
  costBasis?: 'list' | 'managed' | 'unknown'
  contextWindow: number
  maxOutputTokens: number
  canonicalModel?: string
  provider?: string
}

/** The Messages API's usage, with every count filled in. */
export type NonNullableUsage = {
  [Field in keyof BetaUsage]: Field extends 'fallback_credit' ? BetaUsage[Field] : NonNullable<BetaUsage[Field]>
}

/** The answer of `matchDeniedModels`. `denied` has one flag for each model, in the order given. */
export type DeniedModelsMatch = {
  denied: boolean[]
  warnings: string[]
}

/** Where the API key came from. */
export type ApiKeySource =
  | 'ANTHROPIC_API_KEY'
  | 'apiKeyHelper'
  | '/login managed key'
  | 'none'
  | 'user'
  | 'project'
  | 'org'
  | 'temporary'
  | 'oauth'

/** How the model is reached. The fields that describe a claude.ai login are never set. */
export type AccountInfo = {
  apiProvider?:
    | 'firstParty'
    | 'bedrock'
    | 'vertex'
    | 'foundry'
    | 'anthropicAws'
    | 'anthropicGoogleCloud'
    | 'mantle'
    | 'gateway'
  apiKeySource?: string
  tokenSource?: string
  email?: string
  organization?: string
  subscriptionType?: string
}

/** Whether the model's fast mode is in use. */
export type FastModeState = 'off' | 'cooldown' | 'on'

/** Why fast mode is not in use. */
export type FastModeDisabledReason =
  | 'free'
  | 'preference'
  | 'extra_usage_disabled'
  | 'network_error'
  | 'unknown'
  | 'not_first_party'
  | 'disabled_by_env'
  | 'model_not_allowed'
  | 'sdk_opt_in_required'
  | 'pending'

/** The kind of failure behind a request to the model. */
export type SDKAssistantMessageError =
  | 'authentication_failed'
  | 'oauth_org_not_allowed'
  | 'account_on_hold'
  | 'verification_required'
  | 'billing_error'
  | 'rate_limit'
  | 'overloaded'
  | 'invalid_request'
  | 'model_not_found'
  | 'server_error'
  | 'unknown'
  | 'max_output_tokens'
  | 'cloud_credential_error'
