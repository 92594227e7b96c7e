import { setTimeout } from 'node:timers/promises'
import { calls, says } from 'agent-kernel/testing'
import { expect, onTestFinished, test } from 'vitest'
import { until } from '../support/index.js'
import { onBothEngines } from './worker-support.js'

const step = (name, gate) => calls('mcp__test__step', { name, gate })
const CUT_OFF = { isError: true, text: expect.stringMatching(/may or may not/) }
const reached = (s, gate, times = 1) => until(() => s.lines('reached.txt').filter((g) => g === gate).length >= times)
const uuidsOf = (messages) => messages.filter(({ message }) => message).map(({ uuid }) => uuid)

/** Kills a worker in the call that waits at the gate `shut`, and lets another finish. */
async function killedMidway(s, data) {
  const first = await s.spawn()
  const ticket = await s.submit('go', { data })
  await reached(s, 'shut')
  await first.end()
  await s.spawn()
  return { ticket, ...(await s.follow(ticket)) }
}

onBothEngines((service) => {
  test('a worker that stays blocked past its lock ends itself, and the prompt runs out of attempts', async () => {
    const s = await service([says('done')])
    const flags = { 'lock-ms': 2000, 'max-attempts': 1 }
    const first = await s.spawn(flags)
    const ticket = await s.submit('go', { data: { blocks: true } })
    expect([await first.exited, first.stderr]).toEqual(['SIGKILL', expect.stringContaining('ends itself')])
    await s.spawn(flags)
    expect((await s.follow(ticket)).error.message).toContain('given up')
    expect((await s.follow(await s.submit())).result.result).toBe('done')
  })

  test('a call that a death cut off is reported to the model, and not run again', async () => {
    const s = await service([step('a'), step('b', 'shut'), step('c'), says('done')])
    const { ticket, messages, result } = await killedMidway(s)
    expect(s.lines('steps.txt')).toEqual(['a', 'b', 'c'])
    expect(s.model.requests[2].toolResults).toMatchObject([{ isError: false }, CUT_OFF])
    expect(result).toMatchObject({ result: 'done', num_turns: 4 })
    expect(uuidsOf(messages)).toEqual(uuidsOf(await s.transcript(ticket)).slice(1))
  })

  test('a reply that was recorded but never passed on reaches the client after the takeover', async () => {
    const s = await service([step('a', 'shut'), says('done')])
    const first = await s.spawn()
    const ticket = await s.submit()
    await reached(s, 'shut')
    await first.end()
    // As if the worker had died before it logged anything.
    await (s.engine === 'redis'
      ? s.connection.ltrim(`agent-kernel:queue:v1:{${s.place.queue}}:${ticket.sessionId}:log:${ticket.promptId}`, 0, 0)
      : s.connection.query('DELETE FROM agent_kernel_queue_logs WHERE prompt_id = $1 AND position > 0', [
          ticket.promptId,
        ]))
    await s.spawn()
    expect(uuidsOf((await s.follow(ticket)).messages)).toEqual(uuidsOf(await s.transcript(ticket)).slice(1))
  })

  test('the turn limit counts the turns before a takeover', async () => {
    const s = await service([step('a'), step('b', 'shut'), step('c'), says('next')])
    const { ticket, result } = await killedMidway(s, { options: { maxTurns: 3 } })
    expect(result).toMatchObject({
      subtype: 'error_max_turns',
      num_turns: 3,
      errors: [expect.stringMatching(/turns \(3\)/)],
    })
    const next = await s.submit('more', { ...ticket, data: { options: { maxTurns: 1 } } })
    expect((await s.follow(next)).result.result).toBe('next')
  })

  test("the budget counts what was spent before a takeover, and nothing of the session's other prompts", async () => {
    const costly = (content) => ({ content, usage: { input_tokens: 0, output_tokens: 20_000 } }) // $0.30
    const s = await service([step('a'), step('b', 'shut'), step('c'), says('next')].map(costly))
    const data = { options: { maxBudgetUsd: 0.8 } }
    const { ticket, result } = await killedMidway(s, data)
    expect(result).toMatchObject({ subtype: 'error_max_budget_usd', total_cost_usd: expect.closeTo(0.9) })
    expect(s.model.requests[2].body.max_tokens).toBeLessThan(0.2 / 15e-6)
    expect(s.lines('steps.txt')).toEqual(['a', 'b'])
    expect((await s.follow(await s.submit('more', { ...ticket, data }))).result.result).toBe('next')
  })

  test.each([
    ['in an approval starts no call', step('late'), { approvalGate: 'shut' }, []],
    ['in a call writes nothing', [step('a', 'shut'), step('late')], {}, ['a']],
  ])('a worker that stalled %s when it wakes', async (_, reply, data, steps) => {
    const s = await service([reply, says('done')])
    const stalled = await s.spawn()
    const ticket = await s.submit('go', { data })
    await reached(s, 'shut')
    stalled.signal('SIGSTOP')
    await s.spawn()
    const { messages } = await s.follow(ticket)
    const load = () => s.stored.sessionStore.load({ projectKey: s.place.queue, sessionId: ticket.sessionId })
    const entries = await load()

    s.write('shut', '')
    stalled.signal('SIGCONT')
    await until(() => stalled.stderr.includes('has taken over'))
    expect(s.lines('steps.txt')).toEqual(steps)
    expect(await load()).toEqual(entries)
    expect((await s.follow(ticket)).messages).toEqual(messages)
    s.model.expectScriptUsedUp()
  })

  test('the database itself refuses a writer that has not yet heard of the takeover', async () => {
    const usurp = async () => {
      // The request does not wait for the prompt to be stored.
      while ((await s.transcript(ticket)).length === 0) await setTimeout(10)
      await (s.engine === 'redis'
        ? s.connection.hset(`agent-kernel:queue:v1:{${s.place.queue}}:${ticket.sessionId}:record`, 'writer', 'other')
        : s.connection.query("UPDATE agent_kernel_queue_sessions SET writer = 'other' WHERE queue = $1", [
            s.place.queue,
          ]))
      return calls('Write', { file_path: 'late.txt', content: 'late' })
    }
    const s = await service([usurp])
    const ticket = await s.submit()
    let onError
    const reported = new Promise((resolve) => {
      onError = resolve
    })
    const worker = await s.work({ allowedTools: ['Write'] }, { lockMs: 600_000, onError })
    // Closed without delay, since the sweep may have queued a job with which it would claim the session anew.
    expect((await reported).message).toContain('has taken over')
    await worker.close()
    expect([s.exists('late.txt'), (await s.transcript(ticket)).length]).toEqual([false, 1])
  })

  test('on SIGTERM a worker finishes its call, and hands over without waiting for the lock', async () => {
    const s = await service([step('a', 'shut'), step('b'), says('done')])
    const flags = { 'lock-ms': 600_000, 'max-attempts': 1 }
    const leaving = await s.spawn(flags)
    const ticket = await s.submit()
    await reached(s, 'shut')
    leaving.signal('SIGTERM')
    await until(() => leaving.stderr.includes('Handing sessions over'))
    s.write('shut', '')
    expect([await leaving.exited, await s.stateOf(ticket), s.model.requests.length]).toEqual([0, 'queued', 1])

    await s.spawn(flags)
    const { messages } = await s.follow(ticket)
    expect(messages.filter(({ type }) => type === 'result')).toMatchObject([{ result: 'done', num_turns: 3 }])
    expect(s.model.requests[1].body.messages.at(-1).content).toMatchObject([{ type: 'tool_result' }])
    expect(s.model.lastToolResults()).toMatchObject([{ text: 'Took b.' }])
  })

  test('a worker ends on SIGTERM while the database is down', async () => {
    const s = await service()
    const worker = await s.spawn()
    onTestFinished(s.server.restart)
    await s.server.halt()
    worker.signal('SIGTERM')
    expect(await worker.exited).toBe(0)
  })

  test('a prompt that is cancelled while its worker is dead is not taken further', async () => {
    const s = await service([step('a', 'shut')])
    const first = await s.spawn()
    const ticket = await s.submit()
    await reached(s, 'shut')
    await first.end()
    await s.client.cancel(ticket)
    await s.spawn()
    expect((await s.follow(ticket)).error.code).toBe('aborted')
    s.model.expectScriptUsedUp()
  })

  test('a prompt that keeps killing workers fails, and neither its neighbour nor its session does', async () => {
    const s = await service([says('ok'), says('ok')])
    const neighbour = await s.submit('go', { data: { startGate: 'neighbour' } })
    const poison = await s.submit('go', { data: { startGate: 'poison', isPoison: true } })
    const next = await s.submit('go', poison)
    const flags = { 'max-attempts': 2 }
    const first = await s.spawn(flags)
    await Promise.all([reached(s, 'neighbour'), reached(s, 'poison')])
    s.write('poison', '')
    expect(await first.exited).toBe('SIGKILL')

    const second = await s.spawn(flags)
    // The neighbour's last attempt is held open until the other's would have begun, were they not kept apart.
    await Promise.race([second.exited, reached(s, 'neighbour', 2).then(() => setTimeout(1500))])
    s.write('neighbour', '')
    expect(await second.exited).toBe('SIGKILL')
    await s.spawn(flags)

    expect((await s.follow(poison)).error.message).toMatch(/given up after 2 workers/)
    const others = [await s.follow(neighbour), await s.follow(next)]
    expect([await s.stateOf(poison), ...others.map(({ result }) => result?.result)]).toEqual(['failed', 'ok', 'ok'])
  })

  test("the database's address does not reach an agent's commands", async () => {
    const s = await service([calls('Bash', { command: 'env' }), says('done')])
    await s.spawn()
    await s.follow(await s.submit())
    expect(s.model.lastToolResults()[0].text).toContain('PATH=')
    expect(s.model.lastToolResults()[0].text).not.toContain(s.server.url)
  })
})
