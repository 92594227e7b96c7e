import { join } from 'node:path'
import type { Extensions, Skill } from '../ports/project.js'
import type { Environment } from '../util/objects.js'
import { withoutSecrets } from '../util/secrets.js'
import { readAgents } from './agents.js'
import type { GivenExtensions, LoadedSettings } from './index.js'
import { readServerFile } from './mcp-servers.js'
import type { Origin } from './origin.js'
import { type Places, projectFolderIsUsers } from './places.js'
import { readPlugin } from './plugins.js'
import { Reader } from './reader.js'
import { readCommands, readSkills } from './skills.js'

const NOTHING: Readonly<Partial<Extensions>> = {}

export async function readExtensions(places: Places, given: GivenExtensions): Promise<Extensions> {
  const userOrigin: Origin = {
    kind: 'user',
    reader: new Reader(places.local, places.warn),
    prefix: '',
    textOnly: false,
    bringsServers: !given.strictMcpConfig,
    variables: { CLAUDE_PROJECT_DIR: places.projectRoot },
    serverEnv: () => serverEnvOf(places, given.settings),
    settings: given.settings.effective,
    warn: places.warn,
  }
  const [user, project, plugins] = await Promise.all([
    places.sources.includes('user') ? readFolder(userOrigin, places.configDir) : NOTHING,
    places.sources.includes('project') ? readProject(places, userOrigin, given) : NOTHING,
    Promise.all((given.plugins ?? []).map((plugin) => readPlugin(places, { ...userOrigin, kind: 'plugin' }, plugin))),
  ])

  const all = [user, project, ...plugins]
  const skills = new Map<string, Skill>()
  for (const skill of all.flatMap((part) => part.skills ?? []))
    if (!skills.has(skill.name)) skills.set(skill.name, skill)
  // A project's agent replaces the user's of the same name, unless the project is not trusted.
  const agentsInOrder = places.trustProject === false ? [project, user, ...plugins] : [user, project, ...plugins]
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
  places: Places,
  userOrigin: Origin,
  { isHidden }: GivenExtensions,
): Promise<Partial<Extensions>> {
  const textOnly = places.trustProject === false
  const origin: Origin = {
    ...userOrigin,
    kind: 'project',
    reader: new Reader(places.host, places.warn, isHidden),
    within: places.projectRoot,
    textOnly,
    bringsServers: userOrigin.bringsServers && !textOnly,
  }
  const [definitions, servers] = await Promise.all([
    projectFolderIsUsers(places) ? NOTHING : readFolder(origin, join(places.projectRoot, '.claude')),
    origin.bringsServers ? readServerFile(origin, places.host, join(places.projectRoot, '.mcp.json')) : [],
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
async function serverEnvOf(places: Places, { env, providerEnv }: LoadedSettings): Promise<Environment> {
  const harmless = withoutSecrets({ ...places.env, ...providerEnv })
  const { local } = await places.host.describe()
  const shared = Object.entries(harmless).filter(([name]) => local || name in providerEnv)
  const projectsOwn = Object.entries(env).filter(([name, value]) => providerEnv[name] !== value)
  return Object.fromEntries([...shared, ...projectsOwn])
}
