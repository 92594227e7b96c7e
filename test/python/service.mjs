// Runs service.py, in which PyPI's anthropic drives `agent-kernel serve`. Arguments name some of its tests.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { says, scriptedModel } from 'agent-kernel/testing'
import { listenPaced } from '../../scripts/chaos/paced-model.mjs'
import { spawnServer } from '../../scripts/chaos/processes.mjs'
import { Server } from '../mcp/server.mjs'
import { inRepository, preparePython } from './venv.mjs'

const KEY = 'a-key-for-the-tests'

const python = preparePython('test/python/requirements.txt')
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'agent-kernel-')))
const asked = new Map()

/** An agent's system prompt holds its replies, so that each test has its script beside its assertions. */
function reply({ body, toolNames, toolResults }) {
  const system = [body.system].flat().map((block) => block.text ?? block)
  const [line, script] = /^Script \w+: (.*)$/m.exec(system.join('\n'))
  asked.set(line, (asked.get(line) ?? 0) + 1)
  const outputs = /receive to (\S+)\./.exec(system)?.[1]
  const uploads = /are under (\S+),/.exec(system)?.[1]
  const next = JSON.parse(script.replaceAll('$OUTPUTS', outputs).replaceAll('$UPLOADS', uploads))[asked.get(line) - 1]
  if (next !== 'report') return next
  const results = toolResults.map(({ text, isError }) => [text, isError])
  return says(JSON.stringify({ tools: toolNames, results, last: body.messages.at(-1).content }))
}

/** A piece of a reply such as `[after name]` waits until the test has made the file of that name. */
async function beforeEvent({ delta }) {
  const name = /\[after (\w+)\]/.exec(delta?.text ?? '')?.[1]
  while (name && !existsSync(join(scratch, name))) await sleep(10, undefined, { ref: false })
}

const mcp = createServer(async (request, response) => {
  if (request.url !== '/mcp') return response.writeHead(500).end()
  const body = request.method === 'POST' ? await json(request) : undefined
  if (body?.id === undefined) return response.writeHead(body ? 202 : 405).end()
  response.writeHead(200, { 'content-type': 'application/json' })
  new Server({ tools: ['echo'] }, (line) => response.end(line)).receive(body)
})
await once(mcp.listen(0, '127.0.0.1'), 'listening')

const model = await listenPaced(scriptedModel(Array(1000).fill(reply)), beforeEvent)
const flags = { data: 'data', 'no-sandbox': true, 'allow-private-network': true }
const server = spawnServer(scratch, flags, { ...model.env, AGENT_KERNEL_SERVE_KEY: KEY })
try {
  if (!(await server.ready)) throw new Error(server.stderr)
  const env = {
    PATH: process.env.PATH,
    HOME: scratch,
    // These two are all that the client is told.
    ANTHROPIC_BASE_URL: server.url,
    ANTHROPIC_API_KEY: KEY,
    MCP_URL: `http://127.0.0.1:${mcp.address().port}`,
    CLI: inRepository('dist/cli.js'),
  }
  const args = [inRepository('test/python/service.py'), '--verbose', ...process.argv.slice(2)]
  const [code] = await once(spawn(python, args, { cwd: scratch, env, stdio: 'inherit', timeout: 600_000 }), 'close')
  process.exitCode = code ?? 1
} finally {
  mcp.close()
  await Promise.all([server.end(), model.close()])
  rmSync(scratch, { recursive: true, force: true })
}
