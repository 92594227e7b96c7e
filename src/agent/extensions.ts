import { type Config, createEmptyExtensions, loadExtensions, loadInstructions } from '../config/index.js'
import type { HookRegistry } from '../hooks/registry.js'
import type { Extensions, HookSet, Instructions, LoadedAgent, OutputStyle, Skill } from '../ports/project.js'
import { BUILT_IN_AGENTS } from '../prompt/agents.js'
import { BUILT_IN_OUTPUT_STYLES, DEFAULT_OUTPUT_STYLE } from '../prompt/output-styles.js'
import type { McpServerManager } from './servers.js'
import { findSkill } from './skill-names.js'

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
  found: Extensions = createEmptyExtensions()
  /** Every type of subagent, by name. */
  agents: Readonly<Record<string, LoadedAgent>> = BUILT_IN_AGENTS
  /** The skills that the model is told of and may use. */
  modelSkills: readonly Skill[] = []
  outputStyle: OutputStyle = DEFAULT_OUTPUT_STYLE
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

  get outputStyleNames(): string[] {
    return [...new Set([...BUILT_IN_OUTPUT_STYLES, ...this.found.outputStyles].map(({ name }) => name))]
  }

  /** The skills that an agent's definition has it start with. */
  findPreloadedSkills(definition: LoadedAgent | undefined): Skill[] {
    return (definition?.skills ?? []).flatMap((name) => findSkill(this.skills, name) ?? [])
  }

  /** The hooks from front matter that are one agent's own: its file's, and those of the skills that it has or has used. */
  findHookSets(definition: LoadedAgent | undefined, listUsedSkills: () => string[]): HookSet[] {
    const names =
      this.#skillsWithHooks.length > 0
        ? [...this.findPreloadedSkills(definition).map(({ name }) => name), ...listUsedSkills()]
        : []
    const skills = this.#skillsWithHooks.filter(({ name }) => names.includes(name))
    return [definition, ...skills].flatMap((owner) => owner?.hookSet ?? [])
  }

  /** Reads the folders and plugins, and replaces what was loaded before. */
  async load({ paths, options, settings }: Config): Promise<void> {
    const { hooks, isHidden } = this.#deps
    const found = await loadExtensions(paths, { ...options, settings, isHidden })
    const chosen = Array.isArray(options.skills)
      ? options.skills.map((name) => findSkill(found.skills, name))
      : found.skills

    this.found = found
    this.#skillsWithHooks = found.skills.filter(({ hookSet }) => hookSet)
    this.agents = { ...BUILT_IN_AGENTS, ...found.agents, ...options.agents }
    this.modelSkills = found.skills.filter((skill) => skill.forModel && chosen.includes(skill))
    this.outputStyle = this.#chooseOutputStyle(settings.effective.outputStyle, paths.warn)
    hooks.load(options.hooks, [...settings.hooks, ...found.hooks])
  }

  #chooseOutputStyle(setting: string | undefined, warn: (text: string) => void): OutputStyle {
    const wanted = setting?.trim().toLowerCase() || DEFAULT_OUTPUT_STYLE.name
    const styles = [...BUILT_IN_OUTPUT_STYLES, ...this.found.outputStyles]
    const style =
      styles.find(({ isForced }) => isForced) ?? styles.findLast(({ name }) => name.toLowerCase() === wanted)
    if (!style) warn(`There is no outputStyle named ${setting}. Use one of: ${this.outputStyleNames.join(', ')}.`)
    return style ?? DEFAULT_OUTPUT_STYLE
  }
}
