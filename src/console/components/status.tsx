import type { VNode } from 'preact'
import type { Session } from '../../service/wire.js'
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

export function Status({ session }: { session: Session }): VNode {
  const state = findState(session)
  return <span class={`status ${state}`}>{LABELS[state]}</span>
}

function findState(session: Session): keyof typeof LABELS {
  const { status, awaited_event_ids: awaited, budget } = session
  if (status !== 'idle') return status
  if (awaited.length > 0) return 'waiting'
  if (budget && countCents(session) >= Number(budget.max_list_cost.amount)) return 'spent'
  return session.last_turn_failed ? 'failed' : 'idle'
}
