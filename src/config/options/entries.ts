import * as v from 'valibot'
import type { Options } from '../../api/index.js'
import { PERMISSION_MODES } from '../../permissions/modes.js'
import { EFFORT_LEVELS } from '../../util/effort.js'
import { type ConfigEntry, defineEntries } from '../entry.js'
import {
  agents,
  callback,
  enumOption,
  expecting,
  flag,
  hooks,
  object,
  positive,
  tagged,
  text,
  texts,
  wholeNumber,
  withMethods,
} from './schemas.js'

const MODEL = defineEntries(
  { reader: 'config', setBy: 'program' },
  {
    model: {
      schema: text,
      description:
        'An id, or `opus` (the default), `sonnet`, `haiku`, `fable`, `best` or `opusplan`. See [providers](providers.md).',
    },
    provider: {
      schema: withMethods('model', 'stream'),
      description: 'How the model is reached. Default: as `env` chooses.',
    },
    fallbackModel: {
      schema: text,
      description: 'One model or several, parted by commas, to turn to on [faults](query.md#faults).',
    },
    systemPrompt: {
      schema: expecting(
        'a string, an array of strings, or an object whose type is preset or custom',
        v.union([text, texts, tagged('preset', 'custom')]),
      ),
      reader: 'agent',
      description: 'See [context](context.md#the-system-prompt). Default: one line.',
    },
    thinking: {
      schema: tagged('adaptive', 'enabled', 'disabled'),
      description: 'How the model thinks, in the nearest form that it accepts.',
    },
    maxThinkingTokens: {
      schema: expecting('a whole number, 0 or more', wholeNumber(0)),
      description: 'The older form of `thinking`.',
    },
    effort: {
      schema: enumOption(EFFORT_LEVELS),
      description: "How much work goes into a reply. Default: the model's own.",
    },
    betas: { schema: texts, description: 'Beta features of the API.' },
    outputFormat: {
      schema: expecting(
        "{ type: 'json_schema', schema }",
        v.object({ type: v.literal('json_schema'), schema: object }),
      ),
      reader: 'agent',
      description: 'See [structured output](query.md#structured-output).',
    },
  },
)

const LIMITS = defineEntries(
  { reader: 'agent', setBy: 'program' },
  {
    maxTurns: {
      schema: expecting('a whole number, 0 or more', v.union([wholeNumber(0), v.literal(Infinity)])),
      description: 'The most replies for one prompt. `0` sets no limit.',
    },
    maxBudgetUsd: { schema: positive, description: 'The most to spend. See [budgets](query.md#budgets).' },
    taskBudget: {
      schema: expecting('{ total }', v.object({ total: positive })),
      reader: 'config',
      description: 'Tokens that the model is told to pace itself by.',
    },
    abortController: {
      schema: withMethods('abort'),
      description: 'Ends the query at once, with an `AbortError` and no result.',
    },
  },
)

const WORKSPACE = defineEntries(
  { reader: 'config', setBy: 'program' },
  {
    cwd: { schema: text, description: 'The working directory. Default: `process.cwd()`.' },
    additionalDirectories: { schema: texts, description: 'More working directories.' },
    env: { schema: object, description: "The query's whole environment, in place of `process.env`." },
    host: { schema: withMethods('describe', 'spawn'), description: 'Where tools run. See [hosts](hosts.md).' },
    sandbox: { schema: object, description: 'Confines commands. See [hosts](hosts.md).' },
    blockPrivateNetwork: {
      schema: flag,
      reader: 'agent',
      description: 'Keeps WebFetch, `http` hooks and remote MCP servers off [private networks](tools.md#the-web).',
    },
  },
)

const TOOLS = defineEntries(
  { reader: 'agent', setBy: 'program' },
  {
    tools: {
      schema: expecting('an array of strings, or an object whose type is preset', v.union([texts, tagged('preset')])),
      description: 'The [built-in tools](tools.md) to offer. Default: all.',
    },
    toolAliases: { schema: object, description: 'Sends the calls for one name to another tool.' },
    toolConfig: { schema: object, description: "The format of AskUserQuestion's previews." },
    mcpServers: { schema: object, description: '[MCP servers](mcp.md) by name.' },
    strictMcpConfig: { schema: flag, reader: 'config', description: 'Starts no server that a file configures.' },
    onElicitation: { schema: callback, description: 'Answers a server that asks for input.' },
    agents: { schema: agents, description: '[Subagents](extensions.md#subagents) by name.' },
    agent: { schema: text, description: 'The agent that the main conversation runs as.' },
    skills: {
      schema: expecting('an array of strings, or all', v.union([texts, v.literal('all')])),
      description:
        'The [skills](extensions.md#skills-and-commands) that the model may use unasked. A list hides the others.',
    },
    plugins: {
      schema: expecting("an array of { type: 'local', path }", v.array(v.object({ path: text }))),
      reader: 'config',
      description: 'Folders of [plugins](extensions.md#plugins).',
    },
  },
)

const PERMISSIONS = defineEntries(
  { reader: 'agent', setBy: 'program' },
  {
    permissionMode: {
      schema: enumOption(PERMISSION_MODES),
      reader: 'config',
      description: 'What happens to a call that no rule settles. See [permissions](permissions.md).',
    },
    allowedTools: { schema: texts, reader: 'config', description: 'Rules for calls that run unasked.' },
    disallowedTools: {
      schema: texts,
      reader: 'config',
      description: 'Rules for calls that are refused in every mode.',
    },
    canUseTool: { schema: callback, description: 'Decides the calls that need approval.' },
    permissionPromptToolName: { schema: text, description: 'An MCP tool that does so instead.' },
    permissionPrompts: { schema: enumOption(['host', 'none']), description: '`none` refuses what would be asked.' },
    allowDangerouslySkipPermissions: { schema: flag, description: 'Lets a running query enter `bypassPermissions`.' },
    askWhenAutoModeCannotCheck: { schema: flag, description: 'Asks about a call that `auto` mode got no verdict on.' },
    planModeInstructions: { schema: text, description: 'Your own words for how to work in `plan` mode.' },
    hooks: { schema: hooks, description: '[Hooks](hooks.md) by event.' },
  },
)

const SETTINGS = defineEntries(
  { reader: 'config', setBy: 'program' },
  {
    settingSources: {
      schema: expecting('an array of user, project and local', v.array(v.picklist(['user', 'project', 'local']))),
      description: 'Whose files load: `user`, `project`, `local`. Default: all three. See [settings](settings.md).',
    },
    settings: {
      schema: expecting('a string, or an object', v.union([text, object])),
      description: 'Settings over those of the files: an object, its JSON text, or a path.',
    },
    managedSettings: { schema: object, description: "An administrator's policy." },
    projectConfigRoot: { schema: text, description: "Where the project's files are. Default: `cwd`." },
    trustProject: { schema: flag, description: 'See [trust](settings.md#trust).' },
  },
)

const SESSIONS = defineEntries(
  { reader: 'sessions', setBy: 'program' },
  {
    resume: { schema: text, description: 'The id of a [session](sessions.md) to go on with.' },
    continue: { schema: flag, description: "Goes on with the project's latest session." },
    resumeSessionAt: { schema: text, reader: 'agent', description: 'Goes on from this message.' },
    resumeDropsTurn: {
      schema: text,
      reader: 'agent',
      description: 'The prompt whose turn that is meant to leave out.',
    },
    forkSession: { schema: flag, description: 'Goes on in a copy.' },
    sessionId: { schema: text, description: 'The UUID of a new session.' },
    title: { schema: text, description: 'Its title.' },
    projectKey: { schema: text, description: 'Files it under this key, in place of one made from `cwd`.' },
    persistSession: { schema: flag, description: '`false` writes no transcript to the local disk.' },
    sessionStore: {
      schema: withMethods('append', 'load'),
      description: 'Also keeps the transcript in this [store](sessions.md#stores).',
    },
    sessionStoreFlush: { schema: text, description: 'When entries go to the store. Default: `batched`.' },
    loadTimeoutMs: { schema: positive, description: 'How long a resume waits for the store. Default: 60,000.' },
    enableFileCheckpointing: {
      schema: flag,
      reader: 'agent',
      description: 'Keeps copies of changed files, for `rewindFiles`.',
    },
  },
)

const INPUT_OUTPUT = defineEntries(
  { reader: 'agent', setBy: 'program' },
  {
    verbatimPrompts: {
      schema: flag,
      description: 'Looks for no `/command` or `@path` in prompts. Set it when strangers write the prompts.',
    },
    includePartialMessages: { schema: flag, reader: 'config', description: 'Also yields `stream_event`.' },
    includeCommandOutput: { schema: flag, reader: 'config', description: 'Also yields what a running command prints.' },
    includeHookEvents: { schema: flag, description: 'Also reports hooks as they run.' },
    forwardSubagentText: { schema: flag, description: 'Also yields the text of subagents.' },
    stderr: { schema: callback, reader: 'config', description: 'Receives warnings. Default: `process.emitWarning`.' },
    debug: { schema: flag, description: 'Logs the time and kind of each message, without its text.' },
    debugFile: { schema: text, description: 'Writes that log to a file.' },
    extraArgs: {
      schema: object,
      reader: 'config',
      description: "[Command-line flags](#flags). `{ 'replay-user-messages': null }` echoes each prompt.",
    },
    spawnClaudeCodeProcess: {
      schema: callback,
      description: 'Starts [our program](cli.md#the-control-protocol), in which the agent then runs.',
    },
    executable: { schema: text, description: 'With `spawnClaudeCodeProcess`, the runtime. Default: this one.' },
    executableArgs: {
      schema: texts,
      description: 'With `spawnClaudeCodeProcess`, its arguments.',
    },
  },
)

const NO_PROCESS = { description: 'No program but our own is run, and only with `spawnClaudeCodeProcess`.' }
const NO_SCREEN = { description: 'It concerns what a screen shows.' }

const IGNORED = defineEntries(
  { reader: 'ignored', setBy: 'program', schema: v.unknown() },
  {
    pathToClaudeCodeExecutable: NO_PROCESS,
    mcpServersDelivery: NO_PROCESS,
    pluginDelivery: NO_PROCESS,
    settingsDelivery: NO_PROCESS,
    onUserDialog: NO_SCREEN,
    supportedDialogKinds: NO_SCREEN,
    promptSuggestions: NO_SCREEN,
    agentProgressSummaries: NO_SCREEN,
    perTaskStopAffordance: NO_SCREEN,
  },
)

/** Its type makes an option without an entry a compile error. */
export const OPTIONS: Readonly<Record<keyof Options, ConfigEntry>> = {
  ...MODEL,
  ...LIMITS,
  ...WORKSPACE,
  ...TOOLS,
  ...PERMISSIONS,
  ...SETTINGS,
  ...SESSIONS,
  ...INPUT_OUTPUT,
  ...IGNORED,
}
