// One request to the model, whatever it is for: paid from the ledger, and tried again after a passing fault.

import { ProviderError, type ProviderFault } from '../../api/errors.js'
import type { SDKAssistantMessageError } from '../../api/index.js'
import type { ModelRequest } from '../../api/provider.js'
import type { Message, Reply, StreamEvent } from '../../api/wire.js'
import type { SideRequest } from '../../ports/tool.js'
import { estimateTextTokens } from '../../transcript/tokens.js'
import { sleep, unlessAborted } from '../../util/abort.js'
import { capEffort } from '../../util/effort.js'
import type { Agent, AgentScope, RunContext } from '../agent.js'
import { ReplyAssembler } from './assembler.js'
import type { PromptSize } from './cost-ledger.js'

const FIRST_WAIT_MS = 500
const LONGEST_WAIT_MS = 32_000
/** If a server asks for a longer wait than this, its error is reported instead. */
const LONGEST_RETRY_AFTER_MS = 300_000
const MIN_OUTPUT_TOKENS = 1024
const QUESTION_OUTPUT_TOKENS = 8192
export const MAX_PAUSES = 10

export const ERROR_NAMES: Record<ProviderFault, SDKAssistantMessageError> = {
  connection: 'unknown',
  rate_limit: 'rate_limit',
  overloaded: 'overloaded',
  server: 'server_error',
  authentication: 'authentication_failed',
  billing: 'billing_error',
  model_not_found: 'model_not_found',
  too_long: 'invalid_request',
  bad_media: 'invalid_request',
  stale_thinking: 'invalid_request',
  invalid_request: 'unknown',
}

export type PreparedRequest = Omit<ModelRequest, 'maxTokens' | 'betas' | 'maxEffort' | 'owner' | 'warn'> & {
  size: PromptSize
  maxTokens?: number
}

type RetryLimit = (error: ProviderError, failures: number) => boolean
type StreamListener = (event: StreamEvent) => void

/** One attempt. `onEvent` sees each event after the assembler has. */
export function send(
  agent: Agent,
  request: PreparedRequest,
  assembler: ReplyAssembler,
  onEvent?: StreamListener,
): Promise<Reply> {
  const attempt = (): Promise<Reply> => stream(agent.run, request, assembler, onEvent)
  return agent.run.tracer?.request(agent, request, assembler, attempt) ?? attempt()
}

async function stream(
  run: RunContext,
  request: PreparedRequest,
  assembler: ReplyAssembler,
  onEvent?: StreamListener,
): Promise<Reply> {
  const { model, size, signal } = request
  const room = Math.max(MIN_OUTPUT_TOKENS, model.contextWindow - size.cached - size.fresh)
  const limit = run.requestOptions.maxOutputTokens ?? model.maxOutputTokens
  const wanted = Math.min(request.maxTokens ?? limit, limit, room)
  const reservation = await run.ledger.reserve(model, size, wanted, signal)

  const startedAt = performance.now()
  try {
    signal.throwIfAborted()
    const { betas, maxEffort } = run.requestOptions
    const effort = capEffort(request.effort, maxEffort)
    const { owner } = run.workspace.environment
    // On Node 20, fields that are added after a leading spread cost a new hidden class each time.
    const allowed = { betas, maxEffort, owner, warn: run.warn, ...request, maxTokens: reservation.maxTokens, effort }
    // A program's own provider may ignore the signal.
    const streaming = run.provider.stream(allowed, (event) => {
      if (signal.aborted) return
      assembler.add(event)
      onEvent?.(event)
    })
    await unlessAborted(streaming, signal)
  } finally {
    reservation.settle(assembler.head?.usage, performance.now() - startedAt)
  }
  if (!assembler.isComplete) throw new ProviderError('connection', "The model's stream ended before its reply did.")
  return { ...assembler.head, content: assembler.blocks } as Reply
}

export async function withRetries<Value>(
  agent: Agent,
  signal: AbortSignal,
  attempt: () => Promise<Value>,
  shouldGiveUp?: RetryLimit,
): Promise<Value> {
  const { maxRetries } = agent.run.requestOptions
  for (let failures = 1; ; failures++) {
    try {
      return await attempt()
    } catch (error) {
      signal.throwIfAborted()
      if (!(error instanceof ProviderError) || !error.retryable || failures > maxRetries) throw error
      if (shouldGiveUp?.(error, failures) || (error.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS) throw error

      const backoffMs = Math.min(LONGEST_WAIT_MS, FIRST_WAIT_MS * 2 ** (failures - 1))
      // The jitter keeps agents that failed together from coming back together.
      const waitMs = Math.ceil(Math.max(backoffMs, error.retryAfterMs ?? 0) * (1 + Math.random() / 4))
      agent.emit({
        type: 'system',
        subtype: 'api_retry',
        attempt: failures,
        max_retries: maxRetries,
        retry_delay_ms: waitMs,
        error_status: error.status ?? null,
        error: ERROR_NAMES[error.fault],
      })
      await sleep(waitMs, signal)
    }
  }
}

/** A request beside the conversation, of which the caller sees nothing. */
export function sendSideRequest(agent: Agent, request: PreparedRequest, shouldGiveUp?: RetryLimit): Promise<Reply> {
  return withRetries(agent, request.signal, () => send(agent, request, new ReplyAssembler()), shouldGiveUp)
}

/** A question of its own to the model, with no history, tools or thinking. */
export async function askModel({ agent, model, signal }: AgentScope, question: SideRequest): Promise<Reply> {
  const { system, text, webSearch, maxTokens = QUESTION_OUTPUT_TOKENS } = question
  const messages: Message[] = [{ role: 'user', content: [{ type: 'text', text }] }]
  const size = { cached: 0, fresh: estimateTextTokens(system) + estimateTextTokens(text) }
  const request: PreparedRequest = {
    thinking: { type: 'disabled' },
    effort: 'low',
    cache: false,
    model,
    system: [system],
    tools: [],
    messages,
    webSearch,
    maxTokens,
    size,
    signal,
  }

  const content: Reply['content'] = []
  for (let pauses = 0; ; pauses++) {
    const reply = await sendSideRequest(agent, request)
    content.push(...reply.content)
    if (reply.stop_reason !== 'pause_turn' || pauses === MAX_PAUSES) return { ...reply, content }
    messages.push({ role: 'assistant', content: reply.content as Message['content'] })
  }
}

export function replyText(reply: Reply): string {
  return reply.content.map((block) => (block.type === 'text' ? block.text : '')).join('')
}
