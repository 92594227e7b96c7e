// The types that the public API takes from optional peers. In the built package each is that of the user's own copy,
// so that values pass between the two libraries, or a bundled one if the user has none: see scripts/build-types.mjs.
export type {
  BetaContentBlockParam,
  BetaMessage,
  BetaRawMessageStreamEvent,
  BetaToolResultBlockParam,
  BetaToolUseBlockParam,
  BetaUsage,
} from '@anthropic-ai/sdk/resources/beta/messages/messages.js'
export type { MessageParam } from '@anthropic-ai/sdk/resources/messages/messages.js'
export type { CallToolResult, ElicitResult, McpServer, ToolAnnotations } from '@modelcontextprotocol/server'
