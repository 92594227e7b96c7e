// Fills one of the process's pools, and prints "served" if a neighbour still gets its turn.
import assert from 'node:assert/strict'
import { once, setMaxListeners } from 'node:events'
import { existsSync, statSync } from 'node:fs'
import { createServer } from 'node:http'
import { setTimeout as sleep } from 'node:timers/promises'
import { query } from 'agent-kernel'
import { commandHost } from 'agent-kernel/hosts'
import { anthropic } from 'agent-kernel/providers'
import { calls, says, scriptedModel } from 'agent-kernel/testing'

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const { signal } = new AbortController()
setMaxListeners(0, signal)

/** A server that answers 400 to the key `healthy`, which shows that the request arrived, and nothing to any other. */
async function listen() {
  const seen = { hanging: 0 }
  const server = createServer((request, response) => {
    if (request.headers['x-api-key'] === 'healthy') response.writeHead(400).end()
    else seen.hanging++
  })
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }), 'listening')
  return { seen, url: `http://127.0.0.1:${server.address().port}` }
}

/** Resolves with the status of the answer. */
function ask(baseURL, apiKey, owner) {
  const provider = anthropic({ baseURL, apiKey })
  const request = { model: provider.model(), maxTokens: 9, system: [], tools: [], messages: [], signal, owner }
  return provider.stream(request, () => {}).catch((error) => error.status)
}

async function run(script) {
  const options = { ...scriptedModel(script).options, allowedTools: ['Agent', 'Bash'], persistSession: false }
  for await (const message of query({ prompt: 'go', options })) if (message.type === 'result') return message.result
}

const cases = {
  async 'idle-hosts'() {
    const hosts = times(24, () => commandHost(['env']))
    for (const stats of await Promise.all(hosts.map((host) => host.stat('/')))) assert.equal(stats.kind, 'folder')
    await Promise.all(hosts.map((host) => host.close()))
  },

  async 'idle-sockets'() {
    for (const url of process.argv.slice(3)) {
      assert.deepEqual(new Set(await Promise.all(times(300, () => ask(url, 'healthy')))), new Set([400]))
    }
  },

  async 'hung-origin'() {
    const [first, second] = [await listen(), await listen()]
    times(1000, () => ask(first.url, 'hangs', 'one query'))
    while (first.seen.hanging < 288) await sleep(10)
    assert.equal(await ask(first.url, 'healthy', 'another query'), 400)
    times(1000, (index) => ask(first.url, 'hangs', `query ${index}`))
    while (first.seen.hanging < 384) await sleep(10)
    assert.equal(await ask(second.url, 'healthy', 'another query'), 400)
  },

  async 'sleeping-subagents'() {
    const job = { description: 'wait', prompt: 'wait', subagent_type: 'general-purpose' }
    const wait = calls('Bash', { command: 'echo >> started; exec sleep 100' })
    void run([times(10, () => calls('Agent', { ...job, run_in_background: false })), ...times(10, () => wait)])
    while (!existsSync('started') || statSync('started').size < 6) await sleep(10)
    const found = await run([calls('Grep', { pattern: 'needle' }), ({ toolResults }) => says(toolResults[0].text)])
    assert.match(found, /a\.txt/)
  },
}

await cases[process.argv[2]]()
console.log('served')
process.exit()
