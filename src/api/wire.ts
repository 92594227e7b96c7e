// Inside the kernel every conversation has the form of the Messages API. Other protocols translate at the provider.
import type {
  BetaContentBlockParam,
  BetaMessage,
  BetaRawMessageStreamEvent,
  BetaToolResultBlockParam,
  BetaToolUseBlockParam,
} from './peer-types.js'

export type Block = BetaContentBlockParam
export type ToolUseBlock = BetaToolUseBlockParam
export type ToolResultBlock = BetaToolResultBlockParam
export type ToolContent = NonNullable<ToolResultBlock['content']>
export type Reply = BetaMessage
export type StreamEvent = BetaRawMessageStreamEvent

export interface Message {
  role: 'user' | 'assistant'
  content: Block[]
}

export type JsonSchema = Record<string, unknown>

/** A tool as the model sees it. */
export interface ToolSpec {
  readonly name: string
  readonly description: string
  readonly input_schema: JsonSchema
  readonly defer_loading?: boolean
}
