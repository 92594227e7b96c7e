import { randomBytes } from 'node:crypto'
import type { AgentDefinition } from '../api/index.js'
import { resolveModel } from '../config/index.js'
import type { Agent } from '../loop/agent.js'
import type { TurnOutcome } from '../loop/outcome.js'
import { EndTurnError } from '../loop/outcome.js'
import { recordPrompt } from '../loop/record.js'
import { CALL_MODEL, runTurn } from '../loop/run-turn.js'
import { createToolContext } from '../loop/tool-call/context.js'
import { Turn } from '../loop/turn.js'
import type { McpServers } from '../mcp/servers.js'
import type { MessageDraft } from '../ports/emit.js'
import type { McpServerEntry } from '../ports/project.js'
import type { Task, TaskEnd } from '../ports/tasks.js'
import { type ToolContext, ToolError } from '../ports/tool.js'
import { subagentPromptOf } from '../prompt/system.js'
import type { Job, JobOutput } from '../tools/agent.js'
import { Transcript } from '../transcript/transcript.js'
import { abortScope } from '../util/abort.js'
import { createAgent, newsOf } from './agents.js'
import type { Runtime } from './runtime.js'
import { mayStart, newServers } from './servers.js'
import type { Session } from './session.js'
import { skillsOf, useSkill } from './skills.js'
import { type Lineage, spawnerFor } from './spawner.js'
import { stateOf } from './state.js'

/** One run of a subagent: the same loop as its parent's, on a transcript of its own. */
export class Subagent {
  readonly #runtime: Runtime
  readonly #session: Session
  readonly #parent: Agent
  readonly #definitions: readonly AgentDefinition[]
  readonly #definition: AgentDefinition
  readonly #depth: number
  readonly #job: Job
  readonly #task: Task
  readonly #transcript: Transcript
  readonly #startedAt = Date.now()
  #turn: Turn | undefined
  /** How it ended, if that was at the word of the user or a hook, which is meant for the parent too. */
  #halt: TurnOutcome | undefined
  #toolUses = 0

  constructor({ runtime, session, agent, definitions }: Lineage, job: Job, toolUseId: string) {
    this.#runtime = runtime
    this.#session = session()
    this.#parent = agent()
    this.#definition = runtime.agents[job.subagent_type] as AgentDefinition
    this.#definitions = [...definitions, this.#definition]
    this.#depth = (this.#parent.subagent?.depth ?? 0) + 1
    this.#job = job

    const id = `a${randomBytes(8).toString('hex')}`
    const journal = this.#session.subagentJournal(id)
    this.#transcript = new Transcript(journal, {
      sessionId: this.#session.id,
      cwd: runtime.workspace.root,
      agentId: id,
    })
    this.#task = { id, type: 'local_agent', toolUseId, description: job.description, outputFile: journal.path }
  }

  async start({ signal }: ToolContext): Promise<JobOutput> {
    const { tasks, line, config } = this.#runtime
    const { subagent_type, prompt, description, run_in_background = this.#definition.background } = this.#job
    // Only the main agent is there to be woken by a report.
    const inBackground =
      run_in_background === true && !this.#parent.subagent && !config.variables.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS
    const details = { subagent_type, prompt, spawn_depth: this.#depth }
    const work = (stop: AbortSignal): Promise<TaskEnd> => this.#work(stop)
    const report = (end: TaskEnd): void => this.#report(end)
    const about = { agentId: this.#task.id, prompt }

    if (inBackground) tasks.start(this.#task, details, work, report, line.lifetime.signal)
    const end = inBackground ? 'moved' : await tasks.run(this.#task, details, work, report, signal)
    if (end === 'moved')
      return { ...about, status: 'async_launched', isAsync: true, description, outputFile: this.#task.outputFile }

    const { status, summary } = end
    if (this.#halt) throw new EndTurnError(`The subagent was stopped. ${summary}`, this.#halt)
    if (status !== 'completed' || !this.#turn) throw new ToolError(`The subagent did not finish. ${summary}`)
    const { total_tokens, tool_uses, duration_ms } = this.#usage()
    return {
      ...about,
      status,
      agentType: subagent_type,
      content: [{ type: 'text', text: summary }],
      totalToolUseCount: tool_uses,
      totalDurationMs: duration_ms,
      totalTokens: total_tokens,
      usage: this.#turn.usage,
    }
  }

  #report(end: TaskEnd): void {
    const news = newsOf(this.#task, end)
    if (end.status === 'stopped') this.#parent.reminders.add([news])
    else this.#session.reports.push(news)
    this.#runtime.line.inbox.changed.notify()
  }

  async #work(signal: AbortSignal): Promise<TaskEnd> {
    const { ledger } = this.#runtime.run
    const scope = abortScope(signal)
    let servers: McpServers | undefined
    const { subagent_type: agentType, description } = this.#job
    const parentAgentId = this.#parent.subagent?.id
    this.#transcript.journal.append({
      type: 'agent_metadata',
      agentType,
      description,
      toolUseId: this.#task.toolUseId,
      parentAgentId,
    })
    ledger.activeAgents++
    try {
      servers = await this.#connectOwnServers()
      const turn = new Turn(this.#createAgent(servers, scope.signal), signal)
      this.#turn = turn
      const outcome = await runTurn(turn, { begin: () => this.#begin(turn).then(() => CALL_MODEL) })
      const isHalted = outcome.kind === 'stopped' ? outcome.reason === 'hook_stopped' : outcome.kind === 'interrupted'
      if (isHalted && !signal.aborted) this.#halt = outcome
      return { ...endOf(outcome, turn.lastText), usage: this.#usage() }
    } finally {
      ledger.activeAgents--
      scope.abort()
      scope.release()
      await Promise.all([servers?.close(), this.#transcript.journal.close()])
    }
  }

  /** A name or an in-process server in `mcpServers` is one of the parent's, which it has anyway. */
  async #connectOwnServers(): Promise<McpServers | undefined> {
    const runtime = this.#runtime
    // What a file asks for runs where the project is, and never on the caller's machine in its place.
    const source = runtime.options.agents?.[this.#job.subagent_type] ? 'dynamic' : 'project'
    const entries: Record<string, McpServerEntry> = {}
    for (const spec of this.#definition.mcpServers ?? []) {
      for (const [name, config] of typeof spec === 'string' ? [] : Object.entries(spec)) {
        if (config.type !== 'sdk' && mayStart(runtime, name, config)) entries[name] = { config, source }
      }
    }
    if (Object.keys(entries).length === 0) return undefined
    const servers = await newServers(runtime, this.#parent.hooks)
    await servers.add(entries)
    return servers
  }

  #createAgent(ownServers: McpServers | undefined, signal: AbortSignal): Agent {
    const [runtime, parent, definitions] = [this.#runtime, this.#parent, this.#definitions]
    const { id, toolUseId } = this.#task
    const name = this.#job.model ?? this.#definition.model ?? 'inherit'
    const depth = this.#depth
    const agent = createAgent(runtime, {
      subagent: { id, toolUseId, type: this.#job.subagent_type, depth, root: parent.subagent?.root ?? parent },
      definitions,
      model: name === 'inherit' ? parent.model : resolveModel(runtime.config, name),
      maxTurns: this.#definition.maxTurns,
      system: subagentPromptOf(this.#definition.prompt),
      transcript: this.#transcript,
      transcriptPath: this.#session.agent.transcript.journal.path,
      state: stateOf(this.#transcript.journal, this.#session.id, []),
      place: { cwd: parent.files.cwd, seen: new Map() },
      spawner: spawnerFor({ runtime, session: () => this.#session, agent: (): Agent => agent, definitions }, depth),
      ownServers,
      signal,
      isShown: (message) => this.#watch(message),
    })
    return agent
  }

  async #begin(turn: Turn): Promise<undefined> {
    const { agent, signal } = turn
    const { skills = [], criticalSystemReminder_EXPERIMENTAL: critical } = this.#definition
    agent.reminders.add((await agent.hooks.fire('SubagentStart', {}, signal)).context)
    await agent.reminders.loadInstructions('session_start')
    for (const skill of skillsOf(this.#runtime).filter(({ name }) => skills.includes(name))) {
      // Nobody approved this use, so it grants nothing.
      const context = createToolContext(turn, this.#task.toolUseId)
      agent.reminders.add([await useSkill(agent, { ...skill, allowedTools: [] }, '', context, 'claude')])
    }
    if (critical) agent.reminders.add([critical])
    agent.reminders.flush()

    const content = [{ type: 'text' as const, text: this.#job.prompt }]
    const uuid = recordPrompt(agent, content)
    agent.emit({ type: 'user', message: { role: 'user', content }, parent_tool_use_id: this.#task.toolUseId, uuid })
  }

  /** Reports progress at each call, and says whether the caller is to see the message. */
  #watch(message: MessageDraft): boolean {
    const { line, options } = this.#runtime
    if (message.type === 'system') return message.subtype !== 'status' && message.subtype !== 'compact_boundary'
    if (message.type === 'user') return true
    const block = message.type === 'assistant' ? message.message.content[0] : undefined
    if (block?.type !== 'tool_use') return options.forwardSubagentText ?? false

    this.#toolUses++
    const { id: task_id, toolUseId: tool_use_id, description } = this.#task
    line.emit({
      type: 'system',
      subtype: 'task_progress',
      task_id,
      tool_use_id,
      description,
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

function endOf(outcome: TurnOutcome, lastText: string): TaskEnd {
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
