// What a queue does on every database. `place()` gives the `database` and `queue` for one test.
import { randomUUID } from 'node:crypto'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { connectClient, startWorker } from 'agent-kernel/worker'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Notices } from '../../src/worker/notices.js'
import { drain, project, until } from '../support/index.js'

const LOOKUP = { name: 'lookup', description: 'Looks up.', inputSchema: { type: 'object' } }
const ASKING = { canUseTool: async () => ({ behavior: 'defer' }), deferTogether: true }
const append = (text) => calls('Bash', { command: `echo ${text} >> done.txt` })

async function collect(items) {
  const all = []
  for await (const item of items) all.push(item)
  return all
}

export function sessionSuite(place) {
  async function start(replies, options = {}) {
    const t = project()
    const model = scriptedModel(replies)
    const where = await place()
    const client = await connectClient(where)
    onTestFinished(() => client.close())
    const contexts = []
    async function work() {
      const plain = (context) => contexts.push(context) && { ...t.options, ...model.options, ...options }
      const worker = await startWorker({ ...where, agents: { plain } })
      onTestFinished(() => worker.close())
    }
    const sessionId = randomUUID()
    await client.createSession({ sessionId })
    return {
      ...{ t, model, client, sessionId, work, contexts },
      submit: (prompt, more) => client.submit({ agent: 'plain', prompt, sessionId, ...more }),
      follow: (ticket) => drain(client.messages(ticket)),
      history: (more) => collect(client.history(sessionId, more)),
      state: async () => (await collect(client.sessions({ sessionIds: [sessionId] })))[0],
    }
  }

  test('a subscriber gets the stored events, with the pieces of a reply before it', async () => {
    let isOpen = false
    const slowly = () => until(() => isOpen).then(() => ({ content: [says('Hello there.')], delayMs: 20 }))
    const s = await start([slowly], { streamDeltas: true })
    await s.work()
    const events = await s.client.subscribe(s.sessionId)
    await s.submit('go')
    const seen = []
    for await (const event of events) {
      seen.push(event)
      isOpen ||= event.type === 'request_started'
      if (event.type === 'stop') break
    }
    const stored = seen.filter(({ type }) => type !== 'delta')
    const reply = stored.find(({ message }) => message?.type === 'assistant')
    const deltas = seen.filter(({ type }) => type === 'delta')
    expect(deltas.length).toBeGreaterThan(0)
    expect(deltas.every(({ id }) => id === reply.id)).toBe(true)
    expect('Hello there.'.startsWith(deltas.map(({ text }) => text).join(''))).toBe(true)
    expect(await s.history()).toEqual(stored)
    expect(await s.history({ order: 'desc' })).toEqual(stored.toReversed())
    expect(await s.history({ after: reply.cursor })).toMatchObject([{ type: 'request_ended' }, { state: 'done' }])
  })

  test('calls wait together, are answered in any order, and run in the order of the reply', async () => {
    const s = await start([[append('a'), calls('lookup', {}), append('b')], says('done')], {
      ...ASKING,
      externalTools: [LOOKUP],
    })
    await s.work()
    const ticket = await s.submit('go')
    await s.follow(ticket)
    const { state, waiting } = await s.state()
    expect([state, ...waiting.map(({ needs }) => needs)]).toEqual(['waiting', 'approval', 'result', 'approval'])

    expect(await s.client.answer(waiting[1], { behavior: 'allow' })).toBe(false)
    expect(await s.client.answer(waiting[2], { behavior: 'allow' })).toBe(true)
    expect(await s.client.answer(waiting[1], { behavior: 'result', content: '42' })).toBe(true)
    expect([(await s.state()).state, s.t.exists('done.txt')]).toEqual(['waiting', false])
    await s.client.answer(waiting[0], { behavior: 'allow' })
    expect((await s.follow(ticket)).result.result).toBe('done')
    expect([s.t.read('done.txt'), s.model.lastToolResults()[1].text]).toEqual(['a\nb\n', '42'])
  })

  test('a prompt joins the running turn, and both end together', async () => {
    const waits = calls('Bash', { command: 'touch started; until [ -e go ]; do sleep 0.02; done' })
    const s = await start([waits, says('both')], { canUseTool: async () => ({ behavior: 'allow' }) })
    await s.work()
    const first = await s.submit('first')
    await until(() => s.t.exists('started'))
    const second = await s.submit('and this too', { joinsTurn: true })
    expect(await s.client.queued(s.sessionId)).toMatchObject([{ prompt: 'and this too' }])
    // The worker hears of the prompt by a notification, or within a second.
    await new Promise((resolve) => setTimeout(resolve, 1200))
    s.t.write('go', '')
    for (const ticket of [first, second]) expect((await s.follow(ticket)).result.result).toBe('both')
    expect(s.model.requests[1].text).toContain('and this too')
  })

  test('subscribers learn of an event and of a deletion whose notices were lost', async () => {
    const { client } = await start([])
    const [quiet, noted, deleted] = [randomUUID(), randomUUID(), randomUUID()]
    const subscribers = []
    for (const sessionId of [quiet, noted, deleted]) {
      await client.createSession({ sessionId })
      const events = await client.subscribe(sessionId)
      await client.addNote(sessionId, 'heard')
      await events.next()
      subscribers.push(events)
    }
    const [nothing, note, end] = subscribers.map((events) => events.next())
    nothing.catch(() => {})
    const silenced = vi.spyOn(Notices.prototype, 'publish').mockReturnValue()
    onTestFinished(() => silenced.mockRestore())
    await client.addNote(noted, 'unheard')
    await client.deleteSession(deleted)
    expect([(await note).value.data, (await end).done]).toEqual(['unheard', true])
  })

  test('an interrupt does not hide that a prompt could not run', async () => {
    const s = await start([])
    const ticket = await s.submit('go', { agent: 'unknown' })
    await s.client.interrupt(s.sessionId)
    await s.work()
    await until(async () => (await s.state()).state === 'idle')
    expect(await s.client.status(ticket)).toMatchObject({ state: 'failed', error: expect.stringContaining('no agent') })
  })

  test('a prompt that is interrupted before it runs stays in the conversation', async () => {
    const s = await start([says('second answer')])
    await s.submit('first words')
    await s.client.interrupt(s.sessionId, { data: 7 })
    const next = await s.submit('second', { joinsTurn: true })
    await s.work()
    expect((await s.follow(next)).result.result).toBe('second answer')
    expect(s.model.requests[0].text).toContain('first words')
    const ends = (await s.history()).filter(({ type }) => type === 'stop' || type === 'interrupt')
    expect(ends).toMatchObject([{ data: 7 }, { state: 'cancelled' }, { state: 'done' }])
  })

  test('totals add up over prompts', async () => {
    const reply = { content: [says('ok')], usage: { input_tokens: 10_000, output_tokens: 0 } }
    const s = await start([reply, reply])
    await s.work()
    await s.follow(await s.submit('one'))
    await s.follow(await s.submit('two'))
    const { totals } = await s.state()
    expect(totals.costUsd).toBeCloseTo(0.06)
    expect(totals.modelUsage['claude-sonnet-4-6'].inputTokens).toBe(20_000)
    expect(s.contexts.map(({ earlierCostUsd }) => earlierCostUsd)).toEqual([0, expect.closeTo(0.03)])
  })

  test('sessions are listed by owner and state, and refusals say which kind they are', async () => {
    const s = await start([])
    const [mine, closed] = [randomUUID(), randomUUID()]
    await s.submit('go', { sessionId: mine, owner: 'a' })
    await s.client.createSession({ sessionId: closed, owner: 'a' })
    await s.client.closeSession(closed)
    const ids = async (filter) => (await collect(s.client.sessions(filter))).map(({ sessionId }) => sessionId)
    expect((await ids({ owner: 'a' })).sort()).toEqual([mine, closed].sort())
    expect([await ids({ state: 'running' }), await ids({ state: 'closed' })]).toEqual([[mine], [closed]])
    expect(await ids({ owner: 'b' })).toEqual([])

    await expect(s.submit('go', { sessionId: mine, owner: 'b' })).rejects.toMatchObject({ reason: 'conflict' })
    await expect(s.client.closeSession(mine)).rejects.toMatchObject({ reason: 'conflict' })
    await expect(s.submit('go', { sessionId: closed })).rejects.toMatchObject({ reason: 'session_closed' })
  })

  test('a subscription ends when its session is deleted', async () => {
    const s = await start([])
    const events = await s.client.subscribe(s.sessionId)
    await s.client.addNote(s.sessionId, { a: 1 })
    expect((await events.next()).value).toMatchObject({ type: 'note', data: { a: 1 } })
    await s.client.deleteSession(s.sessionId)
    expect(await collect(events)).toEqual([])
  })
}
