import { calls } from 'agent-kernel/testing'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { jsonOf, plainLine } from '../../src/presentation/plain.js'
import { Screen } from '../../src/presentation/screen.js'
import { checkout, finding, read, reports, SOURCE } from './support.js'

const CODES = '\x1b[2J\x1b]0;title\x07\x9b31m\r\b\u202e'
const UNPRINTABLE = /(?!\n)[\p{Cc}\p{Bidi_Control}]/u

test.each(['text', 'json', 'sarif'])('as %s, no control code of the model or the project gets out', async (format) => {
  const file = `a${CODES}.js`
  const p = checkout({ [file]: SOURCE, '.claude/settings.json': { hooks: { [CODES]: [] } } })
  const problem = `::error::one\n::error::two${CODES} ##[error]three ##\0vso[task.complete]`
  const answer = reports(finding({ file, problem, fix: problem }), finding({ file: CODES, problem }))
  const replies = [[read(file), read(CODES), calls('Grep', { pattern: CODES })], answer, answer]
  const { stdout, stderr, code } = await p.review(replies, ['--format', format, '--audit-log', '../audit'])

  expect([code, stdout]).toEqual([0, expect.stringContaining('::error::two')])
  expect(stdout + stderr + p.read('../audit')).not.toMatch(UNPRINTABLE)
  expect(stdout + stderr).not.toMatch(/^\s*::|##\w*\[/m)
})

test('SARIF has a result for each finding, at an address from the root', async () => {
  const file = 'src/a b#1.js'
  const replies = [
    read(file),
    reports(finding({ file, severity: 'MED', problem: 'See [this](http://x).', fix: 'Mend.' })),
  ]
  const { stdout } = await checkout({ [file]: SOURCE }).review(replies, ['--format', 'sarif'])

  const physicalLocation = { artifactLocation: { uri: 'src/a%20b%231.js' }, region: { startLine: 2 } }
  const message = { text: 'See [this] (http://x).\nFix: Mend.' }
  const result = { ruleId: 'MED', ruleIndex: 1, level: 'warning', message, locations: [{ physicalLocation }] }
  expect(JSON.parse(stdout)).toMatchObject({
    version: '2.1.0',
    runs: [{ invocations: [{ executionSuccessful: true }], results: [result] }],
  })
})

test('SARIF has an empty list of results only for a review that is complete', async () => {
  const runOf = async (replies) => JSON.parse((await checkout().review(replies, ['--format', 'sarif'])).stdout).runs[0]
  expect((await runOf([read(), reports()])).results).toEqual([])

  const failed = await runOf([{ status: 401 }])
  expect(failed).not.toHaveProperty('results')
  expect(failed.invocations).toMatchObject([
    { executionSuccessful: false, toolExecutionNotifications: [{ level: 'error' }] },
  ])
})

test('--quiet leaves only the report', async () => {
  const { stdout, stderr } = await checkout().review([read(), reports()], ['--quiet'])
  expect([stdout, stderr]).toEqual([expect.stringMatching(/^No findings\./), ''])
})

const text = fc.string({ unit: fc.oneof(fc.string({ unit: 'binary', maxLength: 1 }), fc.constantFrom(...CODES, ' ')) })

test('any text is made printable, and comes back whole from JSON', () => {
  const holds = (given) => {
    expect(plainLine(given) + jsonOf(given)).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
    expect(JSON.parse(jsonOf(given))).toBe(given)
  }
  fc.assert(fc.property(text, holds), { seed: 1 })
})

test('on a terminal of any width, wrapping loses no word and a cut line fits', () => {
  vi.stubEnv('TERM', 'xterm')
  const holds = (words, columns) => {
    const screen = new Screen({ isTTY: true, columns })
    const line = words.join(' ')
    const rows = screen.wrap(line, '  ').split('\n')
    expect(rows.map((row) => row.trim()).join(' ')).toBe(line)
    expect(Math.max(screen.fit(line).length, ...rows.map((row) => row.length))).toBeLessThan(columns)
  }
  const words = fc.array(fc.stringMatching(/^[a-z.]{1,15}$/), { maxLength: 60, size: 'max' })
  fc.assert(fc.property(words, fc.integer({ min: 20, max: 200 }), holds), { seed: 1 })
})
