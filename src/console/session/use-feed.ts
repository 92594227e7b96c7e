import { useEffect, useMemo, useState } from 'preact/hooks'
import { Feed } from './feed.js'

/** However fast events come, the page is drawn at most this often. */
const REDRAW_MS = 50

export function useFeed(sessionId: string): Feed {
  const [, setVersion] = useState(0)
  const feed = useMemo(() => {
    let isDue = false
    return new Feed(sessionId, () => {
      if (isDue) return
      isDue = true
      setTimeout(() => {
        isDue = false
        setVersion((version) => version + 1)
      }, REDRAW_MS)
    })
  }, [sessionId])

  // A browser opens only six connections to a server, so a tab that is out of sight gives up its stream.
  useEffect(() => {
    let owner: AbortController | undefined
    function followIfVisible(): void {
      owner?.abort()
      owner = new AbortController()
      if (!document.hidden) feed.follow(owner.signal)
    }
    followIfVisible()
    document.addEventListener('visibilitychange', followIfVisible)
    return () => {
      document.removeEventListener('visibilitychange', followIfVisible)
      owner?.abort()
    }
  }, [feed])
  return feed
}
