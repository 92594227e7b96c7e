import { execFile, spawn } from 'node:child_process'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { calls, says, scriptedModel } from 'agent-kernel/testing'
import { expect, onTestFinished, test } from 'vitest'
import { isRunning, project, until } from '../support/index.js'
import { stressTest } from '../support/stress.js'

async function envFor(model, { env }) {
  const server = await model.listen()
  onTestFinished(() => server.close())
  return { ...env, ...server.env }
}

stressTest('more agents than descriptors queue, and all finish', { timeout: 300_000 }, async () => {
  const AGENTS = 1500
  const site = project({ 'a.txt': 'hello' })
  const reply = ({ toolResults: [read] }) => (read ? says(read.text) : calls('Read', { file_path: 'a.txt' }))
  const env = await envFor(scriptedModel(Array(2 * AGENTS).fill(reply)), site)

  const node = [process.execPath, '--max-old-space-size=512', resolve('test/abuse/crowd.mjs'), String(AGENTS)]
  const { stdout } = await promisify(execFile)('sh', ['-c', 'ulimit -n 1024 && exec "$@"', 'sh', ...node], {
    cwd: site.cwd,
    env,
  })

  expect(JSON.parse(stdout)).toEqual({ '1\thello': AGENTS })
})

test('a query that its reader has dropped is ended, with its children', async () => {
  const site = project()
  const background = calls('Bash', { command: 'echo $$ > pid; exec sleep 600', run_in_background: true })
  const env = await envFor(scriptedModel([background, says('started')]), site)
  const caller = spawn(process.execPath, ['--expose-gc', resolve('test/abuse/forsaken.mjs')], { cwd: site.cwd, env })
  onTestFinished(() => caller.kill())

  await until(() => site.exists('pid') && site.read('pid').endsWith('\n'))
  const pid = Number(site.read('pid'))
  expect(isRunning(pid)).toBe(true)
  caller.stdin.write('collect')

  await until(() => !isRunning(pid))
  expect(isRunning(caller.pid)).toBe(true)
})

test('deeply nested JSON is refused, from the model and from the user', async () => {
  const deep = `${'{"a":'.repeat(50_000)}1${'}'.repeat(50_000)}`
  const { results } = await project().play([calls('Read', deep)])
  expect(results[0].text).toContain('nested at most 100 deep')

  const chat = project().chat([])
  chat.send([{ type: 'image', source: JSON.parse(deep) }])
  expect((await chat.end()).error).toMatchObject({
    code: 'input_failed',
    message: expect.stringContaining('more than 100 deep'),
  })
})
