// What a run's query asks of the worker: answers, later prompts, and whether to go on.
import type { UUID } from 'node:crypto'
import type { PermissionResult, SDKUserMessage } from '../api/index.js'
import type { Supervisor } from '../ports/supervisor.js'
import type { Tool } from '../ports/tool.js'
import type { QueuedPrompt } from './formats.js'
import type { Lease } from './lease.js'
import type { PromptProgress } from './progress.js'
import type { Queue } from './queue.js'
import { join } from './transitions.js'
import type { CallAnswer, RunOptions, ToolResultAnswer } from './types.js'

export interface SupervisorDeps {
  queue: Queue
  lease: Lease
  prompts: SubmittedPrompts
  /** Aborts when the worker wants to hand its sessions over. */
  leaving: AbortSignal
}

/** The prompts of a session as they were submitted, each read once. */
export class SubmittedPrompts {
  readonly #queue: Queue
  readonly #sessionId: string
  readonly #known = new Map<string, QueuedPrompt>()

  constructor(queue: Queue, { ticket }: Lease, first: QueuedPrompt) {
    this.#queue = queue
    this.#sessionId = ticket.sessionId
    this.#known.set(ticket.promptId, first)
  }

  async get(promptId: string): Promise<QueuedPrompt> {
    if (!this.#known.has(promptId)) {
      const [item] = await this.#queue.readLog({ sessionId: this.#sessionId, promptId }, 0, 1)
      this.#known.set(promptId, item as QueuedPrompt)
    }
    return this.#known.get(promptId) as QueuedPrompt
  }
}

export function toUserMessage(promptId: string, { prompt: content }: QueuedPrompt): SDKUserMessage {
  return { type: 'user', uuid: promptId as UUID, message: { role: 'user', content }, parent_tool_use_id: null }
}

export function createSupervisor(deps: SupervisorDeps, progress: PromptProgress, options: RunOptions): Supervisor {
  const { lease, leaving } = deps
  const { cancelled } = lease
  const taken = new Set([lease.ticket.promptId])
  // An external tool may first be approved, and then get its result.
  const lastAnswer = (callId: string): CallAnswer | undefined =>
    lease.record.answers?.findLast(({ toolUseId }) => toolUseId === callId)?.result

  return {
    spent: progress.spent,
    tools: (options.externalTools ?? []).map(toExternalTool),
    defersTogether: options.deferTogether ?? false,
    answerTo(callId): PermissionResult | undefined {
      const answer = lastAnswer(callId)
      // A result tells of work that has been done, which the model should know of even if it is stopped.
      if (answer?.behavior === 'result') return { behavior: 'allow' }
      if (cancelled.signal.aborted) return { behavior: 'deny', message: 'The prompt was cancelled.', interrupt: true }
      if (!progress.orphans.has(callId)) return answer
      return { behavior: 'deny', message: 'Not run: the prompt that it was for has ended.' }
    },
    resultTo(callId): ToolResultAnswer | undefined {
      const answer = lastAnswer(callId)
      return answer?.behavior === 'result' ? answer : undefined
    },
    beforeCall: () => lease.confirm(),
    takePrompts: (canJoin) => takePrompts(deps, taken, canJoin),
    beforeRequest() {
      if (cancelled.signal.aborted) return 'interrupt'
      return leaving.aborted ? 'hand_over' : undefined
    },
  }
}

/** The record says which prompts have joined before the model sees them, so that none is cancelled meanwhile. */
async function takePrompts(
  { queue, lease, prompts }: SupervisorDeps,
  taken: Set<string>,
  canJoin: (message: SDKUserMessage) => boolean,
): Promise<SDKUserMessage[]> {
  const { sessionId, promptId: first } = lease.ticket
  const { agent } = await prompts.get(first)
  const messages = new Map<string, SDKUserMessage>()
  for (const promptId of lease.record.prompts.filter((id) => !taken.has(id))) {
    const prompt = await prompts.get(promptId)
    const message = toUserMessage(promptId, prompt)
    if (!prompt.joinsTurn || prompt.agent !== agent || !canJoin(message)) break
    messages.set(promptId, message)
  }
  if (messages.size === 0) return []

  const { record } = await queue.change(sessionId, (held) => join(held, lease.writer, [...messages.keys()]))
  const joined = [...messages].filter(([promptId]) => record.joined?.includes(promptId))
  for (const [promptId] of joined) taken.add(promptId)
  return joined.map(([, message]) => message)
}

function toExternalTool({ name, description, inputSchema }: NonNullable<RunOptions['externalTools']>[number]): Tool {
  return {
    spec: { name, description, input_schema: inputSchema },
    isExternal: true,
    concurrent: false,
    checksOwnInput: true,
    facts: () => [{ kind: 'action', needs: 'nothing' }],
    run: () => Promise.reject(new Error(`${name} can be called only by the model itself.`)),
    present: String,
  }
}
