import type { VNode } from 'preact'
import type { Agent } from '../../service/wire.js'
import { Age, type Column, Pager, Screen, Table } from '../components/layout.js'
import { Empty, Loaded } from '../components/states.js'
import { get, type Page } from '../lib/api.js'
import { useQuery } from '../lib/use-query.js'

const COLUMNS: Column<Agent>[] = [
  {
    label: 'Agent',
    class: 'main',
    cell: ({ id, name, model, description }) => (
      <>
        <a href={`#/agents/${id}`}>{name}</a>
        <small>{description ? `${model.id} · ${description}` : model.id}</small>
      </>
    ),
  },
  { label: 'Version', class: 'number wide', cell: (agent) => agent.version },
  { label: 'Updated', class: 'number wide', cell: (agent) => <Age time={agent.updated_at} /> },
  {
    label: '',
    cell: ({ id, name }) => (
      <a class="button" href={`#/sessions/new?agent=${id}`}>
        Start session<span class="unseen"> with {name}</span>
      </a>
    ),
  },
]

export function AgentsPage({ page: cursor }: { page?: string }): VNode {
  const agents = useQuery(cursor ?? '', (signal) => get<Page<Agent>>('agents', { limit: 50, page: cursor }, signal))
  const newAgent = (
    <a class="button primary" href="#/agents/new">
      New agent
    </a>
  )
  return (
    <Screen title="Agents" actions={newAgent}>
      <Loaded query={agents}>
        {(page) => (
          <>
            {page.data.length > 0 ? (
              <Table items={page.data} columns={COLUMNS} />
            ) : (
              <Empty title="No agents yet">An agent is a model with instructions and tools. Sessions run it.</Empty>
            )}
            <Pager page={page} cursor={cursor} />
          </>
        )}
      </Loaded>
    </Screen>
  )
}
