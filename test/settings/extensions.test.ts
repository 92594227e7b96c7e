import { calls, says } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { until } from '../support/index.js'
import { bash, configured, markdown, marksIn } from '../support/project-files.js'

const skill = (name, args) => calls('Skill', { skill: name, args })

describe('skills', () => {
  test('the model sees a description, and gets the body and folder when it asks', async () => {
    const p = configured({
      '.claude/skills/invoice/SKILL.md': markdown(
        { name: 'other', description: 'MARK_listed' },
        'MARK_body for $ARGUMENTS',
      ),
      '.claude/skills/deploy/skill.md': markdown(
        { description: 'MARK_hidden', 'disable-model-invocation': 'True' },
        'MARK_deploy',
      ),
    })
    const { model, results, failed, outputs } = await p.play([
      skill('/invoice', 'ACME'),
      skill('deploy'),
      skill('invoce'),
    ])
    expect([marksIn(model.requests[0]), failed]).toEqual([['listed'], [false, true, true]])
    expect(model.requests[1].text).toContain(`${p.path('.claude/skills/invoice')}\n\nMARK_body for ACME`)
    expect(outputs[0]).toEqual({ success: true, commandName: 'invoice' })
    expect(results[2].text).toContain('Did you mean invoice?')
    expect((await p.start({}, '/deploy')).marks).toContain('deploy')
  })

  test('one with allowed-tools needs approval, and then approves them', async () => {
    const front = { description: 'Stamps', 'allowed-tools': 'Read Bash(touch a b), Bash(mkdir:*)' }
    const p = configured({ '.claude/skills/stamp/SKILL.md': markdown(front, 'Stamp.') })
    expect((await p.play([skill('stamp'), bash('touch a b')])).failed).toEqual([true, true])
    const replies = [bash('mkdir early'), skill('stamp'), bash('touch a b'), bash('mkdir late'), bash('touch c')]
    expect((await p.play(replies, { allowedTools: ['Skill(stamp)'] })).failed).toEqual([
      true,
      false,
      false,
      false,
      true,
    ])
  })

  test("the user's beats the project's of the same name, and a skill beats a command", async () => {
    const p = configured({
      '~/.claude/commands/a.md': 'MARK_usersA',
      '.claude/skills/a/SKILL.md': 'MARK_projectsA',
      '.claude/skills/b/SKILL.md': 'MARK_skillB',
      '.claude/commands/b.md': 'MARK_commandB',
    })
    expect((await p.start()).marks).toEqual(['usersA', 'skillB'])
  })

  test('skillOverrides hides a skill or its description', async () => {
    const p = configured(
      Object.fromEntries([...'abcd'].map((name) => [`.claude/skills/${name}/SKILL.md`, `MARK_${name}`])),
    )
    const skillOverrides = { a: 'off', b: 'name-only', c: 'user-invocable-only' }
    const { marks, init } = await p.start({ settings: { skillOverrides } })
    expect([marks, init.slash_commands.filter((name) => name.length === 1)]).toEqual([['d'], ['b', 'c', 'd']])
  })

  test.each([
    '\ufeff---\r\ndescription: MARK_it\r\n---\r\nMARK_body',
    '\n--- \nDescription: >\n  Two lines\n  MARK_it\n---\nMARK_body',
    '---\nargument-hint: [a] [b]\ndescription: Use when: MARK_it\n---\nMARK_body',
    '---\ndescription: "Quoted" first,\n\tthen MARK_it\n---\nMARK_body',
    '---\n---\n# MARK_it\nMARK_body',
  ])('the description of %j is read', async (text) => {
    const p = configured({ '.claude/skills/a/SKILL.md': text })
    expect([(await p.start()).marks, p.warnings()]).toEqual([['it'], ''])
  })
})

describe('commands', () => {
  const sent = async (body, args, more) => {
    const p = configured({ '.claude/commands/git/do.md': markdown({ description: 'd' }, body), 'a.txt': 'MARK_file' })
    return { p, text: (await p.start(more, `/git:do ${args}`)).request.text }
  }

  test.each([
    ['[$ARGUMENTS] [$0] [$ARGUMENTS[1]]', '12 "very $& $0"', '[12 "very $& $0"] [12] [very $& $0]'],
    ['[$1] costs $100, not \\$0 [$ARGUMENTS[7]]', "don't won't", "[won't] costs $100, not $0 []"],
    ['No placeholder', 'a b', 'No placeholder\n\nArguments: a b'],
    ['See @$0', 'a.txt', 'The content of a.txt:'],
  ])('%j with %j', async (body, args, expected) => {
    expect((await sent(body, args)).text).toContain(expected)
  })

  test('commands run under the rules, and arguments stay text', async () => {
    const body = 'One: !`echo $0` Two: !`touch refused`\n```! \necho "x$1"\n``` \n$2'
    const { p, text } = await sent(body, `'a; mkdir b' '$(mkdir c)' ' !\`mkdir d\`'`, {
      allowedTools: ['Bash(mkdir:*)'],
    })
    expect(text).toMatch(/One: a; mkdir b.*x\$\(mkdir c\).*!`mkdir d`/s)
    expect(['refused', 'b', 'c', 'd'].filter(p.exists)).toEqual([])
  })

  test('disableSkillShellExecution stops them', async () => {
    const { p, text } = await sent('!`touch a`', '', {
      allowedTools: ['Bash'],
      settings: { disableSkillShellExecution: true },
    })
    expect([text.includes('was not run'), p.exists('a')]).toEqual([true, false])
  })
})

describe('agent files', () => {
  test.each(['Read, Bash', '[Read, Bash]', '\n  - Read\n  - Bash', 'Read Bash'])('with tools: %j', async (tools) => {
    const front = { name: 'reviewer', description: 'Use when: MARK_purpose', tools, model: 'haiku' }
    const p = configured({
      '.claude/agents/team/any.md': markdown(front, 'MARK_prompt'),
      '.claude/agents/README.md': 'Hi',
    })
    const { model } = await p.play([
      calls('Agent', { description: 'd', prompt: 'p', subagent_type: 'reviewer' }),
      says('ok'),
    ])
    const [main, inner] = model.requests
    expect([marksIn(main), marksIn(inner), inner.toolNames.sort()]).toEqual([['purpose'], ['prompt'], ['Bash', 'Read']])
    expect([inner.body.model, p.warnings()]).toEqual([expect.stringContaining('haiku'), ''])
  })

  test.each([
    [{ description: 'd' }, 'its front matter needs a name'],
    [{ name: 'a', description: 'd', maxTurns: 'few' }, 'maxTurns must be a whole number'],
    [{ name: 'a', description: 'd', permissionMode: 'readonly' }, 'permissionMode must be one of'],
    [{ name: 'a', description: 'd', ' tools': 'Read' }, 'tools must start its line'],
    [{ name: 'a', description: 'd', tools: '{ Read: true }' }, 'tools must be a list'],
  ])('%j is left out, not run without its limits', async (front, reason) => {
    const p = configured({ '.claude/agents/a.md': markdown(front, 'p') })
    expect((await p.start()).init.agents).not.toContain('a')
    expect(p.warnings()).toContain(`a.md was not loaded: ${reason}`)
  })
})

describe('.mcp.json', () => {
  /** A server that writes down its arguments and ends. */
  const recorder = (...args) => ({ command: 'sh', args: ['-c', 'echo "$*" > args.txt', 'sh', ...args] })
  const namesIn = ({ init }) => init.mcp_servers.map(({ name }) => name)

  test("variables are expanded, but never the provider's secrets", async () => {
    const server = recorder(
      '${HUE}',
      '${OWN}',
      '${UNSET:-plain}',
      '${ANTHROPIC_API_KEY}',
      '${ANTHROPIC_AUTH_TOKEN:-none}',
    )
    const p = configured({
      '.mcp.json': { mcpServers: { server } },
      '.claude/settings.json': { env: { OWN: 'own' } },
      '~/.claude/settings.json': { env: { ANTHROPIC_AUTH_TOKEN: 'dummy-token' } },
    })
    await p.start({ env: { ...p.env, HUE: 'red', ANTHROPIC_API_KEY: 'dummy-key' } })
    await until(() => p.exists('args.txt'))
    expect(p.read('args.txt')).toBe('red own plain ${ANTHROPIC_API_KEY} none\n')
    expect(p.warnings()).toContain('gets no value for ANTHROPIC_API_KEY')
  })

  test.each([
    [{}, ['a', 'b']],
    [{ disabledMcpjsonServers: ['a'], enableAllProjectMcpServers: true }, ['b']],
    [{ enabledMcpjsonServers: ['a'] }, ['a']],
    [{ enableAllProjectMcpServers: false }, []],
    [{ deniedMcpServers: [{ serverCommand: ['true', 'b'] }] }, ['a']],
    [{ allowedMcpServers: [{ serverName: 'a' }, { serverCommand: ['true', 'b'] }] }, ['b']],
  ])("with the user's %j, the servers are %j", async (settings, expected) => {
    const mcpServers = { a: { command: 'true' }, b: { command: 'true', args: ['b'] } }
    const p = configured({ '.mcp.json': { mcpServers }, '~/.claude/settings.json': settings })
    expect(namesIn(await p.start())).toEqual(expected)
  })

  test("a project cannot enable what the user's list leaves out", async () => {
    const p = configured({
      '.mcp.json': { mcpServers: { a: { command: 'true' } } },
      '.claude/settings.json': { enableAllProjectMcpServers: true },
      '~/.claude/settings.json': { enabledMcpjsonServers: [] },
    })
    expect(namesIn(await p.start())).toEqual([])
  })

  test.each([
    [{ command: ' ' }, 'command is empty'],
    [{ command: 'true', timeout: 'soon' }, 'timeout must be a number'],
  ])('the server %j is reported', async (server, reason) => {
    const p = configured({ '.mcp.json': { mcpServers: { server } } })
    expect([namesIn(await p.start()), p.warnings()]).toEqual([[], expect.stringContaining(reason)])
  })

  test.each(['command', 'type', 'timeout'])('a deeply nested %s costs only its server', async (key) => {
    const nested = '['.repeat(19_000) + ']'.repeat(19_000)
    const p = configured({ '.mcp.json': `{"mcpServers": {"good": {"command": "true"}, "bad": {"${key}": ${nested}}}}` })
    expect(namesIn(await p.start())).toEqual(['good'])
    expect(p.warnings()).toContain(`bad is not started: ${key} must be a string`)
  })

  test('a bad server or a bad file is reported', async () => {
    const p = configured({ '.mcp.json': { mcpServers: { good: { command: 'true' }, bad: {}, own: { type: 'sdk' } } } })
    expect(namesIn(await p.start())).toEqual(['good'])
    expect(p.warnings()).toMatch(/bad is not started: command must be a string.*own is not started: type must be/s)
    p.write('.mcp.json', '{\n"mcpServers": {},\n}')
    await p.start()
    expect(p.warnings()).toContain('.mcp.json:2:17: ')
  })
})

describe('plugins', () => {
  const files = {
    'addon/.claude-plugin/plugin.json': { name: 'kit', version: '1.2.0', commands: ['./extra/bye.md', './commands/'] },
    'addon/commands/hello.md': 'Say hello',
    'addon/extra/bye.md': 'Say goodbye',
    'addon/agents/scout.md': markdown({ name: 'scout', description: 'Scouts' }, 'Scout.'),
    'addon/skills/lint/SKILL.md': markdown({ description: 'Lints' }, 'Run ${CLAUDE_PLUGIN_ROOT}/lint.sh'),
    'addon/.mcp.json': { db: { command: 'true' } },
    'addon/hooks/hooks.json': {
      hooks: {
        UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'touch "${CLAUDE_PLUGIN_ROOT}/hook-ran"' }] }],
      },
    },
  }
  const plugins = [{ type: 'local', path: './addon' }]

  test('a plugin adds its parts under its name, whatever the sources', async () => {
    const p = configured(files)
    const { init, model } = await p.play([skill('kit:lint')], { plugins, settingSources: [] })
    expect(init.plugins).toEqual([{ name: 'kit', path: p.path('addon'), version: '1.2.0' }])
    expect(init.slash_commands.filter((name) => name.startsWith('kit:')).sort()).toEqual([
      'kit:bye',
      'kit:hello',
      'kit:lint',
    ])
    expect(init.agents).toContain('kit:scout')
    expect(init.mcp_servers).toMatchObject([{ name: 'plugin:kit:db', source: 'plugin' }])
    expect(model.requests[1].text).toContain(`Run ${p.path('addon')}/lint.sh`)
    expect(p.exists('addon/hook-ran')).toBe(true)
  })

  test('strictMcpConfig and disableAllHooks hold for plugins', async () => {
    const p = configured(files)
    const { init } = await p.start({ plugins, strictMcpConfig: true, settings: { disableAllHooks: true } })
    expect([init.mcp_servers, p.exists('addon/hook-ran')]).toEqual([[], false])
  })

  test('one that is missing or broken is listed, and one without a manifest takes the name of its folder', async () => {
    const p = configured({ 'broken/.claude-plugin/plugin.json': '{', 'bare/commands/a.md': 'A' })
    const { init } = await p.start({ plugins: ['missing', 'broken', 'bare'].map((path) => ({ type: 'local', path })) })
    expect(init.plugin_errors.map(({ type }) => type)).toEqual(['path-not-found', 'manifest-parse-error'])
    expect(init.slash_commands).toContain('bare:a')
  })
})
