import type { PermissionResult, SDKDeferredToolUse, SDKUserMessage } from '../api/index.js'
import type { Reply, ToolContent } from '../api/wire.js'
import type { Tool } from './tool.js'

/** How a worker steers a query that is one of several runs of the same prompt. */
export interface Supervisor {
  /** What the earlier runs used of `maxTurns` and `maxBudgetUsd`. */
  readonly spent: { replies: number; usd: number }
  /** More tools for the main agent. */
  readonly tools: readonly Tool[]
  /** Whether the other calls of a reply are judged too, once one of them is deferred. */
  readonly defersTogether: boolean
  /** The answer to a deferred call. It replaces the question that was put off, and overrides no refusal. */
  answerTo(toolUseId: string): PermissionResult | undefined
  /** A result that stands in for running the call. */
  resultTo(toolUseId: string): { content: ToolContent; isError?: boolean } | undefined
  /** Awaited between the approval of a call and its start. It aborts a query that may not go on. */
  beforeCall(): Promise<void>
  /** The later prompts that join the turn before its next request. */
  takePrompts(canJoin: (message: SDKUserMessage) => boolean): Promise<SDKUserMessage[]>
  /** Whether the main agent stops here. `hand_over` records nothing, so that another run can go on. */
  beforeRequest(): 'hand_over' | 'interrupt' | undefined
}

export interface DeferredCall extends SDKDeferredToolUse {
  needs: 'approval' | 'result'
}

/** What a supervised query tells beside its messages, in order with them. */
export type RunStep =
  | { kind: 'prompt_recorded'; promptId: string }
  | { kind: 'request_started' }
  | { kind: 'request_ended'; usage?: Reply['usage']; isRetracted: boolean }
  | { kind: 'deferred'; calls: DeferredCall[] }

export interface StepMessage {
  type: 'agent_kernel_step'
  step: RunStep
  uuid: string
}
