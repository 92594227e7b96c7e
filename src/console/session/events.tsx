// The events as a program gets them, for whoever is writing one.
import type { VNode } from 'preact'
import type { WireEvent } from '../../service/wire.js'
import { Empty } from '../components/states.js'
import { Text } from '../components/text.js'
import { formatClock } from '../lib/format.js'
import { Disclosure } from './call.js'
import type { Feed } from './feed.js'
import { Log } from './log.js'

export function Events({ feed, events }: { feed: Feed; events: WireEvent[] }): VNode {
  return (
    <Log label="Events" feed={feed} items={events} draw={drawEvent}>
      {events.length === 0 && <Empty title="No events yet" />}
    </Log>
  )
}

function drawEvent(event: WireEvent): VNode {
  const summary = (
    <>
      <code class="subject type">{event.type}</code>
      <span class="outcome muted">{event.processed_at && formatClock(event.processed_at)}</span>
    </>
  )
  return (
    <Disclosure key={event.id} summary={summary}>
      {() => <Text text={JSON.stringify(event, undefined, 2)} />}
    </Disclosure>
  )
}
