// What a reader sees of the events: messages, each call together with its outcome, and what cut a turn short.
import type { StopReason, WireEvent } from '../../service/wire.js'
import { type CallEvent, type EventOf, getCallId, isCall, isResult, type ResultEvent } from './calls.js'

export interface CallRow {
  kind: 'call'
  id: string
  call: CallEvent
  confirmation?: EventOf<'user.tool_confirmation'>
  result?: ResultEvent
  /** Its turn ended without a result for it. */
  isAbandoned?: boolean
}

export type Row =
  | CallRow
  | { kind: 'user'; id: string; event: EventOf<'user.message'> }
  | { kind: 'agent'; id: string; text: string }
  | { kind: 'note' | 'error'; id: string; text: string }

const STOP_NOTES = new Map([
  ['budget_reached', 'The budget is used up. Raise it under Details to go on.'],
  ['refusal', 'The model refused to go on.'],
  ['retries_exhausted', 'The turn failed. A new message goes on from here.'],
])

export function toRows(events: WireEvent[]): Row[] {
  const rows: Row[] = []
  const open = new Map<string, CallRow>()
  for (const event of events) {
    if (isCall(event)) {
      const row: CallRow = { kind: 'call', id: event.id, call: event }
      open.set(event.id, row)
      rows.push(row)
    } else if (isResult(event)) {
      Object.assign(open.get(getCallId(event)) ?? {}, { result: event })
      open.delete(getCallId(event))
    } else if (event.type === 'user.tool_confirmation') {
      Object.assign(open.get(event.tool_use_id) ?? {}, { confirmation: event })
    } else {
      if (event.type === 'session.status_idle' && event.stop_reason.type !== 'requires_action') {
        for (const row of open.values()) row.isAbandoned = true
        open.clear()
      }
      const row = toRow(event)
      if (row) rows.push(row)
    }
  }
  return rows
}

export function findLastStop(events: WireEvent[]): StopReason | undefined {
  return events.findLast((event) => event.type === 'session.status_idle')?.stop_reason
}

function toRow(event: WireEvent): Row | undefined {
  const { id } = event
  const note = (text?: string): Row | undefined => (text ? { kind: 'note', id, text } : undefined)
  switch (event.type) {
    case 'user.message':
      return { kind: 'user', id, event }
    case 'agent.message':
      return { kind: 'agent', id, text: joinText(event.content) }
    case 'session.error':
      return { kind: 'error', id, text: event.error.message }
    case 'user.interrupt':
      return note('Interrupted.')
    case 'agent.thread_context_compacted':
      return note('The earlier conversation was summarised to make room.')
    case 'session.status_idle':
      return note(STOP_NOTES.get(event.stop_reason.type))
    default:
      return undefined
  }
}

/** A block that is not text is only named, since showing it could load something. */
export function joinText(blocks: { type: string; text?: string; title?: string | null }[] | undefined): string {
  const describe = ({ type, text, title }: NonNullable<typeof blocks>[number]): string =>
    text ?? `[${type.replace('_', ' ')}${title ? `: ${title}` : ''}]`
  return (blocks ?? []).map(describe).join('\n')
}
