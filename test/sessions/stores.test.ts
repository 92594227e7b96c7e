import { InMemorySessionStore } from 'agent-kernel'
import { runSessionStoreConformance } from 'agent-kernel/testing'
import { describe, expect, test } from 'vitest'
import { FileStore } from '../../src/stores/file.js'
import { toProjectKey } from '../../src/stores/layout.js'
import { project } from '../support/index.js'
import { testStore } from './store-suite.js'

describe('in memory', () => testStore(() => new InMemorySessionStore()))
describe('on disk', () => testStore(() => new FileStore(project().home)))

test('the suite fails a store that loses order, mixes subpaths up or cannot hold NUL', async () => {
  const faults = [
    (store) => ({ load: async (key) => (await store.load(key))?.reverse() ?? null }),
    (store) => ({ append: (key, entries) => store.append({ ...key, subpath: undefined }, entries) }),
    (store) => ({
      append: (key, entries) => store.append(key, JSON.parse(JSON.stringify(entries).replaceAll('\\u0000', ''))),
    }),
  ]
  const failuresOf = async (fault) => {
    const store = new InMemorySessionStore()
    const plain = { append: store.append.bind(store), load: store.load.bind(store) }
    const runs = []
    runSessionStoreConformance(() => ({ ...plain, ...fault(store) }), { test: (_, run) => runs.push(run()) })
    return (await Promise.allSettled(runs)).filter(({ status }) => status === 'rejected').length
  }
  expect(await failuresOf(() => ({}))).toBe(0)
  for (const fault of faults) expect(await failuresOf(fault)).toBeGreaterThan(0)
})

test('a long path gets a key of bounded length that tells it from its neighbours', () => {
  const [a, b] = ['a', 'b'].map((end) => toProjectKey(`/${'x'.repeat(300)}/${end}`))
  expect(a).toMatch(/^-x{199}-[0-9a-z]{1,6}$/)
  expect(a).not.toBe(b)
})
