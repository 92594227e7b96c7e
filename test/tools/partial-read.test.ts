import { expect, test } from 'vitest'
import { edit, projectsOn, read, rows, write } from './suites/setting.js'

const project = projectsOn()

test('Write refuses to discard lines that were never shown, and says where to read on', async () => {
  const p = project({ a: rows(500) })
  const { texts } = await p.use([
    read('a', { limit: 5 }),
    write('a', 'short'),
    read('a', { offset: 100 }),
    write('a', 'short'),
    edit('a', 'row 1\n', ''),
    write('a', 'short'),
  ])
  const refusals = [6, 6, 1].map((offset) => expect.stringMatching(`only part .* offset ${offset},`))
  expect([texts[1], texts[3], texts[5]]).toEqual(refusals)
  expect(p.read('a')).toBe(rows(500).slice('row 1\n'.length))
})

test.each([
  ['windows in any order', rows(10), [{ offset: 6, limit: 5 }, { limit: 5 }], true],
  ['all, then a part', rows(10), [{}, { limit: 1 }], true],
  ['all but a last line that has no line end', `${rows(10)}last`, [{ limit: 10 }], false],
  ['a Read that was cut for size', rows(20_000), [{}], false],
  ['an offset past the end', rows(10), [{ offset: 50 }], false],
])('Write after %s', async (_, content, windows, isWritten) => {
  const p = project({ a: content })
  await p.use([...windows.map((window) => read('a', window)), write('a', 'new')])
  expect(p.read('a')).toBe(isWritten ? 'new' : content)
})

test('what was read of an older version does not count', async () => {
  const p = project({ a: rows(10) })
  const changeAndRead = () => read(p.write('a', rows(20)), { limit: 10 })
  const { failed } = await p.use([read('a'), changeAndRead, write('a', 'new')])
  expect(failed).toEqual([false, false, true])
})

test('a resumed session knows what was read in part', async () => {
  const cells = ['a', 'b'].map((id) => ({ id, cell_type: 'markdown', source: id }))
  const p = project({ part: rows(10), whole: rows(10), 'part.ipynb': { cells } })
  const { messages } = await p.use([[read('part', { limit: 5 }), read('whole'), read('part.ipynb', { limit: 1 })]])
  const names = ['part', 'whole', 'part.ipynb']
  await p.use([names.map((name) => write(name, 'new'))], { resume: messages[0].session_id })
  expect(names.map((name) => p.read(name) === 'new')).toEqual([false, true, false])
})
