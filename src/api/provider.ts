import type { EffortLevel, ModelInfo, ThinkingConfig } from './models.js'
import type { Message, StreamEvent, ToolSpec } from './wire.js'

/** A source of model replies. Retries, fallback, budgets and history are the kernel's business, not the provider's. */
export interface Provider {
  /** Shown in `modelUsage`, in traces and by `agent-kernel doctor`. */
  readonly name: string
  readonly features: ProviderFeatures
  /** Resolves an alias or an id; without a name, the default model. */
  model(name?: string): ModelSpec
  /** The models that a user can be offered. */
  models?(): ModelInfo[]
  /**
   * Makes one attempt, passing on each event in the form of the Messages API, and resolves at the end of the stream.
   * Rejects with a `ProviderError`, or with anything at all once `request.signal` has aborted.
   */
  stream(request: ModelRequest, onEvent: (event: StreamEvent) => void): Promise<void>
}

export interface ProviderFeatures {
  /** It takes `defer_loading` tools and `tool_reference` blocks. */
  readonly deferredTools: boolean
  /** Tool search is on unless the user turns it off. */
  readonly toolSearchByDefault: boolean
  /** It runs the `web_search` server tool. */
  readonly webSearch: boolean
}

export interface ModelSpec {
  /** The name to send. */
  readonly id: string
  readonly contextWindow: number
  readonly maxOutputTokens: number
  /** Absent when unknown, which is an error under a budget. */
  readonly price?: ModelPrice
}

/** Dollars per million tokens. */
export interface TokenRates {
  readonly input: number
  readonly output: number
  readonly cacheRead: number
  readonly cacheWrite5m: number
  readonly cacheWrite1h: number
}

export interface ModelPrice extends TokenRates {
  /** The rates for the whole of a request whose prompt is longer than this. */
  readonly longPrompt?: TokenRates & { readonly abovePromptTokens: number }
}

export interface ModelRequest {
  readonly model: ModelSpec
  /** The system prompt, in the parts that can be cached apart. */
  readonly system: readonly string[]
  readonly tools: readonly ToolSpec[]
  /**
   * When the same array comes again it has only grown, and the messages that were in it have not changed, so their
   * encoding can be kept. The same holds for `system` and `tools`, which never change at all.
   */
  readonly messages: readonly Message[]
  readonly maxTokens: number
  /** As the user gave it; the provider finds the nearest form that the model takes. */
  readonly thinking?: ThinkingConfig
  readonly effort?: EffortLevel
  /** The user's limit. `effort` is within it already; a model's default must be lowered to it too. */
  readonly maxEffort?: EffortLevel
  readonly betas?: readonly string[]
  /** Tokens that the model should plan to spend on the whole task. */
  readonly taskBudget?: number
  /** Tool search is on, so this request or a later one may have `defer_loading` tools. */
  readonly defersTools?: boolean
  /** Offers the `web_search` server tool. */
  readonly webSearch?: { readonly allowedDomains?: string[]; readonly blockedDomains?: string[] }
  /** False for a request whose prompt will not be sent again. */
  readonly cache: boolean
  /** The same for all requests of one query and its subagents, so that connections can be shared fairly. */
  readonly owner?: string
  /** Tells the user of a setting that could not be kept. */
  readonly warn?: (text: string) => void
  readonly signal: AbortSignal
}
