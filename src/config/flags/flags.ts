// The one table from flags to options, for the command line and for `extraArgs`.

import { resolve } from 'node:path'
import { AgentKernelError } from '../../api/errors.js'
import type { Options, ThinkingConfig } from '../../api/index.js'
import { PERMISSION_MODES } from '../../permissions/modes.js'
import { splitRules } from '../../permissions/rule-text.js'
import { errorMessage } from '../../util/text.js'

// The terminal parses its flags before it shows its editor, and loads the kernel only after that.
const loadValues = (): Promise<typeof import('./values.js')> => import('./values.js')

/** What a flag changes, given its value (empty for a switch) and the options so far. */
type FlagEffect = (value: string, options: Options) => Options | Promise<Options>

/** `usage` is in commander's notation. A `hidden` flag is for programs: it is in the manual, and not in `--help`. */
export type Flag = readonly [usage: string, effect: FlagEffect, help: string, visibility?: 'hidden']

export type GivenFlag = readonly [flag: Flag, value: string]

const text = (key: keyof Options): FlagEffect => {
  return (value) => ({ [key]: value })
}
const number = (key: keyof Options): FlagEffect => {
  return (value) => ({ [key]: toNumber(value) })
}
const sets = (patch: Options): FlagEffect => {
  return () => patch
}
const adds = (key: keyof Options, splitItems: (value: string) => unknown[] = splitRules): FlagEffect => {
  return (value, { [key]: before }) => ({ [key]: [...(Array.isArray(before) ? before : []), ...splitItems(value)] })
}
const fromFile = (effect: FlagEffect): FlagEffect => {
  return async (path, options) => effect(await (await loadValues()).readTextFile(path, options), options)
}

const replacePrompt: FlagEffect = (value) => ({ systemPrompt: value || undefined })
const appendPrompt: FlagEffect = (value, { systemPrompt }) => ({ systemPrompt: withAppendix(systemPrompt, value) })
const chooseTools: FlagEffect = (value, options) =>
  value === 'default' ? { tools: { type: 'preset', preset: 'claude_code' } } : adds('tools')(value, options)
const addServers: FlagEffect = async (value, options) => ({
  mcpServers: { ...options.mcpServers, ...(await (await loadValues()).loadServers(value, options)) },
})
const addAgents: FlagEffect = async (value, options) => ({
  agents: { ...options.agents, ...((await (await loadValues()).loadJsonObject(value, options)) as Options['agents']) },
})
const setSchema: FlagEffect = async (value, options) => ({
  outputFormat: { type: 'json_schema', schema: await (await loadValues()).loadJsonObject(value, options) },
})
const addSettings: FlagEffect = async (value, options) => {
  const { loadSettingsFlag, settingsOver } = await loadValues()
  return { settings: await settingsOver(await loadSettingsFlag(value, options), options) }
}
const setManaged: FlagEffect = async (value, options) => ({
  managedSettings: await (await loadValues()).loadJsonObject(value, options),
})
const addPlugin = (fields: object): FlagEffect => adds('plugins', (path) => [{ type: 'local', path, ...fields }])
const skipPermissions = sets({ permissionMode: 'bypassPermissions', allowDangerouslySkipPermissions: true })

/** The settings files are still read, so that their deny rules hold. */
const runBare: FlagEffect = async (_, options) => ({
  settings: await (await loadValues()).settingsOver({ disableAllHooks: true, claudeMdExcludes: ['**'] }, options),
  strictMcpConfig: true,
  skills: options.skills ?? [],
  tools: Array.isArray(options.tools) ? options.tools : ['Bash', 'Edit', 'Read'],
})

const setSnapshot: FlagEffect = (value, { systemPrompt: prompt }) => {
  if (value !== 'on' && value !== 'off') throw new Error('It must be on or off.')
  return { systemPrompt: withSnapshot(prompt, value === 'on') }
}

/** Programs pass these for the terminal product, or for what is always so here. */
const WITHOUT_EFFECT = [
  '--ax-screen-reader',
  '--chrome',
  '--enable-auto-mode',
  '--exclude-dynamic-system-prompt-sections',
  '--ide',
  '--no-chrome',
  '--prompt-suggestions [value]',
]

const resume: FlagEffect = (id) => {
  // A script's unset variable must not quietly start a new session.
  if (!id.trim()) throw new Error('The id is empty.')
  return { resume: id }
}

const setThinkingBudget: FlagEffect = (value, { thinking }) => {
  const budgetTokens = toNumber(value)
  const isReplaced = thinking?.type === 'enabled' && budgetTokens > 0
  return { maxThinkingTokens: budgetTokens, ...(isReplaced && { thinking: { ...thinking, budgetTokens } }) }
}

const showThinking: FlagEffect = (display, { thinking, maxThinkingTokens: budgetTokens }) => {
  if (display !== 'summarized' && display !== 'omitted') throw new Error('It must be summarized or omitted.')
  if (thinking ? thinking.type === 'disabled' : budgetTokens === 0) return {}
  const kind = thinking ?? (budgetTokens ? { type: 'enabled', budgetTokens } : { type: 'adaptive' })
  return { thinking: { ...kind, display } as ThinkingConfig }
}

/** By their heading in `--help`. Flags take effect in this order, whatever order they were given in. */
export const FLAGS: Readonly<Record<string, readonly Flag[]>> = {
  Model: [
    ['--model <name>', text('model'), 'an id, or an alias such as sonnet'],
    ['--fallback-model <name>', text('fallbackModel'), 'used when the first is overloaded'],
    ['--effort <level>', text('effort'), 'low, medium, high, xhigh or max'],
    ['--thinking <type>', (type) => ({ thinking: { type } as ThinkingConfig }), 'adaptive or disabled'],
    ['--max-thinking-tokens <count>', setThinkingBudget, 'think within this budget'],
    ['--thinking-display <how>', showThinking, 'summarized or omitted', 'hidden'],
    ['--betas <names...>', adds('betas'), 'beta features of the API', 'hidden'],
    ['--system-prompt <text>', replacePrompt, 'replace the system prompt'],
    ['--system-prompt-file <path>', fromFile(replacePrompt), 'the same, from a file'],
    ['--append-system-prompt <text>', appendPrompt, 'add to the system prompt'],
    ['--append-system-prompt-file <path>', fromFile(appendPrompt), 'the same, from a file'],
    ['--system-prompt-snapshot <on|off>', setSnapshot, 'on: a resume keeps its prompt', 'hidden'],
    ['--json-schema <json|path>', setSchema, 'make the answer fit a JSON Schema'],
  ],
  Limits: [
    ['--max-turns <count>', number('maxTurns'), 'the most model replies for a prompt'],
    ['--max-budget-usd <dollars>', number('maxBudgetUsd'), 'the most to spend'],
    ['--task-budget <tokens>', (total) => ({ taskBudget: { total: toNumber(total) } }), 'tokens to pace by', 'hidden'],
  ],
  Tools: [
    ['--tools <names...>', chooseTools, 'the built-in tools to offer; "" for none'],
    ['--mcp-config <json|path...>', addServers, 'MCP servers, as {"mcpServers": {...}}'],
    ['--strict-mcp-config', sets({ strictMcpConfig: true }), 'start no other MCP servers'],
    ['--agents <json|path>', addAgents, 'subagents, by name'],
    ['--agent <name>', text('agent'), 'run as this agent'],
    ['--plugin-dir <path>', addPlugin({}), 'load a plugin; may be repeated'],
    [
      '--plugin-dir-no-mcp <path>',
      addPlugin({ skipMcpDiscovery: true }),
      'the same, without its MCP servers',
      'hidden',
    ],
    ['--disable-slash-commands', sets({ verbatimPrompts: true, skills: [] }), 'no commands or skills', 'hidden'],
  ],
  Permissions: [
    ['--allowedTools, --allowed-tools <rules...>', adds('allowedTools'), 'run these calls without asking'],
    ['--disallowedTools, --disallowed-tools <rules...>', adds('disallowedTools'), 'refuse these calls in every mode'],
    ['--permission-mode <mode>', text('permissionMode'), PERMISSION_MODES.join(', ')],
    ['--dangerously-skip-permissions', skipPermissions, 'allow all that no rule denies'],
    [
      '--allow-dangerously-skip-permissions',
      sets({ allowDangerouslySkipPermissions: true }),
      'let the session enter bypassPermissions',
      'hidden',
    ],
    ['--permission-prompt-tool <name>', text('permissionPromptToolName'), 'an MCP tool that approves calls'],
    ['--permission-prompts <who>', text('permissionPrompts'), 'none refuses what would be asked', 'hidden'],
    ['--add-dir <paths...>', adds('additionalDirectories', (path) => [path]), 'more working directories'],
  ],
  Settings: [
    ['--settings <json|path>', addSettings, "settings over the user's and project's"],
    ['--setting-sources <list>', (list) => adds('settingSources')(list, {}), 'of user, project and local; "" for none'],
    ['--trust-project', sets({ trustProject: true }), "accept the project's allow rules"],
    ['--no-trust-project', sets({ trustProject: false }), 'run nothing that the project configures'],
    ['--managed-settings <json|path>', setManaged, "an administrator's policy", 'hidden'],
    ['--project-config-root <path>', text('projectConfigRoot'), "where the project's files are", 'hidden'],
    ['--bare', runBare, 'no hooks, instructions, skills or servers from files'],
  ],
  Sessions: [
    ['-c, --continue', sets({ continue: true }), "go on with this folder's latest session"],
    ['-r, --resume <id>', resume, 'go on with a session'],
    ['--fork-session', sets({ forkSession: true }), 'go on in a copy of it'],
    ['--resume-session-at <uuid>', text('resumeSessionAt'), 'go on from this message', 'hidden'],
    ['--resume-drops-turn <uuid>', text('resumeDropsTurn'), 'the prompt that this may leave out', 'hidden'],
    ['--session-id <uuid>', text('sessionId'), 'the id of a new session'],
    ['-n, --name <title>', text('title'), 'the title of a new session'],
    ['--no-session-persistence', sets({ persistSession: false }), 'write no transcript'],
  ],
  Output: [
    ['--include-partial-messages', sets({ includePartialMessages: true }), 'also stream each reply as it comes'],
    ['--include-hook-events', sets({ includeHookEvents: true }), 'also report hooks as they run'],
    [
      '--replay-user-messages',
      (_, { extraArgs }) => ({ extraArgs: { ...extraArgs, 'replay-user-messages': null } }),
      'echo each prompt',
      'hidden',
    ],
    ['--forward-subagent-text', sets({ forwardSubagentText: true }), "also print subagents' text", 'hidden'],
    ['-d, --debug', sets({ debug: true }), 'log the run to stderr'],
    ['--debug-to-stderr', sets({ debug: true }), 'the same', 'hidden'],
    ['--mcp-debug', sets({ debug: true }), 'the same', 'hidden'],
    ['--debug-file <path>', (path, { cwd = '.' }) => ({ debugFile: resolve(cwd, path) }), 'log the run to a file'],
    ...WITHOUT_EFFECT.map((name): Flag => [name, sets({}), 'ignored', 'hidden']),
  ],
}

export const ALL_FLAGS: readonly Flag[] = Object.values(FLAGS).flat()

/** Its long names, without their dashes. */
export function longNames([usage]: Flag): string[] {
  return usage.match(/(?<=--)[\w-]+/g) ?? []
}

/** A later flag replaces a value, and adds to a list. What is thrown names the flag. */
export async function withFlags(given: Options, flags: readonly GivenFlag[]): Promise<Options> {
  const { checkOptions, withoutAbsent } = await import('../options/check.js')
  let options = given
  for (const [flag, value] of flags.toSorted(([one], [other]) => ALL_FLAGS.indexOf(one) - ALL_FLAGS.indexOf(other))) {
    try {
      const patch = await flag[1](value, options)
      checkOptions(withoutAbsent(patch), () => {})
      options = { ...options, ...patch }
    } catch (cause) {
      throw new AgentKernelError('invalid_option', `--${longNames(flag).at(-1)}: ${errorMessage(cause)}`, { cause })
    }
  }
  return options
}

export function withAppendix(prompt: Options['systemPrompt'], appendix: string): Options['systemPrompt'] {
  if (!appendix) return prompt
  if (typeof prompt !== 'object' || Array.isArray(prompt)) return [prompt ?? [], appendix].flat()
  if (prompt.type === 'custom') return { ...prompt, prompt: [prompt.prompt, appendix].flat() }
  return { ...prompt, append: prompt.append ? `${prompt.append}\n\n${appendix}` : appendix }
}

export function withSnapshot(prompt: Options['systemPrompt'], snapshot: boolean): Options['systemPrompt'] {
  if (prompt === undefined) return undefined
  const isText = typeof prompt === 'string' || Array.isArray(prompt)
  return isText ? { type: 'custom', prompt, snapshot } : { ...prompt, snapshot }
}

function toNumber(value: string): number {
  return value.trim() === '' ? Number.NaN : Number(value)
}
