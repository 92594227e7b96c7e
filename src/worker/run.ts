// One run of a prompt: a query that goes on from wherever the transcript ends.
import type { UUID } from 'node:crypto'
import { AgentKernelError } from '../api/errors.js'
import type { Options, Query, SDKMessage, SDKResultMessage, SDKUserMessage } from '../api/index.js'
import type { Supervisor } from '../ports/supervisor.js'
import { supervisedQuery } from '../query/query.js'
import { hasMessages } from '../sessions/resume.js'
import type { StoreWriter } from '../sessions/store-writer.js'
import { limitDepths } from '../transcript/depth.js'
import { onAbort, unlessAborted } from '../util/abort.js'
import { isRecord } from '../util/objects.js'
import { errorCode, errorMessage } from '../util/text.js'
import { callDatabase } from './database.js'
import type { LogItem, QueuedPrompt, Stop } from './formats.js'
import type { Lease } from './lease.js'
import { type PromptProgress, readProgress } from './progress.js'
import type { Queue } from './queue.js'
import type { WorkerAgent, WorkerAgentOptions } from './types.js'

/** With more messages than this unsent, the run waits for the database. */
const HIGH_WATER = 500
const CANCELLED: Stop = { type: 'stop', state: 'cancelled' }

const RESERVED: Record<Exclude<keyof Options, keyof WorkerAgentOptions>, true> = {
  abortController: true,
  continue: true,
  forkSession: true,
  persistSession: true,
  projectKey: true,
  resume: true,
  resumeSessionAt: true,
  sessionId: true,
  sessionStore: true,
}

export interface RunDeps {
  queue: Queue
  agents: Record<string, WorkerAgent>
  /** Aborts when the worker wants to hand its sessions over. */
  leaving: AbortSignal
}

/** Resolves to how the prompt stopped, or to nothing if it is for another run to go on. Throws if the database fails. */
export async function runPrompt(deps: RunDeps, lease: Lease, past: LogItem[]): Promise<Stop | undefined> {
  const log = lease.log(past.length)
  const outcome: RunOutcome = {}
  try {
    const running = await start(deps, lease, past, log)
    if (!running) return CANCELLED
    await relay(running, lease, log, outcome)
  } catch (error) {
    if (lease.lost.signal.aborted) return undefined
    if (errorCode(error) === 'store_failed') throw error
    outcome.error = errorMessage(error)
  }
  await log.flush()
  return toStop(outcome, lease.cancelled.signal.aborted)
}

interface RunOutcome {
  result?: SDKResultMessage
  error?: string
}

/** Starts nothing for a prompt that was cancelled before it reached the transcript. */
async function start(deps: RunDeps, lease: Lease, past: LogItem[], log: StoreWriter): Promise<Query | undefined> {
  const { queue, agents, leaving } = deps
  const { sessionId, promptId } = lease.ticket
  const submitted = past[0] as QueuedPrompt
  const entries = await limitDepths(
    await callDatabase(() => queue.database.store.load({ projectKey: queue.name, sessionId })),
  )
  const progress = readProgress(lease.ticket, entries, past)
  if (!progress.hasBegun && lease.cancelled.signal.aborted) return undefined
  for (const message of progress.unlogged) log.add(serializeMessage(message))

  const resumes = hasMessages(entries)
  const options: Options = {
    ...(await unlessAborted(loadAgentOptions(agents, submitted, lease), lease.lost.signal)),
    ...(resumes ? { resume: sessionId } : { sessionId }),
    projectKey: queue.name,
    sessionStore: lease.store(resumes ? entries : null),
    persistSession: false,
    abortController: lease.lost,
  }
  // A prompt whose uuid is already in the transcript is not added again: its turn is continued.
  return supervisedQuery(singlePrompt(promptId, submitted.prompt), options, createSupervisor(lease, leaving, progress))
}

async function loadAgentOptions(
  agents: RunDeps['agents'],
  { agent, data }: QueuedPrompt,
  lease: Lease,
): Promise<Options> {
  const refuse = (message: string): never => {
    throw new AgentKernelError('invalid_option', message)
  }
  if (!Object.hasOwn(agents, agent)) {
    refuse(`The worker has no agent named ${agent}. It has: ${Object.keys(agents).join(', ')}.`)
  }
  const options: unknown = await agents[agent]?.({ ...lease.ticket, data })
  if (!isRecord(options)) return refuse(`The agent ${agent} must return an object of options.`)
  const reserved = Object.keys(RESERVED).find((name) => options[name])
  return reserved ? refuse(`The agent ${agent} may not set ${reserved}: the worker does.`) : options
}

async function* singlePrompt(uuid: string, content: QueuedPrompt['prompt']): AsyncGenerator<SDKUserMessage> {
  yield { type: 'user', uuid: uuid as UUID, message: { role: 'user', content }, parent_tool_use_id: null }
}

function createSupervisor(lease: Lease, leaving: AbortSignal, { spent, orphans }: PromptProgress): Supervisor {
  const { answer, cancelled } = lease
  return {
    spent,
    answerTo(toolUseId) {
      if (cancelled.signal.aborted) return { behavior: 'deny', message: 'The prompt was cancelled.', interrupt: true }
      if (orphans.has(toolUseId)) return { behavior: 'deny', message: 'Not run: the prompt that it was for has ended.' }
      return toolUseId === answer?.toolUseId ? answer.result : undefined
    },
    beforeCall: () => lease.confirm(),
    beforeRequest() {
      if (cancelled.signal.aborted) return 'interrupt'
      return leaving.aborted ? 'hand_over' : undefined
    },
  }
}

/** Logs all but the last result. There are several if a background subagent reports after a turn has ended. */
async function relay(running: Query, lease: Lease, log: StoreWriter, outcome: RunOutcome): Promise<void> {
  const { signal: cancelled } = lease.cancelled
  // An interrupt fails only if the query has failed, and the loop below gets that error.
  onAbort(cancelled, () => (outcome.result ? running.close() : running.interrupt().catch(() => {})))
  for await (const message of running) {
    if (message.type === 'result') {
      outcome.result = message
      if (cancelled.aborted) return
      continue
    }
    if (outcome.result && message.type === 'system' && message.subtype === 'init') {
      if (!isPause(outcome.result)) log.add(serializeMessage(outcome.result))
      outcome.result = undefined
    }
    log.add(serializeMessage(message))
    if (log.unsent.length > HIGH_WATER) await log.flush()
  }
}

function isPause({ terminal_reason: reason }: SDKResultMessage): boolean {
  return reason === 'tool_deferred' || reason === 'background_requested'
}

function toStop({ result: message, error }: RunOutcome, isCancelled: boolean): Stop | undefined {
  if (error === undefined && message && isPause(message)) {
    return message.terminal_reason === 'tool_deferred' ? { type: 'stop', state: 'waiting', message } : undefined
  }
  if (isCancelled) return { ...CANCELLED, message }
  return { type: 'stop', state: error === undefined ? 'done' : 'failed', message, error }
}

function serializeMessage(message: SDKMessage): string {
  try {
    return JSON.stringify({ type: 'message', message } satisfies LogItem)
  } catch {
    // A custom tool's data for the program may hold a cycle or a BigInt.
    return JSON.stringify({ type: 'message', message: { ...message, tool_use_result: undefined } })
  }
}
