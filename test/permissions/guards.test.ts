// Each refusal here stands beside a case that succeeds, so that only the guard can be what refuses.
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, test, vi } from 'vitest'
import { answers, delegate, hooksOf, write } from '../loop/support.js'
import { project } from '../support/index.js'
import { bash, configured, markdown } from '../support/project-files.js'

describe.each([
  [
    'a PreToolUse hook',
    (updatedInput) => ({ hooks: hooksOf({ PreToolUse: answers({ permissionDecision: 'allow', updatedInput }) }) }),
  ],
  [
    'a PermissionRequest hook',
    (updatedInput) => ({
      hooks: hooksOf({ PermissionRequest: answers({ decision: { behavior: 'allow', updatedInput } }) }),
    }),
  ],
  ['canUseTool', (updatedInput) => ({ canUseTool: async () => ({ behavior: 'allow', updatedInput }) })],
])('the updatedInput of %s', (_, replacingWith) => {
  // Bash itself would run every one of these.
  test.for([
    [{ command: 'touch b' }, ['b'], expect.any(String)],
    [{ command: 'touch b', description: 7 }, [], expect.stringMatching(/not valid.*description/s)],
    [{ command: 'touch b', dry_run: true }, [], expect.stringMatching(/not valid.*dry_run/s)],
  ])('is checked against the schema: %j makes %j', async ([updatedInput, made, text]) => {
    const p = project()
    const { results } = await p.play([bash('touch a')], replacingWith(updatedInput))
    expect([['a', 'b'].filter(p.exists), results[0].text]).toEqual([made, text])
  })
})

describe.each([
  ['bypassPermissions', { permissions: { disableBypassPermissionsMode: 'disable' } }, /disableBypassPermissionsMode/],
  ['auto', { permissions: { disableAutoMode: 'disable' } }, /disableAutoMode/],
  ['auto', { disableAutoMode: 'disable' }, /disableAutoMode/],
])('the mode %s under the settings %j', (mode, settings, cause) => {
  const willing = { allowDangerouslySkipPermissions: true }
  const barred = () => configured({ '~/.claude/settings.json': settings })

  test('cannot start a query', async () => {
    const options = { ...willing, permissionMode: mode }
    const { error, model } = await barred().run([says('done')], options)
    expect([error?.message, model.requests]).toEqual([expect.stringMatching(cause), []])
    expect((await configured().start(options)).init.permissionMode).toBe(mode)
  })

  test('cannot be set by the program', async () => {
    await expect(barred().chat([], willing).query.setPermissionMode(mode)).rejects.toThrow(cause)
    await configured().chat([], willing).query.setPermissionMode(mode)
  })

  test.for([
    [barred, 2],
    [configured, 1],
  ])('cannot come with an approval (%#)', async ([makeProject, questions]) => {
    const updatedPermissions = [{ type: 'setMode', mode, destination: 'session' }]
    const canUseTool = vi.fn(async () => ({ behavior: 'allow', updatedPermissions }))
    await makeProject().play([write('a'), write('b')], { ...willing, canUseTool })
    expect(canUseTool).toHaveBeenCalledTimes(questions)
  })
})

describe.each([
  [{}, ['a', 'b']],
  [{ deniedMcpServers: [{ serverName: 'a' }] }, ['b']],
  [{ deniedMcpServers: [{ serverCommand: ['touch', 'b'] }] }, ['a']],
  [{ allowedMcpServers: [{ serverName: 'a' }] }, ['a']],
  [{ allowedMcpServers: [{ serverName: 'a' }, { serverCommand: ['touch', 'b'] }] }, ['b']],
  [{ allowedMcpServers: [{ serverName: 'a' }], deniedMcpServers: [{ serverName: 'a' }] }, []],
  [{ allowedMcpServers: [] }, []],
])('the settings %j let the servers %j start', (settings, started) => {
  // A server that starts leaves a file of its name.
  const mcpServers = { a: { command: 'touch', args: ['a'] }, b: { command: 'touch', args: ['b'] } }

  test('from the option mcpServers', async () => {
    const p = configured({ '~/.claude/settings.json': settings })
    await p.start({ mcpServers })
    expect(['a', 'b'].filter(p.exists)).toEqual(started)
    expect(['a', 'b'].filter((name) => !p.warnings().includes(`${name} is not started`))).toEqual(started)
  })

  test('from setMcpServers', async () => {
    const p = configured({ '~/.claude/settings.json': settings })
    await p.chat([]).query.setMcpServers(mcpServers)
    expect(['a', 'b'].filter(p.exists)).toEqual(started)
  })

  test("from a subagent's definition", async () => {
    const p = configured({ '~/.claude/settings.json': settings })
    const agents = { worker: { description: 'Works.', prompt: 'Work.', mcpServers: [mcpServers] } }
    await p.play([delegate('work', { subagent_type: 'worker', run_in_background: false }), says('worked')], { agents })
    expect(['a', 'b'].filter(p.exists)).toEqual(started)
  })
})

describe("a skill's allowed-tools", () => {
  test.for([
    ['are granted to a subagent that is allowed to call it', [], [calls('Skill', { skill: 'stamp' })], true],
    ['are not granted to a subagent that only has it preloaded', ['stamp'], [], false],
  ])('%s', async ([, skills, firstCalls, isGranted]) => {
    const p = configured({
      '~/.claude/skills/stamp/SKILL.md': markdown({ description: 'Stamps', 'allowed-tools': 'Bash(touch:*)' }, 'BODY'),
    })
    const { model } = await p.play(
      [
        delegate('work', { subagent_type: 'worker', run_in_background: false }),
        ...firstCalls,
        bash('touch a'),
        says('ok'),
      ],
      { agents: { worker: { description: 'Works.', prompt: 'Work.', skills } }, allowedTools: ['Skill'] },
    )
    expect(JSON.stringify(model.requests.at(-2).body)).toContain('BODY')
    expect(p.exists('a')).toBe(isGranted)
  })
})
