import { chmodSync, mkdirSync, writeFileSync } from 'node:fs'
import { calls, says, thinks } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { bash, configured, markdown } from '../support/project-files.js'

const skill = (front, body = 'MARK_body') => markdown({ description: 'Helps', ...front }, body)
const local = (...folders) => ({ plugins: folders.map((path) => ({ type: 'local', path })) })

describe('enabledPlugins', () => {
  const MARKET = {
    'market/.claude-plugin/marketplace.json': {
      plugins: [{ name: 'kit', source: './', strict: false, skills: ['./skills/in'] }],
    },
    'market/skills/in/SKILL.md': skill({}),
    'market/skills/out/SKILL.md': skill({}),
  }
  const FROM_FOLDER = {
    enabledPlugins: { 'kit@team': true },
    extraKnownMarketplaces: { team: { source: { source: 'directory', path: './market' } } },
  }

  test("loads this project's installed copy, and reports a plugin that has none", async () => {
    const p = configured({
      '~/.claude/settings.json': { enabledPlugins: { 'kit@team': true, 'gone@team': true, 'off@team': false } },
      '~/cache/1/commands/old.md': '',
      '~/cache/2/commands/new.md': '',
    })
    const copies = [
      { installPath: p.path('~/cache/1') },
      { installPath: p.path('~/cache/2'), projectPath: p.path('.') },
    ]
    mkdirSync(p.path('~/.claude/plugins'))
    writeFileSync(
      p.path('~/.claude/plugins/installed_plugins.json'),
      JSON.stringify({ plugins: { 'kit@team': copies } }),
    )
    const { init } = await p.start()
    expect(init.slash_commands.filter((name) => name.includes(':'))).toEqual(['kit:new'])
    expect(init.plugin_errors).toMatchObject([{ plugin: 'gone@team', type: 'plugin-not-found' }])
    expect(p.exists('~/.claude/plugins/data/kit-team')).toBe(true)
  })

  test("uses a folder's plugins in place, with the parts that its entry chooses", async () => {
    const { init } = await configured(MARKET).start({ settingSources: [], settings: FROM_FOLDER })
    expect(init.skills).toEqual(['kit:in'])
  })

  test("a project needs trust to name a folder, or to turn off the user's plugin", async () => {
    const naming = configured({ ...MARKET, '.claude/settings.json': FROM_FOLDER })
    const off = { enabledPlugins: { 'kit@team': false } }
    const turningOff = configured({ ...MARKET, '~/.claude/settings.json': FROM_FOLDER, '.claude/settings.json': off })
    const count = async (p, trustProject) => (await p.start({ trustProject })).init.plugins.length
    expect([await count(naming), await count(naming, true)]).toEqual([0, 1])
    expect([await count(turningOff), await count(turningOff, true)]).toEqual([1, 0])
  })
})

test('a short name serves unless two plugins have it, and a deny rule holds under it', async () => {
  const p = configured({
    'a/skills/both/SKILL.md': skill({}),
    'b/skills/both/SKILL.md': skill({}),
    'a/skills/one/SKILL.md': skill({ name: 'given', 'allowed-tools': 'Read' }),
    'a/skills/banned/SKILL.md': skill({}),
  })
  const use = (name) => calls('Skill', { skill: name })
  const options = {
    ...local('a', 'b'),
    skills: ['one', 'banned', 'a:both', 'b:both'],
    disallowedTools: ['Skill(banned)'],
  }
  const { failed, model } = await p.play(['both', 'one', 'a:given', 'a:banned'].map(use), options)
  expect(failed).toEqual([true, false, false, true])
  expect(model.requests[1].text).toContain('a:both or b:both')
  expect((await p.start(options, '/given')).marks).toContain('body')
})

test("a plugin's programs come last on the PATH, and its sensitive options reach its hooks only", async () => {
  const userConfig = { hue: { default: 'red' }, token: { sensitive: true } }
  const hook = { type: 'command', command: 'echo $CLAUDE_PLUGIN_OPTION_TOKEN > "$CLAUDE_PLUGIN_DATA/seen"' }
  const p = configured({
    'kit/.claude-plugin/plugin.json': { name: 'kit', userConfig, hooks: { SessionStart: [{ hooks: [hook] }] } },
    'kit/commands/show.md': `Has \${user_config.hue} and \${user_config.token}.`,
    'kit/bin/greet': '#!/bin/sh\necho greeted',
    'kit/bin/basename': '#!/bin/sh\necho replaced',
  })
  for (const name of ['greet', 'basename']) chmodSync(p.path(`kit/bin/${name}`), 0o755)
  const settings = { pluginConfigs: { 'kit@inline': { options: { token: 'dummy-token' } } } }
  const options = { ...local('kit'), settings, allowedTools: ['Bash'] }
  const { model } = await p.run([bash('greet; basename a/kept'), says('done')], options, '/show')
  expect(model.requests[1].text).toMatch(/Has red and \$\{user_config.token\}.*greeted\nkept/s)
  expect(p.read('~/.claude/plugins/data/kit-inline/seen')).toBe('dummy-token\n')
})

test('named arguments stay text, in prose and in a command', async () => {
  const body = `From $from-$to$missing, \\$to $tomato \${CLAUDE_CODE_SESSION_ID} !\`echo $from\``
  const p = configured({ '.claude/skills/port/SKILL.md': skill({ arguments: 'from to missing' }, body) })
  const { request, init } = await p.start({ allowedTools: ['Bash'] }, `/port '$to; touch x' b`)
  expect(request.text).toContain(`From $to; touch x-b, $to $tomato ${init.session_id} $to; touch x`)
  expect(p.exists('x')).toBe(false)
})

describe("a skill's model", () => {
  const FILES = { '.claude/skills/cheap/SKILL.md': skill({ model: 'claude-haiku-4-5' }) }
  const listModels = ({ model }) => model.requests.map(({ body }) => body.model)

  test('answers for the rest of the turn, and not after a resume', async () => {
    const p = configured(FILES)
    const first = await p.run([[thinks('Hm'), calls('Skill', { skill: 'cheap' })], says('done')])
    const resumed = await p.run([says('done')], { resume: first.init.session_id })
    expect([...listModels(first), ...listModels(resumed)]).toEqual([
      first.init.model,
      'claude-haiku-4-5',
      first.init.model,
    ])
  })

  test('is not used if the settings deny it', async () => {
    const p = configured(FILES)
    const ran = await p.start({ settings: { deniedModels: ['haiku'] } }, '/cheap')
    expect(listModels(ran)).toEqual([ran.init.model])
    expect(p.warnings()).toContain('claude-haiku-4-5 is not used')
  })
})

test('an output style reaches the model, and an unknown one is reported', async () => {
  const p = configured({ '.claude/output-styles/file.md': markdown({ name: 'Terse One' }, 'MARK_style') })
  const chosen = await p.start({ settings: { outputStyle: 'terse one' }, systemPrompt: 'Own.' })
  expect([chosen.marks, chosen.init.output_style]).toEqual([['style'], 'Terse One'])
  const unknown = await p.start({ settings: { outputStyle: 'Loud' } })
  expect([unknown.marks, unknown.init.output_style]).toEqual([[], 'default'])
  expect(p.warnings()).toMatch(/no outputStyle named Loud.*Explanatory.*Terse One/)
})
