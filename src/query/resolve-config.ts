import { resolve } from 'node:path'
import type { Options } from '../api/index.js'
import type { ModelSpec, Provider } from '../api/provider.js'
import { type Config, chooseModelName, resolveModel } from '../config/index.js'
import { isHidden } from '../permissions/index.js'
import { type Environment, toEnvironment } from '../util/objects.js'
import { createDiagnostics } from './diagnostics.js'
import { loadQueryConfig } from './load-config.js'

/** What a query's options, variables and settings files come to. */
export interface ResolvedConfig {
  readonly provider: Provider
  /** `false` if nothing names a key, a server or a cloud, so that no request could succeed. */
  readonly isProviderConfigured: boolean
  /** The main agent's model, at the user's prices. */
  readonly model: ModelSpec
  /** The id or alias that chose it. Absent for the provider's default. */
  readonly modelName: string | undefined
  /** The folder of the user's settings and sessions. */
  readonly configDir: string
  /** The environment that commands inherit: the query's, less the provider's credentials. */
  readonly commandEnv: Environment
  /** Whether a deny rule keeps Read, Glob and Grep from this absolute path. */
  isReadDenied(path: string): boolean
}

/** Works out what a query with these options would use. No session begins, and no request, hook or server runs. */
export async function resolveConfig(options: Options = {}): Promise<ResolvedConfig> {
  const config = await loadStandaloneConfig(options)
  const modelName = chooseModelName(config)
  return {
    provider: config.provider,
    isProviderConfigured: isProviderConfigured(config),
    model: resolveModel(config, modelName),
    modelName,
    configDir: config.paths.configDir,
    commandEnv: config.commandEnv,
    isReadDenied: (path) => isHidden(config.policy, path),
  }
}

function isProviderConfigured({ options, provider, variables, apiKeySource }: Config): boolean {
  if (options.provider || provider.name !== 'anthropic' || apiKeySource !== 'none') return true
  const { AGENT_KERNEL_PROVIDER, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_BASE_URL, ANTHROPIC_CUSTOM_HEADERS } = variables
  return Boolean(AGENT_KERNEL_PROVIDER || ANTHROPIC_AUTH_TOKEN || ANTHROPIC_BASE_URL || ANTHROPIC_CUSTOM_HEADERS)
}

/** The configuration of a query that is not going to run. */
export function loadStandaloneConfig(options: Options): Promise<Config> {
  const env = toEnvironment(options.env ?? process.env)
  return loadQueryConfig(options, { env, cwd: resolve(options.cwd ?? '.'), warn: createDiagnostics(options).warn })
}
