import { AgentKernelError } from '../api/errors.js'
import type { AgentDefinition, ModelPriceSettings, ThinkingConfig } from '../api/index.js'
import type { ModelPrice, ModelSpec, TokenRates } from '../api/provider.js'
import type { RequestOptions } from '../ports/request-options.js'
import type { Config } from './load.js'
import { isModelDenied } from './settings/denied-models.js'

const DEFAULT_RETRIES = 10

/** The name that the program or the user has given for the main agent's model, if any. */
export function chooseModelName(
  { options, settings, variables }: Config,
  definition?: AgentDefinition,
): string | undefined {
  const ofDefinition = definition?.model === 'inherit' ? undefined : definition?.model
  // The variables name a model of the provider that they choose, which one given in code need not have.
  const ofEnv = options.provider ? undefined : (variables.AGENT_KERNEL_MODEL ?? variables.ANTHROPIC_MODEL)
  return options.model ?? ofDefinition ?? (ofEnv || settings.effective.model)
}

/** A model as the provider knows it, with the user's prices and restrictions applied. */
export function resolveModel(
  { provider, settings }: Pick<Config, 'provider' | 'settings'>,
  name: string | undefined,
): ModelSpec {
  const model = provider.model(name === 'default' ? undefined : name || undefined)
  const { availableModels, deniedModels, modelPricing } = settings.effective
  const isAvailable =
    availableModels?.some((each) => provider.model(each).id === model.id || model.id.includes(each)) ?? true
  if (!isAvailable || isModelDenied(model.id, deniedModels)) {
    throw new AgentKernelError('invalid_option', `The settings do not allow the model ${model.id}. Choose another.`)
  }
  if (!modelPricing) return model

  const override = modelPricing.overrides?.[model.id] ?? modelPricing.overrides?.[name ?? '']
  const price = override ? priceOf(override) : model.price
  return { ...model, price: price && scaled(price, modelPricing.multiplier ?? 1) }
}

function priceOf(given: ModelPriceSettings): ModelPrice {
  const { input, output, cacheRead = input, cacheWrite, longPrompt } = given
  const { cacheWrite5m = cacheWrite ?? input * 1.25, cacheWrite1h = cacheWrite ?? input * 2 } = given
  return { input, output, cacheRead, cacheWrite5m, cacheWrite1h, longPrompt }
}

function scaled(price: ModelPrice, factor: number): ModelPrice {
  const scale = (rates: TokenRates): TokenRates => ({
    input: rates.input * factor,
    output: rates.output * factor,
    cacheRead: rates.cacheRead * factor,
    cacheWrite5m: rates.cacheWrite5m * factor,
    cacheWrite1h: rates.cacheWrite1h * factor,
  })
  return { ...scale(price), longPrompt: price.longPrompt && { ...price.longPrompt, ...scale(price.longPrompt) } }
}

export function resolveThinking({ options, settings }: Config): ThinkingConfig | undefined {
  if (options.thinking) return options.thinking
  if (options.maxThinkingTokens !== undefined) return thinkingWithin(options.maxThinkingTokens)
  return settings.effective.alwaysThinkingEnabled === false ? { type: 'disabled' } : undefined
}

export function thinkingWithin(budgetTokens: number): ThinkingConfig {
  return budgetTokens === 0 ? { type: 'disabled' } : { type: 'enabled', budgetTokens }
}

export function resolveRequestOptions(
  config: Pick<Config, 'options' | 'settings' | 'variables' | 'provider'>,
): RequestOptions {
  const { options, variables } = config
  const settings = config.settings.effective
  const fallbacks = options.fallbackModel?.split(',') ?? settings.fallbackModel ?? []
  return {
    maxRetries: variables.CLAUDE_CODE_MAX_RETRIES ?? DEFAULT_RETRIES,
    fallbackModels: fallbacks.filter((name) => name.trim()).map((name) => resolveModel(config, name.trim())),
    maxOutputTokens: variables.CLAUDE_CODE_MAX_OUTPUT_TOKENS || undefined,
    betas: options.betas,
    taskBudget: options.taskBudget?.total,
    partialMessages: options.includePartialMessages ?? false,
    autoCompact: {
      enabled: !variables.DISABLE_AUTO_COMPACT && settings.autoCompactEnabled !== false,
      window: variables.CLAUDE_CODE_AUTO_COMPACT_WINDOW || settings.autoCompactWindow,
      percent: variables.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE || undefined,
    },
  }
}
