import { statSync } from 'node:fs'
import { AbortError, query, startup } from 'agent-kernel'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { drain, isRunning, project, systemMessages, until } from '../support/index.js'
import { act, hooksOf, kindsOf, probes, read, stuck, write } from './support.js'

describe('interrupt', () => {
  test.for([
    ['a tool', (wait) => probes(wait), /may have taken effect/],
    ['canUseTool', (wait) => ({ ...probes(), allowedTools: [], canUseTool: wait }), /^Not run/],
    ['a PreToolUse hook', (wait) => ({ ...probes(), hooks: hooksOf({ PreToolUse: wait }) }), /^Not run/],
    ['a PostToolUse hook', (wait) => ({ ...probes(), hooks: hooksOf({ PostToolUse: wait }) }), /may have taken effect/],
  ])('does not wait for %s, answers every call, and the session goes on', async ([, optionsWith, told]) => {
    const wait = stuck()
    const chat = project().chat([[act('a'), act('b')], says('next')], optionsWith(wait))
    chat.send('go')
    const last = (await wait.reached).at(-1)
    await chat.query.interrupt()

    expect((await chat.read()).result).toMatchObject({
      subtype: 'error_during_execution',
      terminal_reason: 'aborted_tools',
    })
    expect((last.signal ?? last).aborted).toBe(true)
    expect((await chat.turn('again')).result.result).toBe('next')
    expect(chat.model.requests[1].toolResults).toMatchObject(
      [told, /^Not run/].map((text) => ({ isError: true, text: expect.stringMatching(text) })),
    )
    expect(chat.model.requests[1].text).toContain('The user interrupted you')
  })

  test('keeps the text that had been streamed', async () => {
    const stalled = { content: says('Twenty-four characters..and more'), stallAfter: 3 }
    const chat = project().chat([stalled, says('next')], { includePartialMessages: true })
    chat.send('go')
    while (!(await chat.query.next()).value.event?.delta);
    await chat.query.interrupt()

    const { messages, result } = await chat.read()
    expect(messages[0]).toMatchObject({ aborted: true, message: { content: [{ text: 'Twenty-four characters..' }] } })
    expect(result.terminal_reason).toBe('aborted_streaming')
    await chat.turn('again')
    expect(chat.model.requests[1].text).toContain('Twenty-four characters..\n')
  })

  test('right after query() keeps the prompt from being sent', async () => {
    const model = scriptedModel([says('too late')])
    const running = query({ prompt: 'go', options: { ...project().options, ...model.options } })
    await running.interrupt()
    expect([(await drain(running)).result.subtype, model.requests]).toEqual(['error_during_execution', []])
  })

  test('does nothing between turns', async () => {
    const chat = project().chat([says('one'), says('two')])
    await chat.query.interrupt()
    await chat.turn('first')
    await chat.query.interrupt()
    expect((await chat.turn('second')).result.result).toBe('two')
  })
})

describe('the end of a query', () => {
  test.for([
    [
      'abort',
      (_, controller) => controller.abort('enough'),
      expect.objectContaining({ code: 'aborted', cause: 'enough' }),
    ],
    ['close', (running) => running.close(), undefined],
    ['return', (running) => running.return(), undefined],
  ])('by %s yields no result and leaves no child', async ([, end, expected]) => {
    const [p, abortController] = [project(), new AbortController()]
    const command = 'sleep 600 & echo $! > pid.tmp; mv pid.tmp pid; wait'
    const chat = p.chat([calls('Bash', { command })], { abortController, allowedTools: ['Bash'] })
    chat.send('go')
    const reading = drain(chat.query)
    await until(() => p.exists('pid'))
    await end(chat.query, abortController)

    expect(await reading).toMatchObject({ error: expected, result: undefined })
    await until(() => !isRunning(Number(p.read('pid'))))
    await expect(chat.query.setModel('haiku')).rejects.toMatchObject({ code: 'query_ended' })
    expect(await chat.query.next()).toEqual({ done: true, value: undefined })
  })

  test('by a controller that is already aborted comes from query() itself', () => {
    const abortController = new AbortController()
    abortController.abort()
    expect(() => query({ prompt: 'go', options: { abortController } })).toThrow(AbortError)
  })

  test('closes the iterable of its prompt', async () => {
    let isClosed = false
    const prompt = { [Symbol.asyncIterator]: () => ({ next: stuck(), return: () => (isClosed = true) }) }
    await query({ prompt, options: { ...project().options, ...scriptedModel().options } }).return()
    expect(isClosed).toBe(true)
  })
})

describe('changes to a running query', () => {
  test('setModel holds from the next request, and without a name means the default', async () => {
    const chat = project().chat(
      [act('a'), says('one'), says('two')],
      probes(() => chat.query.setModel('haiku')),
    )
    await chat.turn('first')
    await chat.query.setModel()
    const { messages, result } = await chat.turn('second')

    const models = ['claude-sonnet-4-6', 'claude-haiku-5-5', 'claude-opus-5-6']
    expect(chat.model.requests.map(({ body }) => body.model)).toEqual(models)
    expect([messages[0].model, Object.keys(result.modelUsage)]).toEqual([models[2], models])
  })

  test('setModel refuses a model that the settings rule out', async () => {
    const chat = project().chat([], { settings: { availableModels: ['sonnet'] } })
    await expect(chat.query.setModel('opus')).rejects.toThrow(/do not allow/)
  })

  test('setPermissionMode is announced and holds for the next call', async () => {
    const p = project()
    const chat = p.chat([write('a'), says('refused'), write('b'), says('written')])
    await chat.turn('first')
    await chat.query.setPermissionMode('acceptEdits')
    const { messages } = await chat.turn('second')
    expect(systemMessages(messages, 'status')).toMatchObject([{ permissionMode: 'acceptEdits' }])
    expect([p.exists('a'), p.exists('b')]).toEqual([false, true])
  })

  test.for([
    ['bypassPermissions', {}, /allowDangerouslySkipPermissions/],
    ['auto', { settings: { disableAutoMode: 'disable' } }, /disableAutoMode/],
    ['yolo', {}, /not a permission mode/],
  ])('setPermissionMode refuses %s with %j', async ([mode, options, expected]) => {
    await expect(project().chat([], options).query.setPermissionMode(mode)).rejects.toThrow(expected)
  })

  test('setMaxThinkingTokens and applyFlagSettings change the next request', async () => {
    const chat = project().chat([says('one'), says('two')], { model: 'claude-haiku-4-5' })
    await chat.query.setMaxThinkingTokens(2000)
    await chat.turn('first')
    await chat.query.applyFlagSettings({ model: 'sonnet', effortLevel: 'max', permissions: { deny: ['Bash'] } })
    await chat.turn('second')

    const [first, second] = chat.model.requests
    expect(first.body.thinking.budget_tokens).toBe(2000)
    expect(second.body).toMatchObject({ model: 'claude-sonnet-5-6', output_config: { effort: 'max' } })
    expect([first, second].map(({ toolNames }) => toolNames.includes('Bash'))).toEqual([true, false])
  })

  test('updateSettings saves, and holds at once', async () => {
    const p = project()
    const chat = p.chat([read('.env'), says('ok')], { settingSources: ['local'] })
    await chat.query.updateSettings('localSettings', { permissions: { deny: ['Read(.env)'] } })
    expect((await chat.turn('go')).result.permission_denials).toHaveLength(1)
    expect(p.read('.claude/settings.local.json')).toContain('Read(.env)')
  })

  test('seedReadState lets a file be changed unread', async () => {
    const p = project({ a: 'old' })
    const chat = p.chat([write('a', 'new'), says('ok')], { permissionMode: 'acceptEdits' })
    await chat.query.seedReadState('a', Math.floor(statSync(p.path('a')).mtimeMs))
    await chat.turn('go')
    expect(p.read('a')).toBe('new')
  })

  test('reloadSkills finds a new skill', async () => {
    const p = project()
    const { query } = p.chat([], { settingSources: ['project'] })
    await query.initializationResult()
    p.write('.claude/skills/greet/SKILL.md', '---\ndescription: Greets\n---\nSay hello.')
    expect((await query.reloadSkills()).skills).toMatchObject([{ name: 'greet' }])
  })
})

describe('questions to a query', () => {
  test('are answered before any prompt or read', async () => {
    const { query, model } = project().chat([], { agents: { helper: { description: 'Helps', prompt: 'Help.' } } })
    const { commands, agents, models } = await query.initializationResult()
    expect(commands.map(({ name }) => name)).toEqual(['clear', 'compact', 'context', 'cost'])
    expect(agents.map(({ name }) => name)).toEqual(['general-purpose', 'Explore', 'Plan', 'helper'])
    expect(models.map(({ value }) => value)).toContain('sonnet')
    expect([await query.mcpServerStatus(), model.requests]).toEqual([[], []])
  })

  test('readFile gives only what Read could open unasked', async () => {
    const p = project({ a: 'hello', '.env': 'secret', '~/private': 'secret' })
    const { query } = p.chat([], { disallowedTools: ['Read(.env)'] })
    expect(await query.readFile('a', { maxBytes: 2 })).toEqual({
      contents: 'he',
      absPath: p.path('a'),
      truncated: true,
    })
    expect((await query.readFile('a', { encoding: 'base64' })).contents).toBe(btoa('hello'))
    for (const path of ['.env', p.path('~/private'), 'missing', '.']) expect(await query.readFile(path)).toBeNull()
  })
})

describe('startup', () => {
  test('gives a query that can be used once', async () => {
    const warm = await startup({ options: { ...project().options, ...scriptedModel([says('ready')]).options } })
    expect(kindsOf((await drain(warm.query('go'))).messages)).toEqual(['init', 'assistant', 'result'])
    expect(() => warm.query('again')).toThrow(/once/)
  })

  test('can be closed unused, which ends its session', async () => {
    const SessionEnd = stuck()
    const hooks = hooksOf({ SessionEnd }, { timeout: 0.01 })
    const warm = await startup({ options: { ...project().options, ...scriptedModel().options, hooks, stderr() {} } })
    warm.close()
    expect((await SessionEnd.reached)[0].reason).toBe('other')
  })

  test('rejects what a query would throw', async () => {
    await expect(startup({ options: { cwd: project().path('nowhere') } })).rejects.toMatchObject({
      code: 'cwd_not_found',
    })
  })
})
