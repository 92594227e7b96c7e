// What the program hears while a call is being approved, and what its answers and options change.
import { symlinkSync } from 'node:fs'
import { createSdkMcpServer, tool } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, test, vi } from 'vitest'
import { act, allow, answers, delegate, gate, hooksOf, lastWords, listening, look, probes } from '../loop/support.js'
import { project, systemMessages } from '../support/index.js'
import { configured, markdown } from '../support/project-files.js'
import { bash, expectVerdicts, read, write } from './verdicts.js'

describe('a refusal', () => {
  test.for([
    ['rule', { disallowedTools: ['Bash(make)'] }],
    ['mode', { permissionMode: 'plan' }],
    ['other', {}],
    ['hook', { hooks: hooksOf({ PreToolUse: answers({ permissionDecision: 'deny' }) }) }],
    ['classifier', { permissionMode: 'auto' }, [says('{"verdict": "deny"}')]],
    [undefined, { canUseTool: async () => ({ behavior: 'deny' }) }],
  ])('is announced with the reason %s, unless a person made it', async ([reason, options, verdicts = []]) => {
    const { messages, failed } = await project().play([bash('make'), ...verdicts], options)
    const reasons = systemMessages(messages, 'permission_denied').map((message) => message.decision_reason_type)
    expect([failed, reasons]).toEqual([[true], reason ? [reason] : []])
  })

  test('that interrupts is told to the hooks and in the result', async () => {
    const { heard, hooks } = listening('Interrupt')
    const canUseTool = async () => ({ behavior: 'deny', interrupt: true })
    const { result } = await project().run([write('a')], { canUseTool, hooks })
    expect(heard).toMatchObject([{ source: 'user', reason: 'permission_denied' }])
    expect(result.terminal_reason).toBe('aborted_tools')
  })

  test.for([
    [[false], false],
    [[false, true], true],
  ])('with the retry answers %j invites another try: %s', async ([retries, isInvited]) => {
    const hooks = hooksOf({ PermissionDenied: retries.map((retry) => answers({ retry })) })
    const { model } = await project().play([write('a')], { hooks })
    expect(lastWords(model.requests[1]).includes('again')).toBe(isInvited)
  })
})

describe('a question', () => {
  test.for([
    [answers({ decision: { behavior: 'allow' } }), true, /./],
    [answers({ decision: { behavior: 'deny' } }), false, /^The user refused/],
    [async () => ({ decision: 'block', reason: 'Frozen.' }), false, /Frozen\./],
    [async () => ({}), false, /Nobody is there/],
  ])('goes to a PermissionRequest hook when there is no canUseTool (%#)', async ([hook, isWritten, told]) => {
    const p = project()
    const { results } = await p.play([write('a')], { hooks: hooksOf({ PermissionRequest: hook }) })
    expect([p.exists('a'), results[0].text]).toEqual([isWritten, expect.stringMatching(told)])
  })

  test("carries the call's description and the rule that caused it", async () => {
    const canUseTool = vi.fn(allow)
    const settings = { permissions: { ask: ['Bash(ls)'] } }
    await project().play([calls('Bash', { command: 'ls', description: 'Lists' })], { canUseTool, settings })
    expect(canUseTool.mock.calls[0][2]).toMatchObject({ description: 'Lists', matchedAskRule: { ruleContent: 'ls' } })
  })

  test('keeps the session waiting from the first that opens until the last is answered', async () => {
    const [p, bothAsked] = [project(), gate()]
    const canUseTool = (_name, { id }) => {
      if (id === 'b') bothAsked.open()
      return bothAsked.then(allow)
    }
    const env = { ...p.env, CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1' }
    const { messages } = await p.play([[look('a'), look('b')], act('c')], {
      ...probes(),
      allowedTools: [],
      canUseTool,
      env,
    })
    const states = systemMessages(messages, 'session_state_changed').map(({ state }) => state)
    expect(states).toEqual(['running', 'requires_action', 'running', 'requires_action', 'running', 'idle'])
  })
})

describe('an approval', () => {
  const granting = (...updates) =>
    vi.fn(async () => ({
      behavior: 'allow',
      updatedPermissions: updates.map((update) => ({ ...update, destination: 'session' })),
    }))
  const touching = { type: 'addRules', behavior: 'allow', rules: [{ toolName: 'Bash', ruleContent: 'touch *' }] }

  test('adds a folder by where its link leads, and tells the hooks of that alone', async () => {
    const p = project({ '../away/a': 'a' })
    symlinkSync('../away', p.path('exit'))
    const { heard, hooks } = listening('DirectoryAdded')
    const canUseTool = granting({ type: 'addDirectories', directories: ['exit'] }, touching)
    await p.play([write('b'), read('../away/a')], { canUseTool, hooks })
    expect(canUseTool).toHaveBeenCalledOnce()
    expect(heard).toMatchObject([{ directory: 'exit', source: 'slash_command' }])
  })

  test('outlasts a change of the settings', async () => {
    const canUseTool = granting(touching)
    const chat = project().chat([bash('touch a'), says('ok'), bash('touch b'), says('ok')], { canUseTool })
    await chat.turn('one')
    await chat.query.applyFlagSettings({ permissions: { deny: ['Read(c)'] } })
    await chat.turn('two')
    expect(canUseTool).toHaveBeenCalledOnce()
  })

  test('announces no mode that is set already', async () => {
    const canUseTool = granting({ type: 'setMode', mode: 'default' })
    const { messages } = await project().play([write('a')], { canUseTool })
    expect(systemMessages(messages, 'status')).toEqual([])
  })

  test('of an action has its updatedInput checked too', async () => {
    const p = configured({ '~/.claude/skills/a/SKILL.md': markdown({ 'allowed-tools': 'Bash' }, 'Text') })
    const canUseTool = async (_name, input) => ({ behavior: 'allow', updatedInput: { ...input, args: 7 } })
    const { results } = await p.play([calls('Skill', { skill: 'a' })], { canUseTool })
    expect(results[0].text).toMatch(/not valid.*args/s)
  })
})

describe('a narrower mode or rule', () => {
  test.for([
    ['bypassPermissions', 'default', 'asks'],
    ['bypassPermissions', null, 'runs'],
    ['default', 'auto', 'asks'],
    ['dontAsk', 'default', 'denied'],
  ])('in %s, a server that is set to %s: the call %s', async ([permissionMode, override, verdict]) => {
    const canUseTool = vi.fn(allow)
    const chat = project().chat([act('a'), says('ok')], { ...probes(), allowedTools: [], permissionMode, canUseTool })
    await chat.query.setMcpPermissionModeOverride('probe', override)
    const { result } = await chat.turn('go')
    expect([canUseTool.mock.calls.length, result.permission_denials.length]).toEqual(
      { runs: [0, 0], asks: [1, 0], denied: [0, 1] }[verdict],
    )
  })

  test('in bypassPermissions, a server that is set to auto has its calls judged', async () => {
    const replies = [act('a'), says('{"verdict": "deny"}'), says('ok')]
    const chat = project().chat(replies, { ...probes(), allowedTools: [], permissionMode: 'bypassPermissions' })
    await chat.query.setMcpPermissionModeOverride('probe', 'auto')
    expect((await chat.turn('go')).result.permission_denials).toHaveLength(1)
  })

  test.for([
    ['acceptEdits', {}, true],
    ['acceptEdits', { permissionMode: 'plan' }, false],
    ['acceptEdits', { disallowedTools: ['Edit(a)'] }, false],
    ['default', { permissionMode: 'acceptEdits' }, false],
  ])('in %s, a subagent with %j writes: %s', async ([permissionMode, definition, isWritten]) => {
    const p = project()
    const agents = { worker: { description: 'Works.', prompt: 'Work.', ...definition } }
    const job = delegate('work', { subagent_type: 'worker', run_in_background: false })
    await p.play([job, write('a'), says('ok')], { agents, permissionMode })
    expect(p.exists('a')).toBe(isWritten)
  })
})

describe('options', () => {
  test.for([
    ['all', { runs: [calls('Skill', { skill: 'a' })] }],
    [['a'], { runs: [calls('Skill', { skill: 'a' })] }],
    [undefined, { asks: [calls('Skill', { skill: 'a' })] }],
  ])('skills: %j approves the skills that it names', async ([skills, verdicts]) => {
    const p = configured({ '~/.claude/skills/a/SKILL.md': markdown({ 'allowed-tools': 'Bash' }, 'Text') })
    await expectVerdicts(p, { skills }, verdicts)
  })

  test.for([
    ['~', '~/a'],
    ['~/b', '~/b/a'],
    ['../c~', '../c~/a'],
  ])('additionalDirectories: %s opens %s', async ([folder, file]) => {
    const p = project({ [file]: 'a', '../d': 'd' })
    await expectVerdicts(p, { additionalDirectories: [folder] }, { runs: [read(p.path(file))], asks: [read('../d')] })
  })

  test('canUseTool and permissionPromptToolName exclude each other', async () => {
    const { error } = await project().run([], { canUseTool: allow, permissionPromptToolName: 'mcp__a__b' })
    expect(error).toMatchObject({ code: 'invalid_option', message: expect.stringContaining('not both') })
  })

  const approving = tool('yes', 'Approves.', {}, async () => ({ content: [says('{"behavior": "allow"}')] }))

  test.for([{}, { desk: createSdkMcpServer({ name: 'desk', tools: [approving] }) }])(
    'a permissionPromptToolName that no server has approves nothing (%#)',
    async (mcpServers) => {
      const options = { mcpServers, permissionPromptToolName: 'mcp__desk__absent', stderr() {} }
      const { results } = await project().play([write('a')], options)
      expect(results[0]).toMatchObject({ isError: true, text: expect.stringContaining('no MCP server has') })
    },
  )
})
