import { join } from 'node:path'
import type { SdkPluginConfig } from '../../api/index.js'
import type { Extensions, Skill } from '../../ports/project.js'
import type { Environment } from '../../util/objects.js'
import { type ConfigPaths, findProjectBoundary, projectFolderIsUsers } from '../paths.js'
import { ConfigFileReader } from '../reader.js'
import { withParentLimits } from '../settings/parents.js'
import type { LoadedSettings } from '../settings/types.js'
import { withoutSecrets } from '../variables/secrets.js'
import { readAgents } from './agents.js'
import { parseServers, readServerFile, toServerEntries } from './mcp-servers.js'
import type { Origin } from './origin.js'
import { readOutputStyles } from './output-styles.js'
import { readPlugins } from './plugins.js'
import { readCommands, readSkills } from './skills.js'
import { readUserServers } from './user-servers.js'

export interface GivenExtensions {
  plugins?: SdkPluginConfig[]
  strictMcpConfig?: boolean
  settings: LoadedSettings
  /** Whether a deny rule covers reading a path, so that a project's skill cannot be a link to it. */
  isHidden?(path: string): boolean
}

const NOTHING: Readonly<Partial<Extensions>> = {}

export async function readExtensions(paths: ConfigPaths, given: GivenExtensions): Promise<Extensions> {
  const userOrigin = createUserOrigin(paths, given)
  const [policy, user, projects, plugins, userServers] = await Promise.all([
    readPolicy(paths, userOrigin, given.settings),
    paths.sources.includes('user') ? readFolder(userOrigin, paths.configDir) : NOTHING,
    paths.sources.includes('project') ? readProjects(paths, userOrigin, given) : [],
    readPlugins(paths, userOrigin, given.plugins ?? []),
    readUserServers(paths, userOrigin),
  ])

  const skills = new Map<string, Skill>()
  for (const skill of [...policy, user, ...projects.toReversed(), ...plugins].flatMap((part) => part.skills ?? [])) {
    if (!skills.has(skill.name)) skills.set(skill.name, skill)
  }
  // A project's agent replaces the user's of the same name, unless the project is not trusted.
  const owners = paths.trustProject === false ? [...projects, user] : [user, ...projects]
  const weakestFirst = [...owners, ...plugins, ...policy]
  const servers = [userServers.user, ...[...projects, ...plugins].map((part) => part.mcpServers), userServers.local]
    .flatMap((table) => Object.entries(table ?? {}))
    .filter(([name]) => !userServers.disabled.includes(name))
  return {
    agents: Object.fromEntries(weakestFirst.flatMap((part) => Object.entries(part.agents ?? {}))),
    skills: [...skills.values()],
    mcpServers: Object.fromEntries([...servers, ...policy.flatMap((part) => Object.entries(part.mcpServers ?? {}))]),
    outputStyles: weakestFirst.flatMap((part) => part.outputStyles ?? []),
    programFolders: plugins.flatMap((part) => part.programFolders ?? []),
    plugins: plugins.flatMap((part) => part.plugins ?? []),
    pluginErrors: plugins.flatMap((part) => part.pluginErrors ?? []),
    hooks: plugins.flatMap((part) => part.hooks ?? []),
  }
}

/** What the project's own folders bring, and no more. */
export async function readProjectExtensions(
  paths: ConfigPaths,
  given: GivenExtensions,
): Promise<Partial<Extensions>[]> {
  return paths.sources.includes('project') ? readProjects(paths, createUserOrigin(paths, given), given) : []
}

function createUserOrigin(paths: ConfigPaths, given: GivenExtensions): Origin {
  const { disableAllHooks, allowManagedHooksOnly } = given.settings.effective
  return {
    kind: 'user',
    reader: new ConfigFileReader(paths.local, paths.warn),
    prefix: '',
    textOnly: false,
    runsHooks: !disableAllHooks && !allowManagedHooksOnly,
    bringsServers: !given.strictMcpConfig,
    variables: { CLAUDE_PROJECT_DIR: paths.projectRoot },
    env: {},
    serverEnv: () => buildServerEnv(paths, given.settings),
    settings: given.settings.effective,
    warn: paths.warn,
  }
}

async function readPolicy(
  paths: ConfigPaths,
  origin: Origin,
  { policyServers }: LoadedSettings,
): Promise<Partial<Extensions>[]> {
  const parts = await Promise.all(paths.policyFolders.map((folder) => readFolder(origin, join(folder, '.claude'))))
  if (!policyServers || !origin.bringsServers) return parts
  const servers = await parseServers(origin, policyServers.table, policyServers.path)
  return [...parts, { mcpServers: toServerEntries(servers, { source: 'enterprise' }) }]
}

/** The folders above a package of a monorepo, from the outermost in, and then the project itself. */
function readProjects(
  paths: ConfigPaths,
  userOrigin: Origin,
  { isHidden, settings }: GivenExtensions,
): Promise<Partial<Extensions>[]> {
  const textOnly = paths.trustProject === false
  const origin: Origin = {
    ...userOrigin,
    kind: 'project',
    reader: new ConfigFileReader(paths.host, paths.warn, isHidden),
    textOnly,
    runsHooks: userOrigin.runsHooks && !settings.projectDisablesHooks,
    bringsServers: userOrigin.bringsServers && !textOnly,
  }
  const parents = settings.parents.map(({ folder, settings: own }) => {
    const variables = { CLAUDE_PROJECT_DIR: folder }
    const runsHooks = origin.runsHooks && !own.disableAllHooks
    const limited = withParentLimits(origin.settings, own)
    return readProject(paths, { ...origin, variables, env: variables, runsHooks, settings: limited }, folder)
  })
  return Promise.all([...parents, readProject(paths, origin, paths.projectRoot)])
}

async function readProject(paths: ConfigPaths, shared: Origin, folder: string): Promise<Partial<Extensions>> {
  const origin = { ...shared, within: findProjectBoundary(paths, folder) }
  const [definitions, servers] = await Promise.all([
    projectFolderIsUsers({ ...paths, projectRoot: folder }) ? NOTHING : readFolder(origin, join(folder, '.claude')),
    origin.bringsServers ? readServerFile(origin, paths.host, join(folder, '.mcp.json')) : [],
  ])
  // The relative paths in a root's file mean nothing in a package.
  const cwd = folder === paths.projectRoot ? undefined : folder
  return { ...definitions, mcpServers: toServerEntries(servers, { source: 'project', cwd }) }
}

async function readFolder(origin: Origin, folder: string): Promise<Partial<Extensions>> {
  const [agents, skills, commands, outputStyles] = await Promise.all([
    readAgents(origin, join(folder, 'agents')),
    readSkills(origin, join(folder, 'skills')),
    readCommands(origin, join(folder, 'commands')),
    readOutputStyles(origin, join(folder, 'output-styles')),
  ])
  return { agents: Object.fromEntries(agents), skills: [...skills, ...commands], outputStyles }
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
