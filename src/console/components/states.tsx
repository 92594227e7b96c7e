// What stands in for content: loading, nothing, or an error.
import type { ComponentChildren, VNode } from 'preact'
import { errorMessage } from '../../util/text.js'
import { isTransient } from '../lib/api.js'
import type { QueryResult } from '../lib/use-query.js'

export function Notice({ error, onRetry }: { error: unknown; onRetry?: () => void }): VNode | null {
  if (!error) return null
  return (
    <div class="notice" role="alert">
      <span>{errorMessage(error)}</span>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          Try again
        </button>
      )}
    </div>
  )
}

export function Loading(): VNode {
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  )
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children && <p>{children}</p>}
    </div>
  )
}

interface LoadedProps<Data> {
  query: QueryResult<Data>
  children(data: Data): ComponentChildren
}

export function Loaded<Data>({ query: { data, error }, children }: LoadedProps<Data>): VNode {
  return (
    <>
      <Notice error={error && isTransient(error) ? `${errorMessage(error)} Trying again…` : error} />
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  )
}
