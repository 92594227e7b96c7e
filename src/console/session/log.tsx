// A list that grows at its end. It follows the end until the reader scrolls away, and draws only the latest items.
import type { ComponentChildren, VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Notice } from '../components/states.js'
import { useAction } from '../lib/use-action.js'
import type { Feed } from './feed.js'

const WINDOW = 150
const NEAR_END_PX = 40

interface LogProps<Item> {
  label: string
  feed: Feed
  items: Item[]
  /** Gives the item's element, with its id as the key. */
  draw(item: Item): ComponentChildren
  /** The id of an item that must be drawn, however many follow it. */
  pinnedId?: string
  header?: ComponentChildren
  /** What follows the items. */
  children?: ComponentChildren
}

export function Log<Item extends { id: string }>(props: LogProps<Item>): VNode {
  const { label, feed, items, draw, pinnedId, header, children } = props
  const pane = useRef<HTMLElement>(null)
  const action = useAction()
  /** Set while the reader is away from the end, so that new items move nothing: `count` more are drawn above `id`. */
  const [anchor, setAnchor] = useState<{ id?: string; count: number }>()
  /** The distance from the end that is to be kept as earlier items are put in. */
  const kept = useRef<number | undefined>(undefined)

  const indexOf = (id?: string): number => (id ? items.findLastIndex((item) => item.id === id) : -1)
  const [anchored, pinned] = [indexOf(anchor?.id), indexOf(pinnedId)]
  const wanted = anchor && anchored >= 0 ? anchored - anchor.count : items.length - WINDOW
  const start = Math.max(0, pinned >= 0 ? Math.min(wanted, pinned) : wanted)

  useLayoutEffect(() => {
    const element = pane.current as HTMLElement
    if (kept.current !== undefined) element.scrollTop = element.scrollHeight - kept.current
    else if (!anchor) element.scrollTop = element.scrollHeight
    kept.current = undefined
  })

  // The pane shrinks as a message is typed, or a phone's keyboard comes up.
  useLayoutEffect(() => {
    const element = pane.current as HTMLElement
    const observer = new ResizeObserver(() => element.scrollTo({ top: element.scrollHeight }))
    if (!anchor) observer.observe(element)
    return () => observer.disconnect()
  }, [anchor])

  function notePosition(): void {
    const { scrollHeight, scrollTop, clientHeight } = pane.current as HTMLElement
    const isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PX
    if (isAtEnd) setAnchor(undefined)
    else if (!anchor) setAnchor({ id: items[start]?.id, count: 0 })
  }

  /** An item that is opened makes its content only then, so this waits for the next frame. */
  function showToggled({ target }: Event): void {
    requestAnimationFrame(() => {
      if (!(target instanceof Element && target.isConnected)) return
      target.scrollIntoView({ block: 'nearest' })
      notePosition()
    })
  }

  async function showEarlier(): Promise<void> {
    if (start < WINDOW) await feed.loadEarlier()
    if (pane.current) kept.current = pane.current.scrollHeight - pane.current.scrollTop
    setAnchor({ id: items[start]?.id, count: WINDOW })
  }

  return (
    <div class="log">
      <section
        ref={pane}
        class="pane"
        aria-label={label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: The keyboard must be able to scroll it.
        tabIndex={0}
        onScroll={notePosition}
        onToggleCapture={showToggled}
      >
        <div class="column">
          {header}
          <Notice error={action.error} />
          {(start > 0 || feed.state.earlier) && (
            <button type="button" class="earlier" aria-disabled={action.isBusy} onClick={() => action.run(showEarlier)}>
              Show earlier
            </button>
          )}
          {items.slice(start).map(draw)}
          {children}
        </div>
      </section>
      {anchor && (
        <button type="button" class="latest" onClick={() => setAnchor(undefined)}>
          Jump to latest
        </button>
      )}
    </div>
  )
}
