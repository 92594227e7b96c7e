// An MCP server that can misbehave in ways that the official library will not. Run this file for stdio.
// Its spec: { tools, pageSize, resources, prompts, instructions, pidFile, mute, noisy, stubborn, waitsFor, dies,
// onDiscover }
import { existsSync, writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

export const PROGRAM = fileURLToPath(import.meta.url)
export const text = (text) => ({ content: [{ type: 'text', text }] })

const structured = (value) => ({ content: [], structuredContent: { value } })
const EXCESSES = {
  long: () => text('x'.repeat(17 * 2 ** 20)),
  deep: () => structured(JSON.parse('['.repeat(600) + ']'.repeat(600))),
  wide: () => structured({ ...Array(26_000).fill(0) }),
  full: () => structured(Array(310_000).fill(0)),
  blocks: () => ({ content: Array(21_000).fill(0) }),
  files: () => ({ content: Array(101).fill({ type: 'audio', mimeType: 'audio/wav', data: 'AAAA' }) }),
}

/** A tool of any other name answers "<name> got <arguments>". */
const BEHAVIOURS = {
  about: () =>
    text(JSON.stringify({ pid: process.pid, cwd: process.cwd(), args: process.argv.slice(3), env: process.env })),
  returns: (_, { result }) => result,
  large: (_, { length }) => text('é'.repeat(length)),
  excess: (_, { how }) => EXCESSES[how](),
  pester(server) {
    process.stdin.pause()
    for (let id = 0; id < 500; id++) server.send({ id: `${id}`.padEnd(10_000), method: 'ping' })
    return new Promise(() => setInterval(() => {}, 1000))
  },
  async pings(server) {
    for (let count = 0; count < 150; count++) await server.request('ping')
    return text('answered')
  },
  crash() {
    console.error('out of cheese')
    process.exit(3)
  },
  hang: () => new Promise(() => {}),
  refuse: () => Promise.reject(new Error('refused by the server')),
  ask: async (server, params) => text(JSON.stringify(await server.request('elicitation/create', params))),
  roots: async (server) => text(JSON.stringify(await server.request('roots/list'))),
  signedIn(server) {
    server.send({ method: 'notifications/elicitation/complete', params: { elicitationId: 'e1' } })
    return text('done')
  },
  grow(server) {
    server.tools.push({ name: 'sprout' })
    server.send({ method: 'notifications/tools/list_changed' })
    return text('grown')
  },
}

export class Server {
  #answers = new Map()

  constructor(spec, write) {
    this.spec = spec
    this.tools = (spec.tools ?? ['echo']).map((tool) => (typeof tool === 'string' ? { name: tool } : tool))
    this.send = (message) => write(JSON.stringify({ jsonrpc: '2.0', ...message }))
  }

  request(method, params) {
    const id = `question-${this.#answers.size}`
    this.send({ id, method, params })
    return new Promise((resolve) => this.#answers.set(id, resolve))
  }

  async receive({ id, method, params = {}, result, error }) {
    if (!method) return this.#answers.get(id)?.(result ?? error)
    if (id === undefined || this.spec.mute) return
    if (method === 'server/discover' && this.spec.onDiscover) return BEHAVIOURS[this.spec.onDiscover]()
    if (!this[method]) return this.send({ id, error: { code: -32601, message: 'no such method' } })
    try {
      this.send({ id, result: await this[method](params) })
    } catch (error) {
      this.send({ id, error: { code: -32603, message: error.message } })
    }
  }

  async initialize({ protocolVersion }) {
    const { resources, prompts, instructions, waitsFor } = this.spec
    while (waitsFor && !existsSync(waitsFor)) await sleep(20)
    const capabilities = { tools: {}, resources: resources && {}, prompts: prompts && {} }
    return { protocolVersion, capabilities, instructions, serverInfo: { name: 'fixture', version: '1.2.3' } }
  }
  'tools/list'({ cursor = '0' }) {
    const end = Number(cursor) + (this.spec.pageSize ?? this.tools.length)
    const tools = this.tools.slice(Number(cursor), end).map((tool) => ({ inputSchema: { type: 'object' }, ...tool }))
    return { tools, nextCursor: end < this.tools.length ? String(end) : undefined }
  }
  'tools/call'({ name, arguments: input }) {
    return BEHAVIOURS[name]?.(this, input) ?? text(`${name} got ${JSON.stringify(input)}`)
  }
  'resources/list'() {
    return { resources: Object.keys(this.spec.resources).map((uri) => ({ uri, name: 'a resource' })) }
  }
  'resources/read'({ uri }) {
    if (!this.spec.resources[uri]) throw new Error('no such resource')
    return { contents: [{ uri, ...this.spec.resources[uri] }] }
  }
  'prompts/list'() {
    return { prompts: this.spec.prompts }
  }
  'prompts/get'({ name, arguments: input }) {
    return { messages: [{ role: 'user', content: { type: 'text', text: `${name} of ${JSON.stringify(input)}` } }] }
  }
}

if (process.argv[1] === PROGRAM) {
  const spec = JSON.parse(process.argv[2])
  if (spec.pidFile) writeFileSync(spec.pidFile, String(process.pid))
  if (spec.dies) BEHAVIOURS.crash()
  if (spec.noisy) {
    console.log('starting up\n\n{"level":"info","id":0}')
    console.error('x'.repeat(300_000))
  }
  if (spec.stubborn) {
    process.on('SIGTERM', () => {})
    setInterval(() => {}, 1000)
  }
  const server = new Server(spec, (line) => process.stdout.write(line + (spec.noisy ? '\r\n' : '\n')))
  for await (const line of createInterface({ input: process.stdin })) server.receive(JSON.parse(line))
}
