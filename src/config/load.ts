import { resolve } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import type { Host, HostInfo } from '../api/host.js'
import type { ApiKeySource, Options } from '../api/index.js'
import type { Provider } from '../api/provider.js'
import type { Policy } from '../permissions/index.js'
import type { RequestOptions } from '../ports/request-options.js'
import { configDirOf, homeOf } from '../util/folders.js'
import type { Environment } from '../util/objects.js'
import { withoutSecrets } from '../util/secrets.js'
import { resolveRequestOptions } from './models.js'
import type { ConfigPaths } from './paths.js'
import { loadPolicy } from './policy.js'
import { type LoadedSettings, loadSettings } from './settings/index.js'
import { readVariables, type Variables } from './variables/index.js'

/** What a query's options, settings files and environment come to. It is frozen: `reloadConfig` makes a new one. */
export interface Config {
  readonly options: Options
  readonly paths: ConfigPaths
  readonly hostInfo: HostInfo
  readonly settings: LoadedSettings
  /** The variables that the kernel reads, with those that trusted settings add. */
  readonly variables: Variables
  /** The same environment as text, for what is handed on whole. Read single values from `variables`. */
  readonly env: Environment
  /** What commands inherit: `env`, less the provider's credentials. */
  readonly commandEnv: Environment
  readonly provider: Provider
  /** Where the provider's key comes from, as the `init` message reports it. */
  readonly apiKeySource: ApiKeySource
  readonly request: RequestOptions
  /** The permissions that a session starts with. */
  readonly policy: Policy
}

/** What `loadConfig` needs from outside. The adapters are passed in, because they are built on this folder. */
export interface ConfigDeps {
  env: Environment
  /** Absolute. */
  cwd: string
  localHost: Host
  createProvider(config: Pick<Config, 'env' | 'variables' | 'options' | 'settings'>): Provider
  warn(text: string): void
}

/** Reads the settings files. It starts nothing, and leaves nothing to clean up. */
export async function loadConfig(options: Options, deps: ConfigDeps): Promise<Config> {
  const host = options.host ?? deps.localHost
  const [hostInfo, cwd] = await Promise.all([host.describe(), resolveCwd(deps.cwd, host)])
  const home = homeOf(deps.env)
  const paths: ConfigPaths = {
    cwd,
    projectRoot: resolve(cwd, options.projectConfigRoot ?? '.'),
    host,
    local: deps.localHost,
    configDir: configDirOf(deps.env),
    home,
    hostHome: hostInfo.home ?? home,
    env: deps.env,
    sources: options.settingSources ?? ['user', 'project', 'local'],
    trustProject: options.trustProject,
    warn: deps.warn,
  }
  const settings = await loadSettings(paths, options)
  const env = { ...deps.env, ...settings.providerEnv }
  const variables = readVariables(env)
  const provider = options.provider ?? deps.createProvider({ env, variables, options, settings })
  return Object.freeze({
    options,
    paths,
    hostInfo,
    settings,
    variables,
    env,
    commandEnv: withoutSecrets(env),
    provider,
    apiKeySource: !options.provider && variables.ANTHROPIC_API_KEY ? 'ANTHROPIC_API_KEY' : 'none',
    request: resolveRequestOptions({ options, settings, variables, provider }),
    policy: await loadPolicy(options, settings, paths),
  })
}

/** Reads the settings again, with changes to the options. The provider, variables and request options stay. */
export async function reloadConfig(
  config: Config,
  changes: Pick<Options, 'settings' | 'plugins'> = {},
): Promise<Config> {
  const options = { ...config.options, ...changes }
  const settings = await loadSettings(config.paths, options)
  const policy = await loadPolicy(options, settings, config.paths)
  return Object.freeze({ ...config, options, settings, policy })
}

async function resolveCwd(cwd: string, host: Host): Promise<string> {
  const [real, info] = await Promise.all([host.realPath(cwd), host.stat(cwd)])
  if (info?.kind === 'folder') return real
  const problem = info ? 'is not one' : 'does not exist'
  throw new AgentKernelError('cwd_not_found', `cwd must be a folder, but ${cwd} ${problem}.`)
}
