import type { VNode } from 'preact'
import type { Agent, Environment, Session } from '../../service/wire.js'
import { head } from '../../util/text.js'
import { Field, Form, type ReadField } from '../components/form.js'
import { Screen } from '../components/layout.js'
import { Empty, Loaded } from '../components/states.js'
import { listAll, post, remove, upload } from '../lib/api.js'
import { toBudget } from '../lib/format.js'
import { navigate } from '../lib/router.js'
import { useQuery } from '../lib/use-query.js'

const TITLE_CHARS = 80

export function NewSessionPage({ agentId }: { agentId?: string }): VNode {
  const choices = useQuery('choices', (signal) =>
    Promise.all([listAll<Agent>('agents', signal), listAll<Environment>('environments', signal)]),
  )
  return (
    <Screen title="New session" isNarrow>
      <Loaded query={choices}>
        {([agents, environments]) =>
          agents.length > 0 ? (
            <SessionForm agents={agents} environments={environments} agentId={agentId} />
          ) : (
            <Empty title="A session needs an agent">
              <a href="#/agents/new">Make the first one</a>
            </Empty>
          )
        }
      </Loaded>
    </Screen>
  )
}

function SessionForm(props: { agents: Agent[]; environments: Environment[]; agentId?: string }): VNode {
  const { agents, environments, agentId } = props

  async function submit(read: ReadField, data: FormData): Promise<void> {
    // Kept in the list, so that another try after a refusal does not make another.
    if (environments.length === 0) environments.push(await post<Environment>('environments', { name: 'Default' }))
    const files = data.getAll('files').filter((file): file is File => file instanceof File && file.name !== '')
    const uploads = await upload(files)
    const text = read('message')
    const session = await post<Session>('sessions', {
      agent: read('agent'),
      environment_id: read('environment') || environments[0]?.id,
      title: read('title').trim() || toTitle(text),
      budget: toBudget(read('budget')),
      resources: uploads.map(({ id, filename }) => ({ type: 'file', file_id: id, mount_path: filename })),
      initial_events: text.trim() ? [{ type: 'user.message', content: [{ type: 'text', text }] }] : [],
      // The session has its own copies.
    }).finally(() => Promise.allSettled(uploads.map(({ id }) => remove(`files/${id}`))))
    navigate(`#/sessions/${session.id}`)
  }

  return (
    <Form submit="Start session" back="#/sessions" onSubmit={submit}>
      <div class="pair">
        <Field label="Agent">
          <select name="agent">
            {agents.map(({ id, name }) => (
              <option key={id} value={id} selected={id === agentId}>
                {name}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Environment">
          <select name="environment">
            {environments.length === 0 && <option value="">A new one, with open network</option>}
            {environments.map(({ id, name }) => (
              <option key={id} value={id}>
                {name}
              </option>
            ))}
          </select>
        </Field>
      </div>
      <Field label="First message" hint="optional">
        <textarea name="message" rows={5} />
      </Field>
      <div class="pair">
        <Field label="Title" hint="optional">
          <input name="title" maxLength={500} autocomplete="off" />
        </Field>
        <Field label="Budget in dollars" hint="optional">
          <input name="budget" type="number" min="0.01" step="0.01" />
        </Field>
      </div>
      <Field label="Files" hint="for the agent’s tools to read">
        <input name="files" type="file" multiple />
      </Field>
    </Form>
  )
}

function toTitle(message: string): string | null {
  const [line = ''] = message.trim().split(/\r?\n/, 1)
  return line.length > TITLE_CHARS ? `${head(line, TITLE_CHARS)}…` : line || null
}
