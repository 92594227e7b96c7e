import { says } from 'agent-kernel/testing'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { makeGroups } from '../../src/review/groups.js'
import { until } from '../support/index.js'
import { always, checkout, finding, read, reports, repository, SOURCE } from './support.js'

const many = (count, text = SOURCE) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`src/f${100 + index}.js`, `// _${index}_\n${text}`]))
const findsOneInEach = (_, files) => reports(...files.map((file) => finding({ file })))

test('every file of a large project is sent once, in groups that run together and share their prefix', async () => {
  const p = checkout(many(301))
  let waiting = 0
  const { report, model } = await p.reviewAsJson(
    always(async (request, files) => {
      // The first runs alone, to fill the cache.
      if (++waiting > 1) await until(() => waiting > 3)
      return findsOneInEach(request, files)
    }),
  )
  const sent = model.requests.flatMap(({ text }) => text.match(/_\d+_/g))
  expect([sent.length, new Set(sent).size, report.findings.length]).toEqual([301, 301, 301])
  expect(new Set(model.requests.map(({ body }) => JSON.stringify([body.system, body.tools]))).size).toBe(1)
  expect(report).toMatchObject({ complete: true, turns: model.requests.length, files: { total: 301, read: 301 } })

  const log = p.linesOf(report.auditLog)
  expect(new Set(log.map(({ sessionId }) => sessionId))).toEqual(new Set([report.sessionId]))
  expect(new Set(log.map(({ agent }) => agent)).size).toBe(model.requests.length)
})

test('a group that fails costs only its own files, which the report names', async () => {
  const replies = always((request, files) =>
    files.includes('src/f130.js') ? { status: 400 } : findsOneInEach(request, files),
  )
  const { stdout, code } = await checkout(many(60)).review(replies)
  expect(code).toBe(3)
  expect(stdout).toMatch(
    /INCOMPLETE REVIEW, with 36 findings.*Not reviewed: src\/f124\.js, .*src\/f147\.js\nRead 36 of 60/s,
  )
})

test('a file that a search or a Read has shown, and no answer has covered, is unread', async () => {
  const replies = always(({ toolResults }, files) => {
    if (files.includes('src/f129.js')) return says('Nothing.')
    return toolResults.length > 0 ? reports() : read('src/f129.js')
  })
  const { report } = await checkout(many(30)).reviewAsJson(replies)
  expect(report).toMatchObject({ complete: false, files: { read: 24 } })
  expect(report.files.unread).toContainEqual({ file: 'src/f129.js', reason: expect.stringContaining('Nothing.') })
})

test.each([
  ['a project', []],
  ['a change', ['--diff', 'main']],
])('in %s, a long file is read only if all of its parts are', async (_, args) => {
  const p = repository()
  p.write('src/long.js', `${'const line = 1\n'.repeat(9000)}THE_END\n`)
  const { report } = await p.reviewAsJson(
    always(({ text }) => (text.includes('9001\tTHE_END') ? { status: 400 } : reports())),
    args,
  )
  expect(report).toMatchObject({ complete: false, files: { unread: [{ file: 'src/long.js' }] } })
})

test('at the budget no group starts, the riskiest have gone first, and nothing found is lost', async () => {
  const filler = 'const line = 1\n'.repeat(2500)
  const p = checkout({ ...many(9, filler), 'README.md': filler, 'src/zone/login.js': `eval(req.body)\n${filler}` })
  const { report, code, model } = await p.reviewAsJson(always(findsOneInEach), ['--max-budget-usd', '0.2'])

  expect(model.requests[0].text).toContain('src/zone/login.js')
  expect([code, report.shortfalls]).toEqual([3, [expect.stringContaining('budget of $0.2')]])
  expect(report.costUsd).toBeLessThanOrEqual(0.2)
  expect(report.findings).toHaveLength(model.requests.length)
  expect(report.files.unread).toHaveLength(11 - model.requests.length)
  expect(report.files.unread.map(({ file }) => file)).toContain('README.md')
})

test('agents that each write all that they may stay within the one budget', async () => {
  const greedy = always(({ body }) => ({ content: read('src/f100.js'), usage: { output_tokens: body.max_tokens } }))
  const { report, code } = await checkout(many(200)).reviewAsJson(greedy, ['--max-budget-usd', '3'])
  expect([code, report.files.read]).toEqual([3, 0])
  expect(report.costUsd).toBeGreaterThan(2.5)
  expect(report.costUsd).toBeLessThanOrEqual(3)
})

test.each([
  ['a wrong key', { status: 401 }, 1],
  ['requests that keep failing', { status: 400 }, 3],
])('after %s no more is started', async (_, failure, count) => {
  const { report, model } = await checkout(many(200)).reviewAsJson(
    always(() => failure),
    ['--no-subagents'],
  )
  expect([model.requests.length, report.files.unread.length]).toEqual([count, 200])
})

test('--no-subagents runs one group at a time', async () => {
  let [running, most] = [0, 0]
  const replies = always(({ toolResults }) => {
    if (toolResults.length > 0) running--
    else most = Math.max(most, ++running)
    return toolResults.length > 0 ? reports() : read('src/f100.js')
  })
  const { code } = await checkout(many(100)).review(replies, ['--no-subagents'])
  expect([code, most]).toEqual([0, 1])
})

test('the groups hold every character of every file once, and none is over its size', () => {
  const holds = (contents, maxChars) => {
    const files = contents.map((lines, index) => ({ path: `d${index % 3}/f${index}.js`, lines }))
    const groups = makeGroups(files, maxChars)
    for (const { parts } of groups) expect(parts.map(({ text }) => text).join('').length).toBeLessThanOrEqual(maxChars)
    for (const file of files) {
      const parts = groups.flatMap((group) => group.parts).filter((part) => part.file === file)
      const rows = parts.sort((a, b) => a.index - b.index).flatMap(({ text }) => text.split('\n').slice(0, -1))
      const lines = file.lines.map(() => '')
      for (const row of rows) lines[Number.parseInt(row, 10) - 1] += row.replace(/^\d+\t/, '')
      expect([lines, parts.length]).toEqual([file.lines, parts[0].count])
    }
  }
  const lines = fc.array(fc.string({ maxLength: 300, size: 'max' }), { minLength: 1, maxLength: 20 })
  fc.assert(fc.property(fc.array(lines), fc.integer({ min: 200, max: 3000 }), holds), { seed: 1 })
})

test('a long file is cut between its functions, and a lone carriage return is shown', () => {
  const lines = Array.from({ length: 90 }, (_, index) => (index % 9 ? '  step()' : 'def run():')).with(1, '  # a\rb()')
  const parts = makeGroups([{ path: 'a.py', lines }], 700).flatMap((group) => group.parts)
  expect(parts.length).toBeGreaterThan(1)
  for (const { text } of parts) expect(text).toMatch(/^\d+\tdef run/)
  expect(parts[0].text).toContain('2\t  # a␍b()')
})
