import { execFileSync } from 'node:child_process'
import { appendFileSync, statSync, truncateSync } from 'node:fs'
import { calls } from 'agent-kernel/testing'
import { expect, test } from 'vitest'
import { isRunning, until } from '../support/index.js'
import { stressTest } from '../support/stress.js'
import { expectNoChildAfterSigkill, playApart } from './suites/apart.js'
import { bash, edit, glob, grep, projectsOn, read, rows, write } from './suites/setting.js'

const project = projectsOn()
const SLOW_MACHINE_MS = 300_000
const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern))

stressTest('a 2 GB file is read by windows, up to its last line', { timeout: SLOW_MACHINE_MS }, async () => {
  const p = project({ huge: 'first\n', 'huge.png': '', 'huge.pdf': '', 'huge.ipynb': '' })
  const names = ['huge', 'huge.png', 'huge.pdf', 'huge.ipynb']
  for (const name of names) truncateSync(p.path(name), 2 ** 31)
  appendFileSync(p.path('huge'), '\nlast')
  const replies = [
    ...names.map((name) => read(name)),
    read('huge', { limit: 1 }),
    edit('huge', 'first', 'x'),
    grep('first'),
    read('huge', { offset: 3 }),
  ]
  const { texts, hasNeighbourEnded } = await playApart(p, replies, { hasNeighbour: true })
  expect(texts).toEqual(
    matching(
      /offset and limit/,
      /smaller copy/,
      /Choose pages/,
      /2048 MB/,
      /^1\tfirst$/,
      /limit for an edit/,
      /No matches/,
      /^3\tlast$/,
    ),
  )
  expect([hasNeighbourEnded, statSync(p.path('huge')).size]).toEqual([true, 2 ** 31 + 5])
})

stressTest('a line of 100 MB is cut, searched and passed over', { timeout: SLOW_MACHINE_MS }, async () => {
  const p = project({ wide: Buffer.alloc(100 * 2 ** 20, 'x') })
  appendFileSync(p.path('wide'), 'needle\nnext')
  const lines = (pattern, more?) => grep(pattern, { output_mode: 'content', ...more })
  const replies = [read('wide', { limit: 1 }), read('wide', { offset: 2 }), lines('needle'), lines('next', { '-B': 1 })]
  const { texts } = await playApart(p, [...replies, lines('needle\\nnext', { multiline: true })])
  const excerpt = /^wide:1:\[...\] x+needle/
  expect(texts).toEqual(matching(/^1\tx+$/, /^2\tnext$/, excerpt, /^wide-1-x+ \[...\]\nwide:2:next$/, excerpt))
})

stressTest('the biggest file that may be edited fits in memory, and repetition does not slow the search', async () => {
  const p = project({ rows: rows(1_400_000), same: 'a'.repeat(16_000_000) })
  const nearMiss = `${'a'.repeat(50_000)}b${'a'.repeat(50_000)}`
  const replies = [[read('rows', { limit: 1 }), read('same', { limit: 1 })], edit('same', nearMiss, 'x')]
  const { texts } = await playApart(p, [...replies, edit('rows', 'row 700000\n', '')])
  expect(texts.slice(2)).toEqual(matching(/is not in/, /^Edited/))
})

test('no tool waits for a named pipe or reads a device', async () => {
  const p = project()
  execFileSync('mkfifo', ['pipe', 'pipe.png', 'pipe.ipynb'], { cwd: p.cwd })
  const refused = [
    ...['pipe', 'pipe.png', '/dev/zero'].map((path) => read(path)),
    write('pipe', 'x'),
    edit('pipe', 'a', 'b'),
    calls('NotebookEdit', { notebook_path: 'pipe.ipynb', new_source: '', cell_id: 'a' }),
    grep('x', { path: 'pipe' }),
  ]
  const { texts } = await playApart(p, [...refused, grep('x'), bash('cat pipe', { timeout: 200 })])
  expect(texts).toEqual(matching(...refused.map(() => /not a regular file/), /No matches/, /Stopped after 200 ms/))
})

stressTest('a command that prints for ever is stopped', { timeout: SLOW_MACHINE_MS }, async () => {
  const replies = [bash('yes &'), bash('yes >&117; true', { timeout: 500 }), bash('yes')]
  const { texts, hasNeighbourEnded } = await playApart(project(), replies, { hasNeighbour: true })
  expect([texts[2], hasNeighbourEnded]).toEqual([expect.stringMatching(/^Stopped after printing 100 MB/), true])
})

test('a pathological pattern gets an answer or an error, and never a false "No matches"', async () => {
  const p = project({ ['a'.repeat(200)]: `${'a'.repeat(5000)}!\n` })
  const expected = [
    [grep('^(a+)+$'), /No matches/],
    [grep('^(?=a)(a+)+(b|$)|!'), /too much backtracking/],
    [grep('((a{1000}){1000}){1000}'), /search failed/],
    [grep(`${'('.repeat(20_000)}a${')'.repeat(20_000)}`), /search failed/],
    [grep('a'.repeat(140_000)), /too long/],
    [grep('', { output_mode: 'content', '-o': true }), /./],
    [glob(`${'*a'.repeat(60)}b`), /No files match/],
    [glob('{a,b}'.repeat(200)), /^a{200}$/],
    [glob(`${'**/'.repeat(2000)}b`), /No files match/],
    [bash(`false ${'1'.repeat(120_000)}`), /Exit code 1/],
  ]
  const { texts } = await playApart(
    p,
    expected.map(([call]) => call),
  )
  expect(texts).toEqual(matching(...expected.map(([, answer]) => answer)))
})

stressTest(
  '500 commands at once queue for 1,024 descriptors, and all succeed',
  { timeout: SLOW_MACHINE_MS },
  async () => {
    const { results } = await playApart(project(), [bash('sleep 0.2; echo ran')], { copies: 500 })
    expect(results).toEqual(Array(500).fill([{ text: 'ran', isError: false }]))
  },
)

test('one query cannot fill the process with commands that last, and leaves room for the next', async () => {
  const p = project()
  const inBackground = bash('sleep 600', { run_in_background: true })
  let neighbour
  const { texts, model } = await p.use([
    [...Array(31).fill(inBackground), bash('sleep 600 &')],
    [inBackground, bash('sleep 600 & echo $! >pid')],
    async () => {
      await until(() => !isRunning(Number(p.read('pid'))))
      neighbour = await p.use([inBackground])
      return bash('true')
    },
  ])
  expect([texts[32], neighbour.failed]).toEqual([expect.stringContaining('Stop one first'), [false]])
  expect(model.requests.at(-1).text).toContain('left running was ended')
})

test.each([
  ['the local host', {}],
  ['a command host', { prefix: ['env'] }],
])("no child on %s survives the caller's SIGKILL", (_, more) => expectNoChildAfterSigkill(project(), more))
