import type { VNode } from 'preact'
import type { Session, StopReason } from '../../service/wire.js'
import { countCents } from '../lib/format.js'

const LABELS = {
  waiting: 'Needs answer',
  running: 'Running',
  rescheduling: 'Retrying',
  idle: 'Idle',
  failed: 'Failed',
  spent: 'Out of budget',
  terminated: 'Archived',
}

/** `stop` is why its last turn ended, which only a session's events tell. */
export function Status({ session, stop }: { session: Session; stop?: StopReason }): VNode {
  const state = findState(session, stop)
  return <span class={`status ${state}`}>{LABELS[state]}</span>
}

function findState(session: Session, stop: StopReason | undefined): keyof typeof LABELS {
  const { status, awaited_event_ids: awaited, budget } = session
  if (status !== 'idle') return status
  if (awaited.length > 0) return 'waiting'
  if (budget && countCents(session) >= Number(budget.max_list_cost.amount)) return 'spent'
  return stop?.type === 'retries_exhausted' ? 'failed' : 'idle'
}
