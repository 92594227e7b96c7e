// Agents, environments, sessions and files. `get()` gives the service that the tests share.
import { execFileSync } from 'node:child_process'
import { toFile } from '@anthropic-ai/sdk'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { httpServer, PNG, serve } from '../mcp/support.js'
import { until } from '../support/index.js'
import { CLI, collect, message, TOOLSET, text, typesOf } from './support.js'

const MODEL = 'claude-sonnet-4-6'
const ALLOW = { type: 'always_allow' }
const LOOKUP = { type: 'custom', name: 'lookup', description: 'Looks up.', input_schema: { type: 'object' } }

const idsOf = (items) => items.map(({ id }) => id)
const status = (code) => ({ status: code })
const upload = async (api, name, content) => api.files.upload({ file: await toFile(Buffer.from(content), name) })
const mcp = (url, toolset) => ({
  mcp_servers: [{ type: 'url', name: 'my.docs', url }],
  tools: [{ type: 'mcp_toolset', mcp_server_name: 'my.docs', ...toolset }],
})

export function resourcesSuite(get) {
  /** A client for a new, empty workspace. */
  function newWorkspace() {
    const args = [CLI, 'serve', 'keys', 'create', crypto.randomUUID(), '--data', get().data]
    return get().server.connect(execFileSync(process.execPath, args, { encoding: 'utf8', stdio: 'pipe' }).trim())
  }

  test('an agent gains a version with each change, and keeps the old ones', async () => {
    const { agents } = get().server.api
    const tools = [{ ...TOOLSET, configs: [{ name: 'bash', enabled: false }] }]
    const model = { id: MODEL, effort: 'low' }
    const first = await agents.create({ name: 'A', model, system: 'Old.', tools, metadata: { a: '1', b: '2' } })
    const resolved = { default_config: { enabled: true }, configs: [{ type: 'bash', permission_policy: ALLOW }] }
    expect(first).toMatchObject({ version: 1, model: { effort: { type: 'low' } }, tools: [resolved] })
    expect(await agents.update(first.id, { name: 'A', tools, model: MODEL })).toEqual(first)

    const second = await agents.update(first.id, { version: 1, system: null, metadata: { a: null, c: '3' } })
    expect([second.version, second.system, second.metadata, second.tools]).toEqual([
      2,
      null,
      { b: '2', c: '3' },
      first.tools,
    ])
    const stale = await agents.update(first.id, { version: 1 }).catch((error) => error)
    expect([stale.status, stale.headers.get('x-should-retry')]).toEqual([409, 'false'])
    await Promise.all(['B', 'C', 'D'].map((name) => agents.update(first.id, { name })))
    const versions = await collect(agents.versions.list(first.id, { limit: 2 }))
    expect(versions.map(({ version }) => version)).toEqual([5, 4, 3, 2, 1])
    expect(await agents.retrieve(first.id, { version: 1 })).toEqual(first)
    await expect(agents.retrieve(first.id, { version: 6 })).rejects.toMatchObject(status(404))
  })

  test('a session holds the version that it was made with, and outlasts its agent and environment', async () => {
    const { api } = get().server
    const { agent, environment, ...s } = await get().session([says('Still here.')])
    await api.agents.update(agent.id, { system: 'New.' })
    const create = (given) => api.sessions.create({ agent: given, environment_id: environment.id })
    const overriding = { type: 'agent_with_overrides', id: agent.id, system: null, tools: [LOOKUP] }
    const made = await Promise.all([agent.id, { type: 'agent', id: agent.id, version: 1 }, overriding].map(create))
    expect(made.map(({ agent }) => agent)).toMatchObject([
      { system: 'New.' },
      { version: 1 },
      { system: null, tools: [LOOKUP] },
    ])

    await api.environments.archive(environment.id)
    await expect(create(agent.id)).rejects.toMatchObject({ errorCode: 'environment_archived' })
    await api.agents.archive(agent.id)
    await expect(create(agent.id)).rejects.toThrow('is archived')
    await expect(api.agents.update(agent.id, { name: 'B' })).rejects.toThrow('is archived')
    expect(await api.environments.delete(environment.id)).toMatchObject({ type: 'environment_deleted' })
    await expect(api.environments.retrieve(environment.id)).rejects.toMatchObject({
      errorCode: 'environment_not_found',
    })
    expect(typesOf(await s.turn(message('Hi')))).toContain('agent.message')
  })

  test('a session is updated, archived and deleted', async () => {
    const { sessions } = get().server.api
    const s = await get().session([says('Fine.')], { title: 'Old', metadata: { a: '1' } })
    await sessions.update(s.id, { title: 'Old', metadata: { b: '2' }, agent: { tools: [LOOKUP] } })
    const [{ id, processed_at, ...updated }] = await s.readUntil('session.updated')
    expect(updated).toEqual({ type: 'session.updated', metadata: { a: '1', b: '2' }, agent: (await s.get()).agent })
    await s.turn(message('Hi'))
    expect(s.requests[0].toolNames).toEqual(['lookup'])

    expect(await sessions.archive(s.id)).toMatchObject({ status: 'terminated', archived_at: expect.any(String) })
    await expect(s.send(message('Hi'))).rejects.toMatchObject(status(409))
    expect(await s.history()).toEqual(s.seen)
    expect(await sessions.delete(s.id)).toEqual({ id: s.id, type: 'session_deleted' })
    expect([typesOf(await s.readUntil('session.deleted')), (await s.events.next()).done]).toEqual([
      ['session.deleted'],
      true,
    ])
    await expect(s.get()).rejects.toMatchObject(status(404))
  })

  test('sessions are listed in both directions, and by agent, time and state', async () => {
    const api = newWorkspace()
    const environment_id = (await api.environments.create({ name: 'E' })).id
    const agent = (await api.agents.create({ name: 'A', model: MODEL, system: 'Listed.', tools: [LOOKUP] })).id
    const made = []
    for (let n = 0; n < 5; n++) made.push(await api.sessions.create({ agent, environment_id }))
    const [archived, waiting, running, ...idle] = idsOf(made)
    const list = async (query) => idsOf(await collect(api.sessions.list({ limit: 2, ...query })))

    const script = [calls('lookup', {}), { content: [says('Endless')], stallAfter: 1 }]
    get().model.script(script, (request) => JSON.stringify(request.body.system).includes('Listed.'))
    await api.sessions.archive(archived)
    await api.sessions.events.send(waiting, { events: [message('Go')] })
    await until(async () => (await list({ requires_action: true }))[0] === waiting)
    await api.sessions.events.send(running, { events: [message('Go')] })
    expect(await list({ order: 'asc', include_archived: true })).toEqual(idsOf(made))
    expect(await list({ agent_id: agent, agent_version: 1 })).toEqual([waiting, running, ...idle].reverse())
    expect(await list({ agent_id: agent, agent_version: 2 })).toEqual([])
    expect(await list({ statuses: ['running'] })).toEqual([running])
    expect(await list({ statuses: ['idle'], order: 'asc' })).toEqual([waiting, ...idle])
    expect(await list({ statuses: ['terminated'], include_archived: true })).toEqual([archived])
    const notIdle = { statuses: ['running', 'terminated'], include_archived: true, limit: 1 }
    expect(await list(notIdle)).toEqual([running, archived])
    expect(await list({ ...notIdle, order: 'asc' })).toEqual([archived, running])
    expect(await list({ 'created_at[gt]': made[4].created_at })).toEqual([])
    expect(await list({ 'created_at[gte]': made[4].created_at })).toContain(made[4].id)

    const first = await api.sessions.list({ limit: 2 })
    const second = await first.getNextPage()
    const again = await api.sessions.list({ limit: 2, page: second.prev_page })
    expect([idsOf(again.data), again.prev_page, again.next_page]).toEqual([idsOf(first.data), null, first.next_page])
    await expect(api.sessions.list({ page: first.next_page, order: 'asc' })).rejects.toMatchObject(status(400))
    await api.sessions.events.send(running, { events: [{ type: 'user.interrupt' }] })
  })

  test("a workspace sees nothing of another's", async () => {
    const { agent, environment, id } = await get().session([])
    const file = await upload(get().server.api, 'a.txt', 'secret')
    const api = newWorkspace()
    for (const kind of [api.agents, api.environments, api.sessions, api.files])
      expect((await kind.list()).data).toEqual([])
    const own = {
      agent: (await api.agents.create({ name: 'A', model: MODEL, tools: [TOOLSET] })).id,
      environment_id: (await api.environments.create({ name: 'E' })).id,
    }
    const attached = {
      type: 'user.message',
      content: [{ type: 'document', source: { type: 'file', file_id: file.id } }],
    }
    const attempts = await Promise.allSettled([
      ...['retrieve', 'archive', 'update'].map((method) => api.agents[method](agent.id, {})),
      ...['retrieve', 'archive', 'update', 'delete'].map((method) => api.environments[method](environment.id, {})),
      ...['retrieve', 'archive', 'update', 'delete'].map((method) => api.sessions[method](id, {})),
      ...['retrieveMetadata', 'download', 'delete'].map((method) => api.files[method](file.id)),
      api.agents.versions.list(agent.id),
      api.sessions.events.list(id),
      api.sessions.events.stream(id),
      api.sessions.events.send(id, { events: [message('Hi')] }),
      api.sessions.create({ ...own, agent: agent.id }),
      api.sessions.create({ ...own, environment_id: environment.id }),
      api.sessions.create({ ...own, resources: [{ type: 'file', file_id: file.id }] }),
      api.sessions.create({ ...own, initial_events: [attached] }),
    ])
    expect(attempts.map(({ reason }) => reason?.status)).toEqual(attempts.map(() => 404))
    expect((await api.files.list({ ids: [file.id] })).data).toEqual([])
  })

  test('files are uploaded, attached to a message, and deleted', async () => {
    const { api } = get().server
    const notes = await upload(api, '../nötes.txt', 'Buy milk.')
    const picture = await upload(api, 'dot.png', Buffer.from(PNG, 'base64'))
    expect([notes, picture]).toMatchObject([{ filename: 'nötes.txt', size_bytes: 9 }, { mime_type: 'image/png' }])
    expect(await (await api.files.download(notes.id)).text()).toBe('Buy milk.')
    expect(idsOf(await collect(api.files.list({ limit: 1 }))).slice(0, 2)).toEqual([picture.id, notes.id])

    const s = await get().session([says('Seen.')])
    const block = (type, { id }) => ({ type, source: { type: 'file', file_id: id } })
    const content = [block('document', notes), block('image', picture), ...text('Look.')]
    expect((await s.turn({ type: 'user.message', content }))[2].content).toEqual(content)
    const sent = s.requests[0].body.messages[0].content.slice(-3)
    expect(sent).toMatchObject([{ source: { data: 'Buy milk.' } }, { source: { data: PNG } }, { text: 'Look.' }])
    await expect(s.send({ type: 'user.message', content: [block('image', notes)] })).rejects.toThrow('An image must be')
    await api.files.delete(notes.id)
    await expect(api.files.download(notes.id)).rejects.toMatchObject(status(404))
  })

  test("a session's resources are mounted, and its outputs are files by the time that it is idle", async () => {
    const { api } = get().server
    const file = await upload(api, 'a.csv', '1,2\n')
    const copy = ({ body }) => {
      const [, outputs, uploads] = /receive to (\S+)\. .* under (\S+),/.exec(JSON.stringify(body.system))
      return calls('Bash', { command: `mkdir -p ${outputs}/sub; cat ${uploads}/in/a.csv >> ${outputs}/sub/b.csv` })
    }
    const resources = [{ type: 'file', file_id: file.id, mount_path: '/in/a.csv' }]
    const s = await get().session([copy, says('One.'), copy, says('Two.')], { agent: { tools: [TOOLSET] }, resources })
    expect(s.created.resources).toMatchObject([{ mount_path: '/mnt/session/uploads/in/a.csv' }])
    await api.files.delete(file.id)
    for (const expected of ['1,2\n', '1,2\n1,2\n']) {
      await s.turn(message('Copy'))
      const { data } = await api.files.list({ scope_id: s.id })
      expect(data).toMatchObject([
        { filename: 'sub/b.csv', scope: { id: s.id } },
        { id: s.created.resources[0].file_id },
      ])
      expect(await (await api.files.download(data[0].id)).text()).toBe(expected)
    }
    await api.sessions.delete(s.id)
    expect((await api.files.list({ scope_id: s.id })).data).toEqual([])
  })

  test("an MCP server's tools ask by default, and those that are not enabled are not offered", async () => {
    const { url } = await httpServer({ tools: ['echo', 'other'] })
    const only = { default_config: { enabled: false }, configs: [{ name: 'echo', enabled: true }] }
    const s = await get().session([calls('mcp__my_docs__echo', { a: 1 }), says('Done.')], { agent: mcp(url, only) })
    const use = (await s.turn(message('Go'))).find(({ type }) => type === 'agent.mcp_tool_use')
    expect(use).toMatchObject({ mcp_server_name: 'my.docs', name: 'echo', evaluated_permission: 'ask' })
    const events = await s.turn({ type: 'user.tool_confirmation', tool_use_id: use.id, result: 'allow' })
    const result = { type: 'agent.mcp_tool_result', mcp_tool_use_id: use.id, content: text('echo got {"a":1}') }
    expect([events[3], s.requests[0].toolNames]).toMatchObject([result, ['mcp__my_docs__echo']])
  })

  test('a turn goes on without an MCP server that is down', async () => {
    const { url } = await serve((_, response) => response.writeHead(500).end())
    const s = await get().session([says('Done.')], { agent: mcp(url) })
    const events = await s.turn(message('Go'))
    const error = { type: 'mcp_connection_failed_error', mcp_server_name: 'my.docs' }
    expect(events.find(({ type }) => type === 'session.error')).toMatchObject({ error })
    expect(events.at(-1).stop_reason).toEqual({ type: 'end_turn' })
  })

  test("the web tools keep to the agent's domains", async () => {
    const configs = ['web_fetch', 'web_search'].map((name) => ({ name, enabled: true, allowed_domains: ['Docs.test'] }))
    const { url, seen } = await serve((_, response) => response.end('page'))
    const script = [
      calls('WebFetch', { url, prompt: 'Read' }),
      calls('WebSearch', { query: 'it', blocked_domains: ['x.test'] }),
    ]
    const tools = [{ ...TOOLSET, default_config: { enabled: false }, configs }]
    const searches = get().model.script([says('Found.')], ({ body }) => body.tools?.[0]?.name === 'web_search')
    const s = await get().session([...script, says('Done.')], { agent: { tools } })
    await s.turn(message('Go'))
    expect([s.requests[1].toolResults[0].text, seen]).toEqual([expect.stringContaining('only from docs.test'), []])
    expect(searches[0].body.tools[0].allowed_domains).toEqual(['docs.test'])
  })
}
