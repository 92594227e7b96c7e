import { calls } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { bash, configured } from '../support/project-files.js'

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
