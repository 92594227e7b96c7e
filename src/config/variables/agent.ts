import * as v from 'valibot'
import { defineEntries } from '../entry.js'
import { count, text, toggle, tokens } from './schemas.js'

export const AGENT_VARIABLES = defineEntries(
  { reader: 'config', setBy: 'user' },
  {
    AGENT_KERNEL_MODEL: { schema: text, description: 'The main model.' },
    ANTHROPIC_MODEL: { schema: text, description: 'The main model.' },
    ANTHROPIC_API_KEY: { schema: text, description: 'The key.' },
    CLAUDE_CODE_MAX_RETRIES: { schema: count, description: 'How often a failed request is tried again.' },
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: { schema: tokens, description: 'The longest reply.' },
    DISABLE_AUTO_COMPACT: { schema: toggle, description: 'Never compact unasked.' },
    CLAUDE_CODE_AUTO_COMPACT_WINDOW: { schema: tokens, description: 'The window that compaction assumes.' },
    CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: { schema: count, description: 'Compact at this percentage of the window.' },
    CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: { schema: toggle, description: 'Send `session_state_changed` messages.' },
    CLAUDE_CODE_ENABLE_TASKS: { schema: toggle, description: 'Off: TodoWrite in place of the task tools.' },
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: { schema: toggle, description: 'Nothing runs in the background.' },
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: { schema: toggle, description: 'Put messages in spans.' },
    ENABLE_TOOL_SEARCH: {
      schema: v.pipe(text, v.transform(parseToolSearch)),
      description: 'Whether MCP tools are loaded on demand.',
    },
  },
)

const DEFAULT_AUTO_SEARCH_PERCENT = 10

/** The share of the context window that tools may take before they are loaded on demand. */
function parseToolSearch(value: string): number {
  const auto = /^auto(?::(\d+))?$/i.exec(value)
  if (auto) return Number(auto[1] ?? DEFAULT_AUTO_SEARCH_PERCENT) / 100
  return v.parse(toggle, value) ? 0 : Infinity
}
