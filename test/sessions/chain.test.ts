import fc from 'fast-check'
import { expect, test } from 'vitest'
import { buildChain } from '../../src/transcript/chain.js'
import { assistant, call, result, user } from './fixtures.js'

const walk = async (entries, options) => (await buildChain(entries, options))?.map(({ uuid }) => uuid).join(' ')
const attachment = (uuid, parentUuid, type) => ({ type: 'attachment', uuid, parentUuid, attachment: { type } })
const pin = (leafUuid) => ({ type: 'last-prompt', leafUuid })
const boundary = (uuid, logicalParentUuid, compactMetadata) => ({
  type: 'system',
  subtype: 'compact_boundary',
  uuid,
  parentUuid: null,
  logicalParentUuid,
  compactMetadata,
})
const compaction = (name, uuids) => [
  boundary(`b${name}`, uuids.at(-1), { preservedMessages: { uuids, anchorUuid: `s${name}` } }),
  user(`s${name}`, `b${name}`),
]
const talk = [user('u1', null), assistant('a1', 'u1'), user('u2', 'a1'), assistant('a2', 'u2')]
const parallel = [user('u', null), call('c1', 'u', 'm'), call('c2', 'c1', 'm')]

test.each([
  ['nothing', [], ''],
  ['the last branch', [...talk, user('u3', 'a1')], 'u1 a1 u3'],
  ['a pinned leaf, over a later sibling', [...talk, pin('a2'), user('u3', 'a1')], 'u1 a1 u2 a2'],
  ['what descends from a pinned leaf', [...talk, pin('a1'), user('u3', 'a1')], 'u1 a1 u3'],
  ['a leaf pinned before it is written', [...talk, pin('a2'), pin('u3'), user('u3', 'a1')], 'u1 a1 u3'],
  ['a pin of an unknown leaf', [...talk, pin('gone')], 'u1 a1 u2 a2'],
  ['a side chain', [...talk, user('x', null, 'x', { isSidechain: true })], 'u1 a1 u2 a2'],
  ['our mark as the leaf', [...talk, attachment('m', 'u2', 'agent_kernel_parked')], 'u1 a1 u2 m'],
  ["another's attachment", [user('u', null), attachment('x', 'u', 'date'), assistant('a', 'x')], 'u a'],
  ['a repeated batch', [...talk, ...talk.slice(0, 2)], 'u1 a1 u2 a2'],
  ['a cycle', [user('u', 'a'), assistant('a', 'u')], 'u a'],
  ['a lost line', talk.filter(({ uuid }) => uuid !== 'a1'), 'u1 u2 a2'],
  ['a malformed message', [user('u', null), user('x', 'u', 7), assistant('a', 'x')], 'u a'],
  [
    'results that hang from their calls',
    [...parallel, result('r1', 'c1', 'c1'), result('r2', 'c2', 'c2')],
    'u c1 c2 r1 r2',
  ],
  ['a first call that ends last', [...parallel, result('r2', 'c2', 'c2'), result('r1', 'c1', 'c1')], 'u c1 c2 r2 r1'],
  ['a call answered on two branches', [...parallel, result('x', 'c2', 'c1'), result('r1', 'c2', 'c1')], 'u c1 c2 r1'],
  ['a reply that was cut on purpose', [...parallel, user('u2', 'c1')], 'u c1 u2'],
  ['a compaction', [...talk, pin('a2'), ...compaction(1, ['u2', 'a2']), user('u3', 's1')], 'b1 s1 u2 a2 u3'],
  ['a compaction without its summary', [...talk, compaction(1, ['a2'])[0]], 'u1 a1 u2 a2'],
  [
    'an entry that hangs from a preserved one',
    [...talk, ...compaction(1, ['u2', 'a2']), user('x', 'u2')],
    'b1 s1 u2 x',
  ],
  [
    'entries preserved twice',
    [...talk, ...compaction(1, ['u2', 'a2']), user('u3', 's1'), ...compaction(2, ['a2', 'u3']), assistant('a3', 's2')],
    'b2 s2 a2 u3 a3',
  ],
  [
    'a preserved segment',
    [
      ...talk,
      boundary('b', 'a2', { preservedSegment: { headUuid: 'u2', tailUuid: 'a2', anchorUuid: 's' } }),
      user('s', 'b'),
    ],
    'b s u2 a2',
  ],
])('the chain of %s', async (_, entries, expected) => {
  expect(await walk(entries)).toBe(expected)
})

test('a chain can end at any entry, on either side of a compaction', async () => {
  const entries = [...talk, ...compaction(1, ['u2', 'a2']), user('u3', 's1')]
  expect(await Promise.all(['a1', 'u2', 'gone'].map((at) => walk(entries, { at })))).toEqual([
    'u1 a1',
    'b1 s1 u2',
    undefined,
  ])
})

test("a subagent's transcript is all side chain", async () => {
  const entries = talk.map((entry) => ({ ...entry, isSidechain: true }))
  expect([await walk(entries), await walk(entries, { sidechain: true })]).toEqual(['', 'u1 a1 u2 a2'])
})

test('a chain of 200,000 entries needs no deep stack', async () => {
  const entries = Array.from({ length: 200_000 }, (_, n) => user(`${n}`, n ? `${n - 1}` : null))
  expect(await buildChain(entries)).toHaveLength(entries.length)
})

test('any tangle of entries gives a chain of its own entries, without repeats', async () => {
  const id = fc.constantFrom(...'abcdefgh')
  const junk = fc.jsonValue({ maxDepth: 2 })
  const entry = fc.oneof(
    fc.tuple(id, id).map(([uuid, parent]) => user(uuid, parent)),
    fc.tuple(id, id, id).map((ids) => call(...ids)),
    fc.tuple(id, id, id).map((ids) => result(...ids)),
    fc
      .tuple(id, id, fc.array(id))
      .map(([uuid, anchorUuid, uuids]) => boundary(uuid, null, { preservedMessages: { uuids, anchorUuid } })),
    fc
      .tuple(id, id, id, id)
      .map(([uuid, headUuid, tailUuid, anchorUuid]) =>
        boundary(uuid, null, { preservedSegment: { headUuid, tailUuid, anchorUuid } }),
      ),
    id.map(pin),
    fc.record({
      type: fc.constantFrom('user', 'assistant', 'attachment'),
      uuid: id,
      parentUuid: junk,
      message: junk,
      attachment: junk,
    }),
    junk,
  )
  const holds = async (entries) => {
    const chain = await buildChain(entries)
    expect(new Set(chain).size).toBe(chain.length)
    for (const each of chain) expect(entries).toContain(each)
  }
  await fc.assert(fc.asyncProperty(fc.array(entry, { maxLength: 20, size: 'max' }), holds), { seed: 4, numRuns: 3000 })
})
