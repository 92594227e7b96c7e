import { filterEscalatingDefaultMode, matchDeniedModels, resolveSettings } from 'agent-kernel'
import { says } from 'agent-kernel/testing'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { bash, configured } from '../support/project-files.js'

const BASH = { allowedTools: ['Bash'] }
const touching = (name) => ({ UserPromptSubmit: [{ hooks: [{ type: 'command', command: `touch ${name}` }] }] })

describe('precedence', () => {
  test('objects merge key by key, the strongest layer winning', async () => {
    const p = configured({
      '~/.claude/settings.json': { env: { A: 'user', B: 'user', C: 'user', D: 'user', E: 'user' } },
      '.claude/settings.json': { env: { B: 'project', C: 'project', D: 'project' } },
      '.claude/settings.local.json': { env: { C: 'local', D: 'local', F: 6 } },
    })
    const given = { settings: { env: { D: 'flag', E: 'flag' } }, managedSettings: { env: { E: 'managed' } } }
    const { results } = await p.play([bash('echo $A $B $C $D $E $F')], { ...BASH, ...given })
    expect(results[0].text).toContain('user project local flag managed 6')
    expect(p.warnings()).toBe('')
  })

  test('rules add up, and a deny rule from any file wins', async () => {
    const p = configured({
      '~/.claude/settings.json': { permissions: { allow: ['Bash(touch user)', 'Bash(touch banned)'] } },
      '.claude/settings.json': { permissions: { deny: ['Bash(touch banned)'] } },
      '.claude/settings.local.json': { permissions: { allow: ['Bash(touch local)'] } },
    })
    const names = ['user', 'local', 'banned', 'unlisted']
    await p.play(names.map((name) => bash(`touch ${name}`)))
    expect(names.filter(p.exists)).toEqual(['user', 'local'])
  })

  test.each([
    ['a path', 'conf/extra.json'],
    ['JSON text', '{"model": "claude-haiku-4-5"}'],
  ])('the settings option may be %s', async (_, settings) => {
    const p = configured({ 'conf/extra.json': { model: 'claude-haiku-4-5' } })
    const { request } = await p.start({ settings, settingSources: [], model: undefined })
    expect(request.body.model).toBe('claude-haiku-4-5')
  })

  test('projectConfigRoot supplies the files, and their path rules cover the checkout in cwd', async () => {
    const p = configured({
      '../main/.claude/settings.json': { permissions: { deny: ['Read(/secret)'] } },
      '.claude/settings.json': { hooks: touching('hook-ran') },
      secret: 'x',
    })
    const { failed } = await p.play([bash('cat secret')], { projectConfigRoot: p.path('../main') })
    expect([failed, p.exists('hook-ran')]).toEqual([[true], false])
  })

  test("in the home folder the user's file is not read again as a project's", async () => {
    const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'echo ran >> log' }] }] }
    const p = configured({ '~/.claude/settings.json': { hooks, permissions: { allow: ['Bash(ls)'] } } })
    await p.start({ cwd: p.home })
    expect([p.read('~/log'), p.warnings()]).toEqual(['ran\n', ''])
  })

  test("an administrator's policy can keep hooks and allow rules to itself", async () => {
    const p = configured({ '~/.claude/settings.json': { hooks: touching('users'), permissions: { allow: ['Bash'] } } })
    const managedSettings = {
      hooks: touching('policys'),
      allowManagedHooksOnly: true,
      allowManagedPermissionRulesOnly: true,
    }
    await p.play([bash('touch allowed')], { managedSettings })
    expect(['users', 'policys', 'allowed'].filter(p.exists)).toEqual(['policys'])
  })

  test("disableAllHooks from the user stops all but the policy's; from a project, only its own", async () => {
    const p = configured({
      '~/.claude/settings.json': { hooks: touching('users') },
      '.claude/settings.json': { hooks: touching('projects') },
    })
    await p.start({ settings: { disableAllHooks: true }, managedSettings: { hooks: touching('policys') } })
    expect(['users', 'projects', 'policys'].filter(p.exists)).toEqual(['policys'])
    p.write('.claude/settings.local.json', { disableAllHooks: true })
    await p.start()
    expect(['users', 'projects'].filter(p.exists)).toEqual(['users'])
  })
})

describe('faults', () => {
  const DENY = '"permissions": { "deny": ["Bash(touch banned)"] }'

  test.each([
    ['a trailing comma', `{\n  ${DENY},\n}`, ':2:52: JSON allows no comma'],
    ['a comment', `{\r\n  // why\r\n  ${DENY}\r\n}`, ':2:3: JSON allows no comments'],
    ['a cut end', `{ ${DENY}`, ':1:52: not valid JSON'],
    ['a list', '[]', ':1:1: it must hold one JSON object'],
    ['rules that are no list', '{"permissions": {"deny": "Bash"}}', ':1:26: permissions.deny must be a list'],
    ['endless nesting', '['.repeat(19_000), ': not valid JSON'],
  ])('%s is reported with its place, and the loss of deny rules', async (_, text, message) => {
    const p = configured({ '.claude/settings.json': text })
    const { result } = await p.start()
    expect(p.warnings()).toContain(p.path('.claude/settings.json') + message)
    expect(p.warnings()).toMatch(/deny rules.* NOT in force/)
    expect(result.subtype).toBe('success')
  })

  test('a report never quotes the file', async () => {
    const p = configured({ '~/.claude/settings.json': '{"env": {"TOKEN": hunter2}}' })
    await p.start()
    expect(p.warnings()).toContain(':1:19')
    expect(p.warnings()).not.toContain('hunter2')
  })

  test('a key of the wrong type costs the file, but not its deny rules', async () => {
    const p = configured({ '.claude/settings.json': `{ "model": 5, "env": { "A": "set" }, ${DENY} }` })
    const { results, failed } = await p.play([bash('touch banned'), bash('echo "[$A]"')], BASH)
    expect([failed, results[1].text.trim()]).toEqual([[true, false], '[]'])
    expect(p.warnings()).toContain(':1:12: model must be a string. The file is skipped, except for its deny')
  })

  test('a bad entry costs only itself', async () => {
    const [http, command] = [{ type: 'http', url: 'x' }, touching('hook-ran').UserPromptSubmit[0].hooks[0]]
    const hooks = {
      PreTooluse: [],
      SessionStart: [{ hooks: [http, { type: 'command' }, { ...command, timeout: '30' }] }],
    }
    const permissions = { deny: [5, 'Bash(touch banned)'], Ask: ['Bash'], defaultMode: 'yolo' }
    const p = configured({ '.claude/settings.json': { hooks, permissions, futureKey: 1, model: null } })
    const { failed } = await p.play([bash('touch banned'), bash('touch fine')], BASH)
    expect([failed, p.exists('hook-ran')]).toEqual([[true, false], true])
    for (const words of [
      'did you mean PreToolUse',
      'needs "command"',
      'not an http or https address',
      'must be spelled ask',
    ]) {
      expect(p.warnings()).toContain(words)
    }
  })

  test.each([
    ['a UTF-8 mark', (text) => `\ufeff${text}`],
    ['UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ])('a file with %s is read', async (_, save) => {
    const p = configured({ '.claude/settings.json': save(`{\r\n${DENY}\r\n}`), '.claude/settings.local.json': '\n' })
    const { failed } = await p.play([bash('touch banned')], BASH)
    expect([failed, p.warnings()]).toEqual([[true], ''])
  })

  test.each([
    ['missing.json', /missing\.json, but no file is there/],
    ['broken.json', /broken\.json:1:2: /],
    [{ permissions: { deny: 'Bash' } }, /permissions\.deny must be a list/],
  ])('the query does not start with the settings option %j', async (settings, message) => {
    const { error, model } = await configured({ 'broken.json': '{' }).run([says('done')], { settings })
    expect(error).toMatchObject({ code: 'invalid_option', message: expect.stringMatching(message) })
    expect(model.requests).toEqual([])
  })
})

describe('without a query', () => {
  function resolveIn(files, options = {}) {
    const p = configured(files)
    vi.stubEnv('HOME', p.home)
    onTestFinished(() => void vi.unstubAllEnvs())
    return resolveSettings({ cwd: p.cwd, ...options })
  }

  test('resolveSettings merges the layers and says where each key came from', async () => {
    const files = {
      '~/.claude/settings.json': { model: 'opus', permissions: { deny: ['A'] }, availableModels: ['opus'] },
      '.claude/settings.json': { model: 'haiku', permissions: { deny: ['A', 'B'] } },
    }
    const { effective, provenance, sources } = await resolveIn(files, {
      managedSettings: { availableModels: ['haiku'] },
    })
    expect(effective).toEqual({ model: 'haiku', permissions: { deny: ['A', 'B'] }, availableModels: ['haiku'] })
    expect(provenance.model).toEqual({ source: 'project', path: expect.stringMatching(/\.claude.settings\.json$/) })
    expect(sources.map(({ source }) => source)).toEqual(['user', 'project', 'managed'])
    expect((await resolveIn(files, { settingSources: [] })).effective).toEqual({})
  })

  test.each([
    ['.claude/settings.json', 'acceptEdits', false],
    ['.claude/settings.json', 'plan', true],
    ['.claude/settings.local.json', 'acceptEdits', true],
    ['.claude/settings.local.json', 'bypassPermissions', false],
    ['~/.claude/settings.json', 'bypassPermissions', true],
  ])('filterEscalatingDefaultMode: in %s, %s is kept: %s', async (file, defaultMode, kept) => {
    const resolved = await resolveIn({ [file]: { permissions: { defaultMode, deny: ['A'] } } })
    expect(filterEscalatingDefaultMode(resolved).permissions).toEqual({ deny: ['A'], ...(kept && { defaultMode }) })
  })

  test('matchDeniedModels matches families, versions and cloud ids by whole words', async () => {
    const models = ['claude-opus-4-5[1m]', 'us.anthropic.claude-haiku-4-5-20251001-v1:0', 'claude-haiku-4-50', 'sonnet']
    expect(await matchDeniedModels(models, ['Opus', 'claude-haiku-4-5', ' '])).toEqual({
      denied: [true, true, false, false],
      warnings: [expect.stringContaining('names no model')],
    })
    expect(await matchDeniedModels(['opus'], undefined)).toEqual({ denied: [false], warnings: [] })
  })
})
