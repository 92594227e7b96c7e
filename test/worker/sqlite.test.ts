import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { resolve } from 'node:path'
import { says, scriptedModel } from 'agent-kernel/testing'
import { connectClient, openSqlite, startWorker } from 'agent-kernel/worker'
import { expect, onTestFinished, test } from 'vitest'
import { drain, project } from '../support/index.js'
import { stressTest } from '../support/stress.js'
import { sessionSuite } from './session-suite.js'

async function open(file) {
  const database = await openSqlite(file)
  onTestFinished(() => database.close())
  return database
}

sessionSuite(async () => ({ database: await open(project().path('queue.db')) }))

test('a file is refused while its process lives, and has every confirmed write once that is killed', async () => {
  const file = project().path('queue.db')
  const program = `
    const database = await (await import(${JSON.stringify(resolve('dist/worker.js'))})).openSqlite(process.argv[1])
    await database.query('CREATE TABLE numbers (n integer)')
    for (let n = 1; ; n++) await database.query('INSERT INTO numbers VALUES ($1)', [n]).then(() => console.log(n))`
  const child = spawn(process.execPath, ['--input-type=module', '-e', program, file])
  onTestFinished(() => child.kill('SIGKILL'))
  let printed = ''
  await once(
    child.stdout.on('data', (chunk) => (printed += chunk)),
    'data',
  )
  await expect(openSqlite(file)).rejects.toThrow('is in use')

  child.kill('SIGKILL')
  await once(child, 'close')
  const { rows } = await (await open(file)).query('SELECT count(*) AS count FROM numbers')
  expect(rows[0].count).toBeGreaterThanOrEqual(printed.trim().split('\n').length)
})

test('a file that is no database is named, and left as it is', async () => {
  const t = project({ 'notes.db': 'These are notes, and long enough to be taken for a header. '.repeat(20) })
  await expect(openSqlite(t.path('notes.db'))).rejects.toThrow(/notes.db cannot be opened: file is not a database/)
  expect(t.read('notes.db')).toMatch(/^These are notes/)
})

// Each waits out the ten seconds for which a write is repeated.
stressTest.each([
  ['its log', 'agent_kernel_queue_logs', { content: says('First try'), stallAfter: 3 }],
  ['its transcript', 'agent_kernel_entries', says('First try')],
])('a run that cannot write %s is not taken for an interrupted turn', async (_, table, firstTry) => {
  const t = project()
  const database = await open(t.path('queue.db'))
  const client = await connectClient({ database })
  onTestFinished(() => client.close())
  const when = table.endsWith('logs') ? "NEW.item LIKE '%request_started%'" : "NEW.entry LIKE '%First try%'"
  await database.query(
    `CREATE TRIGGER outage BEFORE INSERT ON ${table} WHEN ${when} BEGIN SELECT RAISE(ABORT, 'down'); END`,
  )

  const model = scriptedModel([firstTry, says('Done.')])
  const agents = { plain: () => ({ ...t.options, ...model.options, streamDeltas: true }) }
  const worker = await startWorker({ database, agents, onError: () => database.query('DROP TRIGGER IF EXISTS outage') })
  onTestFinished(() => worker.close())
  const { result } = await drain(client.messages(await client.submit({ agent: 'plain', prompt: 'Go' })))
  expect(result).toMatchObject({ subtype: 'success', result: 'Done.' })
})
