import { calls } from 'agent-kernel/testing'
import fc from 'fast-check'
import { build } from 'rolldown'
import { expect, test } from 'vitest'
import { diffOfCall } from '../../src/presentation/diff.js'
import { summarizeCall, summarizeOutput } from '../../src/presentation/tool-call.js'
import { project } from '../support/index.js'

const draw = ({ rows }) => rows.map(({ kind, line = '', text }) => `${kind} ${line} ${text}`.trim())

test.for([
  ['Read', { file_path: '/work/src/a.ts' }, 'Read', 'src/a.ts'],
  ['Read', { file_path: '/workshop/a.ts' }, 'Read', '/workshop/a.ts'],
  ['Grep', { pattern: 'TODO', path: '/work' }, 'Grep', 'TODO in .'],
  ['Bash', { command: 'cd a\n  rm b\n', description: 'Tidy' }, 'Bash', 'cd a ↵ rm b'],
  ['Bash', { command: 'ls \x1b]0;; rm a\x07' }, 'Bash', 'ls \\u001b]0;; rm a\\u0007'],
  ['Bash', { command: 'x'.repeat(400) }, 'Bash', `${'x'.repeat(300)}…`],
  ['mcp__db__run_query', { sql: 'select 1', limit: 5, deep: {} }, 'run_query (db)', 'sql: select 1, limit: 5'],
])('%s %j is summed up in a line', ([name, input, title, subject]) => {
  expect(summarizeCall({ name, input }, '/work')).toEqual({ title, subject })
})

test("the diffs and counts are those of the tools' real outputs", async () => {
  const lines = Array.from({ length: 20 }, (_, index) => (index % 18 === 0 ? 'old' : `line ${index + 1}`))
  const made = [
    calls('Read', { file_path: 'a.txt' }),
    calls('Edit', { file_path: 'a.txt', old_string: 'old', new_string: 'new\nmore', replace_all: true }),
    calls('Write', { file_path: 'b.txt', content: 'one\r\ntwo\r\n' }),
    calls('Glob', { pattern: '*.txt' }),
    calls('Grep', { pattern: 'more', output_mode: 'content' }),
  ]
  const { outputs } = await project({ 'a.txt': lines.join('\n') }).play(made, { permissionMode: 'acceptEdits' })

  const counts = made.map((call, index) => summarizeOutput(call, outputs[index]))
  expect(counts).toEqual(['20 lines', undefined, undefined, '2 files', '2 lines'])
  const [read, edit, write] = made.map((call, index) => diffOfCall(call, outputs[index]))
  expect([read, edit.added, edit.removed]).toEqual([undefined, 4, 2])
  expect(draw(edit).filter((row) => !row.startsWith('context'))).toEqual([
    ...['removed 1 old', 'added 1 new', 'added 2 more', 'gap'],
    ...['removed 19 old', 'added 20 new', 'added 21 more'],
  ])
  expect(draw(write)).toEqual(['added 1 one', 'added 2 two'])
  expect(draw(diffOfCall(made[1]))).toEqual(['removed  old', 'added  new', 'added  more'])
})

test('without a patch, the lines that an edit keeps at its ends are context', () => {
  const edit = (old_string, new_string) => draw(diffOfCall({ name: 'Edit', input: { old_string, new_string } }))
  expect(edit('a\nb\nc', 'a\nB\nc')).toEqual(['context  a', 'removed  b', 'added  B', 'context  c'])
  expect(edit('a', 'a\na')).toEqual(['context  a', 'added  a'])
  expect(edit('a\n', 'a')).toEqual(['removed  a', 'added  a'])
})

test('no input or output makes them throw, or gets a control character through', () => {
  const text = fc.string({ unit: fc.constantFrom('a', '+', '\x1b', '\r', '\n', '\x9b', '\u202e') })
  const value = fc.oneof(text, fc.jsonValue(), fc.array(fc.record({ lines: fc.array(text) })))
  const fields = fc.dictionary(
    fc.constantFrom('command', 'file_path', 'old_string', 'content', 'structuredPatch'),
    value,
  )
  const name = fc.oneof(fc.constantFrom('Bash', 'Edit', 'Write', 'constructor'), text)
  const holds = (name, input, output) => {
    const { title, subject } = summarizeCall({ name, input })
    const rows = diffOfCall({ name, input }, output)?.rows ?? []
    expect(title + subject).not.toMatch(/[\p{Cc}\u202e]/u)
    expect(rows.map((row) => row.text).join('')).not.toMatch(/[^\P{Cc}\n\t]|\u202e/u)
  }
  fc.assert(fc.property(name, fc.oneof(fields, value), fields, holds), { seed: 1, numRuns: 500 })
})

test('they need nothing of Node, so that a browser can load them', async () => {
  const input = ['src/presentation/tool-call.ts', 'src/presentation/diff.ts']
  const { output } = await build({ input, platform: 'neutral', external: /^node:/, write: false })
  expect(output.map(({ code }) => code).join('')).not.toMatch(/node:|\bprocess\.|\bBuffer\b/)
})
