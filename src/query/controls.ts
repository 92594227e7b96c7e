// The methods of a Query that few programs call, and that are loaded only for those.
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
import { loadSettings, resolveModel, saveSettings } from '../config/index.js'
import { switchModel } from '../loop/model/switch.js'
import { pathFact } from '../ports/facts.js'
import type { Conversation } from './conversation.js'
import { commandsOf } from './results.js'
import { reload } from './runtime.js'
import { connectServers, mayStart, serversOf } from './servers.js'

const DEFAULT_READ_BYTES = 1_000_000
const MAX_READ_BYTES = 10_000_000

/** Replaces keys of the `settings` option; `null` removes one. */
export async function applyFlagSettings(
  { runtime, agent }: Conversation,
  patch: Parameters<Query['applyFlagSettings']>[0],
): Promise<void> {
  const given = runtime.options.settings
  const before =
    typeof given === 'string'
      ? (await loadSettings({ ...runtime.paths, sources: [] }, { settings: given })).effective
      : given
  const settings = Object.fromEntries(
    Object.entries({ ...before, ...patch }).filter(([, value]) => value !== null),
  ) as Settings
  if ('sandbox' in patch)
    throw new AgentKernelError('unsupported', 'The sandbox cannot change while a query runs. Start a new one.')
  // `max` cannot be saved in settings, but is an effort like any other here.
  if (patch.effortLevel === 'max') delete settings.effortLevel
  await reload(runtime, { settings })

  const { effective } = runtime.settings
  if ('effortLevel' in patch) agent.effort = patch.effortLevel ?? effective.effortLevel
  if ('model' in patch) await switchModel(agent, resolveModel(runtime.config, effective.model))
}

export async function updateSettings(
  { runtime }: Conversation,
  source: 'localSettings' | 'userSettings',
  values: Record<string, unknown>,
): Promise<void> {
  await saveSettings(runtime.paths, source, values)
  await reload(runtime)
}

export async function reloadSkills({ runtime }: Conversation): Promise<SDKControlReloadSkillsResponse> {
  await reload(runtime)
  const commands = commandsOf(runtime)
  runtime.line.emit({ type: 'system', subtype: 'commands_changed', commands })
  return { skills: commands.filter(({ name }) => runtime.extensions.skills.some((skill) => skill.name === name)) }
}

export async function reloadPlugins(
  { runtime, agent }: Conversation,
  added: SdkPluginConfig[] = [],
): Promise<Omit<SDKControlReloadPluginsResponse, 'commands' | 'agents'>> {
  await reload(runtime, { plugins: [...(runtime.options.plugins ?? []), ...added] })
  await connectServers(runtime, agent.hooks)
  const { plugins, pluginErrors } = runtime.extensions
  return { plugins, mcpServers: runtime.mcp?.status() ?? [], error_count: pluginErrors.length }
}

export async function setMcpServers(
  { runtime, agent }: Conversation,
  configs: Record<string, McpServerConfig>,
): Promise<McpSetServersResult> {
  const allowed = Object.fromEntries(
    Object.entries(configs).filter(([name, config]) => mayStart(runtime, name, config)),
  )
  const result = await (await serversOf(runtime, agent.hooks)).set(allowed)
  for (const name of Object.keys(configs))
    if (!(name in allowed)) result.errors[name] = 'The settings do not allow this server.'
  return result
}

/** `null` unless the file exists and Read could open it unasked. */
export async function readFile(
  { runtime, agent }: Conversation,
  path: string,
  { maxBytes = DEFAULT_READ_BYTES, encoding = 'utf-8' }: Parameters<Query['readFile']>[1] = {},
): Promise<SDKControlReadFileResponse | null> {
  const { host, root } = runtime.workspace
  const fact = await pathFact('read', posix.resolve(root, path), host)
  if (runtime.run.permissions.decide({ tool: 'Read', facts: [fact] }, agent.ownPermissions).verdict !== 'allow')
    return null
  const info = await host.stat(fact.real)
  if (info?.kind !== 'file') return null

  const bytes = Buffer.from(await host.readFile(fact.real, { length: Math.min(maxBytes, MAX_READ_BYTES, info.size) }))
  const file = { contents: bytes.toString(encoding), absPath: fact.path, truncated: bytes.length < info.size }
  return encoding === 'base64' ? { ...file, encoding } : file
}

export function seedReadState({ runtime, agent }: Conversation, path: string, modifiedMs: number): void {
  // Callers usually round the time down to a whole millisecond.
  agent.files.seen.set(posix.resolve(runtime.workspace.root, path), { modifiedMs: Math.floor(modifiedMs) + 1 })
}

export async function rewindFiles(
  { runtime }: Conversation,
  userMessageId: string,
  { dryRun = false } = {},
): Promise<RewindFilesResult> {
  const { checkpoints } = runtime.workspace
  if (checkpoints) return checkpoints.rewind(userMessageId, dryRun)
  const error = 'Files can be rewound only in a query that was started with enableFileCheckpointing.'
  if (dryRun) return { canRewind: false, error }
  throw new AgentKernelError('invalid_argument', error)
}
