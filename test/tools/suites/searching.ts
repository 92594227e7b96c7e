import { execFileSync } from 'node:child_process'
import { symlinkSync, utimesSync } from 'node:fs'
import { expect, test } from 'vitest'
import { glob, grep, rows } from './setting.js'

const lines = (pattern, more?) => grep(pattern, { output_mode: 'content', ...more })
const filled = (names, content) => Object.fromEntries(names.map((name) => [name, content]))
const namesIn = (outputs) => outputs.map(({ filenames }) => filenames?.toSorted())

export function searchingTests(project) {
  test('Glob matches at any depth without a slash, and from the start with one', async () => {
    const p = project(filled(['a.ts', 'src/b.ts', 'src/c.js', 'src/deep/d.ts', '.config/e.ts', '.git/f.ts'], ''))
    const expected = [
      [glob('*.ts'), ['.config/e.ts', 'a.ts', 'src/b.ts', 'src/deep/d.ts']],
      [glob('./*'), ['a.ts']],
      [glob('*/*.{ts,js}'), ['.config/e.ts', 'src/b.ts', 'src/c.js']],
      [glob('**/*.ts', { path: 'src' }), ['src/b.ts', 'src/deep/d.ts']],
      [glob(p.path('src/*.js')), ['src/c.js']],
      [glob('../a.ts', { path: 'src' }), ['a.ts']],
      [glob('src/deep/'), ['src/deep/d.ts']],
      [glob('.git/*'), ['.git/f.ts']],
      [glob('absent/*.ts'), []],
      [glob('*', { path: 'absent' }), undefined],
      [glob('{a'), undefined],
    ]
    const { outputs } = await p.use(expected.map(([call]) => call))
    expect(namesIn(outputs)).toEqual(expected.map(([, names]) => names))
  })

  test('a pattern that leads out of the working directories needs permission, as a path would', async () => {
    const p = project({ '~/secret.txt': '' })
    symlinkSync(p.home, p.path('link'))
    const { failed } = await p.use([glob('../home/*'), glob(`${p.home}/*`), glob('link/*')], { allowedTools: [] })
    expect(failed).toEqual([true, true, true])
  })

  test('Glob lists the oldest first and Grep the newest, and a long list is cut', async () => {
    const many = Array.from({ length: 600 }, (_, index) => `many/${index}.md`)
    const p = project({ ...filled(['a.txt', 'b.txt', 'c.txt'], 'x'), ...filled(many, '') })
    for (const [index, name] of ['b.txt', 'c.txt', 'a.txt'].entries())
      utimesSync(p.path(name), 1000 + index, 1000 + index)
    const { texts, outputs } = await p.use([glob('*.txt'), grep('x'), glob('*.md')])
    expect(texts.slice(0, 2)).toEqual(['b.txt\nc.txt\na.txt', 'a.txt\nc.txt\nb.txt'])
    expect(outputs[2]).toMatchObject({ numFiles: 500, totalMatches: 600, truncated: true })
  })

  test('Glob puts ignored files last, however old and many, and lists links without following them', async () => {
    const ignored = Array.from({ length: 510 }, (_, index) => `deps/${index}.js`)
    const p = project({
      ...filled([...ignored, 'src/[id].js', 'a.log', '~/out/b.js'], ''),
      '.gitignore': 'deps\r\n*.log',
    })
    utimesSync(p.path('src/[id].js'), 4e9, 4e9)
    for (const link of ['deps/link.js', 'src/link.js', 'src/denied.js']) symlinkSync('../a.log', p.path(link))
    symlinkSync(p.path('~/out'), p.path('out'))
    const searches = [glob('**/*.js'), glob('{\\[id\\].js,*.log}'), glob('link.js'), glob('./*'), glob('b.js')]
    const { outputs } = await p.use(searches, { disallowedTools: ['Read(./src/denied.js)'] })
    expect(outputs[0].totalMatches).toBe(513)
    expect(outputs[0].filenames.slice(0, 2)).toEqual(['src/[id].js', 'src/link.js'])
    expect(outputs.slice(1).map(({ filenames }) => filenames)).toEqual([
      ['src/[id].js', 'a.log'],
      ['src/link.js', 'deps/link.js'],
      ['.gitignore', 'out', 'a.log'],
      [],
    ])
  })

  test('Grep takes a list of globs, and still finds names with commas and spaces', async () => {
    const p = project(filled(['a.ts', 'a.test.ts', 'b.js', 'c,d.md', 'my notes.md'], 'needle'))
    const expected = [
      ['*.ts,*.js', ['a.test.ts', 'a.ts', 'b.js']],
      ['*.test.* *.js', ['a.test.ts', 'b.js']],
      ['!*.test.ts, *.{ts,js},', ['a.ts', 'b.js']],
      ['c,d.md', ['c,d.md']],
      ['my *.md,./b.js', ['b.js', 'my notes.md']],
    ]
    const { outputs } = await p.use(expected.map(([glob]) => grep('needle', { glob })))
    expect(namesIn(outputs)).toEqual(expected.map(([, names]) => names))
  })

  test('Grep gives lines, context, counts and pages', async () => {
    const p = project({ 'a.txt': `${rows(8)}--force\n`, 'b.txt': '\ufeffROW 2\r\nend\r\n' })
    const expected = [
      [lines('^row 2$', { '-i': true }), 'a.txt:2:row 2\nb.txt:1:ROW 2'],
      [lines('row [27]', { path: 'a.txt', '-C': 1 }), '1-row 1\n2:row 2\n3-row 3\n--\n6-row 6\n7:row 7\n8-row 8'],
      [lines('row 4', { '-B': 1, '-n': false }), 'a.txt-row 3\na.txt:row 4'],
      [lines('row 2.row 3', { multiline: true }), 'a.txt:2:row 2\na.txt:3:row 3'],
      [lines('w 5', { '-o': true }), 'a.txt:5:w 5'],
      [lines('--force'), 'a.txt:9:--force'],
      [lines('row (?=8)'), 'a.txt:8:row 8'],
      [lines('row', { head_limit: 2, offset: 3 }), 'a.txt:4:row 4\na.txt:5:row 5'],
      [grep('(?i)row', { output_mode: 'count' }), 'a.txt:8\nb.txt:1'],
    ]
    const { outputs, texts } = await p.use(expected.map(([call]) => call))
    expect(outputs.map(({ content }) => content)).toEqual(expected.map(([, content]) => content))
    expect([texts[7], outputs[8].numMatches]).toEqual([expect.stringContaining('offset 5'), 9])
  })

  test('Grep skips ignored and binary files, narrows by glob or type, and refuses what it cannot run', async () => {
    const names = ['a.py', 'src/b.ts', '.hidden/c.py', 'dist/d.ts', '.git/e.py']
    const p = project({ ...filled(names, 'needle\n'), '.gitignore': 'dist/\n', blob: '\0needle' })
    execFileSync('mkfifo', [p.path('pipe')])
    const narrowed = [{}, { glob: 'src/*.{ts,js}' }, { glob: '!*.py' }, { type: 'py' }]
    const refused = [grep('('), grep('x', { type: 'nope' }), grep('x', { path: 'absent' }), grep('x', { path: 'pipe' })]
    const { outputs, failed } = await p.use([...narrowed.map((more) => grep('needle', more)), ...refused])
    expect(namesIn(outputs.slice(0, 4))).toEqual([
      ['.hidden/c.py', 'a.py', 'src/b.ts'],
      ['src/b.ts'],
      ['src/b.ts'],
      ['.hidden/c.py', 'a.py'],
    ])
    expect(failed.slice(4)).toEqual([true, true, true, true])
    expect(outputs.slice(5, 7)).toEqual([
      expect.stringContaining('use glob'),
      expect.stringContaining('Leave path out'),
    ])
  })

  test('Grep shows the surroundings of a match in a very long line', async () => {
    const p = project({
      'min.js': `first\n${'f(é);'.repeat(40_000)}port=7431;${'g();'.repeat(40_000)}\nport=1${'x'.repeat(900)}`,
    })
    const { texts } = await p.use([lines('port')])
    expect(texts[0]).toMatch(
      /^min.js:2:\[...\] .{100,200}port=7431;.{200,400} \[...\]\nmin.js:3:port=1x{400,500} \[...\]$/,
    )
  })

  test('odd names are data, and a file that turns out to be binary does not garble the next', async () => {
    const names = ['-x', 'a:1:b', 'line\nbreak', '合同 [1].txt', '$(touch ran)']
    const late = `needle\n${'text\n'.repeat(50_000)}\0`
    const p = project({ ...filled(names, 'needle\n'), ...filled(['0.dat', 'm.dat', 'z.dat'], late) })
    const { outputs } = await p.use([glob('!*.dat'), lines('needle'), lines('needle', { path: '-x' })])
    expect(outputs[0].filenames.toSorted()).toEqual(names.toSorted())
    const all = [...names, '0.dat', 'm.dat', 'z.dat'].sort()
    expect(outputs[1].content).toBe(all.map((name) => `${name}:1:needle`).join('\n'))
    expect(outputs[2].content).toBe('1:needle')
  })

  test('what a Read rule denies is left out, through a link too', async () => {
    const p = project({ 'conf/.env': 'KEY=hidden', 'conf/a.txt': 'KEY=shown' })
    symlinkSync('conf', p.path('link'))
    const searches = [
      lines('KEY'),
      lines('KEY', { path: 'link' }),
      grep('KEY', { output_mode: 'count' }),
      glob('link/*'),
    ]
    const { texts } = await p.use(searches, { disallowedTools: ['Read(./conf/.env)'] })
    expect(texts).toEqual(['conf/a.txt:1:KEY=shown', 'link/a.txt:1:KEY=shown', 'conf/a.txt:1', 'link/a.txt'])
  })
}
