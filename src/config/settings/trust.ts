// What a repository's own settings files may decide. docs/settings.md has the same in a table.
import { join } from 'node:path'
import type { SandboxSettings, Settings } from '../../api/index.js'
import { isRecord } from '../../util/objects.js'
import { messageOf } from '../../util/text.js'
import { readJson } from '../json.js'
import type { ConfigPaths } from '../paths.js'
import { type Layer, mergeLayers, refusalsOf } from './layers.js'
import { isUnattended } from './modes.js'

/** Credentials, what a budget is counted in, what sways the judge of `auto` mode, and an administrator's keys. */
const NEVER = [
  'apiKeyHelper',
  'awsAuthRefresh',
  'awsCredentialExport',
  'gcpAuthRefresh',
  'proxyAuthHelper',
  'otelHeadersHelper',
  'modelOverrides',
  'modelPricing',
  'autoMode.allow',
  'autoMode.environment',
  'claudeMd',
  'allowManagedHooksOnly',
  'allowManagedMcpServersOnly',
  'allowManagedPermissionRulesOnly',
]

/** A project may turn these on, but not off once the user or the program has turned them on. */
const SWITCHES = [
  'permissions.blockReadsOutsideWorkingDirectories',
  'permissions.blockWritesOutsideWorkingDirectories',
  'permissions.denyInsteadOfPrompting',
  'autoMode.classifyAllShell',
  'disableAllHooks',
  'disableSkillShellExecution',
  'enforceAvailableModels',
]

/** In each group, a project may set none once the user or the program has set any. */
const LIMITS = [
  ['availableModels', 'availableModelsMatch'],
  ['maxEffortLevel'],
  ['allowedMcpServers'],
  ['enabledMcpjsonServers', 'enableAllProjectMcpServers'],
]

/** The only variables of a project's `env` that the kernel itself heeds. */
const TUNING_VARIABLES = new Set([
  'ANTHROPIC_MODEL',
  'ANTHROPIC_SMALL_FAST_MODEL',
  'ANTHROPIC_DEFAULT_HAIKU_MODEL',
  'ANTHROPIC_DEFAULT_SONNET_MODEL',
  'ANTHROPIC_DEFAULT_OPUS_MODEL',
  'CLAUDE_CODE_SUBAGENT_MODEL',
  'CLAUDE_CODE_EFFORT_LEVEL',
  'CLAUDE_CODE_MAX_OUTPUT_TOKENS',
  'MAX_THINKING_TOKENS',
  'CLAUDE_AUTOCOMPACT_PCT_OVERRIDE',
  'DISABLE_AUTO_COMPACT',
  'CLAUDE_CODE_ENABLE_TASKS',
  'ENABLE_TOOL_SEARCH',
  'BASH_DEFAULT_TIMEOUT_MS',
  'BASH_MAX_TIMEOUT_MS',
  'BASH_MAX_OUTPUT_LENGTH',
  'MCP_TIMEOUT',
  'MCP_TOOL_TIMEOUT',
  'MAX_MCP_OUTPUT_TOKENS',
])

/** Variables whose author will expect them to reach the provider, and should hear that they do not. */
const MEANT_FOR_PROVIDER = /^(ANTHROPIC_|CLAUDE_CODE_USE_|(https?|all)_proxy$)/i

const MAX_TRUST_FILE_BYTES = 64 * 1024 * 1024

export function isProjects({ source }: Layer): boolean {
  return source === 'project' || source === 'local'
}

/** The part of a layer's `env` that may steer the kernel and the provider. */
export function providerEnvOf(layer: Layer): Record<string, string> {
  const entries = Object.entries(layer.settings.env ?? {})
  return Object.fromEntries(entries.filter(([name]) => !isProjects(layer) || TUNING_VARIABLES.has(name)))
}

/** The same layers, with the project's cut down to what a project may decide. */
export async function confineProject(paths: ConfigPaths, layers: Layer[]): Promise<Layer[]> {
  if (paths.trustProject === false) {
    return layers.map((layer) => (isProjects(layer) ? { ...layer, settings: refusalsOf(layer.settings) } : layer))
  }
  const owners = mergeLayers(layers.filter((layer) => !isProjects(layer)))
  const wantsTrust = layers.some((layer) => isProjects(layer) && needingTrust(layer, owners).length > 0)
  const trusted = paths.trustProject ?? (wantsTrust && (await hasTrustMark(paths)))
  // A project that turns hooks off turns off its own: the user's may be guards against it.
  const hooksOff = mergeLayers(layers.filter(isProjects)).disableAllHooks

  return layers.map((layer) => {
    if (!isProjects(layer)) return layer
    const refused = forbidden(layer.settings, owners)
    const untrusted = trusted ? [] : needingTrust(layer, owners)
    report(paths, layer, refused, untrusted)
    const dropped = [...refused, ...untrusted, 'disableAllHooks', ...(hooksOff ? ['hooks'] : [])]
    const settings = dropped.reduce(without, layer.settings)
    const keepsSandbox = !settings.sandbox || (paths.trustProject === true && !owners.sandbox)
    return { ...layer, settings: keepsSandbox ? settings : { ...settings, sandbox: tightening(settings.sandbox) } }
  })
}

function forbidden(own: Settings, owners: Settings): string[] {
  const keys = [
    ...NEVER,
    ...SWITCHES.filter((key) => valueAt(owners, key) === true && valueAt(own, key) !== true),
    ...LIMITS.filter((group) => group.some((key) => valueAt(owners, key) !== undefined)).flat(),
  ]
  if (owners.permissions?.blockReadsOutsideWorkingDirectories) keys.push('permissions.blockReadsExemptPaths')
  for (const name of Object.keys(owners.skillOverrides ?? {})) keys.push(`skillOverrides.${name}`)

  const [mode, ownersMode] = [own.permissions?.defaultMode, owners.permissions?.defaultMode]
  const undoesMode = (ownersMode === 'plan' || ownersMode === 'dontAsk') && mode !== ownersMode
  if (isUnattended(mode) || undoesMode) keys.push('permissions.defaultMode')
  return keys.filter((key) => valueAt(own, key) !== undefined)
}

/** The local file is taken to be the user's own, until it would get round a limit on where tools may go. */
function needingTrust({ source, settings }: Layer, { permissions: limits }: Settings): string[] {
  const isFenced = limits?.blockReadsOutsideWorkingDirectories || limits?.blockWritesOutsideWorkingDirectories
  const { allow, additionalDirectories } = settings.permissions ?? {}
  const keys: string[] = []
  if (allow?.length && source === 'project') keys.push('permissions.allow')
  if (additionalDirectories?.length && (source === 'project' || isFenced)) {
    keys.push('permissions.additionalDirectories')
  }
  return keys
}

function tightening({ enabled, allowUnsandboxedCommands, filesystem, network }: SandboxSettings = {}): SandboxSettings {
  const lists = (record: Record<string, unknown> = {}): object =>
    Object.fromEntries(Object.entries(record).filter(([key, value]) => /^den(y|ied)/.test(key) && Array.isArray(value)))
  return {
    ...(enabled && { enabled }),
    ...(allowUnsandboxedCommands === false && { allowUnsandboxedCommands }),
    ...(filesystem && { filesystem: lists(filesystem) }),
    ...(network && { network: lists(network) }),
  }
}

function report(paths: ConfigPaths, { path, settings }: Layer, refused: string[], untrusted: string[]): void {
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
  const unheeded = names.filter((name) => MEANT_FOR_PROVIDER.test(name) && !TUNING_VARIABLES.has(name))
  if (unheeded.length > 0) {
    paths.warn(
      `${path}: a project's env does not reach the model provider, so only commands get ${unheeded.join(', ')}.`,
    )
  }
}

async function hasTrustMark({ local, env, configDir, home, projectRoot, warn }: ConfigPaths): Promise<boolean> {
  const path = join(env.CLAUDE_CONFIG_DIR ? configDir : home, '.claude.json')
  try {
    const projects = (await readJson(local, path, MAX_TRUST_FILE_BYTES))?.value.projects
    const project = isRecord(projects) && projects[projectRoot]
    return isRecord(project) && project.hasTrustDialogAccepted === true
  } catch (error) {
    warn(messageOf(error))
    return false
  }
}

/** A key is `name`, or `name.inner`, where `inner` may hold more dots. */
function partsOf(key: string): [string, string?] {
  const dot = key.indexOf('.')
  return dot < 0 ? [key] : [key.slice(0, dot), key.slice(dot + 1)]
}

function valueAt(settings: Settings, key: string): unknown {
  const [name, inner] = partsOf(key)
  const value = settings[name]
  if (inner === undefined) return value
  return isRecord(value) ? value[inner] : undefined
}

function without(settings: Settings, key: string): Settings {
  const [name, inner] = partsOf(key)
  const { [name]: value, ...rest } = settings
  if (inner === undefined || !isRecord(value)) return rest
  const { [inner]: _dropped, ...kept } = value
  return { ...rest, [name]: kept }
}
