// The methods of a Query that do more than pass a call on to one of its parts.
import { posix } from 'node:path'
import { AgentKernelError } from '../api/errors.js'
import type {
  McpServerConfig,
  McpSetServersResult,
  Query,
  RewindFilesResult,
  SDKControlReadFileResponse,
  SDKControlReloadPluginsResponse,
  SDKControlReloadSkillsResponse,
  SdkPluginConfig,
  Settings,
} from '../api/index.js'
import { type Config, loadSettings, resolveModel, saveSettings } from '../config/index.js'
import { switchModel } from '../loop/model/switch.js'
import type { Caller } from '../ports/caller.js'
import { pathFact } from '../ports/facts.js'
import type { QueryParts } from './build.js'

const DEFAULT_READ_BYTES = 1_000_000
const MAX_READ_BYTES = 10_000_000

/** Replaces keys of the `settings` option; `null` removes one. */
export async function applyFlagSettings(
  { config, conversation, reload }: QueryParts,
  patch: Parameters<Query['applyFlagSettings']>[0],
): Promise<void> {
  const { agent } = conversation
  const merged = { ...(await readSettingsOption(config.current)), ...patch }
  const settings = Object.fromEntries(Object.entries(merged).filter(([, value]) => value !== null)) as Settings
  if ('sandbox' in patch) {
    throw new AgentKernelError('unsupported', 'The sandbox cannot change while a query runs. Start a new one.')
  }
  // `max` cannot be saved in settings, but is an effort like any other here.
  if (patch.effortLevel === 'max') delete settings.effortLevel
  await reload({ settings })

  const { effective } = config.current.settings
  if ('effortLevel' in patch) agent.effort = patch.effortLevel ?? effective.effortLevel
  if ('model' in patch) await switchModel(agent, resolveModel(config.current, effective.model))
}

/** The `settings` option as an object, also if it names a file. */
async function readSettingsOption({ options, paths }: Config): Promise<Settings | undefined> {
  const { settings } = options
  if (typeof settings !== 'string') return settings
  return (await loadSettings({ ...paths, sources: [], policyFolders: [] }, { settings })).effective
}

export async function updateSettings(
  { config, reload }: QueryParts,
  source: 'localSettings' | 'userSettings',
  values: Record<string, unknown>,
): Promise<void> {
  await saveSettings(config.current.paths, source, values)
  await reload()
}

export async function reloadSkills(parts: QueryParts, caller: Caller): Promise<SDKControlReloadSkillsResponse> {
  await parts.reload()
  const commands = parts.commands.list()
  caller.emit({ type: 'system', subtype: 'commands_changed', commands })
  const skillNames = new Set(parts.extensions.found.skills.map(({ name }) => name))
  return { skills: commands.filter(({ name }) => skillNames.has(name)) }
}

export async function reloadPlugins(
  { config, extensions, servers, conversation, reload }: QueryParts,
  added: SdkPluginConfig[] = [],
): Promise<Omit<SDKControlReloadPluginsResponse, 'commands' | 'agents'>> {
  await reload({ plugins: [...(config.current.options.plugins ?? []), ...added] })
  await servers.connect(extensions.found.mcpServers, conversation.agent.hooks)
  const { plugins, pluginErrors } = extensions.found
  return { plugins, mcpServers: servers.status(), error_count: pluginErrors.length }
}

export async function setMcpServers(
  { servers, conversation }: QueryParts,
  configs: Record<string, McpServerConfig>,
): Promise<McpSetServersResult> {
  const allowed = Object.fromEntries(Object.entries(configs).filter(([name, config]) => servers.mayStart(name, config)))
  const shared = await servers.openShared(conversation.agent.hooks)
  const result = await shared.set(allowed)
  for (const name of Object.keys(configs)) {
    if (!(name in allowed)) result.errors[name] = 'The settings do not allow this server.'
  }
  return result
}

/** `null` unless the file exists and Read could open it unasked. */
export async function readFile(
  { workspace, permissions, conversation }: QueryParts,
  path: string,
  { maxBytes = DEFAULT_READ_BYTES, encoding = 'utf-8' }: Parameters<Query['readFile']>[1] = {},
): Promise<SDKControlReadFileResponse | null> {
  const { host, root } = workspace
  const fact = await pathFact('read', posix.resolve(root, path), host)
  const { verdict } = permissions.decide({ tool: 'Read', facts: [fact] }, conversation.agent.ownPermissions)
  if (verdict !== 'allow') return null
  const info = await host.stat(fact.real)
  if (info?.kind !== 'file') return null

  const length = Math.min(maxBytes, MAX_READ_BYTES, info.size)
  const bytes = Buffer.from(await host.readFile(fact.real, { length, noFollow: true }))
  const file = { contents: bytes.toString(encoding), absPath: fact.path, truncated: bytes.length < info.size }
  return encoding === 'base64' ? { ...file, encoding } : file
}

export function seedReadState({ workspace, conversation }: QueryParts, path: string, modifiedMs: number): void {
  // Callers usually round the time down to a whole millisecond.
  conversation.agent.files.seen.set(posix.resolve(workspace.root, path), { modifiedMs: Math.floor(modifiedMs) + 1 })
}

export async function rewindFiles(
  { workspace }: QueryParts,
  userMessageId: string,
  { dryRun = false } = {},
): Promise<RewindFilesResult> {
  const { checkpoints } = workspace
  if (checkpoints) return checkpoints.rewind(userMessageId, dryRun)
  const error = 'Files can be rewound only in a query that was started with enableFileCheckpointing.'
  if (dryRun) return { canRewind: false, error }
  throw new AgentKernelError('invalid_argument', error)
}
