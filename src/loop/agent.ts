// What the loop works on. `agent/create-agent.ts` builds it.
import type { EffortLevel, SDKPermissionDenial, ThinkingConfig } from '../api/index.js'
import type { ModelRequest, ModelSpec, Provider } from '../api/provider.js'
import type { Reply, ToolUseBlock } from '../api/wire.js'
import type { MessageDraft } from '../ports/emit.js'
import type { Hooks } from '../ports/hooks.js'
import type { AgentModel, RequestOptions } from '../ports/request-options.js'
import type { Supervisor } from '../ports/supervisor.js'
import type { SubagentJob, SubagentOutput, Tasks } from '../ports/tasks.js'
import type { AgentFileState, SessionValues, Workspace } from '../ports/tool.js'
import type { Transcript } from '../transcript/transcript.js'
import type { ReplyAssembler } from './model/assembler.js'
import type { CostLedger } from './model/cost-ledger.js'
import type { ToolCallResult, TurnOutcome } from './outcome.js'
import type { SystemReminders } from './reminders.js'
import type { AgentPermissions, PermissionManager } from './tool-call/permission-manager.js'
import type { ToolSet } from './tool-set.js'

/** One conversation with a model. The loop treats the main agent and a subagent alike. */
export interface Agent {
  readonly run: RunContext
  /** Absent for the main agent. */
  readonly subagent?: { id: string; type: string; toolUseId: string; depth: number; root: Agent }
  model: AgentModel
  /** The model that a skill has asked for, until the turn ends. */
  skillModel: ModelSpec | undefined
  /** Sets it, or warns that this model cannot be used. */
  useSkillModel(name: string): void
  thinking: ThinkingConfig | undefined
  effort: EffortLevel | undefined
  readonly maxTurns: number | undefined
  readonly system: readonly string[]
  readonly transcript: Transcript
  readonly tools: ToolSet
  readonly reminders: SystemReminders
  readonly ownPermissions: AgentPermissions
  readonly files: AgentFileState
  readonly state: SessionValues
  readonly hooks: Hooks
  readonly tasks: Tasks
  /** Passes a message on once all that has been recorded so far is saved. */
  emit(message: MessageDraft): void
  /** Aborts when the agent itself ends, as with its query, and not when a turn is interrupted. */
  readonly lifetime: AbortSignal
  /** Starts a subagent for one of its calls. */
  spawn(job: SubagentJob, toolUseId: string, signal: AbortSignal): Promise<SubagentOutput>
  describeWork(): Promise<OngoingWork>
}

/** What an agent is in the middle of. A text is empty when there is nothing to say. */
export interface OngoingWork {
  /** The latest first. */
  skills: { name: string; text: string }[]
  taskList: string
  running: string
}

/** What the main agent and its subagents share. */
export interface RunContext {
  readonly provider: Provider
  readonly workspace: Workspace
  readonly ledger: CostLedger
  readonly permissions: PermissionManager
  readonly requestOptions: RequestOptions
  /** The calls refused since the last result, whichever agent made them. */
  readonly denials: SDKPermissionDenial[]
  /** The program has been told of a rate limit, and not yet of its end. */
  isRateLimited?: boolean
  /** Absent unless the program has registered one. */
  readonly tracer: Tracer | undefined
  /** Absent unless a worker runs the query. */
  readonly supervisor: Supervisor | undefined
  /** Resolves when the caller has read enough for the run to go on; `undefined` if it already has. */
  waitForReader(signal: AbortSignal): Promise<void> | undefined
  warn(text: string): void
}

/** All that a request or a tool call needs: who acts, with which model, and until when. A `Turn` is one. */
export interface AgentScope {
  readonly agent: Agent
  readonly model: ModelSpec
  readonly signal: AbortSignal
}

/** Wraps each of the three kinds of work in a span. */
export interface Tracer {
  /** `usage` is read once the work is done. */
  turn(agent: Agent, usage: Reply['usage'], work: () => Promise<TurnOutcome>): Promise<TurnOutcome>
  request(
    agent: Agent,
    request: Pick<ModelRequest, 'model' | 'messages'>,
    assembler: ReplyAssembler,
    work: () => Promise<Reply>,
  ): Promise<Reply>
  toolCall(agent: Agent, call: ToolUseBlock, work: () => Promise<ToolCallResult | undefined>): Promise<void>
}
