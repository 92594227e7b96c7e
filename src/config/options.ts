import { HOOK_EVENTS } from '../api/constants.js'
import { AgentKernelError } from '../api/errors.js'
import type { Options } from '../api/index.js'
import { PERMISSION_MODES } from '../permissions/modes.js'
import { isRecord } from '../util/objects.js'
import { nearest } from '../util/text.js'

type Check = readonly [expected: string, holds: (value: unknown) => boolean]

const isStrings = (value: unknown): boolean => Array.isArray(value) && value.every((each) => typeof each === 'string')
const oneOf = (...values: readonly string[]): Check => [
  `one of ${values.join(', ')}`,
  (value) => values.includes(value as string),
]
const either = (...checks: Check[]): Check => [
  checks.map(([expected]) => expected).join(', or '),
  (value) => checks.some(([, holds]) => holds(value)),
]
const withMethods = (...names: string[]): Check => [
  `an object with the methods ${names.join(' and ')}`,
  (value) => isRecord(value) && names.every((name) => typeof value[name] === 'function'),
]
const tagged = (...types: string[]): Check => [
  `an object whose type is ${types.join(' or ')}`,
  (value) => isRecord(value) && types.includes(value.type as string),
]

const TEXT: Check = ['a string', (value) => typeof value === 'string']
const FLAG: Check = ['true or false', (value) => typeof value === 'boolean']
const TEXTS: Check = ['an array of strings', isStrings]
const OBJECT: Check = ['an object', isRecord]
const CALLBACK: Check = ['a function', (value) => typeof value === 'function']
const COUNT: Check = ['a whole number, 0 or more', (value) => Number.isInteger(value) && (value as number) >= 0]
const POSITIVE: Check = ['a number above 0', (value) => typeof value === 'number' && value > 0]
const IGNORED: Check = ['', () => true]

const isHookGroup = (group: unknown): boolean =>
  isRecord(group) && Array.isArray(group.hooks) && group.hooks.every(CALLBACK[1])
const isAgent = (agent: unknown): boolean =>
  isRecord(agent) &&
  TEXT[1](agent.description) &&
  TEXT[1](agent.prompt) &&
  [agent.tools, agent.disallowedTools, agent.skills].every((list) => isStrings(list ?? []))

const CHECKS: Record<keyof Options, Check> = {
  abortController: withMethods('abort'),
  additionalDirectories: TEXTS,
  agent: TEXT,
  agentProgressSummaries: IGNORED,
  agents: [
    'agents by name, each with a description and a prompt, and arrays for tools, disallowedTools and skills',
    (value) => isRecord(value) && Object.values(value).every(isAgent),
  ],
  allowDangerouslySkipPermissions: FLAG,
  allowedTools: TEXTS,
  askWhenAutoModeCannotCheck: FLAG,
  betas: TEXTS,
  canUseTool: CALLBACK,
  continue: FLAG,
  cwd: TEXT,
  debug: FLAG,
  debugFile: TEXT,
  disallowedTools: TEXTS,
  effort: oneOf('low', 'medium', 'high', 'xhigh', 'max'),
  enableFileCheckpointing: FLAG,
  env: OBJECT,
  executable: IGNORED,
  executableArgs: IGNORED,
  extraArgs: OBJECT,
  fallbackModel: TEXT,
  forkSession: FLAG,
  forwardSubagentText: FLAG,
  hooks: [
    'of the form { Event: [{ matcher, hooks: [callback] }] }',
    (value) =>
      isRecord(value) &&
      Object.values(value).every((groups) => !groups || (Array.isArray(groups) && groups.every(isHookGroup))),
  ],
  host: withMethods('describe', 'spawn'),
  includeHookEvents: FLAG,
  includePartialMessages: FLAG,
  loadTimeoutMs: POSITIVE,
  managedSettings: OBJECT,
  maxBudgetUsd: POSITIVE,
  maxThinkingTokens: COUNT,
  maxTurns: [
    'a whole number, 1 or more',
    (value) => value === Infinity || (Number.isInteger(value) && (value as number) > 0),
  ],
  mcpServers: OBJECT,
  mcpServersDelivery: IGNORED,
  model: TEXT,
  onElicitation: CALLBACK,
  onUserDialog: IGNORED,
  outputFormat: [
    "{ type: 'json_schema', schema }",
    (value) => isRecord(value) && value.type === 'json_schema' && isRecord(value.schema),
  ],
  pathToClaudeCodeExecutable: IGNORED,
  perTaskStopAffordance: IGNORED,
  permissionMode: oneOf(...PERMISSION_MODES),
  permissionPromptToolName: TEXT,
  permissionPrompts: oneOf('host', 'none'),
  persistSession: FLAG,
  planModeInstructions: TEXT,
  pluginDelivery: IGNORED,
  plugins: [
    "an array of { type: 'local', path }",
    (value) => Array.isArray(value) && value.every((each) => TEXT[1](each?.path)),
  ],
  projectConfigRoot: TEXT,
  projectKey: TEXT,
  promptSuggestions: IGNORED,
  provider: withMethods('model', 'stream'),
  resume: TEXT,
  resumeDropsTurn: TEXT,
  resumeSessionAt: TEXT,
  sandbox: OBJECT,
  sessionId: TEXT,
  sessionStore: withMethods('append', 'load'),
  sessionStoreFlush: TEXT,
  settingSources: [
    'an array of user, project and local',
    (value) => Array.isArray(value) && value.every(oneOf('user', 'project', 'local')[1]),
  ],
  settings: either(TEXT, OBJECT),
  settingsDelivery: IGNORED,
  skills: either(TEXTS, oneOf('all')),
  spawnClaudeCodeProcess: ['left out: there is no process to spawn. To run the tools elsewhere, set host', () => false],
  stderr: CALLBACK,
  strictMcpConfig: FLAG,
  supportedDialogKinds: IGNORED,
  systemPrompt: either(TEXT, TEXTS, tagged('preset', 'custom')),
  taskBudget: ['{ total }', (value) => isRecord(value) && POSITIVE[1](value.total)],
  thinking: tagged('adaptive', 'enabled', 'disabled'),
  title: TEXT,
  toolAliases: OBJECT,
  toolConfig: OBJECT,
  tools: either(TEXTS, tagged('preset')),
  trustProject: FLAG,
  verbatimPrompts: FLAG,
}

/** Throws at an option that cannot be meant as it stands, and warns of one that we do not know. */
export function checkOptions(options: Options, warn: (text: string) => void): void {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(CHECKS, name)) {
      reportUnknown('option', name, Object.keys(CHECKS), warn)
      continue
    }
    const [expected, holds] = CHECKS[name as keyof Options]
    if (!holds(value)) throw new AgentKernelError('invalid_option', `The option ${name} must be ${expected}.`)
  }
  for (const event of Object.keys(options.hooks ?? {})) {
    if (!(HOOK_EVENTS as readonly string[]).includes(event)) reportUnknown('hook event', event, HOOK_EVENTS, warn)
  }
}

/** A name that is wrong only in its case was surely meant, and a limit or a guard must not be dropped with a warning. */
function reportUnknown(kind: string, name: string, known: readonly string[], warn: (text: string) => void): void {
  const meant = nearest(name, known)
  const text = `There is no ${kind} named ${name}.${meant ? ` Did you mean ${meant}?` : ''}`
  if (meant?.toLowerCase() === name.toLowerCase()) throw new AgentKernelError('invalid_option', text)
  warn(text)
}

/** Programs that forward their users' configuration pass `undefined` and `null` for what was left out. */
export function withoutAbsent(options: Options): Options {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined && value !== null))
}
