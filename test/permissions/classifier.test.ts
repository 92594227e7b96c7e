import { expect, test } from 'vitest'
import { classifierQuestion, readVerdict } from '../../src/permissions/classifier.js'

const call = { name: 'Bash', input: { command: 'make' } }
const question = (more) => classifierQuestion({ userTexts: [], earlierCalls: [], call, cwd: '/p', ...more })
const evidence = (more) => JSON.parse(question(more).text)
const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => String(from + index))

test.each([
  [numbers(0, 3), numbers(0, 3)],
  [numbers(0, 30), ['0', ...numbers(19, 30)]],
  [['a'.repeat(4000)], ['a'.repeat(4000)]],
  [['a'.repeat(3000) + 'z'.repeat(3000)], [`${'a'.repeat(2000)} [2000 characters left out] ${'z'.repeat(2000)}`]],
])("the judge sees the first and the latest of the user's messages, by both ends (%#)", (userTexts, shown) => {
  expect(evidence({ userTexts }).user_messages).toEqual(shown)
})

test('the judge sees the latest calls', () => {
  const earlierCalls = numbers(0, 30).map((name) => ({ name, input: {} }))
  expect(evidence({ earlierCalls }).earlier_calls).toEqual(numbers(10, 30).map((name) => `${name} {}`))
})

test('a call that is too large is not shown in part', () => {
  expect(question({ call: { name: 'Bash', input: 'x'.repeat(100_000) } }).text).toMatch(/^The call is too large/)
})

test.each([
  ['\n```\n{"verdict": "allow"}\n```\n', { allow: true, reason: 'No reason was given.' }],
  ['{"verdict": "deny", "reason": "It has ``` in it."}', { allow: false, reason: 'It has ``` in it.' }],
  ['{"verdict": true}', undefined],
  ['{"verdict": ""}', undefined],
])('the answer %j is read as %j', (text, verdict) => expect(readVerdict(text)).toEqual(verdict))
