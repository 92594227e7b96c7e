import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Session } from '../../service/wire.js'
import { Field, Form, type ReadField } from '../components/form.js'
import { Facts } from '../components/layout.js'
import { Notice } from '../components/states.js'
import { Text } from '../components/text.js'
import { post, remove } from '../lib/api.js'
import { countTokens, formatCount, formatMoment, toBudget } from '../lib/format.js'
import { navigate } from '../lib/router.js'
import { useAction } from '../lib/use-action.js'

export function Details({ session, onChange }: { session: Session; onChange(): void }): VNode {
  const { id, agent } = session
  const { input, cached, output } = countTokens(session)
  const isArchived = session.status === 'terminated'
  const action = useAction()

  async function archive(): Promise<void> {
    if (!confirm('Archive this session? Its history stays, but it can never run again.')) return
    await post(`sessions/${id}/archive`)
    onChange()
  }

  async function destroy(): Promise<void> {
    if (!confirm('Delete this session for good, with its history and files?')) return
    await remove(`sessions/${id}`)
    navigate('#/sessions')
  }

  return (
    <>
      <Facts
        facts={[
          ['Id', <code key="id">{id}</code>],
          ['Agent', `${agent.name}, version ${agent.version}`],
          ['Model', agent.model.id],
          ['Environment', <code key="id">{session.environment_id}</code>],
          ['Created', formatMoment(session.created_at)],
          ['Tokens', `${formatCount(input)} in (${formatCount(cached)} from the cache), ${formatCount(output)} out`],
          ['Metadata', <Text key="text" text={listMetadata(session) || 'None'} class="prose" />],
          ['System prompt', <Text key="text" text={agent.system ?? 'None'} class="prose" />],
        ]}
      />
      {!isArchived && <Settings session={session} onChange={onChange} />}
      <Notice error={action.error} />
      <div class="actions apart">
        {!isArchived && (
          <button type="button" class="danger" onClick={() => action.run(archive)}>
            Archive
          </button>
        )}
        <button type="button" class="danger" onClick={() => action.run(destroy)}>
          Delete
        </button>
      </div>
    </>
  )
}

function Settings({ session, onChange }: { session: Session; onChange(): void }): VNode {
  const [isSaved, setSaved] = useState(false)
  const cents = session.budget?.max_list_cost.amount

  async function save(read: ReadField): Promise<void> {
    setSaved(false)
    await post(`sessions/${session.id}`, { title: read('title').trim() || null, budget: toBudget(read('budget')) })
    setSaved(true)
    onChange()
  }

  return (
    <Form submit="Save" onSubmit={save}>
      <div class="pair">
        <Field label="Title">
          <input name="title" defaultValue={session.title ?? ''} maxLength={500} autocomplete="off" />
        </Field>
        {cents && (
          <Field label="Budget in dollars">
            <input name="budget" type="number" min="0.01" step="0.01" defaultValue={(Number(cents) / 100).toFixed(2)} />
          </Field>
        )}
      </div>
      {isSaved && (
        <p class="good" role="status">
          Saved.
        </p>
      )}
    </Form>
  )
}

function listMetadata({ metadata }: Session): string {
  return Object.entries(metadata)
    .map(([name, value]) => `${name}: ${value}`)
    .join('\n')
}
