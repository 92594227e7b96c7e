import type { AgentDefinition, McpServerConfig, PermissionBehavior } from '../api/index.js'

/** Permission rules from one place. */
export interface RuleSet {
  behavior: PermissionBehavior
  /** As typed: `Tool` or `Tool(content)`. */
  rules: readonly string[]
  /** `cliArg` for options, `session`, `flagSettings`, `userSettings` and so on. */
  source: string
  /** The folder that a path such as `/x` in these rules starts from. */
  base: string
}

/** A CLAUDE.md, a rule file or an import, ready for the model. */
export interface InstructionFile {
  path: string
  scope: 'Managed' | 'User' | 'Project' | 'Local'
  text: string
}

export interface Instructions {
  /** Reads afresh the files that apply from the start, in order. */
  load(): Promise<InstructionFile[]>
  /** The nested files and path-scoped rules that apply to a file. The caller leaves out those that it has had. */
  forFile(path: string): Promise<InstructionFile[]>
}

/** A skill or a slash command. */
export interface Skill {
  kind: 'skill' | 'command'
  name: string
  /** Other names that it answers to, unless another has them too: its front matter's, and those without a plugin's prefix. */
  aliases?: readonly string[]
  description: string
  argumentHint: string
  /** Whether the model is told of it and may use it. */
  forModel: boolean
  /** Whether `/name` in a prompt runs it. */
  forUser: boolean
  /** Allow rules that apply once it has been used. */
  allowedTools: readonly string[]
  /** From its front matter. They apply once it has been used. */
  hookSet?: HookSet
  /** Answers for the rest of the turn that uses it. */
  model?: string
  /** With `context: fork`: the subagent that is given its text as a task. */
  fork?: { agent?: string; model?: string }
  /** Its text with the arguments put in. */
  render(args: string, tools: SkillTools): Promise<string>
}

/** An agent's definition, with the hooks of its front matter if it comes from a file. */
export type LoadedAgent = AgentDefinition & { hookSet?: HookSet }

/** How a skill's text reaches the machine: under the same rules and hooks as a call by the model. */
export interface SkillTools {
  /** Values for `${CLAUDE_SESSION_ID}` and its like. */
  variables: Readonly<Record<string, string>>
  /** The output of a `!` command, or why it was not run. */
  shell(command: string): Promise<string>
  /** The text of an `@` file, or `undefined` if it is missing or may not be read. */
  read(path: string): Promise<string | undefined>
}

/** Instructions on how the main agent writes to the user. */
export interface OutputStyle {
  name: string
  text: string
  /** A plugin's style that applies whatever the settings choose. */
  isForced?: boolean
}

export interface McpServerEntry {
  config: McpServerConfig
  source: 'sdk' | 'dynamic' | 'enterprise' | 'user' | 'project' | 'local' | 'plugin'
  /** Where a stdio server starts, if not in the query's folder. */
  cwd?: string
}

/** What the user's and the project's folders and the plugins add to a query. */
export interface Extensions {
  agents: Record<string, LoadedAgent>
  skills: Skill[]
  mcpServers: Record<string, McpServerEntry>
  outputStyles: OutputStyle[]
  /** The plugins' `bin` folders. */
  programFolders: string[]
  plugins: { name: string; path: string; version?: string }[]
  pluginErrors: { plugin: string; type: string; message: string; path?: string }[]
  hooks: HookSet[]
}

/** The `hooks` of one settings file, plugin, skill or agent. */
export interface HookSet {
  hooks: Partial<Record<string, FileHookMatcher[]>>
  /** More variables for its commands, such as `CLAUDE_PLUGIN_ROOT`. */
  env?: Record<string, string>
}

export interface FileHookMatcher {
  matcher?: string
  hooks: FileHook[]
}

export type FileHook = CommandHook | HttpHook | UnrunnableHook

/** When a hook of any type runs, and what its failure means. */
export interface HookControls {
  /** A permission rule. The hook runs only for calls that it covers. */
  if?: string
  /** Nothing waits for it, and its answer is not read. */
  async?: boolean
  once?: boolean
  timeout?: number
  onFailure?: 'continue' | 'block'
}

export interface CommandHook extends HookControls {
  type: 'command'
  /** A shell line or, with `args`, a program. */
  command: string
  args?: string[]
}

export interface HttpHook extends HookControls {
  type: 'http'
  url: string
  headers?: Record<string, string>
  /** The variables that `headers` may name. */
  allowedEnvVars?: string[]
}

/** It fails whenever it would have run, so a guard of this kind refuses. */
interface UnrunnableHook extends HookControls {
  type: 'unrunnable'
  problem: string
}
