import { readdirSync, statSync } from 'node:fs'
import { calls, says } from 'agent-kernel/testing'
import { applyPatch } from 'diff'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { outlineNotebook } from '../../src/tools/files/notebook-outline.js'
import { reportChange } from '../../src/tools/files/patch.js'
import { scaleRuns, stressTest } from '../support/stress.js'
import { edit, projectsOn, read, rows } from './suites/setting.js'

const project = projectsOn()
const SLOW = { timeout: 120_000 }
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const fields = (count) => Object.fromEntries(times(count, (index) => [`_${index}`, 0]))
const editCell = (notebook_path) => calls('NotebookEdit', { notebook_path, cell_id: 'a', new_source: 'new' })
const answering = (a) => ({ outputFormat: { type: 'json_schema', schema: { type: 'object', properties: { a } } } })

test('a huge input gets a short error that names the fault or the limit', async () => {
  const { texts } = await project().use([read('a', fields(15_000)), read('a', fields(60_000)), read('a/'.repeat(3000))])
  expect(texts[0].split('\n')).toHaveLength(9)
  expect(texts).toEqual([/no field "_0"/, /25000 fields/, /4096 characters/].map((text) => expect.stringMatching(text)))
})

test('an answer that is slow to check is still judged rightly', SLOW, async () => {
  const unique = times(4000, (index) => `item ${index}`)
  const replies = [[...unique, 'item 3999'], unique].map((a) => calls('StructuredOutput', { a }))
  const { model, messages } = await project().run(replies, answering({ type: 'array', uniqueItems: true }))
  expect(model.requests[1].toolResults[0].text).toMatch(/Duplicate items/)
  expect(messages.at(-1).structured_output).toEqual({ a: unique })
})

stressTest('a pattern that backtracks without end is given up', SLOW, async () => {
  const replies = [`${'a'.repeat(80)}!`, 'a'].map((a) => calls('StructuredOutput', { a }))
  const { model, messages } = await project().run(replies, answering({ type: 'string', pattern: '^(a+)+$' }))
  expect(model.requests[1].toolResults[0].text).toMatch(/over 10 seconds/)
  expect(messages.at(-1).structured_output).toEqual({ a: 'a' })
})

test('the program gets the file that was edited, and the transcript does not', async () => {
  const p = project({ a: rows(50_000) })
  const { outputs, messages } = await p.use([read('a', { limit: 1 }), edit('a', 'row 7\n', '')])
  expect(outputs[1].originalFile).toBe(rows(50_000))
  const transcript = readdirSync(p.home, { recursive: true }).find((name) => name.endsWith('.jsonl'))
  expect(statSync(p.path(`~/${transcript}`)).size).toBeLessThan(50_000)
  const resumed = await p.use([edit('a', 'row 8\n', '')], { resume: messages[0].session_id })
  expect(resumed.texts.at(-1)).toMatch(/^Edited/)
})

test('the output for a very big file says what it leaves out', async () => {
  const p = project({ a: `first\r\n${rows(500_000)}last\r\n` })
  const { outputs, texts } = await p.use([read('a', { limit: 1 }), edit('a', 'last\n', 'end\n')])
  expect(outputs[1]).toMatchObject({
    originalFile: null,
    contentOmitted: true,
    structuredPatch: [{ oldStart: 499_999 }],
  })
  expect([texts[1], p.read('a').slice(-7)]).toEqual([expect.stringMatching(/^Edited/), '0\nend\r\n'])
})

test('a patch turns the old text into the new', async () => {
  const lines = fc.array(fc.constantFrom('a\n', 'ab\n', 'b\n', '\n'), { maxLength: 12 }).map((each) => each.join(''))
  const property = fc.asyncProperty(lines, lines, lines, lines, async (start, old, changed, end) => {
    const [before, after] = [old, changed].map((middle) => `first\n${start}${middle}${end}`)
    const { structuredPatch: hunks } = await reportChange(before, after)
    expect(applyPatch(before, { hunks })).toBe(after)
    for (const { oldStart, lines } of hunks) expect(before.split('\n')[oldStart - 1]).toBe(lines[0].slice(1))
  })
  await fc.assert(property, { seed: 1, numRuns: scaleRuns(2000) })
})

test("a notebook's outline finds each field of each cell", async () => {
  const cells = fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 7 })))
  const property = fc.asyncProperty(cells, fc.jsonValue(), fc.nat(2), async (cells, metadata, indent) => {
    const text = JSON.stringify({ metadata, cells }, null, indent)
    const parse = ({ start, end }) => JSON.parse(text.slice(start, end))
    const outline = await outlineNotebook(text, 'a.ipynb')
    const found = outline.cells.map(({ fields }) =>
      Object.fromEntries([...fields].map(([key, at]) => [key, parse(at)])),
    )
    for (const each of [found, outline.cells.map(parse), parse(outline.list)]) {
      expect(JSON.stringify(each)).toBe(JSON.stringify(cells))
    }
  })
  await fc.assert(property, { seed: 1, numRuns: scaleRuns(500) })
})

test("a notebook keeps a plot's data and repeated keys, and one with too many parts is refused", async () => {
  const notebook = (source, type) =>
    `{"cells":[{"cell_type":"markdown","id":"a",${'"source":[],'.repeat(30_000)}"source":["${source}"]},` +
    `{"cell_type":"code","outputs":[{"data":{"${type}":[${'1.0,'.repeat(300_000)}0]}}]}]}`
  const p = project({ 'a.ipynb': notebook('old', 'application/json'), 'b.ipynb': notebook('old', 'text/plain') })
  const { texts } = await p.use([read('a.ipynb'), editCell('a.ipynb'), read('b.ipynb')])
  expect(p.read('a.ipynb') === notebook('new', 'application/json')).toBe(true)
  expect(texts[2]).toMatch(/over 250000 lines/)
})

stressTest.each([
  ['documents', 'a.pdf', `%PDF-1.4\n${'x'.repeat(9e6)}`, /30 MB/],
  ['text', 'a', rows(6000), /8000000 characters/],
])('one reply has a limit on %s', SLOW, async (_, name, content, limit) => {
  const { messages } = await project({ [name]: content }).run([times(200, () => read(name)), says('done')], {
    maxTurns: 1,
  })
  const results = messages.filter(({ type }) => type === 'user').map(({ message }) => message.content[0])
  expect(results).toHaveLength(200)
  expect(results.some((result) => !result.is_error)).toBe(true)
  expect(results.findLast((result) => result.is_error).content).toMatch(limit)
})

stressTest('images that add up over a session lead to a compaction', SLOW, async () => {
  const header = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ', 'base64')
  const p = project({ 'a.png': Buffer.concat([header, Buffer.alloc(3.7e6)]) })
  // The API counts an image by its pixels, so the tokens never fill the context.
  const reply = () => ({ content: [read('a.png')], usage: { input_tokens: 1000 } })
  const { messages } = await p.run([...times(7, reply), says('<summary>s</summary>'), says('done')])
  expect(messages.filter(({ subtype }) => subtype === 'compact_boundary')).toHaveLength(1)
  expect(messages.at(-1).result).toBe('done')
})
