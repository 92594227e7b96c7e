import { calls } from 'agent-kernel/testing'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { plainLine, toSafeJson } from '../../src/presentation/plain.js'
import { Screen } from '../../src/presentation/screen.js'
import { checkout, finding, read, reports, SOURCE } from './support.js'

const CODES = '\x1b[2J\x1b]0;title\x07\x9b31m\r\b\u202e'
const UNPRINTABLE = /(?!\n)[\p{Cc}\p{Bidi_Control}]/u

test.each(['text', 'json', 'sarif', 'markdown'])(
  'as %s, no control code of the model or the project gets out',
  async (format) => {
    const file = `a${CODES}.js`
    const p = checkout({ [file]: SOURCE, '.claude/settings.json': { hooks: { [CODES]: [] } } })
    const problem = `::error::one\n::error::two${CODES} ##[error]three ##\0vso[task.complete]`
    const answer = reports(
      finding({ file, title: problem, problem, fix: problem }),
      finding({ severity: 'LOW', file: CODES, problem }),
    )
    const replies = [[read(file), read(CODES), calls('Grep', { pattern: CODES })], answer, reports()]
    const { stdout, stderr, code } = await p.review(replies, ['--format', format, '--audit-log', '../audit'])

    expect([code, stdout]).toEqual([0, expect.stringContaining('two')])
    expect(stdout + stderr + p.read('../audit')).not.toMatch(UNPRINTABLE)
    expect(stdout + stderr).not.toMatch(/^\s*::|##\w*\[/m)
  },
)

test('--quiet leaves only the report', async () => {
  const { stdout, stderr } = await checkout().review([read(), reports()], ['--quiet'])
  expect([stdout, stderr]).toEqual([expect.stringMatching(/^No findings\./), ''])
})

const text = fc.string({ unit: fc.oneof(fc.string({ unit: 'binary', maxLength: 1 }), fc.constantFrom(...CODES, ' ')) })

test('any text is made printable, and comes back whole from JSON', () => {
  const holds = (given) => {
    expect(plainLine(given) + toSafeJson(given)).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
    expect(JSON.parse(toSafeJson(given))).toBe(given)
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
