// Pages are named in the address's fragment, so the server needs only one route for them all.
import { useEffect, useState } from 'preact/hooks'
import { type Query, toSearch } from './api.js'

export interface Route {
  section: string
  id?: string
  tab?: string
  query: Record<string, string | undefined>
}

/** An id goes into the paths of requests, so it is only ever a word. */
const FRAGMENT = /^(?:#\/?(\w+)?(?:\/(\w+))?(?:\/(\w+))?(?:\?(.*))?)?$/

function readRoute(): Route {
  const match = FRAGMENT.exec(location.hash)
  if (!match) return { section: '', query: {} }
  const [, section = 'sessions', id, tab, search] = match
  return { section, id, tab, query: Object.fromEntries(new URLSearchParams(search)) }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute)
  useEffect(() => {
    const update = (): void => setRoute(readRoute())
    update()
    addEventListener('hashchange', update)
    return () => removeEventListener('hashchange', update)
  }, [])
  return route
}

export function navigate(href: string): void {
  location.hash = href
}

/** The present address with other parameters. It leads to the first page unless it names another. */
export function withQuery(changes: Query): string {
  const [path] = location.hash.split('?')
  return `${path || '#/sessions'}${toSearch({ ...readRoute().query, page: undefined, ...changes })}`
}
