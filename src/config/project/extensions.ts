import { join } from 'node:path'
import type { SdkPluginConfig } from '../../api/index.js'
import type { Extensions, Skill } from '../../ports/project.js'
import type { Environment } from '../../util/objects.js'
import { type ConfigPaths, projectFolderIsUsers } from '../paths.js'
import { ConfigFileReader } from '../reader.js'
import type { LoadedSettings } from '../settings/types.js'
import { withoutSecrets } from '../variables/secrets.js'
import { readAgents } from './agents.js'
import { readServerFile } from './mcp-servers.js'
import type { Origin } from './origin.js'
import { readPlugin } from './plugins.js'
import { readCommands, readSkills } from './skills.js'

export interface GivenExtensions {
  plugins?: SdkPluginConfig[]
  strictMcpConfig?: boolean
  settings: LoadedSettings
  /** Whether a deny rule covers reading a path, so that a project's skill cannot be a link to it. */
  isHidden?(path: string): boolean
}

const NOTHING: Readonly<Partial<Extensions>> = {}

export async function readExtensions(paths: ConfigPaths, given: GivenExtensions): Promise<Extensions> {
  const { disableAllHooks, allowManagedHooksOnly } = given.settings.effective
  const userOrigin: Origin = {
    kind: 'user',
    reader: new ConfigFileReader(paths.local, paths.warn),
    prefix: '',
    textOnly: false,
    runsHooks: !disableAllHooks && !allowManagedHooksOnly,
    bringsServers: !given.strictMcpConfig,
    variables: { CLAUDE_PROJECT_DIR: paths.projectRoot },
    serverEnv: () => buildServerEnv(paths, given.settings),
    settings: given.settings.effective,
    warn: paths.warn,
  }
  const [user, project, plugins] = await Promise.all([
    paths.sources.includes('user') ? readFolder(userOrigin, paths.configDir) : NOTHING,
    paths.sources.includes('project') ? readProject(paths, userOrigin, given) : NOTHING,
    Promise.all((given.plugins ?? []).map((plugin) => readPlugin(paths, { ...userOrigin, kind: 'plugin' }, plugin))),
  ])

  const all = [user, project, ...plugins]
  const skills = new Map<string, Skill>()
  for (const skill of all.flatMap((part) => part.skills ?? []))
    if (!skills.has(skill.name)) skills.set(skill.name, skill)
  // A project's agent replaces the user's of the same name, unless the project is not trusted.
  const agentsInOrder = paths.trustProject === false ? [project, user, ...plugins] : [user, project, ...plugins]
  return {
    agents: Object.fromEntries(agentsInOrder.flatMap((part) => Object.entries(part.agents ?? {}))),
    skills: [...skills.values()],
    mcpServers: Object.fromEntries(all.flatMap((part) => Object.entries(part.mcpServers ?? {}))),
    plugins: plugins.flatMap((part) => part.plugins ?? []),
    pluginErrors: plugins.flatMap((part) => part.pluginErrors ?? []),
    hooks: plugins.flatMap((part) => part.hooks ?? []),
  }
}

async function readProject(
  paths: ConfigPaths,
  userOrigin: Origin,
  { isHidden, settings }: GivenExtensions,
): Promise<Partial<Extensions>> {
  const textOnly = paths.trustProject === false
  const origin: Origin = {
    ...userOrigin,
    kind: 'project',
    reader: new ConfigFileReader(paths.host, paths.warn, isHidden),
    within: paths.projectRoot,
    textOnly,
    runsHooks: userOrigin.runsHooks && !settings.projectDisablesHooks,
    bringsServers: userOrigin.bringsServers && !textOnly,
  }
  const [definitions, servers] = await Promise.all([
    projectFolderIsUsers(paths) ? NOTHING : readFolder(origin, join(paths.projectRoot, '.claude')),
    origin.bringsServers ? readServerFile(origin, paths.host, join(paths.projectRoot, '.mcp.json')) : [],
  ])
  const entries = servers.map(([name, config]) => [name, { config, source: 'project' }])
  return { ...definitions, mcpServers: Object.fromEntries(entries) }
}

async function readFolder(origin: Origin, folder: string): Promise<Partial<Extensions>> {
  const [agents, skills, commands] = await Promise.all([
    readAgents(origin, join(folder, 'agents')),
    readSkills(origin, join(folder, 'skills')),
    readCommands(origin, join(folder, 'commands')),
  ])
  return { agents: Object.fromEntries(agents), skills: [...skills, ...commands] }
}

/**
 * A server's address or arguments can carry a value anywhere, so the provider's secrets are never expanded, even from
 * `settings.env`. Nor is the caller's environment, when the tools have been moved to another machine.
 */
async function buildServerEnv(paths: ConfigPaths, { env, providerEnv }: LoadedSettings): Promise<Environment> {
  const harmless = withoutSecrets({ ...paths.env, ...providerEnv })
  const { local } = await paths.host.describe()
  const shared = Object.entries(harmless).filter(([name]) => local || name in providerEnv)
  const projectsOwn = Object.entries(env).filter(([name, value]) => providerEnv[name] !== value)
  return Object.fromEntries([...shared, ...projectsOwn])
}
