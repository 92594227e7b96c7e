import type { VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import type { Session, WireEvent } from '../../service/wire.js'
import { Screen } from '../components/layout.js'
import { Loaded, Loading } from '../components/states.js'
import { Status } from '../components/status.js'
import { Cost, Tokens } from '../components/usage.js'
import { get } from '../lib/api.js'
import { formatCents, formatDuration, nameSession } from '../lib/format.js'
import { useQuery } from '../lib/use-query.js'
import { recountWaiting } from '../lib/waiting.js'
import { Details } from './details.js'
import { Events } from './events.js'
import { SessionFiles } from './files.js'
import { countRunningTokens } from './steps.js'
import { Timeline } from './timeline.js'
import { Transcript } from './transcript.js'
import { useFeed } from './use-feed.js'

/** Most changes come with an event, but an archive has none. */
const POLL_MS = 5000
const TABS = { transcript: 'Transcript', timeline: 'Timeline', files: 'Files', events: 'Events', details: 'Details' }

export function SessionPage({ id, tab = 'transcript', page }: { id: string; tab?: string; page?: string }): VNode {
  const query = useQuery(id, (signal) => get<Session>(`sessions/${id}`, {}, signal), POLL_MS)
  const feed = useFeed(id)
  const { events, connection } = feed.state
  const session = query.data

  const lastChange = events?.findLast(({ type }) => type.startsWith('session.'))?.id
  useEffect(() => query.reload(), [lastChange, connection])
  useEffect(recountWaiting, [Boolean(session?.awaited_event_ids.length)])

  if (!session) {
    return (
      <Screen title="Session">
        <Loaded query={query}>{() => null}</Loaded>
      </Screen>
    )
  }

  function drawTab(loaded: Session): VNode {
    if (tab === 'files' || tab === 'details') {
      return (
        <div class="pane">
          <div class="column stack">
            {tab === 'files' ? (
              <SessionFiles id={id} cursor={page} />
            ) : (
              <Details session={loaded} onChange={query.reload} />
            )}
          </div>
        </div>
      )
    }
    if (!events) return <Loading />
    if (tab === 'timeline') return <Timeline feed={feed} events={events} />
    if (tab === 'events') return <Events feed={feed} events={events} />
    return <Transcript session={loaded} feed={feed} events={events} />
  }

  return (
    <div class="session">
      <div class="top">
        <div class="column">
          <Summary session={session} events={events ?? []} />
          <nav class="tabs" aria-label="Session">
            {Object.entries(TABS).map(([name, label]) => (
              <a key={name} href={`#/sessions/${id}/${name}`} aria-current={name === tab && 'page'}>
                {label}
              </a>
            ))}
          </nav>
        </div>
      </div>
      {(connection === 'lost' || query.error !== undefined) && (
        <p class="offline" role="alert">
          The connection is lost. Reconnecting…
        </p>
      )}
      {drawTab(session)}
    </div>
  )
}

function Summary({ session, events }: { session: Session; events: WireEvent[] }): VNode {
  const { agent, budget, stats } = session
  return (
    <>
      <div class="heading">
        <h1 title={nameSession(session)}>{nameSession(session)}</h1>
        <span role="status">
          <Status session={session} />
        </span>
      </div>
      <p class="figures">
        <a href={`#/agents/${agent.id}`}>{agent.name}</a>
        <span>
          <Cost session={session} />
          {budget && ` of ${formatCents(budget.max_list_cost.amount)}`}
        </span>
        <span>
          <Tokens session={session} running={countRunningTokens(events)} /> tokens
        </span>
        {session.status !== 'running' && (
          <span class="wide">{formatDuration((stats.active_seconds ?? 0) * 1000)} active</span>
        )}
      </p>
    </>
  )
}
