import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { project } from '../support/index.js'

test.runIf(process.platform === 'linux').each([
  ['idle-hosts', 'idle host connections make room for new ones, and busy ones are waited for'],
  ['idle-sockets', 'idle sockets make room for new ones'],
  ['hung-origin', 'an origin that hangs leaves sockets for another, and a query that hangs for another query'],
  ['sleeping-subagents', "a query's subagents leave programs for another query"],
])('%s: %s', async (name) => {
  const { cwd, env } = project({ 'a.txt': 'needle' })
  const limit = name.endsWith('hosts') || name.endsWith('subagents') ? 128 : 1536
  const node = [process.execPath, resolve('test/abuse/neighbours.mjs'), name]
  const run = promisify(execFile)('sh', ['-c', `ulimit -n ${limit} && exec "$@"`, 'sh', ...node], { cwd, env })
  expect((await run).stdout).toBe('served\n')
})
