import type { Client } from '../../worker/index.js'
import { toUuid } from '../ids.js'
import type { WireEvent } from '../wire.js'

/** An event before it has its place in the history. */
export type EventDraft<Event = WireEvent> = Event extends WireEvent
  ? Omit<Event, 'id' | 'processed_at'> & { id?: string }
  : never

/** The `data` that the service stores with a prompt. */
export interface PromptData {
  /** As the client sent it, if the prompt itself has a file's bytes in place of its id. */
  content?: unknown
  /** It comes from the server, and is no event. */
  isHidden?: true
}

/** Adds an event that no run makes to a session's history. */
export function addEvent(queue: Client, sessionId: string, event: EventDraft): Promise<void> {
  return queue.addNote(toUuid(sessionId), event)
}
