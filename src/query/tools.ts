// Which tools an agent has. The list stays the same while a session runs, because a change costs the prompt cache.
import { BUILTIN_TOOL_NAMES, LEGACY_TOOL_NAME_ALIASES } from '../api/constants.js'
import type { AgentDefinition } from '../api/index.js'
import type { Agent } from '../loop/agent.js'
import { STRUCTURED_OUTPUT, structuredOutputTool } from '../loop/structured-output.js'
import { ToolSet } from '../loop/tool-set.js'
import type { McpServers } from '../mcp/servers.js'
import { isRemoved, namedTools, type Policy, parseRule } from '../permissions/index.js'
import type { SessionState, Tool } from '../ports/tool.js'
import { agentTool, type Spawner } from '../tools/agent.js'
import { askUserQuestion } from '../tools/ask-user-question.js'
import { exitPlanMode } from '../tools/exit-plan-mode.js'
import { edit, notebookEdit, read, write } from '../tools/files/index.js'
import { glob, grep } from '../tools/search/index.js'
import { bash, bashWithOptOut, taskStop } from '../tools/shell/index.js'
import { skillTool } from '../tools/skill.js'
import { taskTools } from '../tools/task-list.js'
import { todoWrite } from '../tools/todo-write.js'
import { toolSearch } from '../tools/tool-search.js'
import { webFetch, webSearch } from '../tools/web/index.js'
import { nearest } from '../util/text.js'
import type { Runtime } from './runtime.js'
import { skillsForModel, useSkill } from './skills.js'

const NO_TOOLS: readonly Tool[] = []

export interface ToolboxSetting {
  agent(): Agent
  /** Its own definition and those of its ancestors, each of which can take tools away. */
  definitions: readonly AgentDefinition[]
  /** Absent at the deepest level. */
  spawner: Spawner | undefined
  isMain: boolean
  /** Servers that only this agent has. */
  ownServers: McpServers | undefined
  contextWindow: number
  state: SessionState
}

export function toolboxFor(runtime: Runtime, setting: ToolboxSetting): ToolSet {
  const { options, run } = runtime
  const { definitions, ownServers, contextWindow, state } = setting
  const builtIn = builtInTools(runtime, setting).filter(
    ({ spec }) => !Array.isArray(options.tools) || isNamedIn(options.tools, spec.name),
  )
  const answer = setting.isMain && options.outputFormat ? [structuredOutputTool(options.outputFormat.schema)] : []

  let last: { shared: readonly Tool[]; own: readonly Tool[]; policy: Policy; tools: readonly Tool[] } | undefined
  function available(): readonly Tool[] {
    const [shared, own, { policy }] = [runtime.mcp?.tools ?? NO_TOOLS, ownServers?.tools ?? NO_TOOLS, run.permissions]
    if (last?.shared === shared && last.own === own && last.policy === policy) return last.tools
    const byName = new Map([...builtIn, ...shared, ...own].map((tool) => [tool.spec.name, tool]))
    const tools = [...byName.values()].filter(
      ({ spec: { name } }) =>
        name !== options.permissionPromptToolName &&
        !isRemoved(policy, name) &&
        definitions.every((each) => admits(each, name)),
    )
    last = { shared, own, policy, tools: [...tools, ...answer] }
    return last.tools
  }

  const references = run.provider.features.deferredTools
  return new ToolSet({
    available,
    aliases: options.toolAliases,
    searchAbove: searchThresholdOf(runtime),
    searchTool: isRemoved(run.permissions.policy, 'ToolSearch')
      ? undefined
      : (box) => toolSearch({ deferred: () => box.deferred(), load: (names) => box.load(names), references }),
    contextWindow,
    state,
    warn: run.warn,
  })
}

function builtInTools(runtime: Runtime, { agent, spawner, isMain }: ToolboxSetting): Tool[] {
  const { options, config, workspace, run } = runtime
  const shell = workspace.sandbox?.allowsOptOut ? bashWithOptOut : bash
  const tools = [read, write, edit, notebookEdit, glob, grep, shell, taskStop, webFetch]
  const isAskedFor = (name: string): boolean => Array.isArray(options.tools) && options.tools.includes(name)
  if (run.provider.features.webSearch || isAskedFor('WebSearch')) tools.push(webSearch(run.provider.features.webSearch))
  if (spawner) tools.push(agentTool(spawner))
  tools.push(
    skillTool({
      find: (name) => skillsForModel(runtime).find((skill) => skill.name === name),
      names: () => skillsForModel(runtime).map(({ name }) => name),
      use: (skill, args, context) => useSkill(agent(), skill, args, context, 'claude'),
    }),
  )
  if (!isMain) return tools

  const usesTodos = config.variables.CLAUDE_CODE_ENABLE_TASKS === false
  if (usesTodos || isAskedFor('TodoWrite')) tools.push(todoWrite)
  if (!usesTodos) tools.push(...taskTools)

  // These two need a person, and are not offered when there is none.
  const { permissions: authority } = run
  if (authority.approver) tools.push(askUserQuestion(options.toolConfig?.askUserQuestion?.previewFormat))
  if (authority.approver || options.hooks?.PermissionRequest || isAskedFor('ExitPlanMode')) {
    tools.push(
      exitPlanMode({ isPlanning: () => authority.policy.mode === 'plan', leave: () => authority.setMode('default') }),
    )
  }
  return tools
}

function admits({ tools, disallowedTools = [] }: AgentDefinition, name: string): boolean {
  const removed = disallowedTools.filter((entry) => !entry.includes('('))
  return (!tools || isNamedIn(tools, name)) && !isNamedIn(removed, name)
}

/** By its name, an older name, `*`, or its server. */
function isNamedIn(list: readonly string[], name: string): boolean {
  return list.some((entry) => {
    const named = entry.includes('(') ? (parseRule(entry)?.toolName ?? entry) : entry
    if (named === name || LEGACY_TOOL_NAME_ALIASES[named] === name) return true
    if (named.endsWith('*')) return name.startsWith(named.slice(0, -1))
    return named.startsWith('mcp__') && name.startsWith(`${named}__`)
  })
}

function searchThresholdOf({ config: { variables, provider } }: Runtime): number {
  return variables.ENABLE_TOOL_SEARCH ?? (provider.features.toolSearchByDefault ? 0 : Infinity)
}

/** A misspelled name in a list of tools allows or forbids nothing, so it is worth a word. */
export function warnOfUnknownTools({ options, run, mcp }: Runtime): void {
  const listed = Array.isArray(options.tools) ? options.tools : []
  const ofAgents = Object.values(options.agents ?? {}).flatMap((agent) => [
    ...(agent.tools ?? []),
    ...(agent.disallowedTools ?? []),
  ])
  const builtIn: readonly string[] = [...BUILTIN_TOOL_NAMES, STRUCTURED_OUTPUT]
  const ofServers = mcp?.tools.map(({ spec }) => spec.name) ?? []

  for (const name of new Set([...listed, ...ofAgents, ...namedTools(run.permissions.policy)])) {
    if (builtIn.includes(name) || name in LEGACY_TOOL_NAME_ALIASES || /[(*]/.test(name) || ofServers.includes(name))
      continue
    // A server that is not connected may have any tool.
    const server = name.match(/^mcp__.+?__/)?.[0]
    if (name.startsWith('mcp__') && !(server && ofServers.some((each) => each.startsWith(server)))) continue
    const meant = nearest(name, server ? ofServers : builtIn)
    run.warn(`There is no tool named ${name}, so naming it has no effect.${meant ? ` Did you mean ${meant}?` : ''}`)
  }
}
