import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import type { SessionKey, SessionStore, SessionStoreEntry } from '../api/sessions.js'

export type SessionStoreConformanceOptions = {
  /** The `test` or `it` of your test runner. */
  test: (name: string, run: () => Promise<void>) => unknown
}

/** `key` is in a project that no other check uses. */
type StoreCheck = (store: SessionStore, key: SessionKey) => Promise<void>

const SUBAGENT = 'subagents/agent-a'
const DAY_MS = 24 * 60 * 60 * 1000

const note = (text: string): SessionStoreEntry => ({ type: 'note', uuid: randomUUID(), text })
const notes = (count: number): SessionStoreEntry[] => Array.from({ length: count }, (_, index) => note(`${index}`))
const sibling = (key: SessionKey): SessionKey => ({ ...key, sessionId: randomUUID() })
const sortedIds = (sessions: { sessionId: string }[]): string[] => sessions.map(({ sessionId }) => sessionId).sort()

async function assertHolds(store: SessionStore, key: SessionKey, entries: SessionStoreEntry[] | null): Promise<void> {
  // Through JSON, because only the data counts, and not the realm or prototype of the objects.
  assert.deepEqual(JSON.parse(JSON.stringify(await store.load(key))), entries)
}

const CHECKS: Record<string, StoreCheck> = {
  async 'load gives null for a transcript that was never written'(store, key) {
    await assertHolds(store, key, null)
    await store.append(key, [note('main')])
    await assertHolds(store, { ...key, subpath: SUBAGENT }, null)
  },

  async 'entries come back in the order of their appends'(store, key) {
    const batches = [notes(3), notes(1), notes(1200), ...Array.from({ length: 10 }, () => notes(1))]
    for (const batch of batches) await store.append(key, batch)
    await assertHolds(store, key, batches.flat())
  },

  async 'an empty append changes nothing'(store, key) {
    const entries = notes(1)
    for (const batch of [[], entries, []]) await store.append(key, batch)
    await assertHolds(store, key, entries)
  },

  async 'any JSON comes back as it was'(store, key) {
    const texts = [
      '',
      'nul \0',
      'lines \n\r\u2028',
      `quotes "'\\ {a,b} $1`,
      'é合🎉',
      'half \ud83c',
      'x'.repeat(1_000_000),
    ]
    const entries = [
      ...texts.map(note),
      { type: 'data', values: [null, true, 0, -1.5, 2 ** 53 - 1, [], {}, [{ a: [] }]] },
    ]
    await store.append(key, entries)
    await assertHolds(store, key, entries)
  },

  async 'equal entries without a uuid are all kept'(store, key) {
    const entries = ['a', 'b', 'a', 'a'].map((tag) => ({ type: 'tag', tag }))
    for (const entry of entries) await store.append(key, [entry])
    await assertHolds(store, key, entries)
  },

  async 'a batch that is sent again is not lost or reordered'(store, key) {
    const entries = notes(4)
    await store.append(key, entries.slice(0, 2))
    await store.append(key, entries)
    const uuids = (await store.load(key))?.map(({ uuid }) => uuid)
    assert.deepEqual(
      [...new Set(uuids)],
      entries.map(({ uuid }) => uuid),
    )
  },

  async 'projects, sessions and subpaths are kept apart, even where entries share a uuid'(store, key) {
    const subpaths = [SUBAGENT, `${SUBAGENT}b`, 'subagents/nested/agent-a'].map((subpath) => ({ ...key, subpath }))
    const keys = [key, sibling(key), { ...key, projectKey: `${key.projectKey}-2` }, ...subpaths]
    const shared = note('')
    for (const [place, each] of keys.entries()) await store.append(each, [{ ...shared, place }])
    for (const [place, each] of keys.entries()) await assertHolds(store, each, [{ ...shared, place }])
  },

  async 'appends at the same time lose nothing, and each keeps its own order'(store, key) {
    const batches = Array.from({ length: 8 }, () => notes(3))
    await Promise.all(batches.map((batch) => store.append(key, batch)))
    const uuids = (await store.load(key))?.map(({ uuid }) => uuid) ?? []
    for (const batch of batches) {
      const own = batch.map(({ uuid }) => uuid)
      assert.deepEqual([...uuids.filter((uuid) => own.includes(uuid))], own)
    }
  },

  async "listSessions gives a project's main transcripts, with times in milliseconds"(store, key) {
    if (!store.listSessions) return
    assert.equal((await store.listSessions(key.projectKey)).length, 0)
    const other = sibling(key)
    const strangers = [
      { ...sibling(key), subpath: SUBAGENT },
      { ...sibling(key), projectKey: `${key.projectKey}-2` },
    ]
    for (const each of [key, key, other, ...strangers]) await store.append(each, notes(1))
    const sessions = await store.listSessions(key.projectKey)
    assert.deepEqual(sortedIds([...sessions]), sortedIds([key, other]))
    for (const { mtime } of sessions) assert(Math.abs(mtime - Date.now()) < DAY_MS, `${mtime} is not the time now`)
  },

  async 'listSessionSummaries gives a summary of all appends to the main transcript'(store, key) {
    if (!store.listSessionSummaries) return
    const prompt = (content: string): SessionStoreEntry => ({ ...note(''), type: 'user', message: { content } })
    const title = (customTitle: string): SessionStoreEntry => ({ type: 'custom-title', customTitle })
    await store.append(key, [prompt('first'), title('old')])
    await store.append(key, [prompt('second'), title('new')])
    await store.append({ ...key, subpath: SUBAGENT }, [title('of a subagent')])
    const [summary, ...others] = await store.listSessionSummaries(key.projectKey)
    const found = [summary?.sessionId, summary?.data.firstPrompt, summary?.data.customTitle, others.length]
    assert.deepEqual(found, [key.sessionId, 'first', 'new', 0])
    const [listed] = (await store.listSessions?.(key.projectKey)) ?? []
    assert((summary?.mtime ?? 0) >= (listed?.mtime ?? 1), 'a summary that is older than its session is not used')
  },

  async 'listSubkeys gives the subpaths of one session'(store, key) {
    if (!store.listSubkeys) return
    const subpaths = [SUBAGENT, 'subagents/nested/agent-b']
    assert.equal((await store.listSubkeys(key)).length, 0)
    await store.append(key, notes(1))
    await store.append({ ...sibling(key), subpath: 'subagents/agent-c' }, notes(1))
    for (const subpath of [...subpaths, SUBAGENT]) await store.append({ ...key, subpath }, notes(1))
    assert.deepEqual([...(await store.listSubkeys(key))].sort(), subpaths)
  },

  async 'delete takes a session with its subpaths, and nothing else'(store, key) {
    if (!store.delete) return
    const [entries, other, subagent] = [notes(1), sibling(key), { ...key, subpath: SUBAGENT }]
    await store.delete(key)
    for (const each of [key, other, subagent]) await store.append(each, entries)
    await store.delete(key)
    for (const each of [key, other, subagent]) await assertHolds(store, each, each === other ? entries : null)
    for (const sessions of [
      await store.listSessions?.(key.projectKey),
      await store.listSessionSummaries?.(key.projectKey),
    ]) {
      if (sessions) assert.deepEqual(sortedIds([...sessions]), [other.sessionId])
    }
    assert.equal((await store.listSubkeys?.(key))?.length ?? 0, 0)
    await store.append(key, entries)
    await assertHolds(store, key, entries)
  },

  async 'delete with a subpath takes only that transcript'(store, key) {
    if (!store.delete) return
    const [entries, deleted, kept] = [notes(1), { ...key, subpath: SUBAGENT }, { ...key, subpath: `${SUBAGENT}b` }]
    for (const each of [key, deleted, kept]) await store.append(each, entries)
    await store.delete(deleted)
    for (const each of [key, deleted, kept]) await assertHolds(store, each, each === deleted ? null : entries)
    if (store.listSubkeys) assert.deepEqual([...(await store.listSubkeys(key))], [kept.subpath])
  },
}

/**
 * Registers the tests that every session store should pass. A check of an optional method that the store lacks passes.
 * Each works in a project of its own, so the stores may share a database; what is written stays there.
 */
export function runSessionStoreConformance(
  makeStore: () => SessionStore | Promise<SessionStore>,
  { test }: SessionStoreConformanceOptions,
): void {
  for (const [name, check] of Object.entries(CHECKS)) {
    test(name, async () => check(await makeStore(), { projectKey: `check-${randomUUID()}`, sessionId: randomUUID() }))
  }
}
