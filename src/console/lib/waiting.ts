import { useEffect } from 'preact/hooks'
import type { Session } from '../../service/wire.js'
import { get, type Page } from './api.js'
import { useQuery } from './use-query.js'

const POLL_MS = 5000
const changes = new EventTarget()

/** How many sessions wait for an answer, such as "3" or "20+". Nothing if none does. */
export function useWaitingCount(): string | undefined {
  const load = (signal: AbortSignal) => get<Page<Session>>('sessions', { requires_action: true, limit: 20 }, signal)
  const { data: page, reload } = useQuery('waiting', load, POLL_MS)
  useEffect(() => {
    changes.addEventListener('change', reload)
    return () => changes.removeEventListener('change', reload)
  }, [reload])
  return page?.data.length ? `${page.data.length}${page.next_page ? '+' : ''}` : undefined
}

export function recountWaiting(): void {
  changes.dispatchEvent(new Event('change'))
}
