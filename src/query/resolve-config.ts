import { resolve } from 'node:path'
import type { Options } from '../api/index.js'
import type { ModelSpec, Provider } from '../api/provider.js'
import { isHidden } from '../permissions/index.js'
import type { Environment } from '../util/objects.js'
import { namedModelOf } from './models.js'
import { setupOf } from './setup.js'

/** What a query's options, variables and settings files come to. */
export interface ResolvedConfig {
  readonly provider: Provider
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
  const { runtime, model } = await setupOf({ ...options, cwd: resolve(options.cwd ?? '.') })
  return {
    provider: runtime.run.provider,
    model,
    modelName: namedModelOf(runtime),
    configDir: runtime.places.configDir,
    commandEnv: runtime.workspace.environment.inherited,
    isReadDenied: (path) => isHidden(runtime.run.authority.policy, path),
  }
}
