import { randomBytes } from 'node:crypto'
import type { AgentDefinition } from '../api/index.js'
import { chooseSubagentModel } from '../config/index.js'
import { EndTurnError, type TurnOutcome } from '../loop/outcome.js'
import { recordPrompt } from '../loop/record.js'
import { createTurnEnd } from '../loop/resume-turn.js'
import { CALL_MODEL, type FirstStep, runTurn } from '../loop/run-turn.js'
import { createToolContext } from '../loop/tool-call/context.js'
import { Turn } from '../loop/turn.js'
import type { McpServers } from '../mcp/servers.js'
import type { Caller } from '../ports/caller.js'
import type { MessageDraft } from '../ports/emit.js'
import type { McpServerEntry } from '../ports/project.js'
import type { SubagentJob, SubagentOutput, Task, TaskEnd } from '../ports/tasks.js'
import { ToolError } from '../ports/tool.js'
import { buildSubagentPrompt } from '../prompt/system.js'
import { Transcript } from '../transcript/transcript.js'
import { abortScope } from '../util/abort.js'
import type { CreateAgent, SessionAgent, SpawnSubagent } from './create-agent.js'
import type { ExtensionRegistry } from './extensions.js'
import type { LiveConfig } from './live-config.js'
import type { McpServerManager } from './servers.js'
import { JournaledValues } from './session-state.js'
import { activateSkill, keepSkill, renderSkill } from './skills.js'
import { createTaskEntry } from './task-reports.js'
import { describeTaskEnd, type TaskManager } from './tasks.js'

interface SubagentDeps {
  config: LiveConfig
  caller: Caller
  tasks: TaskManager
  extensions: ExtensionRegistry
  servers: McpServerManager
  createAgent: CreateAgent
  /** Wakes the conversation when a subagent has ended in the background. */
  onBackgroundEnd(): void
}

export function createSpawner(deps: SubagentDeps): SpawnSubagent {
  return async (parent, job, toolUseId, signal) => {
    signal.throwIfAborted()
    return new SubagentRun(deps, parent, job, toolUseId).start(signal)
  }
}

/** One run of a subagent: the same loop as its parent's, on a transcript of its own. */
class SubagentRun {
  readonly #deps: SubagentDeps
  readonly #parent: SessionAgent
  readonly #job: SubagentJob
  readonly #definition: AgentDefinition
  readonly #depth: number
  readonly #task: Task
  readonly #transcript: Transcript
  readonly #startedAt = Date.now()
  #turn: Turn | undefined
  /** Set if the user or a hook stopped the subagent, which ends the parent's turn too. */
  #parentOutcome: TurnOutcome | undefined
  #toolUses = 0

  constructor(deps: SubagentDeps, parent: SessionAgent, job: SubagentJob, toolUseId: string) {
    this.#deps = deps
    this.#parent = parent
    this.#job = job
    this.#definition = deps.extensions.agents[job.subagent_type] as AgentDefinition
    this.#depth = (parent.subagent?.depth ?? 0) + 1

    const { session, run } = parent
    const id = `a${randomBytes(8).toString('hex')}`
    const journal = session.openSubagentJournal(id)
    this.#transcript = new Transcript(journal, { sessionId: session.id, cwd: run.workspace.root, agentId: id })
    this.#task = { id, type: 'local_agent', toolUseId, description: job.description, outputFile: journal.path }
  }

  /** Resolves when the subagent has ended, or has gone to the background. */
  async start(signal: AbortSignal): Promise<SubagentOutput> {
    const { tasks, caller } = this.#deps
    const { subagent_type, prompt } = this.#job
    const details = { subagent_type, prompt, spawn_depth: this.#depth }
    const work = (stop: AbortSignal): Promise<TaskEnd> => this.#run(stop)
    const report = (end: TaskEnd): void => this.#reportFromBackground(end)

    if (this.#startsInBackground()) {
      tasks.start(this.#task, details, work, report, caller.signal)
      return this.#recordLaunch()
    }
    const end = await tasks.run(this.#task, details, work, report, signal)
    return end === 'moved' ? this.#recordLaunch() : this.#completedOutput(end)
  }

  #startsInBackground(): boolean {
    const { run_in_background = this.#definition.background } = this.#job
    const isDisabled = this.#deps.config.current.variables.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS
    // Only the main agent is there to be woken by a report.
    return run_in_background === true && !this.#parent.subagent && !isDisabled
  }

  #recordLaunch(): SubagentOutput {
    this.#parent.transcript.journal.append(createTaskEntry(this.#parent.session.id, this.#task))
    const { id: agentId, description, outputFile } = this.#task
    return { agentId, prompt: this.#job.prompt, status: 'async_launched', isAsync: true, description, outputFile }
  }

  #completedOutput({ status, summary }: TaskEnd): SubagentOutput {
    if (this.#parentOutcome) throw new EndTurnError(`The subagent was stopped. ${summary}`, this.#parentOutcome)
    if (status !== 'completed' || !this.#turn) throw new ToolError(`The subagent did not finish. ${summary}`)
    const { total_tokens, tool_uses, duration_ms } = this.#usage()
    return {
      agentId: this.#task.id,
      prompt: this.#job.prompt,
      status,
      agentType: this.#job.subagent_type,
      content: [{ type: 'text', text: summary }],
      totalToolUseCount: tool_uses,
      totalDurationMs: duration_ms,
      totalTokens: total_tokens,
      usage: this.#turn.usage,
    }
  }

  /** A report starts a turn if none is running. The news that the subagent was stopped waits for the next one. */
  #reportFromBackground(end: TaskEnd): void {
    const kind = end.status === 'stopped' ? 'stopped' : 'ended'
    this.#parent.session.reports.push({ kind, taskId: this.#task.id, text: describeTaskEnd(this.#task, end) })
    this.#deps.onBackgroundEnd()
  }

  async #run(signal: AbortSignal): Promise<TaskEnd> {
    const { ledger } = this.#parent.run
    const { journal } = this.#transcript
    const lifetime = abortScope(signal)
    journal.append({
      type: 'agent_metadata',
      agentType: this.#job.subagent_type,
      description: this.#job.description,
      toolUseId: this.#task.toolUseId,
      parentAgentId: this.#parent.subagent?.id,
    })

    let servers: McpServers | undefined
    ledger.activeAgents++
    try {
      servers = await this.#connectOwnServers()
      const turn = new Turn(this.#createAgent(servers, lifetime.signal), signal)
      this.#turn = turn
      if (this.#definition.tools?.length && turn.agent.tools.all.length === 0) {
        turn.agent.run.warn(`The agent ${this.#job.subagent_type} runs with no tools: none that it names is available.`)
      }
      const outcome = await runTurn(turn, { begin: () => this.#begin(turn) })
      this.#transcript.recordLeaf(createTurnEnd(turn, outcome))
      if (endsParentTurn(outcome) && !signal.aborted) this.#parentOutcome = outcome
      return { ...toTaskEnd(outcome, turn.lastText), usage: this.#usage() }
    } finally {
      ledger.activeAgents--
      lifetime.abort()
      lifetime.release()
      await Promise.all([servers?.close(), journal.close()])
    }
  }

  async #connectOwnServers(): Promise<McpServers | undefined> {
    const { config, servers } = this.#deps
    // What a file asks for runs where the project is, and never on the caller's machine in its place.
    const source = config.current.options.agents?.[this.#job.subagent_type] ? 'dynamic' : 'project'
    const entries: Record<string, McpServerEntry> = {}
    for (const spec of this.#definition.mcpServers ?? []) {
      // A name or an in-process server is one of the parent's, which the subagent has anyway.
      if (typeof spec === 'string') continue
      for (const [name, server] of Object.entries(spec)) {
        if (server.type !== 'sdk' && servers.mayStart(name, server)) entries[name] = { config: server, source }
      }
    }
    if (Object.keys(entries).length === 0) return undefined
    const group = await servers.createGroup(this.#parent.hooks)
    await group.add(entries)
    return group
  }

  #createAgent(ownServers: McpServers | undefined, signal: AbortSignal): SessionAgent {
    const parent = this.#parent
    const { id, toolUseId } = this.#task
    const root = parent.subagent?.root ?? parent
    return this.#deps.createAgent({
      session: parent.session,
      parent,
      subagent: { id, toolUseId, type: this.#job.subagent_type, depth: this.#depth, root },
      definitions: [...parent.definitions, this.#definition],
      model: chooseSubagentModel(this.#deps.config.current, this.#definition, this.#job.model, parent.model),
      maxTurns: this.#definition.maxTurns,
      system: buildSubagentPrompt(this.#definition.prompt),
      transcript: this.#transcript,
      state: new JournaledValues(this.#transcript.journal, parent.session.id),
      files: { cwd: parent.files.cwd, seen: new Map() },
      ownServers,
      signal,
      spawn: createSpawner(this.#deps),
      filterMessage: (message) => this.#filterMessage(message),
    })
  }

  async #begin(turn: Turn): Promise<FirstStep> {
    const { agent, signal } = turn
    const { toolUseId } = this.#task
    const { criticalSystemReminder_EXPERIMENTAL: criticalReminder } = this.#definition
    if (this.#job.skill) activateSkill(this.#job.skill, agent.ownPermissions, createToolContext(turn, toolUseId))
    const { context } = await agent.hooks.fire('SubagentStart', {}, signal)
    agent.reminders.add(context)
    await agent.reminders.loadInstructions('session_start')

    // Nobody has approved the use of a preloaded skill, so it is rendered without granting its rules.
    for (const skill of this.#deps.extensions.findPreloadedSkills(this.#definition)) {
      const text = await renderSkill(skill, '', createToolContext(turn, toolUseId), 'claude')
      agent.reminders.add([keepSkill(skill, text, agent.state)])
    }
    if (criticalReminder) agent.reminders.add([criticalReminder])
    agent.reminders.flush()

    const content = [{ type: 'text' as const, text: this.#job.prompt }]
    const uuid = recordPrompt(agent, content)
    agent.emit({ type: 'user', message: { role: 'user', content }, parent_tool_use_id: toolUseId, uuid })
    return CALL_MODEL
  }

  /** Says whether the caller is to see the message, and reports progress at each tool call. */
  #filterMessage(message: MessageDraft): boolean {
    if (message.type === 'system') return message.subtype !== 'status' && message.subtype !== 'compact_boundary'
    if (message.type === 'user' || 'output_tail' in message) return true
    const block = message.type === 'assistant' ? message.message.content[0] : undefined
    if (block?.type !== 'tool_use') return this.#deps.config.current.options.forwardSubagentText ?? false

    this.#toolUses++
    this.#deps.caller.emit({
      type: 'system',
      subtype: 'task_progress',
      task_id: this.#task.id,
      tool_use_id: this.#task.toolUseId,
      description: this.#task.description,
      usage: this.#usage(),
      last_tool_name: block.name,
    })
    return true
  }

  #usage(): NonNullable<TaskEnd['usage']> {
    return {
      total_tokens: this.#transcript.history.tokens,
      tool_uses: this.#toolUses,
      duration_ms: Date.now() - this.#startedAt,
    }
  }
}

function endsParentTurn(outcome: TurnOutcome): boolean {
  return outcome.kind === 'interrupted' || (outcome.kind === 'stopped' && outcome.reason === 'hook_stopped')
}

function toTaskEnd(outcome: TurnOutcome, lastText: string): TaskEnd {
  const soFar = lastText ? ` The last that it said:\n${lastText}` : ''
  switch (outcome.kind) {
    case 'done':
    case 'stopped':
      return { status: 'completed', summary: outcome.text || 'The subagent ended without a report.' }
    case 'failed':
      return { status: 'failed', summary: outcome.message }
    case 'max_turns':
      return { status: 'failed', summary: `It reached its limit of turns.${soFar}` }
    case 'over_budget':
      return { status: 'failed', summary: `The budget is used up.${soFar}` }
    default:
      return { status: 'stopped', summary: `It was stopped.${soFar}` }
  }
}
