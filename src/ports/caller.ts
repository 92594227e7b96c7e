import type { SDKUserMessage } from '../api/index.js'
import type { Wakeup } from '../util/wakeup.js'
import type { MessageDraft } from './emit.js'

export type ActivityState = 'running' | 'requires_action' | 'idle'

/** The program that started the query, as the conversation sees it. */
export interface Caller {
  /** Aborts when the query ends. */
  readonly signal: AbortSignal
  /** Goes on every message from now on. */
  sessionId: string
  /** Sends a message. The program gets it only after `saved`, so that whatever it has seen survives a crash. */
  readonly emit: (message: MessageDraft, saved?: Promise<void>) => void
  readonly warn: (text: string) => void
  reportState(state: ActivityState): void
  /** Has `cleanUp` run when the query ends. The function returned cancels that. */
  readonly atEnd: (cleanUp: () => void | Promise<void>) => () => void
}

/** The user's messages that have come and are not yet in the conversation. */
export interface PendingInput {
  readonly waiting: readonly SDKUserMessage[]
  /** Whether more may come. */
  readonly isOpen: boolean
  readonly changed: Wakeup
  /** Called for a message that asks to go ahead of the running turn. */
  onUrgent: (() => void) | undefined
  /** Takes messages from the front for as long as `fits` holds. */
  takeWhile(fits: (message: SDKUserMessage, index: number) => boolean): SDKUserMessage[]
}
