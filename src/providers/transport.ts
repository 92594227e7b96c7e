import { AgentKernelError } from '../api/errors.js'
import type { ModelSpec } from '../api/provider.js'
import type { Variables } from '../config/index.js'
import { LONGEST_TIMER_MS } from '../util/deadline.js'
import { claudeName } from './models.js'

export type Fetch = (url: string, init: RequestInit) => Promise<Response>

const DEFAULT_TIMEOUT_MS = 600_000
const DEFAULT_IDLE_TIMEOUT_MS = 300_000

/** How requests travel. */
export interface TransportOptions {
  /** Sent with every request, in place of any of ours with the same name. */
  headers?: Record<string, string>
  /** Used in place of the kept-alive connections and the proxy variables. */
  fetch?: Fetch
  /** The longest wait for the response's headers. By default `API_TIMEOUT_MS`, or 10 minutes. */
  timeoutMs?: number
  /** The longest silence in a stream. By default `CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS`, or 5 minutes. */
  idleTimeoutMs?: number
}

export interface ModelTransport {
  readonly headers: Readonly<Record<string, string>>
  /** From the user's `anthropic-beta` header: they are added to ours, not put in their place. */
  readonly betas: readonly string[]
  readonly fetch?: Fetch
  readonly timeoutMs: number
  readonly idleTimeoutMs: number
  readonly variables: Variables
  /** The id to send for a model, which the setting `modelOverrides` may have replaced. */
  modelId(model: ModelSpec): string
}

/** What a provider takes from the configuration around it. */
export interface ProviderContext {
  /** The environment holds a claude.ai login, which the user may expect to be used. */
  hasOAuthToken?: boolean
  readonly variables: Variables
  /** The query's model. On a server without Claude it is also what the aliases stand for. */
  readonly mainModel?: string
  readonly modelOverrides?: Readonly<Record<string, string>>
}

export function createLink(
  options: TransportOptions,
  { variables, modelOverrides = {} }: ProviderContext,
): ModelTransport {
  const timeoutMs = options.timeoutMs || variables.API_TIMEOUT_MS || DEFAULT_TIMEOUT_MS
  const idleTimeoutMs = options.idleTimeoutMs || variables.CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS || DEFAULT_IDLE_TIMEOUT_MS
  const given = Object.entries(options.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value] as const)
  const { 'anthropic-beta': betas, ...headers } = Object.fromEntries(given)
  return {
    headers,
    betas: betas?.match(/[^\s,]+/g) ?? [],
    fetch: options.fetch,
    timeoutMs: Math.min(timeoutMs, LONGEST_TIMER_MS),
    idleTimeoutMs: Math.min(idleTimeoutMs, LONGEST_TIMER_MS),
    variables,
    modelId: ({ id }) => findOverride(id, modelOverrides) ?? id,
  }
}

/** A key names a Claude model in any spelling: with or without its date, or as a cloud writes it. */
function findOverride(id: string, overrides: Readonly<Record<string, string>>): string | undefined {
  const keys = Object.keys(overrides)
  const isSameClaude = (key: string): boolean => claudeName(key) !== undefined && claudeName(key) === claudeName(id)
  const key = keys.find((each) => each === id) ?? keys.find(isSameClaude)
  return key && overrides[key]
}

/** A path under a base URL, whose query is kept. */
export function urlUnder(base: string, path: string): URL {
  const url = URL.canParse(base) ? new URL(base) : undefined
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    const shown = String(base).replace(/[^/]*@|\?.*/g, '')
    throw new AgentKernelError(
      'invalid_option',
      `The model's base URL "${shown}" is not an http:// or https:// address.`,
    )
  }
  url.pathname = url.pathname.replace(/\/+$/, '') + path
  return url
}

/** Without a password or a query, which may hold a key. */
export function shownUrl(url: URL): string {
  return url.origin + url.pathname
}

/** Everything in these credentials that a message must not show. */
export function collectSecrets({ headers }: ModelTransport, ...keys: (string | undefined)[]): string[] {
  const values = Object.entries(headers)
    .filter(([name]) => /auth|key|token|secret|cookie/.test(name))
    .map(([, value]) => value.replace(/^(Bearer|Basic) /i, ''))
  return [...keys, ...values].filter((secret) => secret !== undefined)
}
