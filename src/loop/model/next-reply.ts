// Gets one usable reply, by retrying, compacting or falling back to another model where that helps.
import { ProviderError } from '../../api/errors.js'
import type { StreamEvent } from '../../api/wire.js'
import { NOTES } from '../../prompt/notes.js'
import { isWithheld } from '../../transcript/progress.js'
import { CHARS_PER_TOKEN } from '../../transcript/tokens.js'
import type { Agent } from '../agent.js'
import type { TurnFailure } from '../outcome.js'
import { parentToolUseId, recordBlock, recordNote, recordUnrunCalls, reportStep } from '../record.js'
import type { Turn } from '../turn.js'
import { ReplyAssembler } from './assembler.js'
import { isFull } from './context-window.js'
import { fallBack, isModelFault, shouldFallBack } from './fallback.js'
import { buildRequest, prepareLongHistory, recordPrefix } from './prefix.js'
import { mayBeAboutMedia, sendWithLessMedia } from './refused-media.js'
import { ERROR_NAMES, send, withRetries } from './request.js'
import { addUsage } from './usage.js'

const LONG_CHAIN_ENTRIES = 10_000
const MAX_FAILED_COMPACTIONS = 3
const THINKING_REPORT_TOKENS = 250

/** The problems from which the loop recovers once for each reply. */
type RecoverableProblem = 'too_long' | 'stale_thinking' | 'withheld'

/** Compacts first if the context is full. An error of the provider that nothing cures comes back as a failure. */
export async function requestReply(turn: Turn): Promise<ReplyAssembler | TurnFailure> {
  const { agent, signal } = turn
  const tried = new Set<RecoverableProblem>()
  const needsRoom = turn.mustCompact || isFull(agent, turn.model)
  if (agent.transcript.chain.length > LONG_CHAIN_ENTRIES) await prepareLongHistory(agent, turn.model)
  if (needsRoom) await compactIfAllowed(turn)

  const ask = (): Promise<ReplyAssembler> => withRetries(agent, signal, () => streamReply(turn), shouldFallBack(turn))
  // A server's error has been retried in full by the time that attachments are suspected.
  const probe = (): Promise<ReplyAssembler> =>
    withRetries(
      agent,
      signal,
      () => streamReply(turn),
      ({ fault }) => fault === 'server',
    )
  let mediaRefusal: ProviderError | undefined

  for (;;) {
    agent.reminders.flush()
    try {
      const reply = await (mediaRefusal ? sendWithLessMedia(turn, mediaRefusal, probe) : ask())
      mediaRefusal = undefined
      reportRateLimit(agent)
      if (!isWithheld(reply.head?.stop_reason)) return reply
      if (tried.has('withheld')) return reportRefusal(turn, reply)
      tried.add('withheld')
      if (!(await fallBack(turn, 'refusal'))) recordNote(agent, NOTES.refused)
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error
      if (error === mediaRefusal) return giveUp(agent, error)
      if (await recover(turn, error, tried)) mediaRefusal = undefined
      else if (mayBeAboutMedia(turn, error)) mediaRefusal = error
      else return giveUp(agent, error)
    }
  }
}

/** Records and yields each block as it ends. A reply that turns out broken or withheld is retracted. */
async function streamReply(turn: Turn): Promise<ReplyAssembler> {
  const { agent, signal } = turn
  const request = buildRequest(agent, turn.model, signal)
  const before = agent.transcript.position
  const reply = new ReplyAssembler()
  const countThinking = createThinkingCounter(agent)
  let published = 0
  let isEndRecorded = false
  let heldStop: StreamEvent | undefined

  function publish(aborted?: true): void {
    for (const block of reply.blocks.slice(published)) {
      isEndRecorded = Boolean(reply.head?.stop_reason) && block === reply.blocks.at(-1)
      if (reply.head) recordBlock(agent, reply.head, block, isEndRecorded, aborted)
    }
    published = reply.blocks.length
  }
  function forward(event: StreamEvent | undefined): void {
    if (event && agent.run.requestOptions.partialMessages) {
      agent.emit({ type: 'stream_event', event, parent_tool_use_id: parentToolUseId(agent) })
    }
  }
  function retract(): void {
    recordUnrunCalls(agent, reply.calls, NOTES.callCutOff)
    agent.transcript.rewind(before)
  }

  reportStep(agent, { kind: 'request_started' })
  try {
    await send(agent, request, reply, (event) => {
      // A block waits for the event after its end, so that the last one is recorded with the final usage.
      if (event.type !== 'content_block_stop' && reply.blocks.length > published) publish()
      forward(heldStop)
      heldStop = event.type === 'content_block_stop' ? event : undefined
      if (!heldStop) forward(event)
      if (event.type === 'content_block_delta' && event.delta.type === 'thinking_delta') {
        countThinking(event.delta.thinking)
      }
    })
  } catch (error) {
    if (signal.aborted) {
      // The user has seen this text, so it stays in the conversation.
      reply.closeText()
      publish(true)
    } else {
      publish()
      retract()
    }
    reportStep(agent, { kind: 'request_ended', usage: reply.head?.usage, isRetracted: !signal.aborted })
    throw error
  } finally {
    if (reply.head) addUsage(turn.usage, reply.head.usage)
  }

  turn.stopReason = reply.head?.stop_reason ?? null
  const { stopReason } = turn
  if (isWithheld(stopReason)) retract()
  else if (published > 0 && !isEndRecorded) agent.transcript.mark({ type: 'agent_kernel_reply_end', stopReason })
  reportStep(agent, { kind: 'request_ended', usage: reply.head?.usage, isRetracted: isWithheld(stopReason) })
  return reply
}

/** Reports progress while the model thinks, so that a program can show why nothing else arrives. */
function createThinkingCounter(agent: Agent): (text?: string) => void {
  let chars = 0
  let reported = 0
  return (text = '') => {
    chars += text.length
    const estimated_tokens = Math.floor(chars / CHARS_PER_TOKEN)
    const estimated_tokens_delta = estimated_tokens - reported
    if (estimated_tokens_delta < THINKING_REPORT_TOKENS || agent.subagent) return
    reported = estimated_tokens
    agent.emit({ type: 'system', subtype: 'thinking_tokens', estimated_tokens, estimated_tokens_delta })
  }
}

/** Removes the cause of an error, if it can. Returns whether the request is worth sending again. */
async function recover(turn: Turn, error: ProviderError, tried: Set<RecoverableProblem>): Promise<boolean> {
  const { fault } = error
  if (isModelFault(error)) return fallBack(turn, fault)
  if (fault !== 'too_long' && fault !== 'stale_thinking') return false
  if (tried.has(fault)) return false
  tried.add(fault)
  if (fault === 'too_long') return compactIfAllowed(turn)
  recordPrefix(turn.agent, turn.model)
  return true
}

async function compactIfAllowed(turn: Turn): Promise<boolean> {
  const { agent, retryCounts } = turn
  turn.mustCompact = false
  if (!agent.run.requestOptions.autoCompact.enabled) return false
  if (retryCounts.failedCompaction >= MAX_FAILED_COMPACTIONS) return false

  const { compact } = await import('./compaction.js')
  const failure = await compact(turn, 'auto')
  // One that freed too little counts as failed, or every request would be followed by another summary.
  if (failure || isFull(agent, turn.model)) retryCounts.failedCompaction++
  else retryCounts.failedCompaction = 0
  return failure === undefined
}

/** Tells the program when a rate limit has outlasted the retries, and when a request gets through again. */
function reportRateLimit(agent: Agent, refusal?: ProviderError): void {
  const { run } = agent
  if (!refusal && !run.isRateLimited) return
  run.isRateLimited = refusal !== undefined
  const waitMs = refusal?.retryAfterMs
  const reset = waitMs !== undefined && { resetsAt: Math.ceil((Date.now() + waitMs) / 1000) }
  agent.emit({ type: 'rate_limit_event', rate_limit_info: { status: refusal ? 'rejected' : 'allowed', ...reset } })
}

function giveUp(agent: Agent, error: ProviderError): TurnFailure {
  const { fault, message, status } = error
  if (fault === 'rate_limit') reportRateLimit(agent, error)
  return {
    kind: 'failed',
    error: ERROR_NAMES[fault],
    message,
    status,
    reason: fault === 'too_long' ? 'prompt_too_long' : 'api_error',
  }
}

function reportRefusal({ agent, model }: Turn, { head }: ReplyAssembler): TurnFailure {
  const message = `The model's reply was withheld twice (${head?.stop_reason}). Reword the request, or set fallbackModel.`
  agent.emit({
    type: 'system',
    subtype: 'model_refusal_no_fallback',
    content: message,
    original_model: model.id,
    request_id: null,
  })
  return { kind: 'failed', error: 'invalid_request', message, reason: 'model_error' }
}
