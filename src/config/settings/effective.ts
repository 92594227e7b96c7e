import { dirname } from 'node:path'
import type { ResolvedSettingSource, Settings } from '../../api/index.js'
import type { HookSet, RuleSet } from '../../ports/project.js'
import { describeUnsupported } from '../entry.js'
import { type ConfigPaths, resolvePatternBase } from '../paths.js'
import { SETTINGS } from './entries.js'
import { createHookSet } from './hooks.js'
import { type Layer, mergeLayers, readLayers } from './layers.js'
import { readPolicyLayers, readPolicyServers } from './machine-policy.js'
import { readParentSettings } from './parents.js'
import { confineProject, isProjects, selectProviderEnv } from './trust.js'
import type { GivenSettings, LoadedSettings } from './types.js'

const NAMES: Record<ResolvedSettingSource, string> = {
  user: 'userSettings',
  project: 'projectSettings',
  local: 'localSettings',
  flag: 'flagSettings',
  managed: 'policySettings',
}

export async function readSettings(paths: ConfigPaths, given: GivenSettings): Promise<LoadedSettings> {
  const [written, policy, policyServers, parents] = await Promise.all([
    readLayers(paths, given),
    readPolicyLayers(paths),
    readPolicyServers(paths),
    readParentSettings(paths),
  ])
  const layers = underPolicy(await confineProject(paths, [...written, ...policy]))
  const effective = mergeLayers(layers)
  return {
    effective,
    rules: [...layers.flatMap((layer) => collectRules(paths, layer)), ...parents.rules],
    parents: parents.folders,
    policyServers,
    hooks: layers.flatMap((layer) => collectHooks(paths, layer, layers, effective)),
    projectDisablesHooks: mergeLayers(written.filter(isProjects)).disableAllHooks,
    env: effective.env ?? {},
    providerEnv: Object.assign({}, ...layers.map(selectProviderEnv)),
    unsupported: findUnsupported(effective),
    files: layers.map(({ source, path, status }) => ({ source: NAMES[source], path, status })),
  }
}

/** A value that turns a missing feature off, or leaves it at its default, asks for what the kernel does anyway. */
function findUnsupported(settings: Settings): string[] {
  const asksForSomething = (value: unknown): boolean =>
    typeof value === 'object' && value !== null
      ? Object.values(value).some(Boolean)
      : value !== undefined && value !== false && value !== 'default'
  return Object.entries(SETTINGS)
    .filter(([key, { reader }]) => reader === 'unsupported' && asksForSomething(settings[key]))
    .map(([key, entry]) => describeUnsupported('setting', key, entry))
}

/** Takes from the other layers what the administrator's has kept for itself. */
function underPolicy(layers: Layer[]): Layer[] {
  const managed = layers.filter(({ source }) => source === 'managed')
  if (managed.length === 0) return layers
  return layers.map((layer) => {
    if (layer.policyOrigin) return layer
    const policy = mergeLayers(managed.filter((other) => other !== layer))
    const settings = { ...layer.settings }
    if (policy.allowManagedHooksOnly) delete settings.hooks
    if (policy.allowManagedMcpServersOnly) delete settings.allowedMcpServers
    const permissions = { ...settings.permissions }
    if (policy.allowManagedPermissionRulesOnly) delete permissions.allow
    if (policy.permissions?.blockReadsOutsideWorkingDirectories) delete permissions.blockReadsExemptPaths
    return { ...layer, settings: settings.permissions ? { ...settings, permissions } : settings }
  })
}

function collectRules(paths: ConfigPaths, layer: Layer): RuleSet[] {
  const ownFolder = layer.path === undefined ? paths.cwd : dirname(layer.path)
  const base = isProjects(layer) ? resolvePatternBase(paths) : ownFolder
  return (['deny', 'ask', 'allow'] as const).flatMap((behavior) => {
    const rules = layer.settings.permissions?.[behavior]
    return rules?.length ? [{ behavior, rules, source: NAMES[layer.source], base }] : []
  })
}

/** Only an administrator can turn off an administrator's hooks. */
function collectHooks({ warn }: ConfigPaths, layer: Layer, layers: Layer[], effective: Settings): HookSet[] {
  const { source, path, settings } = layer
  const administrators = layers.filter((other) => other === layer || other.policyOrigin)
  const { disableAllHooks } = source === 'managed' ? mergeLayers(administrators) : effective
  if (!settings.hooks || disableAllHooks) return []
  return [createHookSet(settings.hooks, path ?? NAMES[source], { settings: effective, warn })]
}
