// Links that another process changes between a call's check and its use.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, renameSync, symlinkSync } from 'node:fs'
import { calls } from 'agent-kernel/testing'
import { expect, onTestFinished, test } from 'vitest'
import { project } from '../support/index.js'

const SECRET = 'a secret'
const FILES = { 'open/a': 'a text', '../outside/a': SECRET }

const CALLS = {
  Read: (file_path) => calls('Read', { file_path }),
  Write: (file_path) => calls('Write', { file_path, content: 'new' }),
  Grep: (path) => calls('Grep', { path, pattern: 'a ', output_mode: 'content' }),
}

/** Approves one call, but only after `change`. */
async function playWithChange(p, tool, path, change) {
  function canUseTool() {
    change()
    return { behavior: 'allow' }
  }
  const { results } = await p.play([CALLS[tool](path)], { settings: { permissions: { ask: [tool] } }, canUseTool })
  return results[0]
}

function replaceWithLink(p, name, target) {
  renameSync(p.path(name), p.path(`${name}.old`))
  symlinkSync(target, p.path(name))
}

function expectUntouched(p) {
  expect([readdirSync(p.path('../outside')), p.read('../outside/a')]).toEqual([['a'], SECRET])
}

test.each([
  ['Read', 'link/a', 'a text'],
  ['Grep', 'link', 'link/a:1:a text'],
  ['Grep', 'link/a', '1:a text'],
  ['Write', 'link/b', 'Created'],
])('%s of %s uses what was judged when a link changes during the question', async (tool, path, expected) => {
  const p = project(FILES)
  symlinkSync('open', p.path('link'))
  const result = await playWithChange(p, tool, path, () => replaceWithLink(p, 'link', '../outside'))
  expect(result.text).toContain(expected)
  expectUntouched(p)
})

test.runIf(process.platform === 'linux').each([
  ['Read', 'open/a', 'open', '../outside'],
  ['Read', 'open/a', 'open/a', '../../outside/a'],
  ['Write', 'open/b', 'open', '../outside'],
  ['Write', 'open/deep/er/b', 'open', '../outside'],
])('%s of %s is refused when %s has become a link', async (tool, path, name, target) => {
  const p = project(FILES)
  const result = await playWithChange(p, tool, path, () => replaceWithLink(p, name, target))
  expect(result).toMatchObject({ isError: true, text: expect.stringContaining('became a link') })
  expectUntouched(p)
})

test.runIf(process.platform === 'linux').each([
  ['Read', 'open/a'],
  ['Write', 'open/b'],
])('%s of %s takes a folder that differs in letter case for another', async (tool, path) => {
  const p = project({ ...FILES, '../PROJECT/open/a': SECRET })
  const result = await playWithChange(p, tool, path, () => replaceWithLink(p, 'open', '../PROJECT/open'))
  expect(result).toMatchObject({ isError: true, text: expect.stringContaining('became a link') })
  expect(readdirSync(p.path('../PROJECT/open'))).toEqual(['a'])
})

test('a new file is not made through a link that appears in its place', async () => {
  const p = project(FILES)
  const plant = () => symlinkSync('../outside/b', p.path('b'))
  expect(await playWithChange(p, 'Write', 'b', plant)).toMatchObject({ isError: true })
  expectUntouched(p)
})

test.runIf(process.platform === 'linux')(
  'no read or write escapes a folder that keeps turning into a link',
  async () => {
    const p = project(FILES)
    symlinkSync('../outside', p.path('link'))
    // A write makes the folder anew if it comes while the name is free.
    const swap = `const fs = require('node:fs'); console.log('ready')
    const move = (from, to) => { try { fs.renameSync(from, to) } catch { try { fs.renameSync(to, 'made' + n++) } catch {}; move(from, to) } }
    let n = 0
    for (;;) for (const name of ['link', 'open']) { move(name, 'x'); for (let i = 0; i < 1e5; i++); fs.renameSync('x', name) }`
    const child = spawn(process.execPath, ['-e', swap], { cwd: p.cwd })
    const closed = once(child, 'close')
    onTestFinished(() => child.kill())
    await once(child.stdout, 'data')
    const script = Array.from({ length: 100 }, (_, index) => [CALLS.Read('x/a'), CALLS.Write(`x/new${index}`)]).flat()
    const { results } = await p.play(script, { permissionMode: 'acceptEdits' })
    expect(child.kill()).toBe(true)
    await closed
    expect(results.filter(({ text }) => text.includes(SECRET))).toEqual([])
    expectUntouched(p)
  },
)
