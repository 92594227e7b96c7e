// Transcripts that no run would write. Reading one may lose what is damaged, but never throws.
import { randomUUID } from 'node:crypto'
import { forkSession, getSessionInfo, getSessionMessages, InMemorySessionStore, listSessions } from 'agent-kernel'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { buildChain } from '../../src/transcript/chain.js'
import { History } from '../../src/transcript/history.js'
import { readTurnProgress } from '../../src/transcript/progress.js'
import { assistant, call, jsonl, result, sessions, user } from './fixtures.js'

const mark = (uuid, parentUuid, attachment) => ({ type: 'attachment', uuid, parentUuid, attachment })
const boundary = (uuid, compactMetadata) => ({
  type: 'system',
  subtype: 'compact_boundary',
  uuid,
  parentUuid: null,
  compactMetadata,
})
const repeat = (count, make) => Array.from({ length: count }, (_, n) => make(n)).flat()

async function readBack(entries) {
  const chain = await buildChain(entries)
  readTurnProgress(entries, chain)
  return (await History.load(chain)).seal()
}

const DEEP = 20_000
const nested = (open, core, close) => open.repeat(DEEP) + core + close.repeat(DEEP)

test.each([
  ['an output', `"toolUseResult":${nested('[', '', ']')}`],
  ['a link', `"messageId":${nested('[', '', ']')}`],
  ['metadata', nested('"compactMetadata":{', '', '}')],
  ['results', `"message":{"role":"user","content":${nested('[{"type":"tool_result","content":', '"x"', '}]')}}`],
])('a transcript with %s nested very deep is read, forked and resumed', async (_, field) => {
  const t = sessions()
  const id = randomUUID()
  const deep = `${JSON.stringify(user('deep', 'a')).slice(0, -1)},${field}}\n{"type":"tag",${field}}\n`
  t.write(t.fileOf(id), jsonl([user('u', null), assistant('a', 'u')]) + deep)

  expect(await listSessions(t.at)).toHaveLength(1)
  const { sessionId } = await forkSession(id, t.at)
  expect(JSON.stringify(await getSessionMessages(sessionId, t.at))).toContain('<<a>>')
  for (const more of [{ forkSession: true }, { sessionStore: new InMemorySessionStore() }]) {
    expect((await t.ask('next', { resume: id, ...more })).seen).toEqual(expect.arrayContaining(['u', 'a', 'next']))
  }
})

const SAMPLE = [
  user('u', null, 'go', { topics: ['date'], timestamp: '2026-01-01T00:00:00Z' }),
  mark('p', 'u', { type: 'agent_kernel_prefix', version: 1, model: 'm', system: ['s'], tools: [{ name: 'T' }] }),
  { ...call('c', 'p', 'm1'), endsReply: true },
  { type: 'agent-kernel-task', taskId: 't', toolUseId: 'call-c', description: 'Audit' },
  { ...result('r', 'c', 'c'), toolUseResult: { filePath: '/a' } },
  boundary('b', { preservedMessages: { uuids: ['c', 'r'], anchorUuid: 's' } }),
  user('s', 'b', [{ type: 'document', source: { data: 'x' } }], { isCompactSummary: true }),
  mark('q', 's', { type: 'agent_kernel_prefix', version: 1, model: 'm', system: ['s'], tools: [{ name: 'T' }] }),
  mark('w', 'q', { type: 'agent_kernel_withdrawn', uuids: ['u'] }),
  {
    type: 'assistant',
    uuid: 'a',
    parentUuid: 'w',
    endsReply: true,
    message: {
      id: 'm2',
      model: 'm',
      stop_reason: 'end_turn',
      usage: { input_tokens: 1 },
      content: [{ type: 'text', text: 'a' }],
    },
  },
  { type: 'cost-state', totalCostUSD: 1, modelUsage: { 'claude-sonnet-4-6': { inputTokens: 1 } } },
  { type: 'last-prompt', leafUuid: 'a', turnEnd: { outcome: { kind: 'done', text: '' }, stopReason: 'end_turn' } },
]

test.each([
  { input_tokens: 1, output_tokens: {} },
  { input_tokens: true, output_tokens: 'c' },
])('a stored usage of %j does not spoil the next request', async (usage) => {
  const t = sessions()
  const first = await t.ask('go')
  const entries = t
    .read(t.fileOf(first.init.session_id))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  entries.findLast(({ type }) => type === 'assistant').message.usage = usage
  const { result } = await t.ask('next', { resume: t.plant(entries) })
  expect(result.is_error).toBe(false)
})

function listPaths(value, path = []) {
  if (typeof value !== 'object' || value === null) return [path]
  return [path, ...Object.entries(value).flatMap(([key, each]) => listPaths(each, [...path, key]))]
}

test('a transcript with any of its fields replaced by junk is listed, forked and resumed', async () => {
  const t = sessions()
  const path = fc.constantFrom(...listPaths(SAMPLE).filter(({ length }) => length > 1))
  const junk = fc.constantFrom(null, 7, true, '', 'a', 'c', [], {}, [null], [[]], { type: 'text' }, [
    { type: 'tool_result', content: [null] },
  ])
  async function holds(changes) {
    const entries = structuredClone(SAMPLE)
    for (const [keys, value] of changes) {
      const holder = keys.slice(0, -1).reduce((each, key) => each?.[key], entries)
      if (holder && typeof holder === 'object') holder[keys.at(-1)] = structuredClone(value)
    }
    const resume = t.plant(entries)
    await getSessionInfo(resume, t.at)
    await getSessionMessages((await forkSession(resume, t.at)).sessionId, t.at)
    const warnings = []
    const { result } = await t.ask('next', { resume, model: undefined, stderr: (text) => warnings.push(text) })
    expect(result).toBeDefined()
    expect(JSON.stringify([result, warnings])).not.toContain('max_tokens: must')
  }
  const changes = fc.array(fc.tuple(path, junk), { minLength: 1, maxLength: 3 })
  await fc.assert(fc.asyncProperty(changes, holds), { seed: 15, numRuns: 100 })
})

/** Counts the reads of the entries' fields, which unlike time is the same on every machine. */
async function countReads(entries) {
  let reads = 0
  const watch = (value) =>
    typeof value !== 'object' || value === null
      ? value
      : new Proxy(value, {
          get(target, key) {
            reads++
            return watch(target[key])
          },
        })
  await readBack(entries.map(watch))
  return reads
}

const line = (count) => repeat(count, (n) => user(`${n}`, n ? `${n - 1}` : null))
const SHAPES = {
  'a long line': line,
  'boundaries that each preserve all before them': (count) => [
    ...line(count),
    ...repeat(count, (n) =>
      boundary(`b${n}`, { preservedSegment: { headUuid: '0', tailUuid: `${count - 1}`, anchorUuid: `s${n}` } }),
    ),
  ],
  'a wide result with many blocks beside it': (count) => [
    user('u', null),
    call('c', 'u', 'm'),
    user(
      'r',
      'c',
      repeat(count, (n) => ({ type: 'tool_result', tool_use_id: `${n}` })),
    ),
    ...repeat(count, (n) => call(`c${n}`, 'r', 'm')),
    user('end', 'r'),
  ],
  'one reply of many calls': (count) => [user('-1', null), ...repeat(count, (n) => call(`${n}`, `${n - 1}`, 'm'))],
}

test.each(Object.entries(SHAPES))('the work of reading %s grows as the transcript does', async (_, make) => {
  expect(await countReads(make(800))).toBeLessThan(5 * (await countReads(make(200))))
})
