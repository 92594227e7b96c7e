import type { VNode } from 'preact'
import type { Session } from '../../service/wire.js'

const LABELS = {
  waiting: 'Needs answer',
  running: 'Running',
  rescheduling: 'Retrying',
  idle: 'Idle',
  terminated: 'Archived',
}

export function Status({ session }: { session: Session }): VNode {
  const state = session.status === 'idle' && session.awaited_event_ids.length > 0 ? 'waiting' : session.status
  return <span class={`status ${state}`}>{LABELS[state]}</span>
}
