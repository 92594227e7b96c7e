import { EFFORT_LEVELS } from '../../util/effort.js'
import { defineEntries, defineUnread } from '../entry.js'
import { choice, count, list, milliseconds, searchThreshold, text, toggle, tokens } from './schemas.js'

export const MODEL_VARIABLES = defineEntries(
  { reader: 'config', setBy: 'anyone' },
  {
    ANTHROPIC_MODEL: { schema: text, description: 'The model of a query that names none.' },
    ANTHROPIC_DEFAULT_OPUS_MODEL: { schema: text, reader: 'providers', description: 'What `opus` stands for.' },
    ANTHROPIC_DEFAULT_SONNET_MODEL: { schema: text, reader: 'providers', description: 'What `sonnet` stands for.' },
    ANTHROPIC_DEFAULT_HAIKU_MODEL: { schema: text, reader: 'providers', description: 'What `haiku` stands for.' },
    ANTHROPIC_DEFAULT_FABLE_MODEL: {
      schema: text,
      reader: 'providers',
      setBy: 'user',
      description: 'What `fable` stands for.',
    },
    CLAUDE_CODE_SUBAGENT_MODEL: {
      schema: text,
      description: 'The model of a subagent whose call and definition name none.',
    },
    CLAUDE_CODE_EFFORT_LEVEL: {
      schema: choice([...EFFORT_LEVELS, 'auto']),
      description: "The effort of every agent, over the option and the setting. `auto` is the model's own.",
    },
    MAX_THINKING_TOKENS: {
      schema: tokens,
      description: 'The thinking budget, over the options, unless they turn thinking off. `0` turns it off.',
    },
    CLAUDE_CODE_MAX_OUTPUT_TOKENS: { schema: tokens, strict: true, description: 'The longest reply.' },
    ANTHROPIC_BETAS: {
      schema: list,
      setBy: 'user',
      description: "Beta features, parted by commas, besides the option's.",
    },
    CLAUDE_CODE_MAX_RETRIES: { schema: count, setBy: 'user', description: 'Retries of a request. Default: 10.' },
    DISABLE_AUTO_COMPACT: { schema: toggle, description: 'Compacts only when told to.' },
    CLAUDE_CODE_AUTO_COMPACT_WINDOW: {
      schema: tokens,
      setBy: 'user',
      description: 'The size that compaction takes the context window to have.',
    },
    CLAUDE_AUTOCOMPACT_PCT_OVERRIDE: { schema: count, description: 'Compacts at this percentage of the window.' },
  },
)

export const TOOL_VARIABLES = defineEntries(
  { reader: 'tools', setBy: 'anyone' },
  {
    BASH_DEFAULT_TIMEOUT_MS: {
      schema: milliseconds,
      description: 'The time limit of a command whose call names none. Default: 2 minutes.',
    },
    BASH_MAX_TIMEOUT_MS: {
      schema: milliseconds,
      description: 'The longest that a call may name. Default: 10 minutes, or the default limit if that is longer.',
    },
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: {
      schema: toggle,
      description: 'No command or subagent runs in the background.',
    },
    CLAUDE_CODE_ENABLE_TASKS: {
      schema: toggle,
      reader: 'agent',
      description: '`0` offers TodoWrite in place of the task tools.',
    },
    ENABLE_TOOL_SEARCH: {
      schema: searchThreshold,
      reader: 'agent',
      description:
        'Whether MCP tools are loaded on demand. `auto:N`: once they would take N% of the window (`auto`: 10%).',
    },
    MCP_TIMEOUT: { schema: milliseconds, reader: 'mcp', description: 'How long a server may take to start.' },
    MCP_TOOL_TIMEOUT: { schema: milliseconds, reader: 'mcp', description: "How long a server's tool may run." },
  },
)

export const PROGRAM_VARIABLES = defineEntries(
  { reader: 'cli', setBy: 'user' },
  {
    HOME: { schema: text, reader: 'config', description: "The user's home folder." },
    CLAUDE_CONFIG_DIR: {
      schema: text,
      reader: 'config',
      description: "The folder of the user's settings and sessions. Default: `~/.claude`.",
    },
    AGENT_KERNEL_POLICY_DIR: {
      schema: text,
      reader: 'config',
      description: "A folder of [policy files](settings.md#machine-wide-policy), read beside the machine's own.",
    },
    CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: {
      schema: toggle,
      reader: 'agent',
      description: 'Also yields `session_state_changed` messages.',
    },
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: {
      schema: toggle,
      reader: 'agent',
      description: 'Puts the text of messages in [spans](deploying.md#tracing).',
    },
    CLAUDE_CODE_ENABLE_SDK_FILE_CHECKPOINTING: {
      schema: toggle,
      description: '`enableFileCheckpointing`, for the command line.',
    },
    CLAUDE_CODE_QUESTION_PREVIEW_FORMAT: {
      schema: choice(['markdown', 'html']),
      description: 'The `previewFormat` of `toolConfig`, for the command line.',
    },
    CLAUDE_CODE_SDK_READS_SESSION_STATE: {
      schema: toggle,
      description: "Set by a client of the command line that wants the session's state for itself.",
    },
    CLAUDE_ENV_FILE: {
      schema: text,
      reader: 'agent',
      description: 'A script on the host whose variables, functions and aliases Bash gets.',
    },
    AGENT_KERNEL_DATABASE_URL: { schema: text, description: 'The database of `agent-kernel worker` and `serve`.' },
    AGENT_KERNEL_SERVE_KEY: { schema: text, description: 'The key that clients of `agent-kernel serve` send.' },
  },
)

export const GITHUB_VARIABLES = defineEntries(
  { reader: 'review', setBy: 'user' },
  {
    GITHUB_TOKEN: { schema: text, description: 'The token with which a review is posted.' },
    GITHUB_REPOSITORY: { schema: text, description: 'As `owner/name`.' },
    GITHUB_EVENT_PATH: { schema: text, description: 'The file of the event that names the pull request.' },
    GITHUB_API_URL: { schema: text, description: 'Default: `https://api.github.com`.' },
    AGENT_KERNEL_GITHUB_LOGIN: { schema: text, description: 'The account that the token posts as.' },
  },
)

export const UNSUPPORTED_VARIABLES = defineUnread('unsupported', 'anyone', [
  [['ANTHROPIC_SMALL_FAST_MODEL'], "Side requests go to the agent's own model."],
  [
    ['BASH_MAX_OUTPUT_LENGTH', 'MAX_MCP_OUTPUT_TOKENS', 'CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS'],
    "The size of a tool's result follows the context window.",
  ],
  [['CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR'], "The shell's folder carries over from one command to the next."],
  [['CLAUDE_CODE_SHELL', 'CLAUDE_CODE_SHELL_PREFIX'], 'Commands run in bash. To wrap them, use the `host` option.'],
  [['CLAUDE_CODE_DISABLE_CLAUDE_MDS'], 'Use `claudeMdExcludes` or `settingSources`.'],
  [['CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD'], 'Instructions are not loaded from additional directories.'],
  [
    ['CLAUDE_CODE_DISABLE_THINKING', 'CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING', 'DISABLE_INTERLEAVED_THINKING'],
    'Use the `thinking` option.',
  ],
  [['DISABLE_COMPACT'], 'Use `DISABLE_AUTO_COMPACT`.'],
  [
    ['DISABLE_PROMPT_CACHING_OPUS', 'DISABLE_PROMPT_CACHING_SONNET', 'DISABLE_PROMPT_CACHING_HAIKU'],
    '`DISABLE_PROMPT_CACHING` turns the cache off for every model.',
  ],
  [
    ['CLAUDE_CODE_EXTRA_BODY', 'CLAUDE_CODE_CLIENT_CERT', 'CLAUDE_CODE_CLIENT_KEY'],
    'Give a provider a `fetch` of your own.',
  ],
  [['CLAUDE_CODE_USE_MANTLE', 'ANTHROPIC_BEDROCK_MANTLE_BASE_URL'], 'Use `CLAUDE_CODE_USE_BEDROCK`.'],
  [['CLAUDE_CODE_ENABLE_TELEMETRY'], 'Spans go to the OpenTelemetry tracer that your program registers.'],
])
