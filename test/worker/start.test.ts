import { connectClient, startWorker } from 'agent-kernel/worker'
import { expect, test } from 'vitest'
import { spawnWorker } from '../../scripts/chaos/processes.mjs'
import { project } from '../support/index.js'

// Each of these is refused before anything connects.
const database = 'redis://127.0.0.1:1'
const agents = { plain: () => ({}) }

test.each([
  [
    { database: 'mysql://user:hunter2@127.0.0.1' },
    /^database must be a postgres:\/\/ or redis:\/\/ URL, or come from openSqlite\.$/,
  ],
  [{ database: undefined }, /database must be/],
  [{ queue: 'a:b' }, /queue must be/],
  [{ agents: {} }, /agents must be/],
  [{ agents: { plain: { maxTurns: 1 } } }, /agents must be/],
  [{ concurrency: 0 }, /concurrency must be/],
  [{ lockMs: 30 }, /lockMs must be a whole number from 1000/],
  [{ maxAttempts: '3' }, /maxAttempts must be/],
])('a worker refuses %o', async (options, message) => {
  const refusal = { code: 'invalid_option', message: expect.stringMatching(message) }
  await expect(startWorker({ database, agents, ...options })).rejects.toMatchObject(refusal)
})

test('a client refuses a queue with no name', async () => {
  await expect(connectClient({ database, queue: '' })).rejects.toThrow(/queue must be/)
})

test.each([
  [{ database }, /--agents/],
  [{ agents: 'good.mjs' }, /--database or AGENT_KERNEL_DATABASE_URL/],
  [{ database, agents: 'missing.mjs' }, /missing.mjs could not be loaded: Cannot find module '[^']+'\n/],
  [{ database, agents: 'broken.mjs' }, /broken.mjs could not be loaded: no key/],
  [{ database, agents: 'named.mjs' }, /must have a default export/],
  [{ database, agents: 'good.mjs', concurrency: 'many' }, /whole number/],
])('the command says in one line what is wrong with %o', async (flags, message) => {
  const { cwd } = project({
    'good.mjs': 'export default { plain: () => ({}) }',
    'named.mjs': 'export const plain = () => ({})',
    'broken.mjs': "throw new Error('no key')",
  })
  const worker = spawnWorker(cwd, flags)
  expect(await worker.exited).toBe(1)
  expect(worker.stderr).toMatch(/^agent-kernel: .*\n$/)
  expect(worker.stderr).toMatch(message)
})
