import { AgentKernelError } from '../api/errors.js'
import type { AgentDefinition, EffortLevel, ModelPriceSettings, ThinkingConfig } from '../api/index.js'
import type { ModelPrice, ModelSpec, Provider, TokenRates } from '../api/provider.js'
import type { AgentModel, RequestOptions } from '../ports/request-options.js'
import type { Config } from './config.js'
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

/** Asks the provider, which may be a program's own and written without types. */
export function lookUpModel(provider: Provider, name?: string): ModelSpec {
  const model = provider.model(name)
  if (typeof model?.id === 'string') return model
  // If it is a promise that rejects, nothing else would handle that, and the process would end.
  Promise.resolve(model).catch(() => {})
  const got = model instanceof Promise ? 'a promise' : 'no id'
  throw new AgentKernelError(
    'provider_failed',
    `model() of the provider "${provider.name}" returned ${got}. It must return { id, contextWindow, maxOutputTokens } at once, and cannot be async.`,
  )
}

/** A model as the provider knows it, with the user's prices and restrictions applied. */
export function resolveModel(config: Pick<Config, 'provider' | 'settings'>, name: string | undefined): AgentModel {
  const [isOpusPlan, suffix = ''] = /^opusplan(\[1m\])?$/i.exec(name?.trim() ?? '') ?? []
  if (!isOpusPlan) return resolveSingleModel(config, name)
  return { ...resolveSingleModel(config, `sonnet${suffix}`), planModel: resolveSingleModel(config, `opus${suffix}`) }
}

function resolveSingleModel(
  { provider, settings }: Pick<Config, 'provider' | 'settings'>,
  name: string | undefined,
): ModelSpec {
  const model = lookUpModel(provider, name === 'default' ? undefined : name || undefined)
  const { availableModels, availableModelsMatch, deniedModels, modelPricing } = settings.effective
  const namesModel = (entry: string): boolean =>
    lookUpModel(provider, entry).id === model.id || (availableModelsMatch !== 'exact' && model.id.includes(entry))
  const isAvailable = availableModels?.some(namesModel) ?? true
  if (!isAvailable || isModelDenied(model.id, deniedModels)) {
    throw new AgentKernelError('invalid_option', `The settings do not allow the model ${model.id}. Choose another.`)
  }
  if (!modelPricing) return model

  const override = modelPricing.overrides?.[model.id] ?? modelPricing.overrides?.[name ?? '']
  const price = override ? completePrice(override) : model.price
  return { ...model, price: price && scalePrice(price, modelPricing.multiplier ?? 1) }
}

function completePrice(given: ModelPriceSettings): ModelPrice {
  const { input, output, cacheRead = input, cacheWrite, longPrompt } = given
  const { cacheWrite5m = cacheWrite ?? input * 1.25, cacheWrite1h = cacheWrite ?? input * 2 } = given
  return { input, output, cacheRead, cacheWrite5m, cacheWrite1h, longPrompt }
}

function scalePrice(price: ModelPrice, factor: number): ModelPrice {
  const scale = (rates: TokenRates): TokenRates => ({
    input: rates.input * factor,
    output: rates.output * factor,
    cacheRead: rates.cacheRead * factor,
    cacheWrite5m: rates.cacheWrite5m * factor,
    cacheWrite1h: rates.cacheWrite1h * factor,
  })
  return { ...scale(price), longPrompt: price.longPrompt && { ...price.longPrompt, ...scale(price.longPrompt) } }
}

/** `requested` is the model that the Agent call names, if any. */
export function chooseSubagentModel(
  config: Config,
  definition: AgentDefinition,
  requested: string | undefined,
  parent: ModelSpec,
): ModelSpec {
  const name = requested ?? definition.model ?? config.variables.CLAUDE_CODE_SUBAGENT_MODEL ?? 'inherit'
  return name === 'inherit' ? parent : resolveModel(config, name)
}

/** `own` is the effort of the agent's definition, or the one that it inherits. `undefined` leaves it to the model. */
export function resolveEffort({ options, settings, variables }: Config, own?: EffortLevel): EffortLevel | undefined {
  const effort = variables.CLAUDE_CODE_EFFORT_LEVEL ?? own ?? options.effort ?? settings.effective.effortLevel
  return effort === 'auto' ? undefined : effort
}

export function resolveThinking({ options, settings, variables }: Config): ThinkingConfig | undefined {
  const { thinking } = options
  const budgetTokens = variables.MAX_THINKING_TOKENS
  if (thinking?.type === 'disabled') return thinking
  if (budgetTokens) return { ...thinking, type: 'enabled', budgetTokens }
  if (budgetTokens === 0) return { type: 'disabled' }
  if (thinking) return thinking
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
    betas: variables.ANTHROPIC_BETAS ? [...(options.betas ?? []), ...variables.ANTHROPIC_BETAS] : options.betas,
    maxEffort: settings.maxEffortLevel,
    taskBudget: options.taskBudget?.total,
    partialMessages: options.includePartialMessages ?? false,
    commandOutput: options.includeCommandOutput ?? false,
    autoCompact: {
      enabled: !variables.DISABLE_AUTO_COMPACT && settings.autoCompactEnabled !== false,
      window: variables.CLAUDE_CODE_AUTO_COMPACT_WINDOW || settings.autoCompactWindow,
      percent: variables.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE || undefined,
    },
  }
}
