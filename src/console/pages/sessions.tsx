import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import type { Session } from '../../service/wire.js'
import { plural } from '../../util/text.js'
import { Age, type Column, Pager, Screen, Table } from '../components/layout.js'
import { Empty, Loaded } from '../components/states.js'
import { Status } from '../components/status.js'
import { Cost, Tokens } from '../components/usage.js'
import { get, type Page, type Query } from '../lib/api.js'
import { countCents, formatCents, nameSession } from '../lib/format.js'
import { navigate, type Route, withQuery } from '../lib/router.js'
import { useQuery } from '../lib/use-query.js'

const PAGE_SIZE = 50
const POLL_MS = 3000
/** The API has no search, so the console reads through the list, this many sessions at a go. */
const SEARCHED_AT_ONCE = 2000

const FILTERS: { name?: string; label: string; empty?: string; query: Query }[] = [
  { label: 'All', query: {} },
  { name: 'waiting', label: 'Needs answer', empty: 'Nothing waits for you', query: { requires_action: true } },
  { name: 'running', label: 'Running', empty: 'Nothing is running', query: { statuses: 'running' } },
  {
    name: 'archived',
    label: 'Archived',
    empty: 'Nothing is archived',
    query: { statuses: 'terminated', include_archived: true },
  },
]

const COLUMNS: Column<Session>[] = [
  {
    label: 'Session',
    class: 'main',
    cell: (session) => (
      <>
        <a href={`#/sessions/${session.id}`}>{nameSession(session)}</a>
        <small>
          <span class="compact">
            <Status session={session} /> ·{' '}
          </span>
          {session.agent.name}
          <span class="wide"> · {session.agent.model.id}</span>
        </small>
      </>
    ),
  },
  { label: 'State', class: 'wide', cell: (session) => <Status session={session} /> },
  { label: 'Tokens', class: 'number wide', cell: (session) => <Tokens session={session} /> },
  { label: 'Cost', class: 'number', cell: (session) => <Cost session={session} /> },
  { label: 'Updated', class: 'number wide', cell: (session) => <Age time={session.updated_at} /> },
]

export function SessionsPage({ query, waiting }: { query: Route['query']; waiting?: string }): VNode {
  const { state, agent, q: words = '', page: cursor } = query
  const filter = FILTERS.find(({ name }) => name === state)
  const params = { ...filter?.query, agent_id: agent, page: cursor }
  const load = (signal: AbortSignal): Promise<Page<Session>> =>
    words ? search(words, params, signal) : get('sessions', { ...params, limit: PAGE_SIZE }, signal)
  const sessions = useQuery(JSON.stringify(query), load, words ? undefined : POLL_MS)

  function explainEmpty({ next_page }: Page<Session>): VNode {
    if (words)
      return <Empty title="No session matches">{next_page && 'Older sessions have not been searched yet.'}</Empty>
    if (filter?.empty) return <Empty title={filter.empty} />
    return <Empty title="No sessions yet">Start one here, or from a program with this server as its base URL.</Empty>
  }

  const newSession = (
    <a class="button primary" href={agent ? `#/sessions/new?agent=${encodeURIComponent(agent)}` : '#/sessions/new'}>
      New session
    </a>
  )
  return (
    <Screen title="Sessions" actions={newSession}>
      <div class="toolbar">
        <nav class="tabs" aria-label="State">
          {FILTERS.map(({ name, label }) => (
            <a key={label} href={withQuery({ state: name })} aria-current={name === filter?.name && 'page'}>
              {label}
              {name === 'waiting' && waiting && !agent && <span class="count">{waiting}</span>}
            </a>
          ))}
        </nav>
        <SearchBox words={words} />
      </div>
      {agent && (
        <p class="muted">
          Only those of <a href={`#/agents/${agent}`}>one agent</a>. <a href={withQuery({ agent: '' })}>Show all</a>
        </p>
      )}
      <Loaded query={sessions}>
        {(page) => (
          <>
            {page.data.length > 0 ? <Table items={page.data} columns={COLUMNS} /> : explainEmpty(page)}
            <div class="toolbar">
              <span class="muted">{page.data.length > 0 && summarize(page.data)}</span>
              <Pager page={page} cursor={cursor} />
            </div>
          </>
        )}
      </Loaded>
    </Screen>
  )
}

function SearchBox({ words }: { words: string }): VNode {
  const [text, setText] = useState(words)
  // The address can change without the field, as with the Back button.
  useLayoutEffect(() => setText(words), [words])

  function submit(event: Event): void {
    event.preventDefault()
    const q = text.trim()
    navigate(/^sesn_\w{32}$/.test(q) ? `#/sessions/${q}` : withQuery({ q }))
  }

  return (
    <form class="search" onSubmit={submit}>
      <input
        type="search"
        aria-label="Search sessions"
        placeholder="Search title, agent or id"
        value={text}
        onInput={({ currentTarget: { value } }) => (value || !words ? setText(value) : navigate(withQuery({ q: '' })))}
      />
    </form>
  )
}

async function search(words: string, params: Query, signal: AbortSignal): Promise<Page<Session>> {
  const wanted = words.toLowerCase()
  const matches = ({ id, title, agent, metadata }: Session): boolean =>
    [id, title, agent.name, ...Object.values(metadata)].some((text) => text?.toLowerCase().includes(wanted))
  const found: Page<Session> = { data: [], next_page: null }
  for (let read = 0; read < SEARCHED_AT_ONCE && found.data.length < PAGE_SIZE; read += 100) {
    const page = found.next_page ?? params.page
    const { data, next_page } = await get<Page<Session>>('sessions', { ...params, page, limit: 100 }, signal)
    found.data.push(...data.filter(matches))
    found.next_page = next_page
    if (!next_page) break
  }
  return found
}

function summarize(sessions: Session[]): string {
  const cents = sessions.reduce((sum, session) => sum + countCents(session), 0)
  return `${plural(sessions.length, 'session')} shown, ${formatCents(cents)}`
}
