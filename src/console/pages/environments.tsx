import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Environment } from '../../service/wire.js'
import { Field, Form, type ReadField } from '../components/form.js'
import { Age, type Column, Pager, Screen, Table } from '../components/layout.js'
import { Empty, Loaded, Notice } from '../components/states.js'
import { get, type Page, post } from '../lib/api.js'
import { navigate } from '../lib/router.js'
import { useAction } from '../lib/use-action.js'
import { useQuery } from '../lib/use-query.js'

export function EnvironmentsPage({ page: cursor }: { page?: string }): VNode {
  const environments = useQuery(cursor ?? '', (signal) =>
    get<Page<Environment>>('environments', { limit: 50, page: cursor }, signal),
  )
  const action = useAction()

  async function archive({ id, name }: Environment): Promise<void> {
    if (!confirm(`Archive ${name}? Its sessions go on, but no new one can use it.`)) return
    await post(`environments/${id}/archive`)
    environments.reload()
  }

  const columns: Column<Environment>[] = [
    {
      label: 'Environment',
      class: 'main',
      cell: (environment) => (
        <>
          <strong>{environment.name}</strong>
          <small>{describeNetwork(environment)}</small>
        </>
      ),
    },
    { label: 'Id', class: 'wide', cell: ({ id }) => <code>{id}</code> },
    { label: 'Updated', class: 'number wide', cell: ({ updated_at }) => <Age time={updated_at} /> },
    {
      label: '',
      cell: (environment) => (
        <button type="button" onClick={() => action.run(() => archive(environment))}>
          Archive<span class="unseen"> {environment.name}</span>
        </button>
      ),
    },
  ]
  const newEnvironment = (
    <a class="button primary" href="#/environments/new">
      New environment
    </a>
  )
  return (
    <Screen title="Environments" actions={newEnvironment}>
      <Notice error={action.error} />
      <Loaded query={environments}>
        {(page) => (
          <>
            {page.data.length > 0 ? (
              <Table items={page.data} columns={columns} />
            ) : (
              <Empty title="No environments yet">An environment says what a session’s sandbox may reach.</Empty>
            )}
            <Pager page={page} cursor={cursor} />
          </>
        )}
      </Loaded>
    </Screen>
  )
}

export function NewEnvironmentPage(): VNode {
  const [isLimited, setLimited] = useState(false)

  async function submit(read: ReadField): Promise<void> {
    const allowed_hosts = read('hosts').match(/[^\s,]+/g) ?? []
    const networking = isLimited ? { type: 'limited', allowed_hosts } : { type: 'unrestricted' }
    await post('environments', { name: read('name').trim(), config: { type: 'cloud', networking } })
    navigate('#/environments')
  }

  return (
    <Screen title="New environment" isNarrow>
      <Form submit="Create environment" back="#/environments" onSubmit={submit}>
        <Field label="Name">
          <input name="name" maxLength={256} autocomplete="off" required />
        </Field>
        <label class="check">
          <input type="checkbox" onChange={({ currentTarget }) => setLimited(currentTarget.checked)} /> Limit the
          network
        </label>
        {isLimited && (
          <Field label="Allowed hosts" hint="one on each line">
            <textarea name="hosts" rows={4} placeholder="*.example.com" />
          </Field>
        )}
      </Form>
    </Screen>
  )
}

function describeNetwork({ config: { networking } }: Environment): string {
  if (networking.type !== 'limited') return 'Open network'
  const allowed = [
    ...networking.allowed_hosts,
    ...(networking.allow_mcp_servers ? ['MCP servers'] : []),
    ...(networking.allow_package_managers ? ['package registries'] : []),
  ]
  return allowed.length > 0 ? `Only ${allowed.join(', ')}` : 'No network'
}
