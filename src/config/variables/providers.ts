import { defineEntries } from '../entry.js'
import { choice, headers, milliseconds, price, text, toggle, tokens } from './schemas.js'

export const PROTOCOLS = ['openai-compatible', 'anthropic-compatible'] as const
export const OPENAI_APIS = ['chat', 'responses'] as const

export const ANTHROPIC_VARIABLES = defineEntries(
  { reader: 'providers', setBy: 'user' },
  {
    ANTHROPIC_API_KEY: { schema: text, secret: true, description: 'Sent as `x-api-key`.' },
    ANTHROPIC_AUTH_TOKEN: { schema: text, secret: true, description: 'Sent as a bearer token.' },
    ANTHROPIC_BASE_URL: { schema: text, description: "A gateway's address." },
    ANTHROPIC_CUSTOM_HEADERS: {
      schema: headers,
      secret: true,
      strict: true,
      description: 'Headers for every request, on the clouds too: one `Name: value` a line.',
    },
    AGENT_KERNEL_PROFILE: {
      schema: choice(['claude', 'plain']),
      strict: true,
      description:
        "`claude` or `plain`. By default a gateway's model that is not Claude is treated as a compatible server's.",
    },
    CLAUDE_CODE_API_KEY_HELPER_TTL_MS: {
      schema: milliseconds,
      description: 'How long the key from `apiKeyHelper` is used. Default: 5 minutes.',
    },
    DISABLE_PROMPT_CACHING: { schema: toggle, description: 'Sends no cache marks.' },
    CLAUDE_CODE_OAUTH_TOKEN: {
      schema: text,
      reader: 'unsupported',
      secret: true,
      description: 'It is a claude.ai login. Sign in with an API key or through a cloud.',
    },
  },
)

/** These are its own, so that a key meant for Anthropic never goes to another server. */
export const COMPATIBLE_VARIABLES = defineEntries(
  { reader: 'providers', setBy: 'user' },
  {
    AGENT_KERNEL_PROVIDER: {
      schema: choice(PROTOCOLS),
      strict: true,
      description: '`openai-compatible` or `anthropic-compatible`.',
    },
    AGENT_KERNEL_BASE_URL: {
      schema: text,
      description: 'The address before `/chat/completions`, or before `/v1/messages`.',
    },
    AGENT_KERNEL_OPENAI_API: {
      schema: choice(OPENAI_APIS),
      strict: true,
      description: '`chat` or `responses`. By default the one that the server needs.',
    },
    AGENT_KERNEL_MODEL: { schema: text, description: "The server's name for the model. It beats `ANTHROPIC_MODEL`." },
    AGENT_KERNEL_API_KEY: { schema: text, secret: true, description: 'The key, if the server wants one.' },
    AGENT_KERNEL_HEADERS: {
      schema: headers,
      secret: true,
      strict: true,
      description: 'Headers for every request: one `Name: value` a line.',
    },
    AGENT_KERNEL_CONTEXT_WINDOW: {
      schema: tokens,
      strict: true,
      description: 'In tokens, 8,000 or more. Default: 128,000.',
    },
    AGENT_KERNEL_PRICE: {
      schema: price,
      strict: true,
      description: '`input,output[,cacheRead]` in dollars per million tokens.',
    },
  },
)

export const CONNECTION_VARIABLES = defineEntries(
  { reader: 'util', setBy: 'user' },
  {
    API_TIMEOUT_MS: {
      schema: milliseconds,
      reader: 'providers',
      description: "The longest wait for a response's headers. Default: 10 minutes.",
    },
    CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS: {
      schema: milliseconds,
      reader: 'providers',
      description: 'The longest silence in a stream. Default: 5 minutes.',
    },
    HTTPS_PROXY: { schema: text, description: 'The proxy for `https://` addresses.' },
    https_proxy: { schema: text, description: 'The proxy for `https://` addresses.' },
    HTTP_PROXY: { schema: text, description: 'The proxy for `http://` addresses.' },
    http_proxy: { schema: text, description: 'The proxy for `http://` addresses.' },
    NO_PROXY: { schema: text, description: 'Hosts that are reached without a proxy.' },
    no_proxy: { schema: text, description: 'Hosts that are reached without a proxy.' },
  },
)
