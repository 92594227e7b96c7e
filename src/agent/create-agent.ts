// Builds what the loop works on: the main agent, or a subagent.
import type { AgentDefinition, BaseHookInput } from '../api/index.js'
import type { ModelSpec } from '../api/provider.js'
import { resolveEffort, resolveModel, resolveThinking } from '../config/index.js'
import type { HookRegistry, ScopedHooks } from '../hooks/registry.js'
import type { Agent, OngoingWork, RunContext } from '../loop/agent.js'
import { SystemReminders } from '../loop/reminders.js'
import { matchesHookCondition } from '../loop/tool-call/hook-condition.js'
import type { AgentPermissions } from '../loop/tool-call/permission-manager.js'
import type { ToolSet } from '../loop/tool-set.js'
import type { McpServers } from '../mcp/servers.js'
import type { Caller, PendingInput } from '../ports/caller.js'
import type { MessageDraft } from '../ports/emit.js'
import type { Hooks } from '../ports/hooks.js'
import type { Journal } from '../ports/journal.js'
import type { SubagentJob, SubagentOutput } from '../ports/tasks.js'
import type { AgentFileState, SessionValues } from '../ports/tool.js'
import { aboutOutputStyle } from '../prompt/output-styles.js'
import {
  aboutAgents,
  aboutDeferredTools,
  aboutEnvironment,
  aboutPlanMode,
  aboutPreferences,
  aboutSkills,
} from '../prompt/reminders.js'
import { isCodingPrompt } from '../prompt/system.js'
import { describeTaskList } from '../tools/task-list.js'
import { describeTodos } from '../tools/todo-write.js'
import type { Transcript } from '../transcript/transcript.js'
import { errorMessage } from '../util/text.js'
import { BackgroundCommands } from './background-commands.js'
import type { ExtensionRegistry } from './extensions.js'
import type { LiveConfig } from './live-config.js'
import type { McpServerManager } from './servers.js'
import { BORROWED_MODEL, listSkillsInUse, listSkillsWithHooks } from './skills.js'
import type { TaskReport } from './task-reports.js'
import { describeRunningTask, type TaskManager } from './tasks.js'
import { createToolSet } from './tool-registry.js'

/** What is the same for every agent of a query. */
interface AgentDeps {
  config: LiveConfig
  run: RunContext
  hooks: HookRegistry
  tasks: TaskManager
  extensions: ExtensionRegistry
  servers: McpServerManager
  caller: Caller
  input: PendingInput
}

/** What sets one agent apart from the others. */
interface AgentOptions {
  session: AgentSession
  parent?: SessionAgent
  subagent?: Agent['subagent']
  /** Its own definition last, after those of its ancestors. */
  definitions: readonly AgentDefinition[]
  model: ModelSpec
  maxTurns: number | undefined
  system: readonly string[]
  transcript: Transcript
  state: SessionValues
  files: AgentFileState
  ownServers?: McpServers
  /** Ends its background commands. */
  signal: AbortSignal
  spawn: SpawnSubagent
  /** Says whether the caller is to see a message. By default it sees all. */
  filterMessage?(message: MessageDraft): boolean
}

/** What the agents of one session share. */
export interface AgentSession {
  readonly id: string
  /** The path of the main transcript, which is the one that hooks are given. */
  readonly transcriptPath: string
  /** The reports of background subagents that are not yet in the conversation. */
  readonly reports: TaskReport[]
  openSubagentJournal(agentId: string): Journal
}

/** An agent, with what its subagents inherit from it. */
export interface SessionAgent extends Agent {
  readonly session: AgentSession
  readonly definitions: readonly AgentDefinition[]
  /** The hooks from front matter that apply to it now. */
  scopedHooks(): ScopedHooks
}

export type CreateAgent = (options: AgentOptions) => SessionAgent

export type SpawnSubagent = (
  parent: SessionAgent,
  job: SubagentJob,
  toolUseId: string,
  signal: AbortSignal,
) => Promise<SubagentOutput>

export function createAgentFactory(deps: AgentDeps): CreateAgent {
  return (options) => new ConfiguredAgent(deps, options)
}

class ConfiguredAgent implements SessionAgent {
  readonly run: RunContext
  readonly session: AgentSession
  readonly subagent: Agent['subagent']
  readonly definitions: readonly AgentDefinition[]
  model: ModelSpec
  skillModel: ModelSpec | undefined
  thinking: Agent['thinking']
  effort: Agent['effort']
  readonly maxTurns: number | undefined
  readonly system: readonly string[]
  readonly transcript: Transcript
  readonly state: SessionValues
  readonly files: AgentFileState
  readonly ownPermissions: AgentPermissions
  readonly tools: ToolSet
  readonly hooks: Hooks
  readonly reminders: SystemReminders
  readonly tasks: BackgroundCommands
  readonly #deps: AgentDeps
  readonly #options: AgentOptions

  constructor(deps: AgentDeps, options: AgentOptions) {
    const { subagent, definitions, transcript } = options
    const config = deps.config.current
    const definition = definitions.at(-1)
    const ownEffort = typeof definition?.effort === 'string' ? definition.effort : undefined

    this.#deps = deps
    this.#options = options
    this.run = deps.run
    this.session = options.session
    this.subagent = subagent
    this.definitions = definitions
    this.model = options.model
    this.thinking = subagent ? subagent.root.thinking : resolveThinking(config)
    this.effort = resolveEffort(config, ownEffort ?? subagent?.root.effort)
    this.maxTurns = options.maxTurns || undefined
    this.system = options.system
    this.transcript = transcript
    this.state = options.state
    this.files = options.files

    this.ownPermissions = createOwnPermissions(definitions, deps.run.workspace.root)
    this.tools = this.#createTools()
    this.hooks = deps.hooks.bind({
      base: () => this.#baseHookInput(),
      scopedHooks: () => this.scopedHooks(),
      isCovered: (rule, input, signal) => matchesHookCondition(this, rule, input, signal),
    })
    this.reminders = new SystemReminders({
      transcript,
      hooks: this.hooks,
      instructions: definition?.omitClaudeMd ? undefined : deps.extensions.instructions,
      topics: () => this.#describeSurroundings(),
      loadTopics: () => this.#describeRepository(),
    })
    this.tasks = this.#createBackgroundCommands()
  }

  emit(message: MessageDraft): void {
    if (this.#options.filterMessage?.(message) === false) return
    // A message that has a uuid already is in the transcript, and waits until that is saved.
    this.#deps.caller.emit(message, message.uuid ? this.transcript.journal.saved() : undefined)
  }

  get lifetime(): AbortSignal {
    return this.#options.signal
  }

  spawn(job: SubagentJob, toolUseId: string, signal: AbortSignal): Promise<SubagentOutput> {
    return this.#options.spawn(this, job, toolUseId, signal)
  }

  async describeWork(): Promise<OngoingWork> {
    const lists = [await describeTaskList(this.state), describeTodos(this.state)]
    // A subagent is not told of the work of others.
    const tasks = this.#deps.tasks.listBackground().filter(({ id }) => !this.subagent || this.tasks.has(id))
    return {
      skills: listSkillsInUse(this.state),
      taskList: lists.join('\n').trim(),
      running: tasks.map(describeRunningTask).join('\n'),
    }
  }

  useSkillModel(name: string): void {
    if (name === 'inherit') return
    try {
      const model = resolveModel(this.#deps.config.current, name)
      this.run.ledger.checkPrice(model)
      this.skillModel = model
      this.state.set(BORROWED_MODEL, { own: this.model.id, borrowed: model.id })
    } catch (error) {
      this.run.warn(`A skill's model ${name} is not used. ${errorMessage(error)}`)
    }
  }

  scopedHooks(): ScopedHooks {
    const own = this.#deps.extensions.findHookSets(this.definitions.at(-1), () => listSkillsWithHooks(this.state))
    const above = this.#options.parent?.scopedHooks()
    const inherited = above ? [...above.inherited, ...above.own].filter((set) => !own.includes(set)) : []
    return { own, inherited }
  }

  #createTools(): ToolSet {
    const { config, extensions, servers, run } = this.#deps
    return createToolSet({
      config: config.current,
      workspace: run.workspace,
      permissions: run.permissions,
      ownPermissions: this.ownPermissions,
      extensions,
      depth: this.subagent?.depth ?? 0,
      external: this.subagent ? undefined : run.supervisor?.tools,
      definitions: this.definitions,
      servers,
      ownServers: this.#options.ownServers,
      contextWindow: this.model.contextWindow,
      state: this.state,
      warn: run.warn,
    })
  }

  /** The end of a command starts a turn of the main agent, as a subagent's report does. */
  #createBackgroundCommands(): BackgroundCommands {
    const { tasks, input } = this.#deps
    return new BackgroundCommands({
      tasks,
      lifetime: this.#options.signal,
      report: ({ id }, { status }, text) => {
        if (this.subagent || status === 'stopped') return this.reminders.add([text])
        this.session.reports.push({ kind: 'ended', taskId: id, text })
        input.changed.notify()
      },
      isQueued: (text) => this.reminders.isQueued(text),
      isLastTurn: () =>
        this.subagent !== undefined || !(input.isOpen || input.waiting.length > 0 || tasks.hasSubagents),
    })
  }

  #baseHookInput(): BaseHookInput {
    const base = {
      session_id: this.#deps.caller.sessionId,
      transcript_path: this.session.transcriptPath,
      cwd: this.files.cwd,
      permission_mode: this.run.permissions.policy.mode,
    }
    return this.subagent ? { ...base, agent_id: this.subagent.id, agent_type: this.subagent.type } : base
  }

  async #describeRepository(): Promise<Record<string, string>> {
    const { includeGitInstructions = true } = this.#deps.config.current.settings.effective
    if (!includeGitInstructions || !isCodingPrompt(this.system)) return {}
    const { describeRepository } = await import('./git-status.js')
    return { 'the git repository': await describeRepository(this.run.workspace, this.lifetime) }
  }

  /** The keys are stored in transcripts, as the topics of the reminders. */
  #describeSurroundings(): Record<string, string> {
    const { extensions, servers } = this.#deps
    const { options, hostInfo, settings } = this.#deps.config.current
    const { policy } = this.run.permissions
    const { tools } = this
    return {
      'your surroundings': aboutEnvironment(policy.directories, hostInfo.platform, new Date()),
      "the user's preferences": aboutPreferences(settings.effective.language, settings.effective.attribution),
      'the output style': this.subagent ? '' : aboutOutputStyle(extensions.outputStyle.text),
      subagents: tools.has('Agent') ? aboutAgents(extensions.agents) : '',
      skills: tools.has('Skill') ? aboutSkills(extensions.modelSkills) : '',
      'MCP servers': `${servers.shared?.instructions ?? ''}\n${this.#options.ownServers?.instructions ?? ''}`.trim(),
      'tools to load': aboutDeferredTools(tools.deferred().map(({ spec }) => spec.name)),
      'plan mode': policy.mode === 'plan' ? aboutPlanMode(options.planModeInstructions, tools.has('ExitPlanMode')) : '',
    }
  }
}

function createOwnPermissions(definitions: readonly AgentDefinition[], base: string): AgentPermissions {
  // A bare name removes the tool, which the tool registry sees to.
  const rules = definitions.flatMap(({ disallowedTools = [] }) => disallowedTools.filter((rule) => rule.includes('(')))
  return {
    modes: definitions.flatMap(({ permissionMode }) => permissionMode ?? []),
    denyRules: rules.length > 0 ? [{ behavior: 'deny', rules, source: 'cliArg', base }] : [],
    skillRules: [],
  }
}
