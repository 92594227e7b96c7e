// What the API adds for programs that put an agent in front of a person.
import { statSync } from 'node:fs'
import { getProjectTrust, getSessionMessages, resolveConfig, setProjectTrust } from 'agent-kernel'
import { calls, says } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { isRunning, project, until } from '../support/index.js'

const WAIT = 'until [ -e go ]; do sleep 0.05; done'

describe('includeCommandOutput', () => {
  test.for([false, true])('gives the end of what a command has printed, in a subagent: %s', async (isNested) => {
    const t = project()
    const command = calls('Bash', { command: `seq 5000; echo 終わり; ${WAIT}` })
    const agent = calls('Agent', { description: 'Count', prompt: 'Count', subagent_type: 'general-purpose' })
    const replies = isNested ? [agent, command, says('counted'), says('done')] : [command, says('done')]
    const chat = t.chat(replies, { includeCommandOutput: true, permissionMode: 'bypassPermissions' })
    chat.send('go')
    let message
    while (!message?.output_tail?.endsWith('5000\n終わり\n')) message = (await chat.query.next()).value
    expect([message.type, message.tool_name, message.output_tail.length]).toEqual(['tool_progress', 'Bash', 2000])
    expect(message.parent_tool_use_id !== null).toBe(isNested)
    t.write('go', '')
    expect((await chat.read()).result.result).toBe('done')
  })

  test('is off unless asked for', async () => {
    const { messages } = await project().play([calls('Bash', { command: 'echo a; sleep 0.3' })], {
      allowedTools: ['Bash'],
    })
    expect(messages.filter(({ type }) => type === 'tool_progress')).toEqual([])
  })
})

test('previewChange gives the diff that a call would make, and changes nothing', async () => {
  const notebook = { nbformat: 4, metadata: {}, cells: [{ id: 'c', cell_type: 'code', source: 'x = 1', metadata: {} }] }
  const t = project({ 'a.txt': 'one\r\ntwo\r\nthree\r\n', 'n.ipynb': notebook })
  const previews = []
  async function canUseTool(_name, _input, { previewChange }) {
    previews.push((await previewChange?.())?.flatMap(({ lines }) => lines))
    return { behavior: 'deny', message: 'No.' }
  }
  const made = [
    [calls('Read', { file_path: 'a.txt' }), calls('Read', { file_path: 'n.ipynb' })],
    calls('Edit', { file_path: 'a.txt', old_string: 'wo', new_string: 'win' }),
    calls('Write', { file_path: 'a.txt', content: 'one\n' }),
    calls('Write', { file_path: 'b.txt', content: 'new\n' }),
    calls('NotebookEdit', { notebook_path: 'n.ipynb', cell_id: 'c', new_source: 'x = 2' }),
    calls('Bash', { command: 'touch c.txt' }),
  ]
  await t.play(made, { canUseTool })
  expect(previews).toEqual([
    [' one', '-two', '+twin', ' three'],
    [' one', '-two', '-three'],
    ['+new'],
    ['-x = 1', '+x = 2'],
    undefined,
  ])
  expect([t.read('a.txt'), t.exists('b.txt')]).toEqual(['one\r\ntwo\r\nthree\r\n', false])
})

test('cancelQueuedMessages gives back what waits, which then never runs', async () => {
  const chat = project().chat([{ content: says('slow'), stallAfter: 1 }, says('next')])
  chat.send('first')
  await until(() => chat.model.requests.length === 1)
  chat.send('second')
  chat.send('third')
  const taken = []
  await until(async () => taken.push(...(await chat.query.cancelQueuedMessages())) === 2)
  expect(taken.map(({ message }) => message.content)).toEqual(['second', 'third'])
  expect(await chat.query.interrupt()).toEqual({ still_queued: [] })
  await chat.read()
  expect((await chat.turn('fourth')).result.result).toBe('next')
  expect(JSON.stringify(chat.model.requests[1].body.messages)).not.toMatch(/second|third/)
})

describe('runShellCommand', () => {
  test("runs unasked in any mode, shares the agent's folder, and keeps to deny rules", async () => {
    const t = project({ 'sub/keep.txt': '' })
    const replies = [calls('Bash', { command: 'pwd' }), says('done')]
    const { query, turn, model } = t.chat(replies, { permissionMode: 'plan', disallowedTools: ['Bash(rm *)'] })
    expect(await query.runShellCommand('cd sub && touch made && echo ok')).toEqual({ output: 'ok', isError: false })
    expect(await query.runShellCommand('echo no; exit 3')).toEqual({ output: 'Exit code 3\nno', isError: true })
    expect(await query.runShellCommand('rm keep.txt')).toEqual({ output: expect.stringMatching('rule'), isError: true })
    expect([t.exists('sub/made'), t.exists('sub/keep.txt')]).toEqual([true, true])
    await turn('go')
    expect(model.requests[1].toolResults[0].text).toBe(t.path('sub'))
  })

  test.for(['its signal', 'the query'])('reports output as it comes, and ends with %s', async (cause) => {
    const { query } = project().chat([])
    const stop = new AbortController()
    let pid
    function onOutput(text) {
      pid = Number(text)
      if (cause === 'the query') query.close()
      else stop.abort()
    }
    await expect(query.runShellCommand('sleep 60 & echo $!; wait', { signal: stop.signal, onOutput })).rejects.toThrow()
    expect(pid).toBeGreaterThan(0)
    await until(() => !isRunning(pid))
  })

  test('is refused in a session without Bash', async () => {
    const { query } = project().chat([], { tools: ['Read'] })
    await expect(query.runShellCommand('true')).rejects.toMatchObject({ code: 'invalid_argument' })
  })
})

test('the session that continue opens is known before a turn, and can be replayed with its outputs', async () => {
  const t = project()
  const { init, outputs } = await t.play([calls('Write', { file_path: 'a', content: 'b' })], {
    allowedTools: ['Write'],
  })
  const { query } = t.chat([], { continue: true, settings: { permissions: { defaultMode: 'plan' } } })
  expect(await query.initializationResult()).toMatchObject({
    session_id: init.session_id,
    current_permission_mode: 'plan',
  })

  const read = (more) => getSessionMessages(init.session_id, { dir: t.cwd, env: t.env, ...more })
  expect((await read({ includeToolUseResults: true })).flatMap((each) => each.tool_use_result ?? [])).toEqual(outputs)
  expect((await read()).filter((each) => 'tool_use_result' in each)).toEqual([])
})

describe('trust', () => {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch ran' }] }] }
  const frontMatter = (fields) => `---\n${JSON.stringify({ name: 'x', description: 'x', ...fields })}\n---\nText`
  const server = { command: 'touch', args: ['ran'] }

  test.for([
    ['.claude/settings.json', { hooks }, 'hook', 'SessionStart: touch ran'],
    ['.claude/settings.local.json', { permissions: { allow: ['Bash'] } }, 'rule', 'Bash'],
    ['.claude/settings.json', { env: { PATH: '.' } }, 'setting', 'env: {"PATH":"."}'],
    [
      '.claude/settings.json',
      { permissions: { defaultMode: 'acceptEdits' } },
      'setting',
      'permissions.defaultMode: "acceptEdits"',
    ],
    ['.claude/settings.local.json', { enabledPlugins: { 'a@b': true } }, 'setting', 'enabledPlugins: {"a@b":true}'],
    ['.mcp.json', { mcpServers: { a: server } }, 'server', 'touch ran'],
    ['.claude/skills/x/SKILL.md', frontMatter({ 'allowed-tools': 'Bash' }), 'rule', 'Bash'],
    ['.claude/skills/x/SKILL.md', frontMatter({ hooks }), 'hook', 'SessionStart: touch ran'],
    ['.claude/agents/x.md', frontMatter({ mcpServers: [{ a: server }] }), 'server', 'touch ran'],
  ])('%s with %j is a grant, and is not run', async ([name, content, kind, detail]) => {
    const { cwd, env, exists } = project({ [name]: content })
    const trust = await getProjectTrust({ cwd, env })
    expect(trust).toEqual({
      projectRoot: cwd,
      isTrusted: false,
      grants: [{ kind, detail, source: expect.any(String) }],
    })
    expect(exists('ran')).toBe(false)
  })

  test("text, limits and the user's own files are nothing to ask about, even in the home folder", async () => {
    const { cwd, home, env } = project({
      'CLAUDE.md': 'Be brief.',
      '.claude/settings.json': { model: 'haiku', env: {}, permissions: { deny: ['Bash'], defaultMode: 'plan' } },
      '.claude/skills/x/SKILL.md': frontMatter({}),
      '~/.claude/settings.json': { hooks },
      '~/.claude/skills/y/SKILL.md': frontMatter({ hooks }),
    })
    for (const folder of [cwd, home]) expect((await getProjectTrust({ cwd: folder, env })).grants).toEqual([])
  })

  test("the mark makes the project's rules count, and the rest of its file stays", async () => {
    const t = project({ '.claude/settings.json': { permissions: { allow: ['Bash'] } } })
    const at = { cwd: t.cwd, env: t.env }
    await setProjectTrust(false, at)
    expect(statSync(t.path('~/.claude.json')).mode & 0o777).toBe(0o600)
    t.write('~/.claude.json', { theme: 'dark', projects: { [t.cwd]: { note: 1 }, '/other': {} } })
    await setProjectTrust(true, at)
    const projects = { [t.cwd]: { note: 1, hasTrustDialogAccepted: true }, '/other': {} }
    expect(JSON.parse(t.read('~/.claude.json'))).toEqual({ theme: 'dark', projects })
    expect((await t.play([calls('Bash', { command: 'touch a' })], { settingSources: ['project'] })).failed).toEqual([
      false,
    ])
    await setProjectTrust(false, at)
    expect((await getProjectTrust(at)).isTrusted).toBe(false)
  })

  test('a damaged file is not overwritten', async () => {
    const { cwd, env, read } = project({ '~/.claude.json': '{"mcpServers":' })
    await expect(setProjectTrust(true, { cwd, env })).rejects.toThrow('Nothing was saved')
    expect(read('~/.claude.json')).toBe('{"mcpServers":')
  })
})

test.for([
  [{}, false],
  [{ ANTHROPIC_API_KEY: 'dummy' }, true],
  [{ ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' }, true],
  [{ CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'us-east-1' }, true],
])('with %j, a provider is configured: %s', async ([variables, expected]) => {
  const { cwd, env } = project()
  expect((await resolveConfig({ cwd, env: { ...env, ...variables } })).isProviderConfigured).toBe(expected)
})
