import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, onTestFinished, test } from 'vitest'
import { project, until } from '../support/index.js'
import { KEY } from './support.js'

test('npm run serve without a model says so, and the example runs a command on it', async () => {
  const folder = project().cwd
  const env = { PATH: process.env.PATH, HOME: folder, npm_config_update_notifier: 'false', AGENT_KERNEL_SERVE_KEY: KEY }
  const server = spawn('npm', ['run', '-s', '--prefix', resolve('.'), 'serve', '--', '--port', '0', '--no-sandbox'], {
    env,
    cwd: folder,
  })
  onTestFinished(() => void server.kill())
  let printed = ''
  server.stdout.on('data', (chunk) => (printed += chunk))
  server.stderr.resume()
  await until(() => /http:\S+\n/.test(printed))
  expect(printed).toMatch(/^No real model is in use/)

  const args = (task) => ['examples/service-client.mjs', task, /http:\S+/.exec(printed)[0]]
  const ask = async (task) => (await promisify(execFile)(process.execPath, args(task), { env })).stdout
  expect(await ask('Hello')).toContain('scripted stand-in')
  expect(await ask('$ expr 6 "*" 7')).toMatch(/^\[bash\].*\n42\s+The command has run/)
  expect(existsSync(join(folder, 'agent-kernel-data/service.db'))).toBe(true)

  // The output closes only when the server itself has ended.
  server.kill()
  await once(server, 'close')
})
