import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { calls, says } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { bash, configured, markdown, marksIn } from '../support/project-files.js'

const deny = ['Bash(touch banned)', 'Read(./packages/api/a)', 'Read(/packages/api/b)', 'Read(*.pem)']
const FILES = {
  '.git/HEAD': '',
  '.claude/settings.json': { permissions: { deny, allow: ['Write'] } },
  'packages/.claude/settings.local.json': { permissions: { ask: ['Read(api/c)'] } },
  'key.pem': 'x',
  ...Object.fromEntries([...'abcd'].map((name) => [`packages/api/${name}`, 'x'])),
}
const read = (file_path) => calls('Read', { file_path })

test.for([true, false])('the deny and ask rules above a package hold, with trustProject %s', async (trustProject) => {
  const p = configured(FILES)
  const refused = [bash('touch banned'), ...['a', 'b', 'c', '../../key.pem'].map(read)]
  const write = calls('Write', { file_path: 'e', content: '' })
  const options = { cwd: p.path('packages/api'), allowedTools: ['Bash', 'Read'], trustProject }
  const { failed } = await p.play([...refused, write, read('d')], options)
  expect(failed).toEqual([true, true, true, true, true, true, false])
})

test('a worktree inside the repository has only its own', async () => {
  const p = configured({ ...FILES, 'trees/fix/.git': 'gitdir: ../../.git/worktrees/fix', 'trees/fix/src/a': '' })
  const { failed } = await p.play([bash('touch banned')], { cwd: p.path('trees/fix/src'), allowedTools: ['Bash'] })
  expect(failed).toEqual([false])
})

const ROOT = {
  '.git/HEAD': '',
  'CLAUDE.md': 'MARK_root @docs/shared.md',
  'docs/shared.md': 'MARK_import',
  'docs/other.md': 'MARK_other',
  '.claude/CLAUDE.md': 'MARK_tucked',
  '.claude/rules/all.md': 'MARK_rule',
  '.claude/rules/api.md': markdown({ paths: 'packages/api/*.ts' }, 'MARK_scoped'),
  'CLAUDE.local.md': 'MARK_local',
  'packages/api/CLAUDE.md': 'MARK_own @../../docs/other.md',
  'packages/api/a.ts': '',
}

test("a package gets the root's instructions before its own, and its rules by paths from the root", async () => {
  const p = configured(ROOT)
  const { model } = await p.run([read('a.ts'), says('done')], { cwd: p.path('packages/api') })
  const atStart = ['root', 'import', 'tucked', 'rule', 'local', 'own', 'other']
  expect(model.requests.map(marksIn)).toEqual([atStart, [...atStart, 'scoped']])
  expect(p.warnings()).toBe('')
})

test('an untrusted package imports nothing from outside itself', async () => {
  const p = configured(ROOT)
  const { marks } = await p.start({ cwd: p.path('packages/api'), trustProject: false })
  expect(marks).toEqual(['root', 'import', 'tucked', 'rule', 'local', 'own'])
  expect(p.warnings()).toContain('leads outside')
})

test("a worktree in its main checkout lacks that checkout's instructions, and a submodule has them", async () => {
  const p = configured({
    ...ROOT,
    'tree/.git': 'gitdir: ../.git/worktrees/tree\n',
    'tree/CLAUDE.md': 'MARK_tree',
    'module/.git': 'gitdir: ../.git/modules/module\n',
  })
  expect((await p.start({ cwd: p.path('tree') })).marks).toEqual(['tree'])
  expect((await p.start({ cwd: p.path('module') })).marks).toEqual(['root'])
})

test("the nearest command wins, and the root's servers start in the root unless it has turned them off", async () => {
  const server = (name) => ({ command: 'touch', args: [name] })
  const p = configured({
    '.git/HEAD': '',
    '.claude/commands/both.md': 'MARK_root',
    '.claude/agents/a.md': markdown({ name: 'checker', description: 'Checks' }, 'Check.'),
    '.claude/settings.local.json': { disabledMcpjsonServers: ['off'] },
    '.mcp.json': { mcpServers: { on: server('on'), off: server('off') } },
    'api/.claude/commands/both.md': 'MARK_own',
  })
  const { marks, init } = await p.start({ cwd: p.path('api') }, '/both')
  expect([new Set(marks), init.agents.includes('checker')]).toEqual([new Set(['own']), true])
  expect(['on', 'off'].map(p.exists)).toEqual([true, false])
})

test("the user's servers start by source, and a project's are found by its repository's root", async () => {
  const server = { command: 'true' }
  const p = configured({ '.git/HEAD': '', 'api/.mcp.json': { mcpServers: { b: server, c: server } } })
  const project = { mcpServers: { c: server }, disabledMcpServers: ['off'] }
  const state = { mcpServers: { a: server, b: server, off: server }, projects: { [p.path('.')]: project } }
  writeFileSync(join(p.env.CLAUDE_CONFIG_DIR ?? p.env.HOME, '.claude.json'), JSON.stringify(state))
  async function listServers(options) {
    const { init } = await p.start({ cwd: p.path('api'), ...options })
    return init.mcp_servers.map(({ name, source }) => `${name} ${source}`)
  }
  expect(await listServers({})).toEqual(['a user', 'b project', 'c local'])
  expect(await listServers({ settingSources: ['project'] })).toEqual(['b project', 'c project'])
  expect(await listServers({ strictMcpConfig: true })).toEqual([])
})
