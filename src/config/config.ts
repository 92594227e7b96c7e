import type { HostInfo } from '../api/host.js'
import type { ApiKeySource, Options } from '../api/index.js'
import type { Provider } from '../api/provider.js'
import type { Policy } from '../permissions/index.js'
import type { RequestOptions } from '../ports/request-options.js'
import type { Environment } from '../util/objects.js'
import type { ConfigPaths } from './paths.js'
import type { LoadedSettings } from './settings/types.js'
import type { Variables } from './variables/index.js'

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
