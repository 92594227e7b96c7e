import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { onBothEngines } from './worker-support.js'

const ALLOW = { behavior: 'allow' }
const DEFERRAL = { hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'defer' } }
const BY_CALLBACK = { canUseTool: async () => ({ behavior: 'defer' }) }
const BY_HOOK = { permissionMode: 'dontAsk', hooks: { PreToolUse: [{ hooks: [async () => DEFERRAL] }] } }
const command = `echo '${JSON.stringify(DEFERRAL)}'`
const BY_COMMAND = { settings: { hooks: { PreToolUse: [{ hooks: [{ type: 'command', command }] }] } } }
const append = (text) => calls('Bash', { command: `echo ${text} >> done.txt` })

onBothEngines((service) => {
  test.each([
    ['canUseTool', BY_CALLBACK],
    ['a hook', BY_HOOK],
    ['a command hook', BY_COMMAND],
  ])('a batch that %s defers waits with no worker, and goes on as it is answered', async (_, options) => {
    const s = await service([[append('a'), append('b'), append('c')], says('finished'), says('later')])
    const worker = await s.work(options)
    const ticket = await s.submit()
    const later = await s.submit('later', ticket)
    const parked = await s.follow(ticket)
    await worker.close()

    const [waiting, ...others] = await s.waiting()
    const call = parked.result.deferred_tool_use
    const expected = { ...ticket, agent: 'plain', call, needs: 'approval', since: expect.any(Number) }
    expect([waiting, others]).toEqual([expected, []])
    expect([await s.stateOf(ticket), await s.stateOf(later), s.lines('done.txt')]).toEqual(['waiting', 'queued', []])
    const rival = await s.connect()
    const answered = await Promise.all([s.client.answer(waiting, ALLOW), rival.answer(waiting, ALLOW)])
    expect([answered.sort(), await s.waiting()]).toEqual([[false, true], []])

    await s.work(options)
    const answers = [
      { behavior: 'deny', message: 'Not b.' },
      { behavior: 'allow', updatedInput: append('changed').input },
    ]
    for await (const { deferred_tool_use: next } of s.client.messages(ticket, { after: parked.result.cursor })) {
      if (!next) continue
      expect(await s.client.answer(waiting, ALLOW)).toBe(false)
      expect(await s.client.answer({ ...ticket, call: next }, answers.shift())).toBe(true)
    }
    expect(s.lines('done.txt')).toEqual(['a', 'changed'])
    expect(s.model.requests[1].toolResults[1]).toMatchObject({ isError: true, text: 'Not b.' })
    expect((await s.follow(ticket)).result).toMatchObject({ result: 'finished', num_turns: 2 })
    expect((await s.follow(later)).result.result).toBe('later')
  })

  test('a question waits for its answer, and meanwhile its place is free', async () => {
    const options = ['Red', 'Blue'].map((label) => ({ label, description: label }))
    const questions = [{ question: 'Which colour?', header: 'Colour', options }]
    const s = await service([calls('AskUserQuestion', { questions }), says('other'), says('Blue it is.')])
    await s.work(BY_CALLBACK, { concurrency: 1 })
    const ticket = await s.submit()
    expect((await s.follow(await s.submit())).result.result).toBe('other')

    const [waiting] = await s.waiting()
    const updatedInput = { ...waiting.call.input, answers: { 'Which colour?': 'Blue' } }
    await s.client.answer(waiting, { behavior: 'allow', updatedInput })
    expect((await s.follow(ticket)).result.result).toBe('Blue it is.')
    expect(s.model.lastToolResults()[0].text).toContain('A: Blue')
  })

  test('an answer does not override a deny rule that has come since', async () => {
    const s = await service([append('a'), says('refused')])
    const worker = await s.work(BY_HOOK)
    const ticket = await s.submit()
    await s.follow(ticket)
    await worker.close()
    await s.work({ ...BY_HOOK, disallowedTools: ['Bash(echo *)'] })
    await s.client.answer((await s.waiting())[0], ALLOW)
    expect((await s.follow(ticket)).result.permission_denials).toHaveLength(1)
    expect(s.lines('done.txt')).toEqual([])
  })

  test('a prompt that is cancelled while it waits runs nothing, and the next one is not asked about its calls', async () => {
    const s = await service([[append('a'), append('b')], says('next')])
    await s.work(BY_CALLBACK)
    const ticket = await s.submit()
    await s.follow(ticket)
    const [waiting] = await s.waiting()
    await s.client.cancel(ticket)
    expect(await s.client.answer(waiting, ALLOW)).toBe(false)
    expect((await s.follow(ticket)).error.code).toBe('aborted')
    expect((await s.follow(await s.submit('next', ticket))).result.result).toBe('next')
    expect([s.lines('done.txt'), s.model.lastToolResults().map(({ isError }) => isError)]).toEqual([[], [true, true]])
  })

  test('a call that was refused does not run under the next prompt, if its own failed before the refusal', async () => {
    const s = await service([append('a'), says('next')])
    const worker = await s.work(BY_CALLBACK)
    const ticket = await s.submit()
    await s.follow(ticket)
    await worker.close()
    await s.work({}, { agents: { lax: () => ({ ...s.options, ...s.model.options, allowedTools: ['Bash'] }) } })
    await s.client.answer((await s.waiting())[0], { behavior: 'deny', message: 'No.' })
    expect((await s.follow(ticket)).error.message).toMatch(/no agent named plain/)
    expect((await s.follow(await s.submit('next', { ...ticket, agent: 'lax' }))).result.result).toBe('next')
    expect(s.lines('done.txt')).toEqual([])
  })

  test('a prompt that a compaction has replaced is not asked again when its run goes on', async () => {
    const full = { content: calls('Glob', { pattern: '*' }), usage: { input_tokens: 990_000 } }
    const s = await service([full, says('The summary.'), append('a'), says('finished')])
    await s.work(BY_CALLBACK)
    const ticket = await s.submit(`ORIGINAL ${'word '.repeat(40_000)}`)
    expect((await s.follow(ticket)).messages.map(({ subtype }) => subtype)).toContain('compact_boundary')
    await s.client.answer((await s.waiting())[0], ALLOW)
    expect((await s.follow(ticket)).result).toMatchObject({ result: 'finished', num_turns: 3 })
    expect(s.model.requests[3].body.messages.at(-1).content).toMatchObject([{ type: 'tool_result' }])
  })

  test('a call that is parked in the last turn allowed still runs, and no further request is made', async () => {
    const s = await service([append('a')])
    await s.work({ ...BY_CALLBACK, maxTurns: 1 })
    const ticket = await s.submit()
    await s.follow(ticket)
    await s.client.answer((await s.waiting())[0], ALLOW)
    expect((await s.follow(ticket)).result).toMatchObject({ subtype: 'error_max_turns', num_turns: 1 })
    expect(s.lines('done.txt')).toEqual(['a'])
    s.model.expectScriptUsedUp()
  })

  test('the example asks, lists and approves from three processes', async () => {
    const s = await service([calls('mcp__shop__orders'), calls('mcp__shop__refund', { id: 'A-17' }), says('Refunded.')])
    await s.spawn({ agents: resolve('examples/worker-agents.mjs'), queue: 'default' })
    const env = { ...s.env, AGENT_KERNEL_DATABASE_URL: s.server.url }
    const client = async (...args) =>
      (await promisify(execFile)(process.execPath, ['examples/worker-client.mjs', ...args], { env })).stdout

    expect(await client('ask', 'My kettle leaks.')).toMatch(/refund]\nThe prompt is waiting.\n$/)
    const [id, name] = (await client('waiting')).split(' ')
    expect([name, s.lines('refunds.jsonl')]).toEqual(['mcp__shop__refund', []])
    expect(await client('allow', id)).toMatch(/Refunded.\nThe prompt is done.\n$/)
    expect(s.lines('refunds.jsonl')).toHaveLength(1)
  })
})
