import { type Config, loadExtensions, loadInstructions } from '../config/index.js'
import type { HookRegistry } from '../hooks/registry.js'
import type { Extensions, HookSet, Instructions, LoadedAgent, Skill } from '../ports/project.js'
import { BUILT_IN_AGENTS } from '../prompt/agents.js'
import type { McpServerManager } from './servers.js'

interface ExtensionRegistryDeps {
  hooks: HookRegistry
  servers: McpServerManager
  /** Whether a deny rule covers reading a path, so that a project's files cannot bring it in. */
  isHidden(path: string): boolean
}

/** The agents, skills, hooks and instructions that the program, the user, the project and the plugins bring. */
export class ExtensionRegistry {
  readonly instructions: Instructions
  /** What was found in folders and plugins. */
  found: Extensions = { agents: {}, skills: [], mcpServers: {}, plugins: [], pluginErrors: [], hooks: [] }
  /** Every type of subagent, by name. */
  agents: Readonly<Record<string, LoadedAgent>> = BUILT_IN_AGENTS
  /** The skills that the model is told of and may use. */
  modelSkills: readonly Skill[] = []
  #skillsWithHooks: readonly Skill[] = []
  readonly #deps: ExtensionRegistryDeps

  constructor({ paths, settings }: Config, deps: ExtensionRegistryDeps) {
    this.#deps = deps
    this.instructions = loadInstructions(paths, settings.effective, deps.isHidden)
  }

  /** All skills and commands, with the prompts of the MCP servers. */
  get skills(): readonly Skill[] {
    const prompts = this.#deps.servers.shared?.prompts()
    return prompts ? [...this.found.skills, ...prompts] : this.found.skills
  }

  /** The hooks from front matter that are one agent's own: its file's, and those of the skills that it has or has used. */
  findHookSets(definition: LoadedAgent | undefined, listUsedSkills: () => string[]): HookSet[] {
    const names = this.#skillsWithHooks.length > 0 ? [...(definition?.skills ?? []), ...listUsedSkills()] : []
    const skills = this.#skillsWithHooks.filter(({ name }) => names.includes(name))
    return [definition, ...skills].flatMap((owner) => owner?.hookSet ?? [])
  }

  /** Reads the folders and plugins, and replaces what was loaded before. */
  async load({ paths, options, settings }: Config): Promise<void> {
    const { hooks, isHidden } = this.#deps
    const found = await loadExtensions(paths, { ...options, settings, isHidden })
    const isChosen = (name: string): boolean => !Array.isArray(options.skills) || options.skills.includes(name)

    this.found = found
    this.#skillsWithHooks = found.skills.filter(({ hookSet }) => hookSet)
    this.agents = { ...BUILT_IN_AGENTS, ...found.agents, ...options.agents }
    this.modelSkills = found.skills.filter(({ name, forModel }) => forModel && isChosen(name))
    hooks.load(options.hooks, [...settings.hooks, ...found.hooks])
  }
}
