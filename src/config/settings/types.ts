import type { Settings } from '../../api/index.js'
import type { HookSet, RuleSet } from '../../ports/project.js'
import type { Environment } from '../../util/objects.js'

export interface GivenSettings {
  /** The settings themselves, their JSON text, or the path of a file. */
  settings?: string | Settings
  managedSettings?: Settings
}

export interface LoadedSettings {
  /** All layers merged, less what a project may not set. */
  effective: Settings
  rules: RuleSet[]
  /** The settings of each folder above a package of a monorepo, as written, from the outermost in. */
  parents: { folder: string; settings: Settings }[]
  /** From `managed-mcp.json`. With it, no other server starts. */
  policyServers?: { path: string; table: Record<string, unknown> }
  hooks: HookSet[]
  /** A project's `disableAllHooks`, which `effective` lacks because it covers only the project's own hooks. */
  projectDisablesHooks?: boolean
  /** `settings.env`, for children. */
  env: Environment
  /** The part of `settings.env` that may steer the kernel and the provider. */
  providerEnv: Environment
  /** A warning for each setting that asks for something that the kernel does not do. */
  unsupported: string[]
  files: { source: string; path?: string; status: 'loaded' | 'missing' | 'invalid' }[]
}
