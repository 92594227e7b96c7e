import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { commandHost, localHost } from 'agent-kernel/hosts'
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { runCommand } from '../../src/hooks/command.js'
import { until } from '../support/index.js'
import { bash, configured, markdown } from '../support/project-files.js'

const BASH = { allowedTools: ['Bash'] }
const DENIAL = JSON.stringify({ hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'no' } })
const command = (line, more) => ({ type: 'command', command: line, ...more })
const guard = (hook, matcher = 'Bash') => ({ PreToolUse: [{ matcher, hooks: [hook] }] })

test.for(['.bashrc', 'env.sh'])('what %s prints is no part of an answer', async (name) => {
  const p = configured({ [name]: 'echo "{ hello"' })
  const env = { ...p.env, HOME: p.cwd, BASH_ENV: p.path('env.sh') }
  const settings = { hooks: guard(command(`echo '${DENIAL}'`)) }
  const { results } = await p.play([bash('touch made')], { ...BASH, env, settings })
  expect(results[0]).toMatchObject({ isError: true, text: 'no' })
})

test.for([
  ['(', 'its matcher is broken'],
  [`${'(.*)*'.repeat(200)}!`, 'its matcher takes more than'],
  ['a|'.repeat(3000), 'longer than 4096'],
])('a guard whose matcher cannot be judged refuses (%#)', async ([matcher, reason]) => {
  const settings = { hooks: guard(command('true'), matcher) }
  const { results } = await configured().play([bash('touch made')], { ...BASH, settings })
  expect(results[0]).toMatchObject({ isError: true, text: expect.stringContaining(reason) })
})

test('a hook with once runs until it has agreed', async () => {
  const p = configured()
  const hooks = guard(command('echo x >> runs; [ -e seen ] || { touch seen; exit 2; }', { once: true }))
  const { failed } = await p.play([bash('true'), bash('true'), bash('true')], { ...BASH, settings: { hooks } })
  expect([failed, p.read('runs')]).toEqual([[true, false, false], 'x\nx\n'])
})

describe('an http hook', () => {
  async function serve(status, body) {
    const seen = []
    const server = createServer(async (request, response) => {
      seen.push({ headers: request.headers, input: await json(request) })
      response.writeHead(status, { location: '/elsewhere' }).end(body)
    })
    await once(server.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => server.close())
    return { seen, url: `http://127.0.0.1:${server.address().port}/` }
  }

  test.for([
    [200, DENIAL, true],
    [200, '{}', false],
    [204, '', false],
    [200, '{"decision":', true],
    [302, '', true],
    [500, '{}', true],
  ])('that gets %i and %j refuses: %s', async ([status, body, refuses]) => {
    const { url, seen } = await serve(status, body)
    const settings = { hooks: guard({ type: 'http', url }) }
    const { failed } = await configured().play([bash('true')], { ...BASH, settings })
    expect([failed, seen.map(({ input }) => input.tool_input)]).toEqual([[refuses], [{ command: 'true' }]])
  })

  test("sends only the variables that it lists, and never the model's key", async () => {
    const [p, { url, seen }] = [configured(), await serve(200, '')]
    const headers = { 'x-values': '$A|${A}|$B|$ANTHROPIC_API_KEY' }
    const hooks = guard({ type: 'http', url, headers, allowedEnvVars: ['A', 'ANTHROPIC_API_KEY'] })
    const env = { ...p.env, A: 'a', B: 'b', ANTHROPIC_API_KEY: 'dummy' }
    await p.play([bash('true')], { ...BASH, env, settings: { hooks } })
    await p.play([bash('true')], { ...BASH, env, settings: { hooks, httpHookAllowedEnvVars: ['B'] } })
    expect(seen.map(({ headers }) => headers['x-values'])).toEqual(['a|a||', '|||'])
  })

  test('is not sent to loopback under blockPrivateNetwork, and so refuses', async () => {
    const { url, seen } = await serve(200, '')
    const options = { ...BASH, settings: { hooks: guard({ type: 'http', url }) }, blockPrivateNetwork: true }
    expect([(await configured().play([bash('true')], options)).failed, seen]).toEqual([[true], []])
  })

  test('is not sent for an untrusted project, or to an address that the settings do not list', async () => {
    const { url, seen } = await serve(200, '')
    const p = configured({ '.claude/settings.json': { hooks: guard({ type: 'http', url }) } })
    const untrusted = await p.play([bash('true')], { ...BASH, trustProject: false })
    const unlisted = await p.play([bash('true')], { ...BASH, settings: { allowedHttpHookUrls: [`${url}only`] } })
    expect([untrusted.failed, unlisted.failed, seen]).toEqual([[false], [true], []])
  })
})

describe('hooks in front matter', () => {
  const hooks = JSON.stringify(guard(command('exit 2')))
  const careful = { '.claude/skills/careful/SKILL.md': markdown({ description: 'd', hooks }, 'Take care.') }
  const use = calls('Skill', { skill: 'careful' })
  const delegate = (subagent_type) => calls('Agent', { subagent_type, description: 'd', prompt: 'p' })

  test("a skill's hold from its use on, in subagents and after a resume", async () => {
    const p = configured(careful)
    const steps = [bash('touch before'), use, bash('touch after'), delegate('general-purpose'), bash('touch inner')]
    const { result } = await p.run([...steps, says('report'), says('done')], BASH)
    await p.run([bash('touch resumed'), says('done')], { ...BASH, resume: result.session_id })
    expect(['before', 'after', 'inner', 'resumed'].filter(p.exists)).toEqual(['before'])
  })

  test.for([
    [{ trustProject: false }, {}],
    [{ settings: { disableAllHooks: true } }, {}],
    [{ managedSettings: { allowManagedHooksOnly: true } }, {}],
    [{}, { disableAllHooks: true }],
  ])('they do not run with %j and the project settings %j', async ([options, own]) => {
    const p = configured({ ...careful, '.claude/settings.json': own })
    expect((await p.play([use, bash('true')], { ...BASH, ...options })).failed).toEqual([false, false])
  })

  test("an agent's hold for it alone, and its Stop hook runs at its own end", async () => {
    const own = JSON.stringify({ ...guard(command('exit 2')), Stop: [{ hooks: [command('echo x >> stops')] }] })
    const p = configured({ '.claude/agents/a.md': markdown({ name: 'a', description: 'd', hooks: own }, 'Work.') })
    await p.run([delegate('a'), bash('touch inner'), says('report'), bash('touch outer'), says('done')], BASH)
    expect([p.exists('inner'), p.exists('outer'), p.read('stops')]).toEqual([false, true, 'x\n'])
  })

  test('a skill with malformed hooks is not loaded', async () => {
    const p = configured({ '.claude/commands/a.md': markdown({ hooks: '{ PreToolUse: [{ command: x }] }' }, 'A') })
    expect((await p.start()).init.slash_commands).not.toContain('a')
    expect(p.warnings()).toContain('a.md was not loaded: hooks.PreToolUse.0 needs "hooks"')
  })
})

describe('a skill with context: fork', () => {
  const forked = (front) => configured({ '.claude/commands/s.md': markdown({ context: 'fork', ...front }, 'Do $0.') })

  test("as a command, has its agent's tools, and its report is the answer that the session goes on from", async () => {
    const p = forked({ agent: 'explore' })
    const { model, result } = await p.run([says('the report')], {}, '/s this')
    expect(model.requests[0].text).toContain('Do this.')
    expect([model.requests[0].toolNames.includes('Write'), result.result]).toEqual([false, 'the report'])
    const repeated = await p.run([], { resume: result.session_id }, '')
    expect(repeated.result.result).toBe('the report')
    const resumed = await p.run([says('done')], { resume: result.session_id })
    expect(resumed.model.requests[0].text).toContain('the report')
  })

  test('as a call, gives its rules to the subagent and not to the parent', async () => {
    const p = forked({ 'allowed-tools': 'Bash(touch *)' })
    const steps = [calls('Skill', { skill: 's' }), bash('touch inner'), says('the report'), bash('touch outer')]
    const { model } = await p.run([...steps, says('done')], { allowedTools: ['Skill'] })
    expect([p.exists('inner'), p.exists('outer')]).toEqual([true, false])
    expect(model.requests[3].text).toContain('the report')
  })

  test.for([
    ['nobody', {}, 'which does not exist'],
    ['Explore', { disallowedTools: ['Agent(Explore)'] }, 'runs in the agent Explore'],
  ])('is not run at all in the agent %s with %j', async ([agent, options, reason]) => {
    const { model, result } = await forked({ agent }).run([], options, '/s')
    expect([model.requests.length, result.is_error]).toEqual([0, true])
    expect(JSON.stringify(result)).toContain(reason)
  })
})

test.for([
  ['the local host', () => localHost()],
  ['a command host', () => commandHost(['env'])],
])('on %s a hook has pipes, and is forgotten once it has ended', async ([, createHost]) => {
  const [host, cleanUps] = [createHost(), new Set()]
  function atEnd(cleanUp) {
    cleanUps.add(cleanUp)
    return () => cleanUps.delete(cleanUp)
  }
  const workspace = {
    host,
    root: configured().cwd,
    environment: { env: {}, inherited: { PATH: process.env.PATH } },
    atEnd,
  }
  const hook = command('cat /dev/stdin >/dev/stdout; echo no >/dev/stderr; exit 2')
  const result = await runCommand(hook, { a: 1 }, workspace, new AbortController().signal, () => {})
  expect(result).toEqual({ stdout: '{"a":1}', stderr: 'no\n', code: 2 })
  await until(() => cleanUps.size === 0)
  await host.close?.()
})
