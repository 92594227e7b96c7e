// One run of a prompt: a query that goes on from wherever the transcript ends.
import type { Options, Query, SDKMessage, SDKResultMessage, SDKUserMessage } from '../api/index.js'
import type { DeferredCall, RunStep, StepMessage } from '../ports/supervisor.js'
import { supervisedQuery } from '../query/query.js'
import { hasMessages } from '../sessions/resume.js'
import { limitDepths } from '../transcript/depth.js'
import { onAbort, unlessAborted } from '../util/abort.js'
import { errorCode, errorMessage } from '../util/text.js'
import { loadAgentOptions } from './agent-options.js'
import { callDatabase } from './database.js'
import type { LoggedEvent, LogItem, QueuedPrompt, Stop } from './formats.js'
import type { Lease } from './lease.js'
import { type PromptProgress, readProgress } from './progress.js'
import type { Queue } from './queue.js'
import { RunLog } from './run-log.js'
import { createSupervisor, SubmittedPrompts, toUserMessage } from './supervisor.js'
import type { RunEnd } from './transitions.js'
import type { WorkerAgent, WorkerAgentContext } from './types.js'

export interface RunDeps {
  queue: Queue
  agents: Record<string, WorkerAgent>
  /** Aborts when the worker wants to hand its sessions over. */
  leaving: AbortSignal
  onError(error: Error): void
}

export class PromptRun {
  readonly #deps: RunDeps
  readonly #lease: Lease
  readonly #past: LogItem[]
  readonly #log: RunLog
  readonly #prompts: SubmittedPrompts
  readonly #cleanUps: Parameters<WorkerAgentContext['atEnd']>[0][] = []
  #result: SDKResultMessage | undefined
  #calls: DeferredCall[] = []

  constructor(deps: RunDeps, lease: Lease, past: LogItem[]) {
    this.#deps = deps
    this.#lease = lease
    this.#past = past
    this.#log = new RunLog(lease, past)
    this.#prompts = new SubmittedPrompts(deps.queue, lease, past[0] as QueuedPrompt)
  }

  /** Throws if the database fails. */
  async run(): Promise<RunEnd> {
    let error: string | undefined
    try {
      await this.#runQuery()
    } catch (thrown) {
      if (this.#lease.lost.signal.aborted && !this.#lease.isAbandoned) return {}
      if (errorCode(thrown) === 'store_failed') throw thrown
      error = errorMessage(thrown)
    } finally {
      await this.#cleanUp()
    }
    if (this.#log.hasOpenRequest) this.#log.endRequest({ isRetracted: true })
    await this.#log.flush()
    // An interrupted prompt counts as part of the conversation, so a failure that has kept it out must show.
    const isKeptOut = error !== undefined && !this.#result && this.#lease.record.interrupts !== undefined
    const stop = toStop(this.#result, error, this.#lease.cancelled.signal.aborted && !isKeptOut)
    return { stop, result: this.#result, calls: this.#calls, finished: this.#log.finished }
  }

  async #runQuery(): Promise<void> {
    const { queue, agents, leaving } = this.#deps
    const lease = this.#lease
    const { sessionId, promptId } = lease.ticket
    const submitted = await this.#prompts.get(promptId)
    const key = { projectKey: queue.name, sessionId }
    const entries = await limitDepths(await callDatabase(() => queue.database.store.load(key)))
    const progress = readProgress(lease.ticket, entries, this.#past, lease.record.joined)
    // Unlike an interrupt, a cancel keeps a prompt out of the conversation if it can.
    if (!progress.hasBegun && lease.cancelled.signal.aborted && !lease.record.interrupts) return

    const context: WorkerAgentContext = {
      ...lease.ticket,
      data: submitted.data,
      earlierCostUsd: progress.earlierCostUsd,
      atEnd: (cleanUp) => void this.#cleanUps.push(cleanUp),
    }
    const loading = loadAgentOptions(agents, submitted.agent, context)
    // The log tells of the run and its prompt even if the agent's function fails.
    this.#log.options = await unlessAborted(loading, lease.lost.signal).catch(() => ({}))
    this.#logStart(progress, submitted)
    const given = await unlessAborted(loading, lease.lost.signal)

    const { externalTools, deferTogether, describeTool, streamDeltas, ...agentOptions } = given
    const resumes = hasMessages(entries)
    const options: Options = {
      ...agentOptions,
      ...(resumes ? { resume: sessionId } : { sessionId }),
      ...(streamDeltas && { includePartialMessages: true }),
      projectKey: queue.name,
      sessionStore: lease.store(resumes ? entries : null),
      persistSession: false,
      abortController: lease.lost,
    }
    const supervisor = createSupervisor({ queue, lease, leaving, prompts: this.#prompts }, progress, given)
    // A prompt whose uuid is already in the transcript is not added again: its turn is continued.
    return this.#relay(supervisedQuery(only(toUserMessage(promptId, submitted)), options, supervisor))
  }

  /** First what a dead worker recorded and did not log, and then this run's own start. */
  #logStart({ unlogged, retracted }: PromptProgress, submitted: QueuedPrompt): void {
    const log = this.#log
    for (const message of unlogged) {
      if (retracted.has(message)) log.addRetracted(message)
      else log.addMessage(message)
    }
    if (log.hasOpenRequest) {
      const whole = unlogged.findLast((message) => message.type === 'assistant' && !retracted.has(message))
      log.endRequest({ isRetracted: !whole, usage: whole?.type === 'assistant' ? whole.message.usage : undefined })
    }
    const { promptId } = this.#lease.ticket
    log.add({ type: 'run_started', promptId, reason: findRunReason(this.#past, this.#lease.record.losses) })
    log.addPrompt(promptId, submitted)
  }

  /** Logs all but the last result. There are several if a background subagent reports after a turn has ended. */
  async #relay(running: Query): Promise<void> {
    const { signal: cancelled } = this.#lease.cancelled
    // An interrupt fails only if the query has failed, and the loop below gets that error.
    onAbort(cancelled, () => (this.#result ? running.close() : running.interrupt().catch(() => {})))
    for await (const message of running as AsyncIterable<SDKMessage | StepMessage>) {
      try {
        await this.#logMessage(message)
      } catch (error) {
        if (errorCode(error) === 'store_failed') this.#lease.abandon()
        throw error
      }
      if (message.type === 'result' && cancelled.aborted) return
    }
  }

  async #logMessage(message: SDKMessage | StepMessage): Promise<void> {
    const log = this.#log
    if (message.type === 'agent_kernel_step') await this.#logStep(message.step)
    else if (message.type === 'result') this.#result = message
    else {
      if (this.#result && message.type === 'system' && message.subtype === 'init') {
        if (!isPause(this.#result)) log.addMessage(this.#result)
        this.#result = undefined
      }
      if (message.type === 'stream_event' && message.parent_tool_use_id === null) await log.passOn(message.event)
      log.addMessage(message)
    }
    if (log.isBehind) await log.flush()
  }

  async #logStep(step: RunStep): Promise<void> {
    switch (step.kind) {
      case 'prompt_recorded':
        return this.#log.addPrompt(step.promptId, await this.#prompts.get(step.promptId))
      case 'request_started':
        return this.#log.add({ type: 'request_started' })
      case 'request_ended':
        return this.#log.endRequest(step)
      case 'deferred':
        this.#calls = step.calls
    }
  }

  async #cleanUp(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0).reverse()) {
      await Promise.resolve().then(cleanUp).catch(this.#deps.onError)
    }
  }
}

async function* only(message: SDKUserMessage): AsyncGenerator<SDKUserMessage> {
  yield message
}

function findRunReason(past: LogItem[], losses = 0): Extract<LoggedEvent, { type: 'run_started' }>['reason'] {
  const last = past.findLast(({ type }) => type === 'run_started' || type === 'resume')
  if (!last) return 'prompt'
  if (last.type === 'resume') return 'answer'
  return losses > 0 ? 'takeover' : 'hand_over'
}

function isPause({ terminal_reason: reason }: SDKResultMessage): boolean {
  return reason === 'tool_deferred' || reason === 'background_requested'
}

function toStop(
  message: SDKResultMessage | undefined,
  error: string | undefined,
  isCancelled: boolean,
): Stop | undefined {
  if (error === undefined && message && isPause(message)) {
    return message.terminal_reason === 'tool_deferred' ? { type: 'stop', state: 'waiting', message } : undefined
  }
  if (isCancelled) return { type: 'stop', state: 'cancelled', message }
  return { type: 'stop', state: error === undefined ? 'done' : 'failed', message, error }
}
