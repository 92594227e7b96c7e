import type { EffortLevel } from './models.js'
import type { PermissionMode } from './permissions.js'
import type { SandboxSettings } from './sandbox.js'

/** A place that settings and instructions load from: `~/.claude`, the project's shared files, or its private ones. */
export type SettingSource = 'user' | 'project' | 'local'

/**
 * The `permissions` key of the settings. Rules are written `Tool` or `Tool(content)`. One string may hold several,
 * parted by commas or spaces. Within the brackets, `\(`, `\)`, `\*` and `\\` stand for the character itself, and
 * `Bash(npm test:*)` is `Bash(npm test *)`.
 *
 * A path with one leading slash starts from the project in a project's files, from the file's own folder in any other
 * file, and otherwise from `cwd`. `Write(path)`, `Grep(path)` and their like work only as deny or ask rules.
 */
export type PermissionSettings = {
  allow?: string[]
  ask?: string[]
  deny?: string[]
  defaultMode?: PermissionMode
  /** Working directories besides `cwd`. */
  additionalDirectories?: string[]
  disableBypassPermissionsMode?: 'disable'
  disableAutoMode?: 'disable'
  blockReadsOutsideWorkingDirectories?: boolean
  blockWritesOutsideWorkingDirectories?: boolean
  /** Paths that `blockReadsOutsideWorkingDirectories` does not cover. */
  blockReadsExemptPaths?: string[]
  denyInsteadOfPrompting?: boolean
  [key: string]: unknown
}

type HookHandlerBase = {
  /**
   * A permission rule, such as `Bash(git push *)`. The hook runs only for calls that it would catch as an ask rule. One
   * part of a command line is enough, so a hook that answers `allow` must check the whole line itself.
   */
  if?: string
  /** In seconds. */
  timeout?: number
  /** Ignored, with a warning: there is no screen. */
  statusMessage?: string
  /** Once it has agreed, the hook does not run again in the query. */
  once?: boolean
}

type FallibleHookHandler = HookHandlerBase & {
  /**
   * With `block` any failure blocks the action, and with `continue` none does. By default a guard blocks if it gives no
   * answer, but not if it exits with 1 or 3 to 125.
   */
  onFailure?: 'continue' | 'block'
}

/**
 * A hook that runs a program, which gets the hook's input as JSON on stdin. It runs in `cwd`, without `~/.bashrc` or
 * the model's credentials, and with `CLAUDE_PROJECT_DIR` and `CLAUDE_CODE_SESSION_ID`. What it leaves running ends with
 * the query.
 */
export type CommandHookSettings = FallibleHookHandler & {
  type: 'command'
  command: string
  /** Runs `command` with these and no shell. Only `${CLAUDE_…}` and `${user_config.…}` are expanded. */
  args?: string[]
  /** Only `bash` can run. */
  shell?: 'bash' | 'powershell'
  /** The run does not wait for the hook, and its answer is not read. */
  async?: boolean
  /** The same as `async`. */
  asyncRewake?: boolean
}

/**
 * One hook as a settings file may write it. Only `command` and `http` are run.
 *
 * For `http`, any status but 2xx is no answer, and link-local and cloud metadata addresses are refused. `$NAME` in a
 * header is that variable if `allowedEnvVars` lists it, and otherwise empty.
 */
export type HookSettings =
  | CommandHookSettings
  | (HookHandlerBase & { type: 'prompt'; prompt: string; model?: string; continueOnBlock?: boolean })
  | (HookHandlerBase & { type: 'agent'; prompt: string; model?: string })
  | (FallibleHookHandler & { type: 'http'; url: string; headers?: Record<string, string>; allowedEnvVars?: string[] })
  | (FallibleHookHandler & { type: 'mcp_tool'; server: string; tool: string; input?: Record<string, unknown> })

/** Hooks from a settings file that share a matcher. */
export type HookMatcherSettings = {
  matcher?: string
  hooks: HookSettings[]
}

type BasePrices = { input: number; output: number; cacheRead: number }

/** A model's prices, in US dollars for a million tokens. */
export type ModelPriceSettings = BasePrices & {
  cacheWrite?: number
  cacheWrite5m?: number
  cacheWrite1h?: number
  /** The prices of a request whose prompt is longer than `abovePromptTokens`. */
  longPrompt?: BasePrices & { abovePromptTokens: number; cacheWrite5m: number; cacheWrite1h: number }
}

/**
 * Picks out MCP servers by name, command line or address. A denial wins. Where the allowed list names commands or
 * addresses, a name alone is not enough.
 */
export type McpServerMatcher = {
  serverName?: string
  serverCommand?: [string, ...string[]]
  serverUrl?: string
}

type SavedEffortLevel = Exclude<EffortLevel, 'max'>

/**
 * The content of a settings file. Keys that are not named here are accepted too. Lists add up over the layers, except
 * for `fallbackModel`, `availableModels` and `allowedMcpServers`, which are replaced whole.
 */
export interface Settings {
  $schema?: string
  permissions?: PermissionSettings
  allowManagedPermissionRulesOnly?: boolean
  disableAutoMode?: 'disable'
  /** Guidance, in prose, for the model that judges calls in `auto` mode. */
  autoMode?: {
    allow?: string[]
    soft_deny?: string[]
    hard_deny?: string[]
    environment?: string[]
    classifyAllShell?: boolean
  }
  sandbox?: SandboxSettings
  /** Variables added to the query's environment. */
  env?: Record<string, string>
  /**
   * A command that prints the API key. It runs on this machine, in the home folder. A cloud, a compatible server and a
   * `provider` given in code never use it.
   */
  apiKeyHelper?: string

  model?: string
  fallbackModel?: string[]
  /** The only models that may be chosen. */
  availableModels?: string[]
  availableModelsMatch?: 'prefix' | 'exact'
  enforceAvailableModels?: boolean
  /** Models that may not be chosen. */
  deniedModels?: string[]
  /**
   * The provider's own id for a model, by the model's usual id. Without it, a name that hides its model is taken for
   * one of the newest. A `provider` given in code does not use it.
   */
  modelOverrides?: Record<string, string>
  /** Prices by model, and a factor to scale costs by. */
  modelPricing?: { multiplier?: number; overrides?: Record<string, ModelPriceSettings> }
  modelSettings?: Record<
    string,
    {
      effortLevel?: SavedEffortLevel
      maxEffortLevel?: EffortLevel
      autoCompactWindow?: 'auto' | number
      [key: string]: unknown
    }
  >
  effortLevel?: SavedEffortLevel
  maxEffortLevel?: EffortLevel
  alwaysThinkingEnabled?: boolean
  showThinkingSummaries?: boolean
  fastMode?: boolean
  promptCacheTtl?: '5m' | '1h'
  subagentPromptCacheTtl?: '5m' | '1h'

  autoCompactEnabled?: boolean
  /** The size in tokens that compaction takes the context window to have. */
  autoCompactWindow?: number

  /** Hooks by event name. */
  hooks?: Record<string, HookMatcherSettings[]>
  disableAllHooks?: boolean
  allowManagedHooksOnly?: boolean
  /** The addresses that `http` hooks may post to, with `*` for any text. */
  allowedHttpHookUrls?: string[]
  /** The variables that the headers of `http` hooks may name. */
  httpHookAllowedEnvVars?: string[]

  /** Approves every server in the project's `.mcp.json`. */
  enableAllProjectMcpServers?: boolean
  enabledMcpjsonServers?: string[]
  disabledMcpjsonServers?: string[]
  allowedMcpServers?: McpServerMatcher[]
  deniedMcpServers?: McpServerMatcher[]
  allowManagedMcpServersOnly?: boolean

  /** The agent that the main conversation runs as. */
  agent?: string
  /** Instructions given in the settings themselves. */
  claudeMd?: string
  /** Globs of instruction files that are not to be loaded. */
  claudeMdExcludes?: string[]
  /** A built-in style, or a file of `output-styles/`. A plugin's style with `force-for-plugin: true` overrules it. */
  outputStyle?: string
  /** The language that the model is told to answer in. */
  language?: string
  /** `false` keeps the state of git, and the rules for it, from the coding preset. */
  includeGitInstructions?: boolean
  skillOverrides?: Record<string, 'on' | 'name-only' | 'user-invocable-only' | 'off'>
  disableSkillShellExecution?: boolean
  /** Plugins that are installed on disk, as `{ 'name@marketplace': true }`. Nothing is downloaded. */
  enabledPlugins?: Record<string, string[] | boolean | Record<string, unknown>>
  plansDirectory?: string
  bashOutputMaxChars?: number
  fileCheckpointingEnabled?: boolean
  /** Accepted, without effect: WebFetch makes no such check. */
  skipWebFetchPreflight?: boolean
  [key: string]: unknown
}

/** A layer of settings: a `SettingSource`, an administrator's policy, or the `settings` option (`flag`). */
export type ResolvedSettingSource = SettingSource | 'managed' | 'flag'

/** How an administrator's policy arrived. */
export type PolicySettingsOrigin = 'helper' | 'remote' | 'plist' | 'hklm' | 'file' | 'parent' | 'hkcu'

/** Where a setting came from. */
export type ProvenanceEntry = {
  source: ResolvedSettingSource
  path?: string
  policyOrigin?: PolicySettingsOrigin
}

/** The answer of `resolveSettings`. */
export type ResolvedSettings = {
  /** All layers, merged. */
  effective: Settings
  /** For each top-level key, the strongest layer that sets it. */
  provenance: Partial<Record<keyof Settings, ProvenanceEntry>>
  /** Each layer by itself, weakest first. */
  sources: (ProvenanceEntry & { settings: Settings })[]
  machinePolicy?: { didNotLoad: false | ('profile' | 'registry' | 'file')[] }
  managedSettingsOverride?: { ignored: string[]; refused: string[] }
}

/** Options of `resolveSettings`. */
export type ResolveSettingsOptions = {
  cwd?: string
  settingSources?: SettingSource[]
  managedSettings?: Settings
  serverManagedSettings?: Settings
  managedSettingsOverride?: Record<string, unknown>
  readRegistryPolicy?: () => { hklm: string | null; hkcu: string | null } | undefined
}

/** A fault in a settings file. `path` leads to the key inside it. */
export type SDKSettingsParseError = {
  file?: string
  path: string
  message: string
}

/** Whose configuration something belongs to. */
export type ConfigScope = 'local' | 'user' | 'project'
