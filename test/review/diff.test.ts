import { chmodSync, rmSync, utimesSync } from 'node:fs'
import { expect, test } from 'vitest'
import { checkout, finding, read, reports, repository, SOURCE } from './support.js'

test.each(['main', 'main...HEAD'])('--diff %s shows all that changed since the branches parted', async (ref) => {
  const p = repository()
  p.git('switch', 'main')
  p.write('later.js', 'ON_MAIN\n')
  p.commit()
  p.git('switch', 'work')
  rmSync(p.path('old.js'))
  p.commit()
  p.write('src/a.js', `${SOURCE}UNCOMMITTED\n`)
  utimesSync(p.path('same.js'), 1, 1)
  p.write('new ü.js', SOURCE)
  p.write('a\nb.js', SOURCE)
  p.write('review.sarif', '')

  const { model, report } = await p.reviewAsJson([reports(finding({ line: 4 }))], ['--diff', ref])
  const { text } = model.requests[0]
  for (const part of ['+4\tUNCOMMITTED', '-1\tDELETED', '"a\\nb.js" note="added">\n+1\tconst', '"new ü.js"'])
    expect(text).toContain(part)
  expect(text).not.toMatch(/ON_MAIN|same\.js|review\.sarif/)
  expect(report).toMatchObject({ complete: true, findings: [{ line: 4 }], files: { total: 4, read: 4 } })
})

test('paths, a folder below the top and deny rules narrow the diff', async () => {
  const p = repository({ 'src/lib/b.js': SOURCE, 'src/lib/.env': 'A=1\n' })
  for (const file of ['same.js', 'src/a.js', 'src/lib/.env']) p.write(file, 'LEFT_OUT\n')
  p.write('src/lib/b.js', 'SHOWN\n')
  const { model, report } = await p.reviewAsJson([reports()], ['--cwd', 'src', '--diff', 'main', 'lib'])
  expect(model.requests[0].text).toContain('<file path="lib/b.js" note="modified">')
  expect(model.requests[0].text).not.toContain('LEFT_OUT')
  expect(report.files).toMatchObject({ total: 1, denied: ['lib/.env'] })
})

test('no change is a complete review that asks no model', async () => {
  const { stdout, code, model } = await repository().review([], ['--diff', 'main'])
  expect([code, model.requests]).toEqual([0, []])
  expect(stdout).toContain('Nothing has changed')
})

test.each([
  ['its attributes', { '.gitattributes': '* -diff\n', 'src/a.js': 'eval(input)\n' }],
  ['a NUL', { 'src/a.js': Buffer.from('// A comment with \0 and \xff in it\neval(input)\n', 'latin1') }],
  ['UTF-16', { 'src/a.js': Buffer.from('\ufeffeval(input)\n', 'utf16le') }],
])('a file that git takes for binary, for %s, is shown all the same', async (_, files) => {
  const p = repository()
  for (const [name, content] of Object.entries(files)) p.write(name, content)
  p.commit()
  const { model, report } = await p.reviewAsJson([reports()], ['--diff', 'main'])
  expect(model.requests[0].text).toMatch(/\+\d\teval\(input\)/)
  expect(report).toMatchObject({ complete: true, files: { unread: [], skipped: [] } })
})

test("binary files and submodules are named as left out, and a submodule's git is not run", async () => {
  const p = repository({ 'sub/b.js': SOURCE })
  p.git('rm', '-r', '--cached', 'sub')
  p.git('init', 'sub')
  p.git('-C', 'sub', 'commit', '--allow-empty', '-m', 'One')
  p.commit()
  p.git('branch', '-f', 'main')
  p.git('-C', 'sub', 'commit', '--allow-empty', '-m', 'Two')
  p.write('logo.png', new Uint8Array([0x89, 0, 0xff]))
  p.commit()
  p.git('-C', 'sub', 'config', 'filter.x.clean', markerIn(p))
  p.git('-C', 'sub', 'add', 'b.js')
  p.write('sub/.gitattributes', '* filter=x\n')
  utimesSync(p.path('sub/b.js'), 1, 1)

  const { stdout, code, model } = await p.review([], ['--diff', 'main'])
  expect(stdout).toMatch(/No text has changed.*\nLeft out as not text: logo\.png, sub\n/)
  expect([code, model.requests, p.exists('../ran')]).toEqual([0, [], false])
})

test.each([[[]], [['src']]])(
  'a change that hides its files behind its own deny rules is incomplete: %j',
  async (paths) => {
    const p = repository()
    p.write('.claude/settings.json', { permissions: { deny: ['Read(src/evil.js)', 'Read(.claude/**)'] } })
    for (const file of ['src/a.js', 'src/evil.js']) p.write(file, 'CHANGED\n')
    p.commit()
    const { report, code } = await p.reviewAsJson([reports()], ['--diff', 'main', ...paths])
    expect([code, report.shortfalls]).toEqual([3, [expect.stringContaining('settings.json')]])
  },
)

test("an empty or relative entry of PATH does not find the project's git", async () => {
  const p = repository()
  markerIn(p, 'git')
  const { code } = await p.review([read(), reports()], ['--diff', 'main'], { PATH: `:.:${p.env.PATH}` })
  expect([code, p.exists('../ran')]).toEqual([0, false])
})

test.each([
  ['--output=written', 'knows no commit'],
  ['main; touch written', 'knows no commit'],
  ['', 'knows no commit'],
  ['^main', 'knows no commit'],
  ['work..main', 'one ref'],
])('the ref "%s" is only text', async (ref, cause) => {
  const p = repository()
  expect(await p.review([], [`--diff=${ref}`])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) })
  expect(p.git('status', '--porcelain')).toBe('')
})

test('a folder that is no repository, and a history that is not shared, each name their cause', async () => {
  expect((await checkout().review([], ['--diff', 'main'])).stderr).toContain('not a git repository')
  const p = repository()
  p.git('checkout', '--orphan', 'apart')
  p.git('commit', '-m', 'Another start')
  expect((await p.review([], ['--diff', 'main'])).stderr).toContain('--unshallow')
})

function markerIn(p, name = '../marker.sh') {
  chmodSync(p.write(name, `#!/bin/sh\ntouch '${p.path('../ran')}'\n`), 0o755)
  return p.path(name)
}

test.each([
  'core.fsmonitor',
  'diff.external',
  'diff.x.command',
  'diff.x.textconv',
  'filter.a=b.clean',
  'filter.a=b.process',
  'the hook post-index-change',
])('%s, which git diff would run, is not run', async (key) => {
  const p = repository({ '.gitattributes': '* diff=x filter=a=b\n' })
  p.write('src/a.js', SOURCE.replace('1', '9'))
  utimesSync(p.path('same.js'), 1, 1)
  if (key.startsWith('the hook')) markerIn(p, '.git/hooks/post-index-change')
  else p.git('config', key, markerIn(p))

  const { model } = await p.reviewAsJson([reports()], ['--diff', 'main'])
  expect(model.requests[0].text).toContain('+1\tconst a = 9')
  expect(p.exists('../ran')).toBe(false)

  try {
    p.git('diff', 'main')
  } catch {
    // The marker is not much of a filter.
  }
  expect(p.exists('../ran')).toBe(true)
})

test('a partial clone fetches nothing, and a work tree elsewhere is refused', async () => {
  const p = repository()
  p.git('config', 'remote.origin.url', p.home)
  p.git('config', 'remote.origin.promisor', 'true')
  p.git('config', 'remote.origin.uploadpack', markerIn(p))
  expect((await p.review([], ['--diff', '1'.repeat(40)])).code).toBe(2)
  expect(p.exists('../ran')).toBe(false)

  p.git('config', 'core.worktree', p.home)
  expect(await p.review([], ['--diff', 'main'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('work tree'),
  })
})
