// The order of a session's events. `get()` gives the service that the tests share.
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, says, thinks } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { until } from '../support/index.js'
import { attach, message, TOOLSET, text, typesOf } from './support.js'

const RUN = ['session.status_running', 'session.thread_status_running']
const IDLE = ['session.thread_status_idle', 'session.usage', 'session.status_idle']
const ask = (...types) => ['span.model_request_start', ...types, 'span.model_request_end']
const ANSWER = [...ask('agent.message'), ...IDLE]

const ALWAYS_ASK = { permission_policy: { type: 'always_ask' } }
const ASKING = { ...TOOLSET, configs: [{ name: 'bash', ...ALWAYS_ASK }] }
const LOOKUP = { type: 'custom', name: 'lookup', description: 'Looks up.', input_schema: { type: 'object' } }
const INTERRUPT = { type: 'user.interrupt' }

const bash = (command) => calls('Bash', { command })
const find = (events, type) => events.find((event) => event.type === type)
const reasonOf = (events) => events.at(-1).stop_reason
const confirm = (tool_use_id, more) => ({ type: 'user.tool_confirmation', tool_use_id, result: 'allow', ...more })
const result = (id, words) => ({ type: 'user.custom_tool_result', custom_tool_use_id: id, content: text(words) })
const cents = (amount) => ({ type: 'limit', max_list_cost: { amount: String(amount), currency: 'USD' } })
const withTools = (...tools) => ({ agent: { tools } })

export function turnsSuite(get) {
  test('a plain turn is streamed as it is listed, and is counted', async () => {
    const reply = { content: [thinks('Hm.'), says('Hello.')], usage: { input_tokens: 10_000, output_tokens: 1000 } }
    const s = await get().session([reply, reply])
    const [sent] = await s.send(message('Hi'))
    const events = await s.readUntil()
    expect(typesOf(events)).toEqual([...RUN, 'user.message', ...ask('agent.thinking', 'agent.message'), ...IDLE])
    expect([sent.processed_at, events[2]]).toEqual([null, { ...sent, processed_at: expect.any(String) }])
    expect(events[6]).toMatchObject({ model_request_start_id: events[3].id, model_usage: { output_tokens: 1000 } })
    expect([reasonOf(events), s.requests[0].toolNames]).toEqual([{ type: 'end_turn' }, []])

    await s.turn(message('Again'))
    const usage = { input_tokens: 20_000, output_tokens: 2000, list_cost: { amount: '9', currency: 'USD' } }
    expect([await s.get(), s.seen.at(-2)]).toMatchObject([{ status: 'idle', usage }, { usage }])
    expect(new Set(s.seen.map(({ id }) => id)).size).toBe(s.seen.length)
    for (const limit of [1, 4, 1000]) {
      expect(await s.history({ limit })).toEqual(s.seen)
      expect(await s.history({ limit, order: 'desc' })).toEqual(s.seen.toReversed())
    }
    const types = ['agent.message', 'user.message']
    expect(typesOf(await s.history({ types, limit: 3 }))).toEqual([...types.toReversed(), ...types.toReversed()])
    expect(await s.history({ 'created_at[gt]': s.seen.at(-1).processed_at })).toEqual([])
  })

  test('previews arrive while the model writes, with the id of the message to come, and are not stored', async () => {
    // The model sends 24 characters at a time. It goes on only once the client has the piece before.
    const pieces = ['The first of the pieces ', 'and then a second piece ', 'and the rest.']
    const releases = pieces.map((piece) => {
      let release
      get().holds.set(piece, new Promise((resolve) => (release = resolve)))
      return release
    })
    const previews = ['agent.message', 'agent.thinking']
    const s = await get().session([says(pieces.join('')), { content: thinks('Hm.'), stallAfter: 3 }], { previews })
    const plain = await attach(get().server.api, s.id)
    await s.send(message('Hi'))
    for (const [index, piece] of pieces.slice(0, 2).entries()) {
      releases[index]()
      expect((await s.readUntil('event_delta')).at(-1).delta.content.text).toBe(piece)
    }
    releases[2]()
    await s.readUntil()
    const stored = await s.history()
    const { id, content } = find(stored, 'agent.message')
    const shown = [{ event: { type: 'agent.message', id } }, { event_id: id }, { event_id: id }]
    expect([s.seen.slice(4, 7), content]).toMatchObject([shown, text(pieces.join(''))])
    expect(s.seen.filter(({ type }) => !type.startsWith('event_'))).toEqual(stored)
    expect(await plain.readUntil()).toEqual(stored)

    await s.send(message('Think'))
    expect((await s.readUntil('event_start')).at(-1).event.type).toBe('agent.thinking')
    await s.turn(INTERRUPT)
    const { api } = get().server
    await expect(api.sessions.events.stream(s.id, { event_deltas: ['agent.tool_use'] })).rejects.toThrow('400')
  })

  test("the toolset's calls have the API's names and inputs, and no other tool is offered", async () => {
    const script = [
      calls('Bash', { command: 'seq 5 > n.txt', timeout: 9000 }),
      calls('Read', { file_path: 'n.txt', offset: 2, limit: 2 }),
      calls('Grep', { pattern: '1' }),
      says('Done.'),
    ]
    const s = await get().session(script, withTools({ ...TOOLSET, configs: [{ name: 'grep', enabled: false }] }))
    const events = await s.turn(message('Go'))
    const round = [...ask('agent.tool_use'), 'agent.tool_result']
    expect(typesOf(events)).toEqual([...RUN, 'user.message', ...round, ...round, ...round, ...ANSWER])
    const uses = events.filter(({ type }) => type === 'agent.tool_use')
    expect(uses).toMatchObject([
      { name: 'bash', input: { command: 'seq 5 > n.txt', timeout_ms: 9000 }, evaluated_permission: 'allow' },
      { name: 'read', input: { file_path: 'n.txt', view_range: [2, 3] } },
      { name: 'grep', evaluated_permission: 'deny' },
    ])
    expect(events.filter(({ type }) => type === 'agent.tool_result')).toMatchObject([
      { tool_use_id: uses[0].id, is_error: false },
      { tool_use_id: uses[1].id, content: text(expect.stringMatching(/2\n.*3/)) },
      { tool_use_id: uses[2].id, is_error: true },
    ])
    expect(s.requests[0].toolNames.sort()).toEqual(['Bash', 'Edit', 'Glob', 'Read', 'WebFetch', 'WebSearch', 'Write'])
  })

  test('waiting calls are answered in any order, and each answer but the last lists the rest', async () => {
    const script = [[bash('echo a >> log'), calls('lookup', { q: 1 }), bash('echo b >> log')], says('Done.')]
    const s = await get().session(script, withTools(ASKING, LOOKUP))
    const first = await s.turn(message('Go'))
    const uses = ask('agent.tool_use', 'agent.custom_tool_use', 'agent.tool_use')
    expect(typesOf(first)).toEqual([...RUN, 'user.message', ...uses, ...IDLE])
    const [a, lookup, b] = reasonOf(first).event_ids
    expect(first.slice(4, 7)).toMatchObject([{ id: a, evaluated_permission: 'ask' }, { id: lookup }, { id: b }])
    expect(await s.get()).toMatchObject({ status: 'idle', awaited_event_ids: [a, lookup, b] })

    await expect(s.send(message('Hello?'))).rejects.toThrow(`waiting on responses to events [${a}, ${lookup}, ${b}]`)
    // Nothing of a batch is kept if a part of it is wrong.
    for (const wrong of [confirm('sevt_unknown'), confirm(lookup), result(a, 'x'), confirm(b)]) {
      await expect(s.send(confirm(b), wrong)).rejects.toMatchObject({ status: 400 })
    }
    const second = await s.turn(confirm(b, { result: 'deny', deny_message: 'Not b.' }))
    expect([typesOf(second), reasonOf(second).event_ids]).toEqual([
      ['user.tool_confirmation', ...IDLE],
      [a, lookup],
    ])
    expect(reasonOf(await s.turn(result(lookup, '42'))).event_ids).toEqual([a])
    const last = await s.turn(confirm(a))
    expect(typesOf(last)).toEqual([
      'user.tool_confirmation',
      ...RUN,
      'agent.tool_result',
      'agent.tool_result',
      ...ANSWER,
    ])
    expect(s.requests[1].toolResults).toMatchObject([
      { isError: false },
      { text: '42' },
      { isError: true, text: 'Not b.' },
    ])
  })

  test('a custom tool that asks is confirmed and then answered, as soon as its call is seen', async () => {
    const s = await get().session([calls('lookup', {}), says('Done.')], withTools({ ...LOOKUP, ...ALWAYS_ASK }))
    await s.send(message('Go'))
    const call = (await s.readUntil('agent.custom_tool_use')).at(-1)
    await expect(s.send(result(call.id, 'too soon'))).rejects.toMatchObject({ status: 400 })
    await s.send(confirm(call.id), result(call.id, '42'))
    await s.readUntil('agent.message')
    expect([reasonOf(await s.readUntil()), s.requests[1].toolResults[0].text]).toEqual([{ type: 'end_turn' }, '42'])
  })

  test("the client's own tool runner serves custom tools", async () => {
    const s = await get().session([calls('lookup', { q: 6 }), says('Done.')], withTools(LOOKUP))
    await s.send(message('Go'))
    const tools = [{ ...LOOKUP, parse: (input) => input, run: ({ q }) => String(q * 7) }]
    for await (const _ of get().server.api.sessions.events.toolRunner(s.id, { tools })) break
    await s.readUntil('agent.message')
    expect(s.requests[1].toolResults[0].text).toBe('42')
  })

  test('a message that is sent during a turn waits at the end of the history, and then joins the turn', async () => {
    const waits = bash('touch started; until [ -e go ]; do sleep 0.02; done')
    const s = await get().session([waits, says('Both.')], withTools(TOOLSET))
    const workspace = join(get().data, 'sessions', s.id, 'workspace')
    await s.send(message('First'))
    await until(() => existsSync(join(workspace, 'started')))
    const [queued] = await s.send(message('Second'))
    expect([(await s.history()).at(-1), (await s.history({ order: 'desc' }))[0]]).toEqual([queued, queued])

    const { api } = get().server
    expect((await s.get()).status).toBe('running')
    const changes = [api.sessions.archive(s.id), api.sessions.delete(s.id), api.sessions.update(s.id, withTools())]
    for (const { reason } of await Promise.allSettled(changes)) expect(reason.message).toMatch(/^400.*is running/)
    writeFileSync(join(workspace, 'go'), '')
    expect(typesOf(await s.readUntil()).slice(6)).toEqual(['agent.tool_result', 'user.message', ...ANSWER])
    expect(s.requests[1].text).toContain('Second')
  })

  test('an interrupt stops a reply, and a message sent with it starts the next turn', async () => {
    const s = await get().session([{ content: [says('Never ends')], stallAfter: 3 }, says('Next.')])
    await s.send(message('Go'))
    await until(() => s.requests.length === 1)
    const events = await s.turn(INTERRUPT, message('Instead'))
    expect(typesOf(events)).toEqual([...RUN, 'user.message', ...ask(), 'user.interrupt', ...IDLE])
    expect(reasonOf(events)).toEqual({ type: 'end_turn' })
    expect(typesOf(await s.readUntil())).toEqual([...RUN, 'user.message', ...ANSWER])
  })

  test('a call that an interrupted reply has finished is shown with its result, and half a call is not', async () => {
    for (const [stallAfter, expected] of [
      [6, []],
      [7, ['agent.tool_use', 'agent.tool_result']],
    ]) {
      const s = await get().session([{ content: [says('First'), bash('true')], stallAfter }], withTools(TOOLSET))
      await s.send(message('Go'))
      await s.readUntil('agent.message')
      // Nothing shows that the rest of the stream has arrived.
      await new Promise((resolve) => setTimeout(resolve, 500))
      expect(typesOf(await s.turn(INTERRUPT)).filter((type) => type.startsWith('agent.'))).toEqual(expected)
    }
  })

  test('an interrupt gives running and waiting calls their results', async () => {
    for (const [toolset, before] of [
      [TOOLSET, 'span.model_request_end'],
      [ASKING, 'session.status_idle'],
    ]) {
      const s = await get().session([bash('sleep 300'), says('Next.')], withTools(toolset))
      await s.send(message('Go'))
      await s.readUntil(before)
      const events = (await s.turn(INTERRUPT)).filter(({ type }) => !RUN.includes(type))
      expect(typesOf(events)).toEqual(['agent.tool_result', 'user.interrupt', ...IDLE])
      expect(find(await s.turn(message('On')), 'agent.message').content).toEqual(text('Next.'))
    }
  })

  test('a passing fault is repeated, and a lasting one ends the turn and not the session', async () => {
    const cutOff = { content: [bash('touch never'), says('More')], cutAfter: 5 }
    const script = [{ status: 529 }, cutOff, says('Fine.'), { status: 400, message: 'No.' }, says('Fine again.')]
    const s = await get().session(script, withTools(TOOLSET))
    const retry = [...ask(), 'session.error', 'session.status_rescheduled', ...RUN]
    const first = await s.turn(message('Go'))
    expect(typesOf(first)).toEqual([...RUN, 'user.message', ...retry, ...retry, ...ANSWER])
    const retrying = { type: 'model_overloaded_error', retry_status: { type: 'retrying' } }
    expect(first.slice(4, 6)).toMatchObject([{ is_error: true }, { error: retrying }])

    const failed = await s.turn(message('Go'))
    expect(typesOf(failed)).toEqual([...RUN, 'user.message', ...ask(), 'session.error', ...IDLE])
    const exhausted = { type: 'model_request_failed_error', retry_status: { type: 'exhausted' } }
    expect([find(failed, 'session.error').error, reasonOf(failed)]).toMatchObject([
      exhausted,
      { type: 'retries_exhausted' },
    ])
    expect(await s.get()).toMatchObject({ status: 'idle', last_turn_failed: true })
    expect(reasonOf(await s.turn(message('Go')))).toEqual({ type: 'end_turn' })
    expect(await s.get()).toMatchObject({ status: 'idle', last_turn_failed: false })
  })

  test("the model's refusal is the turn's stop reason", async () => {
    const s = await get().session(Array(2).fill({ content: [], stop_reason: 'refusal' }))
    expect(reasonOf(await s.turn(message('Go')))).toEqual({ type: 'refusal' })
  })

  test('a budget stops the session, and raising it goes on', async () => {
    const costly = { content: [bash('true')], usage: { input_tokens: 1000, output_tokens: 20_000 } }
    const s = await get().session([costly, says('Done.')], { ...withTools(TOOLSET), budget: cents(25) })
    expect(reasonOf(await s.turn(message('Go')))).toEqual({ type: 'budget_reached' })
    expect([reasonOf(await s.turn(message('More'))), s.requests.length]).toEqual([{ type: 'budget_reached' }, 1])

    const { api } = get().server
    await expect(api.sessions.update(s.id, { budget: cents(30) })).rejects.toThrow('budget_not_raised')
    await api.sessions.update(s.id, { budget: cents(500) })
    const events = await s.readUntil()
    expect([typesOf(events), events[0].budget]).toEqual([['session.updated', ...RUN, ...ANSWER], cents(500)])
    await api.sessions.update(s.id, { budget: null })
    await expect(api.sessions.update(s.id, { budget: cents(900) })).rejects.toThrow('budget_create_only')
    await expect(get().session([], { agent: { model: 'unheard-of' }, budget: cents(1) })).rejects.toThrow(
      'not_budgetable',
    )
  })

  test('initial events start the session, and a prompt is only text', async () => {
    const s = await get().session([says('Fine.')], { initial_events: [message('/compact @/etc/hostname')] })
    await until(async () => (await s.history()).at(-1).type === 'session.status_idle')
    expect(s.requests[0].body.messages.at(-1).content.at(-1).text).toBe('/compact @/etc/hostname')
  })
}
