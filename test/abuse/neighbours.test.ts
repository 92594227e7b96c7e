import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { describe, expect, test } from 'vitest'
import { server } from '../providers/servers.js'
import { project } from '../support/index.js'

async function runUnder(openFiles, ...args) {
  const { cwd, env } = project({ 'a.txt': 'needle' })
  const node = [process.execPath, resolve('test/abuse/neighbours.mjs'), ...args]
  const limited = ['-c', `ulimit -n ${openFiles} && exec "$@"`, 'sh', ...node]
  return (await promisify(execFile)('sh', limited, { cwd, env })).stdout
}

describe.runIf(process.platform === 'linux')('with few descriptors', () => {
  test('idle host connections make room for new ones, and busy ones are waited for', async () => {
    expect(await runUnder(128, 'idle-hosts')).toBe('served\n')
  })

  test('idle sockets make room for new ones', async () => {
    const servers = await Promise.all([1, 2, 3, 4].map(() => server((_, response) => response.writeHead(400).end())))
    for (const { http } of servers) http.keepAliveTimeout = 60_000
    expect(await runUnder(1024, 'idle-sockets', ...servers.map(({ url }) => url))).toBe('served\n')
  })

  test('a query that hangs leaves sockets for another query, and an origin for another origin', async () => {
    expect(await runUnder(1024, 'hung-origin')).toBe('served\n')
  })

  test("a query's subagents leave programs for another query", async () => {
    expect(await runUnder(128, 'sleeping-subagents')).toBe('served\n')
  })
})
