import type { VNode } from 'preact'
import { OUR_TOOL_NAMES } from '../../service/agent/tool-names.js'
import type { Agent } from '../../service/wire.js'
import { Field, Form, type ReadField } from '../components/form.js'
import { Facts, Screen } from '../components/layout.js'
import { Loaded, Notice } from '../components/states.js'
import { get, post } from '../lib/api.js'
import { navigate } from '../lib/router.js'
import { applyChoices, CHOICES, nameOtherTools, readChoice, TOOL_NAMES } from '../lib/toolset.js'
import { useAction } from '../lib/use-action.js'
import { useQuery } from '../lib/use-query.js'

export function NewAgentPage(): VNode {
  return (
    <Screen title="New agent" isNarrow>
      <AgentForm />
    </Screen>
  )
}

export function AgentPage({ id }: { id: string }): VNode {
  const query = useQuery(id, (signal) => get<Agent>(`agents/${id}`, {}, signal))
  const action = useAction()

  async function archive(): Promise<void> {
    if (!confirm('Archive this agent? It can never be changed or start a session again.')) return
    await post(`agents/${id}/archive`)
    navigate('#/agents')
  }

  const actions = query.data && (
    <>
      <a class="button" href={`#/sessions?agent=${id}`}>
        Its sessions
      </a>
      {!query.data.archived_at && (
        <button type="button" class="danger" onClick={() => action.run(archive)}>
          Archive
        </button>
      )}
    </>
  )
  return (
    <Screen title={query.data?.name ?? 'Agent'} actions={actions} isNarrow>
      <Notice error={action.error} />
      <Loaded query={query}>
        {(agent) => (
          <>
            <Facts
              facts={[
                ['Id', <code key="id">{id}</code>],
                ['Version', agent.archived_at ? `${agent.version}, archived` : agent.version],
                ['Other tools', nameOtherTools(agent.tools).join(', ') || 'None'],
              ]}
            />
            <fieldset disabled={agent.archived_at !== null}>
              <AgentForm agent={agent} />
            </fieldset>
          </>
        )}
      </Loaded>
    </Screen>
  )
}

function AgentForm({ agent }: { agent?: Agent }): VNode {
  async function submit(read: ReadField): Promise<void> {
    // A text area gives every line end as LF, which is no reason for a new version.
    const isSameSystem = read('system') === agent?.system?.replace(/\r\n?/g, '\n')
    await post(agent ? `agents/${agent.id}` : 'agents', {
      // With its version, a save cannot undo another's.
      version: agent?.version,
      name: read('name').trim(),
      model: read('model').trim(),
      description: read('description').trim(),
      system: isSameSystem ? undefined : read('system'),
      tools: applyChoices(agent?.tools ?? [], read),
    })
    navigate('#/agents')
  }

  return (
    <Form submit={agent ? 'Save as a new version' : 'Create agent'} back="#/agents" onSubmit={submit}>
      <div class="pair">
        <Field label="Name">
          <input name="name" defaultValue={agent?.name} maxLength={256} autocomplete="off" required />
        </Field>
        <Field label="Model" hint="an id, or opus, sonnet or haiku">
          <input name="model" defaultValue={agent?.model.id ?? 'sonnet'} required />
        </Field>
      </div>
      <Field label="Description" hint="optional">
        <input name="description" defaultValue={agent?.description ?? ''} maxLength={2048} autocomplete="off" />
      </Field>
      <Field label="System prompt" hint="optional">
        <textarea name="system" defaultValue={agent?.system ?? ''} rows={7} />
      </Field>
      <fieldset class="tools">
        <legend>Tools</legend>
        {TOOL_NAMES.map((name) => (
          <Field key={name} label={OUR_TOOL_NAMES[name]}>
            <select name={name}>
              {Object.entries(CHOICES).map(([value, label]) => (
                <option key={value} value={value} selected={value === readChoice(agent?.tools, name)}>
                  {label}
                </option>
              ))}
            </select>
          </Field>
        ))}
      </fieldset>
    </Form>
  )
}
