import type { ComponentChildren, VNode } from 'preact'
import type { Page } from '../lib/api.js'
import { formatAge, formatMoment } from '../lib/format.js'
import { withQuery } from '../lib/router.js'

interface ScreenProps {
  title: string
  actions?: ComponentChildren
  isNarrow?: boolean
  children: ComponentChildren
}

export function Screen({ title, actions, isNarrow, children }: ScreenProps): VNode {
  return (
    <div class={isNarrow ? 'screen narrow' : 'screen'}>
      <div class="heading">
        <h1>{title}</h1>
        {actions}
      </div>
      {children}
    </div>
  )
}

export function Age({ time }: { time: string }): VNode {
  return (
    <time dateTime={time} title={formatMoment(time)}>
      {formatAge(time)}
    </time>
  )
}

export interface Column<Item> {
  label: string
  /** `main` takes the spare width, and `wide` is left out on a phone. */
  class?: string
  cell(item: Item): ComponentChildren
}

export function Table<Item extends { id: string }>(props: { items: Item[]; columns: Column<Item>[] }): VNode {
  const { items, columns } = props
  return (
    <table class="list">
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column.label} scope="col" class={column.class}>
              {column.label || <span class="unseen">Actions</span>}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={item.id}>
            {columns.map((column) => (
              <td key={column.label} class={column.class}>
                {column.cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  )
}

/** `cursor` is that of the page shown, if it is not the first. */
export function Pager({ page, cursor }: { page: Page<unknown>; cursor?: string }): VNode | null {
  const links = [
    { label: 'Newest', isShown: cursor, to: undefined },
    { label: 'Newer', isShown: page.prev_page, to: page.prev_page },
    { label: 'Older', isShown: page.next_page, to: page.next_page },
  ].filter(({ isShown }) => isShown)
  if (links.length === 0) return null
  return (
    <nav class="actions end" aria-label="Pages">
      {links.map(({ label, to }) => (
        <a key={label} class="button" href={withQuery({ page: to ?? undefined })}>
          {label}
        </a>
      ))}
    </nav>
  )
}

export function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}
