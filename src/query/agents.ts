// Wires one agent, the main one or a subagent, from the query's parts.
import type { AgentDefinition, BaseHookInput, EffortLevel } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { resolveThinking } from '../config/index.js'
import type { Agent } from '../loop/agent.js'
import { SystemReminders } from '../loop/reminders.js'
import { matchesHookCondition } from '../loop/tool-call/hook-condition.js'
import type { AgentPermissions } from '../loop/tool-call/permission-manager.js'
import type { McpServers } from '../mcp/servers.js'
import type { MessageDraft } from '../ports/emit.js'
import type { Task, TaskEnd } from '../ports/tasks.js'
import type { AgentFileState, SessionState } from '../ports/tool.js'
import {
  aboutAgents,
  aboutDeferredTools,
  aboutEnvironment,
  aboutPlanMode,
  aboutSkills,
  quotedReport,
} from '../prompt/briefing.js'
import type { Spawner } from '../tools/agent.js'
import type { Transcript } from '../transcript/transcript.js'
import type { Runtime } from './runtime.js'
import { skillsForModel } from './skills.js'
import { toolboxFor } from './tools.js'

export interface AgentSetting {
  subagent?: Agent['subagent']
  /** Its own definition last, after those of its ancestors. */
  definitions: readonly AgentDefinition[]
  model: ModelSpec
  maxTurns: number | undefined
  system: readonly string[]
  transcript: Transcript
  /** Of the main transcript, which is the one that hooks are given. */
  transcriptPath: string
  state: SessionState
  place: AgentFileState
  spawner: Spawner | undefined
  ownServers?: McpServers
  /** Ends its background commands. */
  signal: AbortSignal
  /** Which of its messages the caller sees; by default, all. */
  isShown?(message: MessageDraft): boolean
}

export function createAgent(runtime: Runtime, setting: AgentSetting): Agent {
  const { run, line, options, settings, tasks } = runtime
  const { subagent, definitions, model, transcript, state, place, spawner, ownServers } = setting
  const definition = definitions.at(-1)
  const hooks = runtime.hooks.bind({
    base: () => hookBaseOf(agent, line.sessionId, setting.transcriptPath),
    isCovered: (...args) => matchesHookCondition(agent, ...args),
  })
  const instructions = definition?.omitClaudeMd ? undefined : runtime.instructions

  const agent: Agent = {
    run,
    subagent,
    model,
    thinking: subagent ? subagent.root.thinking : resolveThinking(runtime.config),
    effort: effortOf(definition) ?? subagent?.root.effort ?? options.effort ?? settings.effective.effortLevel,
    maxTurns: setting.maxTurns,
    system: setting.system,
    transcript,
    state,
    files: place,
    hooks,
    ownPermissions: grantsOf(definitions, run.workspace.root),
    tools: toolboxFor(runtime, {
      agent: () => agent,
      definitions,
      spawner,
      isMain: !subagent,
      ownServers,
      contextWindow: model.contextWindow,
      state,
    }),
    reminders: new SystemReminders({
      transcript,
      hooks,
      instructions,
      topics: () => topicsOf(runtime, agent, ownServers),
    }),
    tasks: {
      start: (task, work) =>
        tasks.start(task, {}, work, (end) => agent.reminders.add([newsOf(task, end)]), setting.signal),
      stop: (id) => tasks.stop(id),
    },
    emit(message) {
      if (setting.isShown?.(message) === false) return
      line.emit(message, message.uuid ? transcript.journal.saved() : undefined)
    },
  }
  return agent
}

export function newsOf({ id, description, outputFile, type }: Task, { status, summary }: TaskEnd): string {
  const details = type === 'local_bash' ? `${summary}\nIts output is in ${outputFile}` : quotedReport(summary)
  return `The background task ${id} (${description}) has ${status === 'stopped' ? 'been stopped' : status}.\n${details}`
}

function effortOf(definition: AgentDefinition | undefined): EffortLevel | undefined {
  return typeof definition?.effort === 'string' ? definition.effort : undefined
}

function grantsOf(definitions: readonly AgentDefinition[], base: string): AgentPermissions {
  const denied = definitions.flatMap(({ disallowedTools = [] }) => disallowedTools.filter((rule) => rule.includes('(')))
  return {
    modes: definitions.flatMap(({ permissionMode }) => permissionMode ?? []),
    denyRules: denied.length > 0 ? [{ behavior: 'deny', rules: denied, source: 'cliArg', base }] : [],
    skillRules: [],
  }
}

function hookBaseOf(
  { subagent, files: place, run }: Agent,
  session_id: string,
  transcript_path: string,
): BaseHookInput {
  const base = { session_id, transcript_path, cwd: place.cwd, permission_mode: run.permissions.policy.mode }
  return subagent ? { ...base, agent_id: subagent.id, agent_type: subagent.type } : base
}

function topicsOf(
  runtime: Runtime,
  { tools: toolbox, run }: Agent,
  ownServers: McpServers | undefined,
): Record<string, string> {
  const { policy } = run.permissions
  return {
    'your surroundings': aboutEnvironment(policy.directories, runtime.platform, new Date()),
    subagents: toolbox.has('Agent') ? aboutAgents(runtime.agents) : '',
    skills: toolbox.has('Skill') ? aboutSkills(skillsForModel(runtime)) : '',
    'MCP servers': `${runtime.mcp?.briefing ?? ''}\n${ownServers?.briefing ?? ''}`.trim(),
    'tools to load': aboutDeferredTools(toolbox.deferred().map(({ spec }) => spec.name)),
    'plan mode':
      policy.mode === 'plan' ? aboutPlanMode(runtime.options.planModeInstructions, toolbox.has('ExitPlanMode')) : '',
  }
}
