// What the user is told of the messages that are no part of the conversation.
import type { SDKMessage, SDKResultMessage } from '../../index.js'

export interface Notice {
  text: string
  level: 'info' | 'warning' | 'error'
}

const info = (text: string): Notice => ({ text, level: 'info' })
const warning = (text: string): Notice => ({ text, level: 'warning' })

export function describeEvent(message: Extract<SDKMessage, { type: 'system' }>): Notice | undefined {
  switch (message.subtype) {
    case 'api_retry': {
      const { error_status, attempt, max_retries, retry_delay_ms } = message
      const cause = error_status ? `The model's server answered ${error_status}` : 'The connection to the model failed'
      return warning(`${cause}. Asking again in ${Math.ceil(retry_delay_ms / 1000)} s (${attempt} of ${max_retries}).`)
    }
    case 'compact_boundary':
      return info('The conversation so far was replaced by a summary.')
    case 'informational':
      return message.level === 'warning' ? warning(message.content) : info(message.content)
    case 'model_refusal_fallback':
      return warning(message.content)
    case 'session_writes_lost':
      return warning('The disk is full, so the session is not being saved.')
    default: {
      // This one is sent, but is not among the types.
      const { subtype, fallback_model } = message as { subtype: string; fallback_model?: string }
      return subtype === 'model_fallback' ? warning(`${fallback_model} takes over for this turn.`) : undefined
    }
  }
}

/** Why a turn has ended, unless it did with an answer or with an error that has been shown. */
export function describeEnd(result: SDKResultMessage): Notice | undefined {
  if (result.terminal_reason?.startsWith('aborted')) return warning('Interrupted.')
  if (result.subtype !== 'success') return { text: result.errors.join('\n'), level: 'error' }
  if (result.terminal_reason === 'tool_deferred')
    return warning('A hook has put off a call. Your next prompt takes it up.')
  const isStopped = result.terminal_reason === 'hook_stopped' || result.terminal_reason === 'stop_hook_prevented'
  return isStopped ? warning(result.num_turns === 0 ? result.result : 'A hook has ended the turn.') : undefined
}
