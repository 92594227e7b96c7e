// The one table of Claude models. Prices are list prices in dollars per million tokens.
import type { EffortLevel } from '../api/models.js'
import type { ModelPrice, ModelRequest, TokenRates } from '../api/provider.js'

export interface ClaudeModel {
  readonly contextWindow: number
  /** The `max_tokens` of a request, which for older models is less than the most that they take. */
  readonly maxOutputTokens: number
  /** The most that it takes. */
  readonly outputLimit: number
  readonly price?: ModelPrice
  /** Absent if it cannot think. */
  readonly thinking?: 'adaptive' | 'budget'
  /** What it says between tool calls comes in thinking blocks, which are empty unless `display` asks for it. */
  readonly hasUpdates?: boolean
  /** The type of `thinking` that turns it off, if there is one. */
  readonly thinkingOff?: 'disabled' | 'between_tools'
  /** It refuses to turn thinking off at an effort above `high`. */
  readonly thinksAtTopEfforts?: boolean
  readonly efforts: readonly EffortLevel[]
  readonly defaultEffort?: EffortLevel
  /** All of this is a guess, which a refusal may correct. */
  readonly isUnlisted?: boolean
}

/** A request, with what is known of its model. */
export interface ClaudeRequest extends ModelRequest {
  readonly traits: ClaudeModel
}

export const ALIASES = {
  opus: 'claude-opus-5-6',
  sonnet: 'claude-sonnet-5-6',
  haiku: 'claude-haiku-5-5',
  fable: 'claude-fable-5-2',
} as const

export type Alias = keyof typeof ALIASES

export const DEFAULT_ALIAS: Alias = 'opus'
export const LONG_WINDOW = 1_000_000

export function rates(input: number, output: number, cacheRead: number): TokenRates {
  return { input, output, cacheRead, cacheWrite5m: input * 1.25, cacheWrite1h: input * 2 }
}

const BUDGETED: ClaudeModel = {
  contextWindow: 200_000,
  maxOutputTokens: 32_000,
  outputLimit: 64_000,
  thinking: 'budget',
  thinkingOff: 'disabled',
  efforts: [],
}

const FIRST_ADAPTIVE: ClaudeModel = {
  ...BUDGETED,
  outputLimit: 128_000,
  thinking: 'adaptive',
  efforts: ['low', 'medium', 'high', 'max'],
  defaultEffort: 'high',
}

const ADAPTIVE: ClaudeModel = {
  ...FIRST_ADAPTIVE,
  contextWindow: LONG_WINDOW,
  maxOutputTokens: 64_000,
  efforts: ['low', 'medium', 'high', 'xhigh', 'max'],
}

const ALWAYS_THINKING: ClaudeModel = {
  ...ADAPTIVE,
  maxOutputTokens: 128_000,
  hasUpdates: true,
  thinkingOff: undefined,
  thinksAtTopEfforts: true,
  defaultEffort: 'medium',
}

const FABLE: ClaudeModel = { ...ALWAYS_THINKING, defaultEffort: 'high' }
const SONNET_4: ClaudeModel = { ...BUDGETED, price: rates(3, 15, 0.3) }
const OPUS_4: ClaudeModel = { ...BUDGETED, outputLimit: 32_000, price: rates(15, 75, 1.5) }
const OPUS_RATES = rates(5, 25, 0.5)

const MODELS: Readonly<Record<string, ClaudeModel>> = {
  'claude-haiku-4-5': { ...BUDGETED, price: rates(1, 5, 0.1) },
  'claude-haiku-5-5': {
    ...ALWAYS_THINKING,
    thinkingOff: 'disabled',
    price: { ...rates(0.1, 0.5, 0.01), longPrompt: { ...rates(0.5, 2.5, 0.05), abovePromptTokens: 100_000 } },
  },
  'claude-sonnet-4': SONNET_4,
  'claude-sonnet-4-0': SONNET_4,
  'claude-sonnet-4-5': SONNET_4,
  'claude-sonnet-4-6': { ...FIRST_ADAPTIVE, price: rates(3, 15, 0.3) },
  'claude-sonnet-5': { ...ADAPTIVE, price: rates(2, 10, 0.2) },
  'claude-sonnet-5-5': { ...ALWAYS_THINKING, thinkingOff: 'between_tools', price: rates(2, 10, 0.1) },
  'claude-sonnet-5-6': { ...ALWAYS_THINKING, price: rates(2, 10, 0.1) },
  'claude-opus-4': OPUS_4,
  'claude-opus-4-0': OPUS_4,
  'claude-opus-4-1': OPUS_4,
  'claude-opus-4-5': { ...BUDGETED, efforts: ['low', 'medium', 'high'], defaultEffort: 'high', price: OPUS_RATES },
  'claude-opus-4-6': { ...FIRST_ADAPTIVE, maxOutputTokens: 64_000, price: OPUS_RATES },
  'claude-opus-4-7': { ...ADAPTIVE, defaultEffort: 'xhigh', price: OPUS_RATES },
  'claude-opus-4-8': { ...ADAPTIVE, price: OPUS_RATES },
  'claude-opus-5': { ...ADAPTIVE, thinksAtTopEfforts: true, price: OPUS_RATES },
  'claude-opus-5-5': { ...ALWAYS_THINKING, price: rates(4, 20, 0.2) },
  'claude-opus-5-6': { ...ALWAYS_THINKING, price: rates(4, 20, 0.2) },
  'claude-fable-5': { ...FABLE, price: rates(10, 50, 1) },
  'claude-fable-5-1': { ...FABLE, price: rates(10, 50, 0.25) },
  'claude-fable-5-2': { ...ALWAYS_THINKING, price: rates(8, 40, 0.2) },
  'claude-mythos-5': { ...FABLE, price: rates(10, 50, 1) },
  'claude-mythos-5-1': { ...FABLE, price: rates(10, 50, 0.25) },
  'claude-mythos-5-2': FABLE,
}

/** A model newer than this table, or one under a name of the user's own. It is taken for one of the newest. */
const UNLISTED: ClaudeModel = {
  contextWindow: LONG_WINDOW,
  maxOutputTokens: 32_000,
  outputLimit: Number.POSITIVE_INFINITY,
  thinking: 'adaptive',
  hasUpdates: true,
  efforts: ADAPTIVE.efforts,
  isUnlisted: true,
}

/** Finds the name inside a cloud's or a gateway's id, and leaves out a date. */
const CLAUDE_NAME = /claude-(?:opus|sonnet|haiku|fable|mythos)-\d+(?:[-.]\d{1,2}(?!\d))?/i

/** As Anthropic's own API names a model, with nothing of a cloud's added. */
export function isAnthropicId(id: string): boolean {
  return /^claude-[a-z]+[\d-]+$/.test(id)
}

export function isClaude(id: string): boolean {
  return CLAUDE_NAME.test(id)
}

/** The model's name, without the date or a cloud's additions. */
export function claudeName(id: string): string | undefined {
  return CLAUDE_NAME.exec(id)?.[0].toLowerCase().replace('.', '-')
}

export function claudeModel(id: string): ClaudeModel {
  const name = claudeName(id)
  return (name && MODELS[name]) || UNLISTED
}
