// The frame around every page, and which page an address shows.
import type { VNode } from 'preact'
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks'
import { Empty, Notice } from './components/states.js'
import { signOut, useSignIn } from './lib/key.js'
import { type Route, useRoute } from './lib/router.js'
import { useWaitingCount } from './lib/waiting.js'
import { AgentPage, NewAgentPage } from './pages/agent.js'
import { AgentsPage } from './pages/agents.js'
import { EnvironmentsPage, NewEnvironmentPage } from './pages/environments.js'
import { FilePage } from './pages/file.js'
import { FilesPage } from './pages/files.js'
import { NewSessionPage } from './pages/new-session.js'
import { SessionsPage } from './pages/sessions.js'
import { SignInPage } from './pages/sign-in.js'
import { SessionPage } from './session/page.js'

const SECTIONS = { sessions: 'Sessions', agents: 'Agents', environments: 'Environments', files: 'Files' }

export function App(): VNode {
  const { key, wasRefused } = useSignIn()
  return key ? <Shell key={key} /> : <SignInPage wasRefused={wasRefused} />
}

function Shell(): VNode {
  const route = useRoute()
  const waiting = useWaitingCount()
  const main = useRef<HTMLElement>(null)
  const place = `${route.section}/${route.id}`

  useEffect(() => {
    const section = Object.entries(SECTIONS).find(([name]) => name === route.section)?.[1]
    document.title = `${waiting ? `(${waiting}) ` : ''}${section ?? 'Not found'} · agent-kernel`
  }, [route.section, waiting])

  // As after a page load, the keyboard and a screen reader start at the new content.
  useEffect(() => {
    if (place && !main.current?.contains(document.activeElement)) main.current?.focus()
  }, [place])

  return (
    <>
      <header class="bar">
        <img src="console/icon.svg" alt="" width="22" height="22" />
        <strong>agent-kernel</strong>
        <nav aria-label="Main">
          {Object.entries(SECTIONS).map(([name, label]) => (
            <a key={name} href={`#/${name}`} aria-current={name === route.section && 'page'}>
              {label}
              {name === 'sessions' && waiting && (
                <span class="count">
                  {waiting}
                  <span class="unseen"> waiting for an answer</span>
                </span>
              )}
            </a>
          ))}
        </nav>
        <button type="button" class="quiet" onClick={signOut}>
          Sign out
        </button>
      </header>
      <main key={place} ref={main} tabIndex={-1}>
        <Page route={route} waiting={waiting} />
      </main>
    </>
  )
}

function Page({ route, waiting }: { route: Route; waiting?: string }): VNode {
  const [error, retry] = useErrorBoundary()
  if (error) return <Notice error={error} onRetry={retry} />

  const { section, id, tab, query } = route
  if (section === 'sessions') {
    if (id === 'new') return <NewSessionPage agentId={query.agent} />
    return id ? <SessionPage id={id} tab={tab} page={query.page} /> : <SessionsPage query={query} waiting={waiting} />
  }
  if (section === 'agents') {
    if (id === 'new') return <NewAgentPage />
    return id ? <AgentPage id={id} /> : <AgentsPage page={query.page} />
  }
  if (section === 'environments') return id === 'new' ? <NewEnvironmentPage /> : <EnvironmentsPage page={query.page} />
  if (section === 'files') return id ? <FilePage id={id} /> : <FilesPage page={query.page} />
  return (
    <Empty title="There is no such page">
      <a href="#/sessions">Go to the sessions</a>
    </Empty>
  )
}
