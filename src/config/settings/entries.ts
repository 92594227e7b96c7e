import { PERMISSION_MODES } from '../../permissions/modes.js'
import { EFFORT_LEVELS } from '../../util/effort.js'
import { defineEntries, type Entries } from '../entry.js'
import {
  amount,
  anyObject,
  attribution,
  enumSetting,
  environment,
  flag,
  hooks,
  pluginSwitches,
  pricing,
  record,
  sandbox,
  serverMatchers,
  text,
  texts,
} from './schemas.js'
import { IGNORED_SETTINGS, UNSUPPORTED_SETTINGS } from './unread.js'

const always = (): boolean => true

const PERMISSIONS = defineEntries(
  { reader: 'config', setBy: 'anyone' },
  {
    'permissions.allow': {
      schema: texts,
      setBy: 'limited',
      description: '[Rules](permissions.md) for calls that run unasked.',
    },
    'permissions.ask': { schema: texts, description: 'Rules for calls that are asked about in every mode.' },
    'permissions.deny': { schema: texts, description: 'Rules for calls that are refused in every mode.' },
    'permissions.defaultMode': {
      schema: enumSetting(PERMISSION_MODES),
      setBy: 'limited',
      isLenient: always,
      description: 'The mode of a query that names none.',
    },
    'permissions.additionalDirectories': { schema: texts, setBy: 'limited', description: 'More working directories.' },
    'permissions.disableBypassPermissionsMode': {
      schema: enumSetting(['disable']),
      reader: 'agent',
      description: '`"disable"` forbids that mode.',
    },
    'permissions.disableAutoMode': {
      schema: enumSetting(['disable']),
      reader: 'agent',
      description: '`"disable"` forbids `auto` mode.',
    },
    disableAutoMode: {
      schema: enumSetting(['disable']),
      reader: 'agent',
      description: '`"disable"` forbids `auto` mode.',
    },
    'permissions.blockReadsOutsideWorkingDirectories': {
      schema: flag,
      setBy: 'tighten',
      description: 'Such reads are refused in every mode.',
    },
    'permissions.blockReadsExemptPaths': {
      schema: texts,
      setBy: 'limited',
      description: 'Files and folders, not patterns, that this block leaves out. Reading them still needs approval.',
    },
    'permissions.blockWritesOutsideWorkingDirectories': {
      schema: flag,
      setBy: 'tighten',
      description: 'Such changes are refused in every mode.',
    },
    'permissions.denyInsteadOfPrompting': {
      schema: flag,
      setBy: 'tighten',
      reader: 'agent',
      description: 'Refuses what would be asked.',
    },
    allowManagedPermissionRulesOnly: {
      schema: flag,
      setBy: 'user',
      description: 'In `managedSettings`: no other allow rules count.',
    },
    'autoMode.hard_deny': {
      schema: texts,
      reader: 'permissions',
      description: 'What the judge of `auto` mode is told to refuse, whatever the user asks. In prose.',
    },
    'autoMode.soft_deny': {
      schema: texts,
      reader: 'permissions',
      description: 'What it is told to refuse unless the user clearly asks for it.',
    },
    'autoMode.allow': {
      schema: texts,
      reader: 'permissions',
      setBy: 'user',
      description: 'Exceptions to `soft_deny` and to its built-in rules.',
    },
    'autoMode.environment': {
      schema: texts,
      reader: 'permissions',
      setBy: 'user',
      description: 'Facts for it, such as which hosts are your own.',
    },
    'autoMode.classifyAllShell': {
      schema: flag,
      reader: 'permissions',
      setBy: 'tighten',
      description: 'It judges every command, even one that only reads or that a rule allows.',
    },
    sandbox: {
      schema: sandbox,
      setBy: 'limited',
      reader: 'agent',
      description: 'As the option. See [hosts](hosts.md).',
    },
  },
)

const MODEL = defineEntries(
  { reader: 'config', setBy: 'anyone' },
  {
    env: {
      schema: environment,
      isLenient: (path) => path.length > 0,
      description: 'Variables for commands, hooks and servers, and for the kernel as the tables below allow.',
    },
    apiKeyHelper: {
      schema: text,
      setBy: 'user',
      reader: 'providers',
      description:
        'A command that prints the key for the Anthropic API or a gateway. See [providers](providers.md#claude).',
    },
    model: { schema: text, description: 'The model of a query that names none.' },
    fallbackModel: { schema: texts, replaces: true, description: 'As the option, in a list.' },
    availableModels: {
      schema: texts,
      setBy: 'user-first',
      pairedWith: 'availableModelsMatch',
      replaces: true,
      description: 'The only models that may be used.',
    },
    availableModelsMatch: {
      schema: enumSetting(['prefix', 'exact']),
      setBy: 'user-first',
      pairedWith: 'availableModels',
      isLenient: always,
      description: 'With `exact`, a part of an id is not enough.',
    },
    deniedModels: { schema: texts, description: 'Families, versions or ids that may not be used.' },
    modelOverrides: {
      schema: record(text),
      setBy: 'user',
      reader: 'providers',
      description: 'The id to send for a model, by its usual id. Limits, prices and reports go by the usual one.',
    },
    modelPricing: {
      schema: pricing,
      setBy: 'user',
      description: 'Prices by model in `overrides`, and a `multiplier` for all.',
    },
    effortLevel: {
      schema: enumSetting(EFFORT_LEVELS),
      isLenient: always,
      description: 'The effort of a query that names none.',
    },
    maxEffortLevel: {
      schema: enumSetting(EFFORT_LEVELS),
      setBy: 'user-first',
      isLenient: always,
      description: "Any higher effort is lowered to this, a model's default too.",
    },
    alwaysThinkingEnabled: { schema: flag, description: '`false` turns thinking off, unless an option asks for it.' },
    autoCompactEnabled: { schema: flag, description: '`false` compacts only when told to.' },
    autoCompactWindow: {
      schema: amount,
      description: 'The size that [compaction](context.md) takes the context window to have.',
    },
  },
)

const EXTENSIONS = defineEntries(
  { reader: 'config', setBy: 'anyone' },
  {
    hooks: {
      schema: hooks,
      isLenient: (path) => path.length === 1 || path.at(-1) === 'timeout',
      description: '[Hooks](hooks.md#hooks-from-files) by event.',
    },
    allowedHttpHookUrls: {
      schema: texts,
      setBy: 'user',
      description: 'The only addresses that `http` hooks may post to, with `*` for any text.',
    },
    httpHookAllowedEnvVars: {
      schema: texts,
      setBy: 'user',
      description: 'The only variables that the headers of `http` hooks may name.',
    },
    disableAllHooks: {
      schema: flag,
      setBy: 'tighten',
      description: "Runs no hook from a file. A project's turns off only its own.",
    },
    allowManagedHooksOnly: {
      schema: flag,
      setBy: 'user',
      description: "In `managedSettings`: no other file's hooks run.",
    },
    enabledMcpjsonServers: {
      schema: texts,
      setBy: 'user-first',
      pairedWith: 'enableAllProjectMcpServers',
      description: 'The only servers of [.mcp.json](settings.md#mcpjson) that start.',
    },
    enableAllProjectMcpServers: {
      schema: flag,
      setBy: 'user-first',
      pairedWith: 'enabledMcpjsonServers',
      description: 'Whether the others start too.',
    },
    disabledMcpjsonServers: { schema: texts, description: 'Those that never start.' },
    allowedMcpServers: {
      schema: serverMatchers,
      setBy: 'user-first',
      replaces: true,
      description: 'The only servers that may start, from any source.',
    },
    deniedMcpServers: { schema: serverMatchers, description: 'Servers that may not start.' },
    allowManagedMcpServersOnly: {
      schema: flag,
      setBy: 'user',
      description: 'In `managedSettings`: no other `allowedMcpServers` counts.',
    },
    agent: { schema: text, reader: 'agent', description: 'As the option.' },
    claudeMd: { schema: text, setBy: 'user', description: 'Instructions, written in the settings themselves.' },
    claudeMdExcludes: { schema: texts, description: 'Patterns of instruction files to leave out.' },
    enabledPlugins: {
      schema: pluginSwitches,
      setBy: 'limited',
      isLenient: always,
      description: 'The installed [plugins](extensions.md#plugins) to load, as `"name@marketplace": true`.',
    },
    extraKnownMarketplaces: {
      schema: anyObject,
      setBy: 'limited',
      isLenient: always,
      description: 'The plugins of one with a `directory` or `file` source need no installing.',
    },
    pluginConfigs: {
      schema: anyObject,
      setBy: 'user',
      isLenient: always,
      description: "The `options` of each plugin, by its id, for its manifest's `userConfig`.",
    },
    outputStyle: {
      schema: text,
      reader: 'agent',
      isLenient: always,
      description: 'The name of an [output style](extensions.md#skills-and-commands).',
    },
    language: { schema: text, reader: 'agent', description: 'The language that the model is told to answer in.' },
    includeGitInstructions: {
      schema: flag,
      reader: 'agent',
      isLenient: always,
      description:
        '`false` keeps the [state of git, and the rules for it](context.md#the-system-prompt), from the coding preset.',
    },
    attribution: {
      schema: attribution,
      reader: 'agent',
      isLenient: always,
      description:
        'What the model is told to end commit messages (`commit`) and pull requests (`pr`) with. `""` asks for nothing there.',
    },
    skillOverrides: {
      schema: record(enumSetting(['on', 'name-only', 'user-invocable-only', 'off'])),
      setBy: 'limited',
      isLenient: (path) => path.length > 0,
      description: 'Hides or turns off [skills](extensions.md#skills-and-commands), by name.',
    },
    disableSkillShellExecution: { schema: flag, setBy: 'tighten', description: "A skill's `!` commands are not run." },
  },
)

/** By key. A dot leads into an object. */
export const SETTINGS: Entries = {
  ...PERMISSIONS,
  ...MODEL,
  ...EXTENSIONS,
  ...UNSUPPORTED_SETTINGS,
  ...IGNORED_SETTINGS,
}
