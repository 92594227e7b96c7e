import type { VNode } from 'preact'
import { useEffect, useMemo } from 'preact/hooks'
import type { Session, UserMessage, WireEvent } from '../../service/wire.js'
import { Markdown } from '../components/markdown.js'
import { Empty } from '../components/states.js'
import { Text } from '../components/text.js'
import { formatMoment } from '../lib/format.js'
import { Call } from './call.js'
import { Composer } from './composer.js'
import type { Feed } from './feed.js'
import { Log } from './log.js'
import { findNeed, Question } from './question.js'
import { findLastStop, joinText, type Row, toRows } from './rows.js'

export function Transcript({ session, feed, events }: { session: Session; feed: Feed; events: WireEvent[] }): VNode {
  const { queued, preview, earlier } = feed.state
  const rows = useMemo(() => toRows(events), [events])
  const isRunning = session.status === 'running'
  const awaited = session.status === 'terminated' ? [] : session.awaited_event_ids

  // One reply can make more calls than a page has events.
  useEffect(() => {
    const last = findLastStop(events)
    const first = last?.type === 'requires_action' && last.event_ids[0]
    if (first && !rows.some(({ id }) => id === first)) feed.loadEarlier().catch(() => {})
  }, [feed, events, rows])

  function draw(row: Row): VNode {
    if (row.kind === 'user') return <UserBubble key={row.id} message={row.event} />
    if (row.kind === 'agent') return <Markdown key={row.id} text={row.text} />
    if (row.kind === 'call') {
      const need = awaited.includes(row.id) && findNeed(row)
      if (need) return <Question key={row.id + need} row={row} need={need} feed={feed} />
      return <Call key={row.id} row={row} isLive={isRunning} />
    }
    return (
      <p key={row.id} class={row.kind === 'error' ? 'notice' : 'note'}>
        {row.text}
      </p>
    )
  }

  const isEmpty = rows.length === 0 && queued.length === 0 && !isRunning && !earlier
  return (
    <>
      <Log label="Transcript" feed={feed} items={rows} draw={draw} pinnedId={awaited[0]}>
        {isEmpty && <Empty title="Nothing has been said yet" />}
        {preview?.text ? <Markdown text={preview.text} /> : isRunning && <p class="status running">Working…</p>}
        {queued.map((message) => (
          <UserBubble key={message.id} message={message} />
        ))}
      </Log>
      {session.status !== 'terminated' && <Composer session={session} feed={feed} />}
    </>
  )
}

function UserBubble({ message: { content, processed_at } }: { message: UserMessage }): VNode {
  return useMemo(
    () => (
      <div class="bubble" title={processed_at ? formatMoment(processed_at) : undefined}>
        <span class="unseen">User: </span>
        <Text text={joinText(content)} class="prose" />
        {!processed_at && <small>Queued</small>}
      </div>
    ),
    [content, processed_at],
  )
}
