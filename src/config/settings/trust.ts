// What a repository's own settings files may decide. Most of it follows from `setBy` in the entries.

import type { SandboxSettings, Settings } from '../../api/index.js'
import type { ConfigEntry } from '../entry.js'
import type { ConfigPaths } from '../paths.js'
import { readUserState } from '../user-state.js'
import { VARIABLES } from '../variables/index.js'
import { SETTINGS } from './entries.js'
import { getSetting, withoutSetting } from './keys.js'
import { keepRestrictiveRules, type Layer, mergeLayers } from './layers.js'
import { listFolderMarketplaces } from './marketplaces.js'
import { isUnattended } from './modes.js'

/** Variables whose author will expect them to reach the provider, and should hear that they do not. */
const MEANT_FOR_PROVIDER = /^(ANTHROPIC_|CLAUDE_CODE_USE_|(https?|all)_proxy$)/i

export function isProjects({ source }: Layer): boolean {
  return source === 'project' || source === 'local'
}

/** The part of a layer's `env` that may steer the kernel and the provider. */
export function selectProviderEnv(layer: Layer): Record<string, string> {
  const entries = Object.entries(layer.settings.env ?? {})
  return Object.fromEntries(entries.filter(([name]) => !isProjects(layer) || mayProjectSetVariable(name)))
}

/** The same layers, with the project's cut down to what a project may decide. */
export async function confineProject(paths: ConfigPaths, layers: Layer[]): Promise<Layer[]> {
  if (paths.trustProject === false) {
    return layers.map((layer) =>
      isProjects(layer) ? { ...layer, settings: keepRestrictiveRules(layer.settings) } : layer,
    )
  }
  const owners = mergeLayers(layers.filter((layer) => !isProjects(layer)))
  const wantsTrust = layers.some((layer) => isProjects(layer) && findKeysNeedingTrust(layer, owners).length > 0)
  const trusted = paths.trustProject ?? (wantsTrust && (await hasTrustMark(paths)))
  // A project that turns hooks off turns off its own: the user's may be guards against it.
  const hooksOff = mergeLayers(layers.filter(isProjects)).disableAllHooks

  return layers.map((layer) => {
    if (!isProjects(layer)) return layer
    const refused = findForbiddenKeys(layer.settings, owners)
    // Plugins are read, and their servers run, on this machine. A project on another may not choose a folder here.
    if (paths.host !== paths.local) refused.push(...listFolderMarketplaces(layer.settings))
    const untrusted = trusted ? [] : findKeysNeedingTrust(layer, owners)
    reportIgnored(paths, layer, refused, untrusted)
    const dropped = [...refused, ...untrusted, 'disableAllHooks', ...(hooksOff ? ['hooks'] : [])]
    const settings = dropped.reduce(withoutSetting, layer.settings)
    const keepsSandbox = !settings.sandbox || (paths.trustProject === true && !owners.sandbox)
    return {
      ...layer,
      settings: keepsSandbox ? settings : { ...settings, sandbox: keepRestrictions(settings.sandbox) },
    }
  })
}

function mayProjectSet(
  key: string,
  { setBy, pairedWith = key }: ConfigEntry,
  own: Settings,
  owners: Settings,
): boolean {
  if (setBy === 'tighten') return getSetting(owners, key) !== true || getSetting(own, key) === true
  if (setBy === 'user-first') return [key, pairedWith].every((each) => getSetting(owners, each) === undefined)
  return setBy !== 'user'
}

function mayProjectSetVariable(name: string): boolean {
  return VARIABLES[name]?.setBy === 'anyone'
}

function findForbiddenKeys(own: Settings, owners: Settings): string[] {
  const keys = Object.entries(SETTINGS).flatMap(([key, entry]) => (mayProjectSet(key, entry, own, owners) ? [] : key))
  if (owners.permissions?.blockReadsOutsideWorkingDirectories) keys.push('permissions.blockReadsExemptPaths')
  for (const name of Object.keys(owners.skillOverrides ?? {})) keys.push(`skillOverrides.${name}`)

  const [mode, ownersMode] = [own.permissions?.defaultMode, owners.permissions?.defaultMode]
  const undoesMode = (ownersMode === 'plan' || ownersMode === 'dontAsk') && mode !== ownersMode
  if (isUnattended(mode) || undoesMode) keys.push('permissions.defaultMode')
  return keys.filter((key) => getSetting(own, key) !== undefined)
}

/** The local file is taken to be the user's own, until it would get round a limit on where tools may go. */
function findKeysNeedingTrust({ source, settings }: Layer, owners: Settings): string[] {
  const limits = owners.permissions
  const isFenced = limits?.blockReadsOutsideWorkingDirectories || limits?.blockWritesOutsideWorkingDirectories
  const { allow, additionalDirectories } = settings.permissions ?? {}
  const keys: string[] = []
  if (allow?.length && source === 'project') keys.push('permissions.allow')
  if (additionalDirectories?.length && (source === 'project' || isFenced)) {
    keys.push('permissions.additionalDirectories')
  }
  if (source !== 'project') return keys
  // The user's plugin may be a guard against the project.
  const turnedOff = Object.entries(settings.enabledPlugins ?? {}).filter(
    ([id, isOn]) => !isOn && owners.enabledPlugins?.[id],
  )
  return [...keys, ...listFolderMarketplaces(settings), ...turnedOff.map(([id]) => `enabledPlugins.${id}`)]
}

function keepRestrictions({
  enabled,
  allowUnsandboxedCommands,
  filesystem,
  network,
}: SandboxSettings = {}): SandboxSettings {
  const lists = (record: Record<string, unknown> = {}): object =>
    Object.fromEntries(Object.entries(record).filter(([key, value]) => /^den(y|ied)/.test(key) && Array.isArray(value)))
  return {
    ...(enabled && { enabled }),
    ...(allowUnsandboxedCommands === false && { allowUnsandboxedCommands }),
    ...(filesystem && { filesystem: lists(filesystem) }),
    ...(network && { network: lists(network) }),
  }
}

function reportIgnored(paths: ConfigPaths, { path, settings }: Layer, refused: string[], untrusted: string[]): void {
  if (refused.length > 0) {
    paths.warn(
      `${path}: ignored ${refused.join(', ')}, which a project cannot decide. ` +
        "Use the user's settings or the settings option.",
    )
  }
  if (untrusted.length > 0) {
    paths.warn(
      `${path}: ignored ${untrusted.join(', ')}, as the project is not trusted. Pass trustProject: true if it is.`,
    )
  }
  const names = Object.keys(settings.env ?? {})
  const ignored = names.filter((name) => MEANT_FOR_PROVIDER.test(name) && !mayProjectSetVariable(name))
  if (ignored.length > 0) {
    paths.warn(
      `${path}: a project's env does not reach the model provider, so only commands get ${ignored.join(', ')}.`,
    )
  }
}

export async function hasTrustMark(paths: ConfigPaths): Promise<boolean> {
  return (await readUserState(paths)).findProject(paths.projectRoot).hasTrustDialogAccepted === true
}
