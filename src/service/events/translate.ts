// The API's events are worked out from the worker's history when they are read. An entry alone decides its events, so a
// stream and a list agree on every id, from wherever they start.
import type { SessionEvent, SessionTotals } from '../../worker/index.js'
import type { ToolInfo } from '../agent/tools.js'
import { callEventId, toId } from '../ids.js'
import type { StoredSession } from '../store/index.js'
import type { SessionError, StopReason, UserMessage, WireEvent } from '../wire.js'
import { fromMessage, toModelError } from './messages.js'
import type { EventDraft, PromptData } from './notes.js'
import { toUsage } from './usage.js'

type Entry<Type> = Extract<SessionEvent, { type: Type }>

/** The one thread of a session. */
export interface Thread {
  session_thread_id: string
  agent_name: string
}

export function toThread({ id, agent }: StoredSession): Thread {
  return { session_thread_id: toId('sthr', id.slice(-32)), agent_name: agent.name }
}

export function translate(entry: SessionEvent, thread: Thread): WireEvent[] {
  const processed_at = new Date(entry.time).toISOString()
  return draftEvents(entry, thread).map((draft, index) => {
    const id = draft.id ?? `${toId('sevt', entry.id)}${index || ''}`
    return { ...draft, id, processed_at } as WireEvent
  })
}

/** Nothing for a prompt of the server's own. */
export function toUserMessages(promptId: string, prompt: unknown, data: unknown): UserMessage[] {
  const { content = prompt, isHidden } = Object(data) as PromptData
  const id = toId('sevt', promptId)
  return isHidden ? [] : [{ type: 'user.message', id, content: content as UserMessage['content'], processed_at: null }]
}

export function toStopReason({ state, waiting, result }: Entry<'stop'>): StopReason {
  if (state === 'waiting') return awaiting(waiting)
  if (state === 'cancelled') return { type: 'end_turn' }
  if (result?.terminal_reason === 'budget_exhausted') return { type: 'budget_reached' }
  if (result?.stop_reason === 'refusal') return { type: 'refusal' }
  return { type: state === 'done' && result?.is_error === false ? 'end_turn' : 'retries_exhausted' }
}

function draftEvents(entry: SessionEvent, thread: Thread): EventDraft[] {
  switch (entry.type) {
    case 'run_started':
      if (entry.reason === 'hand_over') return []
      return entry.reason === 'takeover' ? rescheduled(thread) : running(thread)
    case 'prompt':
      return toUserMessages(entry.id, entry.prompt, entry.data)
    case 'request_started':
      return [{ type: 'span.model_request_start' }]
    case 'request_ended':
      return [fromRequestEnd(entry)]
    case 'message': {
      const { message, tool } = entry
      if (message.type !== 'system' || message.subtype !== 'api_retry') return fromMessage(message, tool as ToolInfo)
      const words = `The request to the model failed (${message.error_status ?? message.error}), and is being repeated.`
      return [
        { type: 'session.error', error: toModelError(message.error_status, words, false) },
        ...rescheduled(thread),
      ]
    }
    case 'answer': {
      const rest = entry.waiting.length > 0 ? idle(thread, awaiting(entry.waiting), entry.totals) : []
      return [entry.data as EventDraft, ...rest]
    }
    case 'interrupt':
    case 'note':
      return [entry.data as EventDraft]
    case 'stop': {
      const reason = toStopReason(entry)
      const errors = reason.type === 'retries_exhausted' ? [toFailure(entry)] : []
      return [
        ...errors.map((error) => ({ type: 'session.error' as const, error })),
        ...idle(thread, reason, entry.totals),
      ]
    }
  }
}

function running(thread: Thread): EventDraft[] {
  return [{ type: 'session.status_running' }, { type: 'session.thread_status_running', ...thread }]
}

function rescheduled(thread: Thread): EventDraft[] {
  return [{ type: 'session.status_rescheduled' }, ...running(thread)]
}

function idle(thread: Thread, stop_reason: StopReason, totals: SessionTotals): EventDraft[] {
  const stop = { stop_reason, stop_details: null }
  return [
    { type: 'session.thread_status_idle', ...thread, ...stop },
    { type: 'session.usage', usage: toUsage(totals) },
    { type: 'session.status_idle', ...stop },
  ]
}

function awaiting(toolUseIds: string[]): StopReason {
  return { type: 'requires_action', event_ids: toolUseIds.map(callEventId) }
}

function fromRequestEnd({ startId, usage, isError }: Entry<'request_ended'>): EventDraft {
  const model_usage = {
    input_tokens: usage?.input_tokens ?? 0,
    output_tokens: usage?.output_tokens ?? 0,
    cache_creation_input_tokens: usage?.cache_creation_input_tokens ?? 0,
    cache_read_input_tokens: usage?.cache_read_input_tokens ?? 0,
  }
  return {
    type: 'span.model_request_end',
    model_request_start_id: toId('sevt', startId),
    is_error: isError,
    model_usage,
  }
}

function toFailure({ result, error }: Entry<'stop'>): SessionError {
  if (result?.subtype === 'success' && result.is_error)
    return toModelError(result.api_error_status, result.result, true)
  const message = error ?? (result && 'errors' in result ? result.errors.join(' ') : 'The turn ended with no result.')
  const type = result?.subtype === 'error_max_turns' ? 'tool_use_limit_reached_error' : 'unknown_error'
  return { type, message, retry_status: { type: 'exhausted' } }
}
