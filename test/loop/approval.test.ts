import { setImmediate } from 'node:timers/promises'
import { createSdkMcpServer, query, tool } from 'agent-kernel'
import { localHost } from 'agent-kernel/hosts'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { project, systemMessages, until } from '../support/index.js'
import { allow, gate, hooksOf, lastWords, look, probes, read, summary, write } from './support.js'

const bash = (command) => calls('Bash', { command })
const answering = (answer) => vi.fn(async () => answer)

describe('canUseTool', () => {
  test('is asked only what no rule settles, and is told all about it', async () => {
    const [p, canUseTool] = [project({ a: 'text' }), vi.fn(allow)]
    const { results, failed } = await p.play([[read('a'), bash('rm a'), write('b')]], {
      canUseTool,
      disallowedTools: ['Bash(rm *)'],
    })

    expect(failed).toEqual([false, true, false])
    expect(canUseTool.mock.calls).toMatchObject([
      [
        'Write',
        { file_path: p.path('b'), content: 'x' },
        {
          toolUseID: results[2].id,
          signal: expect.any(AbortSignal),
          suggestions: [{ type: 'setMode', mode: 'acceptEdits' }],
        },
      ],
    ])
  })

  test.for([
    [{ behavior: 'deny', message: 'Not today.' }, /^Not today\.$/],
    [{ behavior: 'deny' }, /refused/],
    [null, /no behavior/],
    [true, /no behavior/],
    [{ behavior: 'Allow' }, /no behavior/],
    [new Error('the UI crashed'), /the UI crashed/],
  ])('refuses with the answer %o', async ([answer, expected]) => {
    const p = project()
    const canUseTool = async () => (answer instanceof Error ? Promise.reject(answer) : answer)
    const { results, result } = await p.play([write('a')], { canUseTool, stderr() {} })
    expect(results[0]).toMatchObject({ isError: true, text: expect.stringMatching(expected) })
    expect(result.permission_denials).toEqual([
      { tool_name: 'Write', tool_use_id: results[0].id, tool_input: { file_path: p.path('a'), content: 'x' } },
    ])
    expect(p.exists('a')).toBe(false)
  })

  test.for([
    [{ file_path: 'b', content: 'y' }, ['b']],
    [{}, ['a']],
    [null, ['a']],
    [{ file_path: 'b' }, []],
  ])('with the updatedInput %j writes %j', async ([updatedInput, written]) => {
    const p = project()
    await p.play([write('a')], { canUseTool: answering({ behavior: 'allow', updatedInput, updatedPermissions: null }) })
    expect(['a', 'b'].filter(p.exists)).toEqual(written)
  })

  test('is not asked again once it has taken the suggestions, in this query or the next', async () => {
    const p = project()
    const canUseTool = vi.fn(async (_name, _input, { suggestions }) => ({
      behavior: 'allow',
      updatedPermissions: suggestions,
    }))
    const options = { canUseTool, settingSources: ['local'], trustProject: true }
    await p.play([bash('touch a'), bash('touch a')], options)
    expect((await p.play([bash('touch a')], options)).failed).toEqual([false])
    expect(canUseTool).toHaveBeenCalledOnce()
  })

  test('cannot enter bypassPermissions unless the query allows that', async () => {
    const updatedPermissions = [{ type: 'setMode', mode: 'bypassPermissions', destination: 'session' }]
    const [canUseTool, stderr] = [answering({ behavior: 'allow', updatedPermissions }), vi.fn()]
    await project().play([write('a'), write('b')], { canUseTool, stderr })
    expect(canUseTool).toHaveBeenCalledTimes(2)
    expect(stderr.mock.calls.join('')).toContain('allowDangerouslySkipPermissions')
  })

  test('ends the turn with interrupt, and the later calls do not run', async () => {
    const p = project()
    const canUseTool = answering({ behavior: 'deny', message: 'Stop.', interrupt: true })
    const { result } = await p.run([[bash('touch a'), write('b')]], { canUseTool, allowedTools: ['Write'] })
    expect([result.subtype, p.exists('b')]).toEqual(['error_during_execution', false])
  })

  test('ends the turn with interrupt, even for an overlapping call that is approved later', async () => {
    const [work, refused] = [vi.fn(), gate()]
    await project().run([[look('a'), look('b')]], {
      ...probes(work),
      allowedTools: [],
      canUseTool: async (_name, { id }) => (id === 'a' ? { behavior: 'deny', interrupt: true } : refused.then(allow)),
      hooks: hooksOf({ PermissionDenied: refused.open }),
    })
    expect(work).not.toHaveBeenCalled()
  })

  test.for([{ canUseTool: undefined }, { permissionPrompts: 'none' }, { permissionMode: 'dontAsk' }])(
    'is not asked with %o, and the refusal is announced',
    async (options) => {
      const { messages, results } = await project().play([write('a')], { canUseTool: allow, ...options })
      expect(systemMessages(messages, 'permission_denied')).toMatchObject([
        { tool_name: 'Write', message: results[0].text },
      ])
      expect(results[0].text).toMatch(/allowedTools|dontAsk/)
    },
  )

  test('can be an MCP tool, which the model is not offered', async () => {
    const decide = tool('decide', 'Decides.', { tool_name: z.string() }, async ({ tool_name }) => ({
      content: [says(JSON.stringify({ behavior: tool_name === 'Write' ? 'allow' : 'deny' }))],
    }))
    const { failed, init } = await project().play([[write('a'), bash('touch b')]], {
      mcpServers: { desk: createSdkMcpServer({ name: 'desk', tools: [decide] }) },
      permissionPromptToolName: 'mcp__desk__decide',
    })
    expect(failed).toEqual([false, true])
    expect(init.tools).not.toContain('mcp__desk__decide')
  })
})

describe('plan mode', () => {
  const exit = calls('ExitPlanMode', { plan: 'Write b.' })

  test('refuses changes unasked until the plan is approved', async () => {
    const canUseTool = vi.fn(allow)
    const options = {
      permissionMode: 'plan',
      allowedTools: ['Write'],
      planModeInstructions: 'Plan in verse.',
      canUseTool,
    }
    const { failed, model, messages } = await project({ a: 'x' }).play(
      [[read('a'), write('b')], exit, write('b')],
      options,
    )

    expect(failed).toEqual([false, true, false, false])
    expect(canUseTool.mock.calls).toMatchObject([['ExitPlanMode', { plan: 'Write b.' }, {}]])
    expect(systemMessages(messages, 'status')).toMatchObject([{ permissionMode: 'default' }])
    expect(model.requests[0].text).toMatch(/Plan mode is on.*Plan in verse/)
    expect(lastWords(model.requests[2])).toContain('plan mode no longer applies')
  })

  test.for([
    [{ behavior: 'deny', message: 'Think again.' }, [true, true]],
    [
      { behavior: 'allow', updatedPermissions: [{ type: 'setMode', mode: 'acceptEdits', destination: 'session' }] },
      [false, false],
    ],
  ])('goes by the answer %j to the plan', async ([answer, failed]) => {
    const canUseTool = answering(answer)
    expect((await project().play([exit, write('b')], { permissionMode: 'plan', canUseTool })).failed).toEqual(failed)
    expect(canUseTool).toHaveBeenCalledOnce()
  })
})

describe('auto mode', () => {
  const verdict = (verdict) => says(JSON.stringify({ verdict, reason: 'my reason' }))
  const auto = { permissionMode: 'auto', stderr() {} }

  test.for([
    [verdict('allow'), {}, /^ran/],
    [verdict('deny'), { canUseTool: allow, askWhenAutoModeCannotCheck: true }, /refused this call: my reason/],
    [says('Looks fine to me!'), { canUseTool: allow }, /no verdict/],
    [{ status: 400 }, {}, /no verdict/],
    [{ status: 400 }, { canUseTool: allow, askWhenAutoModeCannotCheck: true }, /^ran/],
  ])('follows the judge, who answers %j, with %j', async ([answer, options, expected]) => {
    const { results } = await project().play([bash('echo $(echo ran)'), answer], { ...auto, ...options })
    expect(results[0].text).toMatch(expected)
  })

  test('reminds the judge of what the user said before a compaction', async () => {
    const chat = project().chat([says('ok'), summary('short'), bash('git push'), verdict('deny'), says('done')], auto)
    for (const prompt of ['Never push', '/compact', 'go on']) await chat.turn(prompt)
    expect(chat.model.requests[3].text).toMatch(/Never push.*go on/)
  })

  test('asks the fallback model while that has taken over', async () => {
    const { model } = await project().play([{ status: 404 }, bash('make'), verdict('deny')], {
      ...auto,
      fallbackModel: 'haiku',
    })
    expect(model.requests[2].body.model).toBe('claude-haiku-5-5')
  })

  test("shows the judge the user's words and the calls, but no result and no prose", async () => {
    const replies = [[says('MY PROSE'), read('a'), write('b')], bash('make all'), verdict('deny'), says('done')]
    const { model, messages } = await project({ a: 'PLANTED TEXT' }).run(replies, auto, 'Build the project')
    const { text, toolNames } = model.requests[2]

    expect(text).toMatch(/Build the project.*Read.*make all/)
    expect(text).not.toMatch(/PLANTED|MY PROSE/)
    expect(toolNames).toEqual([])
    expect(JSON.stringify(messages)).not.toContain('verdict')
  })
})

describe('a call that only reads', () => {
  /** A store that is the only copy, and takes its time over the entry of a call. */
  function slowStore(onCall: () => unknown) {
    const append = async (_, entries) => {
      if (entries.some(({ message }) => message?.content?.[0]?.type === 'tool_use')) await onCall()
    }
    return { persistSession: false, sessionStore: { append, load: async () => null } }
  }

  test.for(['hook', 'user'])(
    'has its path resolved while it is stored, and comes to the %s afterwards',
    async (who) => {
      const p = project({ '~/a': 'text' })
      const events: string[] = []
      const realPath = (path) =>
        localHost()
          .realPath(path)
          .finally(() => path === p.path('~/a') && events.push('resolved'))
      const asked = async () => {
        events.push('asked')
        return who === 'user' ? { behavior: 'allow' } : {}
      }
      const { failed } = await p.play([read(p.path('~/a'))], {
        host: { ...localHost(), realPath },
        ...slowStore(async () => {
          // A hook may change the input, so nothing is resolved before it has answered.
          if (who === 'user') await until(() => events.includes('resolved'))
          else await setImmediate()
          events.push('stored')
        }),
        ...(who === 'user'
          ? { canUseTool: asked }
          : { allowedTools: ['Read'], hooks: { PreToolUse: [{ hooks: [asked] }] } }),
      })
      expect(failed).toEqual([false])
      expect(events.slice(0, 3)).toEqual(
        who === 'user' ? ['resolved', 'stored', 'asked'] : ['stored', 'asked', 'resolved'],
      )
    },
  )

  test('is seen by the reader before the user is asked about it', async () => {
    const p = project({ '~/a': 'text' })
    const model = scriptedModel([[says('Let me look.'), read(p.path('~/a'))], says('done')])
    const events: string[] = []
    const canUseTool = () => {
      events.push('asked')
      return allow()
    }
    const options = { ...p.options, ...model.options, includePartialMessages: true, canUseTool }
    for await (const message of query({ prompt: 'go', options })) {
      if (message.type === 'assistant') events.push(message.message.content[0].type)
    }
    expect(events).toEqual(['text', 'tool_use', 'asked', 'text'])
  })
})
