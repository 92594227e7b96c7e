import { AgentKernelError } from '../api/errors.js'
import type { ModelInfo } from '../api/models.js'
import type { ModelSpec, Provider } from '../api/provider.js'
import type { Variables } from '../config/index.js'
import { ALIASES, type Alias, claudeModel, DEFAULT_ALIAS, isAnthropicId, LONG_WINDOW, rates } from './models.js'

/** What a provider is told about its models. */
export interface ModelOptions {
  /** The model of a query that names none. */
  model?: string
  /** The ids that `opus`, `sonnet`, `haiku` and `fable` stand for. */
  aliases?: Partial<Record<Alias, string>>
  /** In tokens, at least 8,000. For a model other than Claude the default is 128,000. */
  contextWindow?: number
  /** The longest reply. Never more than a quarter of `contextWindow` by default. */
  maxOutputTokens?: number
  /** Dollars per million tokens of `model` and `aliases`, if they have no list price, so that `maxBudgetUsd` can be kept. */
  price?: { input: number; output: number; cacheRead?: number }
}

export function readModelOptions(variables: Variables): ModelOptions {
  return {
    model: variables.AGENT_KERNEL_MODEL ?? variables.ANTHROPIC_MODEL,
    aliases: {
      opus: variables.ANTHROPIC_DEFAULT_OPUS_MODEL,
      sonnet: variables.ANTHROPIC_DEFAULT_SONNET_MODEL,
      haiku: variables.ANTHROPIC_DEFAULT_HAIKU_MODEL,
      fable: variables.ANTHROPIC_DEFAULT_FABLE_MODEL,
    },
    contextWindow: variables.AGENT_KERNEL_CONTEXT_WINDOW,
    maxOutputTokens: variables.CLAUDE_CODE_MAX_OUTPUT_TOKENS,
    price: variables.AGENT_KERNEL_PRICE,
  }
}

export interface ModelNaming {
  /** True for a model of which nothing is known, and nothing beyond text, images and tools is asked. */
  isPlain(id: string): boolean
  /** The provider's own id for one of Anthropic's. */
  localId?(id: string): string
}

const SMALLEST_WINDOW = 8000
const PLAIN_LIMITS = {
  contextWindow: 128_000,
  maxOutputTokens: 8192,
  outputLimit: Number.POSITIVE_INFINITY,
  price: undefined,
}
const LONG_SUFFIX = /\[1m\]$/i

/** `opusplan` also has a model for `plan` mode, which config/models.ts adds. */
const SYNONYMS = new Map([
  ['best', 'opus'],
  ['opusplan', 'sonnet'],
])

const PURPOSES: Record<Alias, string> = {
  opus: 'For most work on code',
  sonnet: 'Faster, at half the price',
  haiku: 'The fastest and cheapest',
  fable: 'For the hardest tasks',
}

export type Catalog = Required<Pick<Provider, 'model' | 'models'>>

/** The part of a provider that turns names into models. */
export function catalog(options: ModelOptions, naming: ModelNaming, mainModel?: string): Catalog {
  checkLimits(options)
  // On a server without Claude, side requests that ask for `haiku` use the server's one model too.
  const onlyModel = [options.model, mainModel]
    .map((name) => name?.trim())
    .find((name) => name && isId(name) && naming.isPlain(name))

  function resolveAlias(name: string): string {
    const alias = normalizeAlias(name)
    if (!isAlias(alias)) return name
    return options.aliases?.[alias] ?? onlyModel ?? ALIASES[alias]
  }

  /**
   * Whether the configured price is meant for this model. It is not for another provider's model, which a resumed
   * session may name.
   */
  function isOwn(id: string): boolean {
    const named = [options.model, mainModel, ...Object.values(options.aliases ?? {})]
    return !options.model || named.some((name) => name?.replace(LONG_SUFFIX, '') === id)
  }

  function model(name?: string): ModelSpec {
    const asked = [name, options.model].find((each) => each?.trim() && each !== 'default')?.trim() ?? DEFAULT_ALIAS
    const resolved = resolveAlias(asked.replace(LONG_SUFFIX, ''))
    const bare = resolved.replace(LONG_SUFFIX, '')
    const id = (isAnthropicId(bare) && naming.localId?.(bare)) || bare
    const listed = naming.isPlain(id) ? PLAIN_LIMITS : claudeModel(id)
    const isLong = bare !== resolved || LONG_SUFFIX.test(asked)
    const contextWindow = options.contextWindow ?? (isLong ? LONG_WINDOW : listed.contextWindow)
    const wanted = options.maxOutputTokens ?? Math.min(listed.maxOutputTokens, Math.floor(contextWindow / 4))
    const maxOutputTokens = Math.min(wanted, listed.outputLimit)
    const given = isOwn(bare) ? options.price : undefined
    const price = listed.price ?? (given && rates(given.input, given.output, given.cacheRead ?? given.input))
    return { id, contextWindow, maxOutputTokens, price }
  }

  function describe(value: string, description: string): ModelInfo {
    const { id } = model(value)
    const displayName = value.charAt(0).toUpperCase() + value.slice(1)
    const info = { value, resolvedModel: id, displayName, description }
    if (naming.isPlain(id)) return info
    const { efforts, thinking } = claudeModel(id)
    return {
      ...info,
      supportsEffort: efforts.length > 0,
      supportedEffortLevels: [...efforts],
      supportsAdaptiveThinking: thinking === 'adaptive',
    }
  }

  const models = (): ModelInfo[] => [
    describe('default', 'The model of a query that names none'),
    ...Object.entries(PURPOSES)
      .filter(([alias]) => options.aliases?.[alias as Alias] || !naming.isPlain(resolveAlias(alias)))
      .map(([alias, purpose]) => describe(alias, purpose)),
  ]

  return { model, models }
}

function normalizeAlias(name: string): string {
  return SYNONYMS.get(name.toLowerCase()) ?? name.toLowerCase()
}

function isAlias(name: string): name is Alias {
  return Object.hasOwn(ALIASES, name)
}

export function isId(name: string): boolean {
  return name !== 'default' && !isAlias(normalizeAlias(name.replace(LONG_SUFFIX, '')))
}

function checkLimits({ contextWindow, maxOutputTokens, price }: ModelOptions): void {
  const refuse = (message: string): never => {
    throw new AgentKernelError('invalid_option', message)
  }
  if (contextWindow !== undefined && !(Number.isInteger(contextWindow) && contextWindow >= SMALLEST_WINDOW)) {
    refuse(`The context window must be a whole number of tokens, ${SMALLEST_WINDOW} or more; it is ${contextWindow}.`)
  }
  if (maxOutputTokens !== undefined && !(Number.isInteger(maxOutputTokens) && maxOutputTokens >= 1)) {
    refuse(`The limit on output must be a whole number of tokens, 1 or more; it is ${maxOutputTokens}.`)
  }
  if (price && ![price.input, price.output, price.cacheRead ?? 0].every((rate) => Number.isFinite(rate) && rate >= 0)) {
    refuse('A price needs an input and an output rate in dollars per million tokens, each 0 or more.')
  }
}
