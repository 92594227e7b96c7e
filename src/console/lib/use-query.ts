import { useEffect, useRef, useState } from 'preact/hooks'
import { isTransient } from './api.js'

const RETRY_MS = 2000
const HIDDEN_POLL_MS = 30_000

export interface QueryResult<Data> {
  /** The last that was loaded. It outlasts a failure that may pass. */
  data?: Data
  error?: unknown
  reload(): void
}

/** `key` stands for all that `load` depends on. It loads again every `pollMs`, and after a failure that may pass. */
export function useQuery<Data>(
  key: string,
  load: (signal: AbortSignal) => Promise<Data>,
  pollMs?: number,
): QueryResult<Data> {
  const [state, setState] = useState<{ key: string; data?: Data; error?: unknown }>({ key })
  const reload = useRef(() => {})

  useEffect(() => {
    const owner = new AbortController()
    const { signal } = owner
    let data: Data | undefined
    let timer: ReturnType<typeof setTimeout> | undefined
    let [isLoading, isStale] = [false, false]

    async function run(): Promise<void> {
      isStale = isLoading
      if (isLoading || signal.aborted) return
      isLoading = true
      clearTimeout(timer)
      let error: unknown
      let waitMs = pollMs && document.hidden ? HIDDEN_POLL_MS : pollMs
      try {
        data = await load(signal)
      } catch (thrown) {
        error = thrown
        waitMs = isTransient(error) ? RETRY_MS : undefined
        if (!waitMs) data = undefined
      }
      isLoading = false
      if (signal.aborted) return
      setState({ key, data, error })
      if (isStale || waitMs) timer = setTimeout(run, isStale ? 0 : waitMs)
    }

    reload.current = run
    if (pollMs) document.addEventListener('visibilitychange', () => document.hidden || run(), { signal })
    run()
    return () => {
      owner.abort()
      clearTimeout(timer)
    }
  }, [key, pollMs])

  return { ...(state.key === key && state), reload: () => reload.current() }
}
