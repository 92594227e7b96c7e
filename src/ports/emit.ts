import type { SDKMessage } from '../api/index.js'
import type { StepMessage } from './supervisor.js'

type WithoutIds<Each> = Each extends SDKMessage ? Omit<Each, 'uuid' | 'session_id'> & { uuid?: string } : never

/** Sent, but left out of `SDKMessage` as the reference leaves it out: programs switch over that union exhaustively. */
interface ModelFallback {
  type: 'system'
  subtype: 'model_fallback'
  trigger: string
  original_model: string
  fallback_model: string
  uuid?: string
}

/** A message before it has been given its ids. */
export type MessageDraft = WithoutIds<SDKMessage> | ModelFallback | StepMessage

/** Hands a message to the caller. The sender must not use the object again. */
export type Emit = (message: MessageDraft) => void
