import { resolve } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import type { Host } from '../api/host.js'
import type { ApiKeySource, Options } from '../api/index.js'
import type { Provider } from '../api/provider.js'
import type { Environment } from '../util/objects.js'
import type { Config } from './config.js'
import { resolveRequestOptions } from './models.js'
import { type ConfigPaths, findRepositoryRoot } from './paths.js'
import { loadPolicy } from './policy.js'
import { findPolicyFolders } from './policy-folders.js'
import { loadSettings } from './settings/index.js'
import type { LoadedSettings } from './settings/types.js'
import { findConfigDir, findHome } from './variables/folders.js'
import { readVariables, type Variables } from './variables/index.js'
import { withoutSecrets } from './variables/secrets.js'
import { reportWarning } from './warn.js'

/** What `loadConfig` needs from outside. The adapters are passed in, because they are built on this folder. */
export interface ConfigDeps {
  env: Environment
  /** Absolute. */
  cwd: string
  localHost: Host
  createProvider(config: Pick<Config, 'env' | 'variables' | 'options' | 'settings' | 'paths'>): Provider
  warn(text: string): void
}

/** Reads the settings files. It starts nothing, and leaves nothing to clean up. */
export async function loadConfig(options: Options, deps: ConfigDeps): Promise<Config> {
  const host = options.host ?? deps.localHost
  const [hostInfo, cwd, policyFolders] = await Promise.all([
    host.describe(),
    resolveCwd(deps.cwd, host),
    findPolicyFolders(deps.localHost, deps.env),
  ])
  const home = findHome(deps.env)
  const projectRoot = resolve(cwd, options.projectConfigRoot ?? '.')
  const sources = options.settingSources ?? ['user', 'project', 'local']
  const readsProject = sources.some((source) => source !== 'user')
  const paths: ConfigPaths = {
    cwd,
    projectRoot,
    repositoryRoot: readsProject ? await findRepositoryRoot(host, projectRoot) : undefined,
    host,
    local: deps.localHost,
    configDir: findConfigDir(deps.env),
    policyFolders,
    home,
    hostHome: hostInfo.home ?? home,
    env: deps.env,
    sources,
    trustProject: options.trustProject,
    warn: deps.warn,
  }
  const settings = await loadSettings(paths, options)
  const env = { ...deps.env, ...settings.providerEnv }
  // These are no faults in a file, so they go to the log only, and not into the conversation's messages.
  const warn = (text: string): void => reportWarning(options, text)
  for (const text of settings.unsupported) warn(text)
  const variables = readVariables(env, { strict: !options.provider, warn })
  const provider = options.provider ?? deps.createProvider({ env, variables, options, settings, paths })
  return Object.freeze({
    options,
    paths,
    hostInfo,
    settings,
    variables,
    env,
    commandEnv: withoutSecrets(env),
    provider,
    apiKeySource: options.provider ? 'none' : findApiKeySource(variables, settings),
    request: resolveRequestOptions({ options, settings, variables, provider }),
    policy: await loadPolicy(options, settings, paths),
  })
}

const PROVIDER_SETTINGS = ['apiKeyHelper', 'modelOverrides'] as const

/** Reads the settings again, with changes to the options. The provider and the variables stay. */
export async function reloadConfig(
  config: Config,
  changes: Pick<Options, 'settings' | 'plugins'> = {},
): Promise<Config> {
  const options = { ...config.options, ...changes }
  const settings = await loadSettings(config.paths, options)
  const policy = await loadPolicy(options, settings, config.paths)
  const request = resolveRequestOptions({ ...config, options, settings })
  const warnings = [
    ...settings.unsupported.filter((text) => !config.settings.unsupported.includes(text)),
    ...PROVIDER_SETTINGS.filter((key) => !isSame(settings.effective[key], config.settings.effective[key])).map(
      (key) => `A change to the setting ${key} takes effect only in a new query.`,
    ),
  ]
  for (const text of warnings) reportWarning(options, text)
  return Object.freeze({ ...config, options, settings, policy, request })
}

function isSame(one: unknown, other: unknown): boolean {
  return JSON.stringify(one) === JSON.stringify(other)
}

function findApiKeySource(variables: Variables, settings: LoadedSettings): ApiKeySource {
  if (variables.ANTHROPIC_API_KEY) return 'ANTHROPIC_API_KEY'
  return settings.effective.apiKeyHelper ? 'apiKeyHelper' : 'none'
}

async function resolveCwd(cwd: string, host: Host): Promise<string> {
  const [real, info] = await Promise.all([host.realPath(cwd), host.stat(cwd)])
  if (info?.kind === 'folder') return real
  const problem = info ? 'is not one' : 'does not exist'
  throw new AgentKernelError('cwd_not_found', `cwd must be a folder, but ${cwd} ${problem}.`)
}
