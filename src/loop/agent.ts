import type {
  EffortLevel,
  SDKAssistantMessageError,
  SDKDeferredToolUse,
  SDKPermissionDenial,
  TerminalReason,
  ThinkingConfig,
} from '../api/index.js'
import type { ModelSpec, Provider } from '../api/provider.js'
import type { Emit } from '../ports/emit.js'
import type { Hooks } from '../ports/hooks.js'
import type { RequestOptions } from '../ports/request-options.js'
import type { Supervisor } from '../ports/supervisor.js'
import type { Tasks } from '../ports/tasks.js'
import type { AgentPlace, SessionState, Workspace } from '../ports/tool.js'
import type { Transcript } from '../transcript/transcript.js'
import type { Authority, Grants } from './authority.js'
import type { Briefer } from './briefer.js'
import type { Ledger } from './ledger.js'
import type { Toolbox } from './toolbox.js'
import type { Tracer } from './tracer.js'

/** What the main agent and its subagents share. */
export interface Run {
  readonly provider: Provider
  readonly workspace: Workspace
  readonly ledger: Ledger
  readonly authority: Authority
  readonly tuning: RequestOptions
  /** The calls refused since the last result, whichever agent made them. */
  readonly denials: SDKPermissionDenial[]
  /** Absent unless the program has registered one. */
  readonly tracer: Tracer | undefined
  /** Absent unless a worker runs the query. */
  readonly supervisor: Supervisor | undefined
  /** Resolves when the caller has read enough for the run to go on; `undefined` if it already has. */
  readerCaughtUp(signal: AbortSignal): Promise<void> | undefined
  warn(text: string): void
}

/** One conversation with a model. The loop treats the main agent and a subagent alike. */
export interface Agent {
  readonly run: Run
  /** Absent for the main agent. */
  readonly subagent?: { id: string; type: string; toolUseId: string; depth: number; root: Agent }
  model: ModelSpec
  thinking: ThinkingConfig | undefined
  effort: EffortLevel | undefined
  readonly maxTurns: number | undefined
  readonly system: readonly string[]
  readonly transcript: Transcript
  readonly toolbox: Toolbox
  readonly briefer: Briefer
  readonly grants: Grants
  readonly place: AgentPlace
  readonly state: SessionState
  readonly hooks: Hooks
  readonly tasks: Tasks
  /** Passes a message on once all that has been recorded so far is saved. */
  readonly emit: Emit
  /** Records what has come in since the last request: the user's messages, and news of background tasks. */
  takeNews(signal: AbortSignal): Promise<void> | undefined
}

/** Every way in which a turn can end. */
export type Outcome =
  | { kind: 'done'; text: string; structured?: unknown }
  | { kind: 'stopped'; text: string; reason: 'hook_stopped' | 'stop_hook_prevented' | 'background_requested' }
  | { kind: 'parked'; call: SDKDeferredToolUse }
  | { kind: 'interrupted'; reason: 'aborted_streaming' | 'aborted_tools' }
  | { kind: 'max_turns' }
  | { kind: 'over_budget' }
  | { kind: 'misfits'; fault: string }
  | Failure

export interface Failure {
  kind: 'failed'
  error: SDKAssistantMessageError
  message: string
  status?: number
  reason: TerminalReason
}
