import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { createSdkMcpServer } from 'agent-kernel'
import { says } from 'agent-kernel/testing'
import { listen } from '../support/listen.js'
import { PROGRAM, Server } from './server.mjs'

export { text } from './server.mjs'

export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='
const EVENT_STREAM = { 'content-type': 'text/event-stream' }

/** Options that mount and allow these servers. Warnings gather in `stderr.lines`. */
export function mounted(mcpServers) {
  const lines = []
  const stderr = Object.assign((line) => lines.push(line), { lines })
  return { mcpServers, allowedTools: Object.keys(mcpServers).map((name) => `mcp__${name}`), stderr }
}

export const inProcess = (...tools) => mounted({ app: createSdkMcpServer({ name: 'inner', tools }) })

// With `alwaysLoad` the first turn waits for a server, however slow the machine is.
export const stdio = (spec = {}, ...args) => ({
  command: process.execPath,
  args: [PROGRAM, JSON.stringify(spec), ...args],
  alwaysLoad: true,
})
export const remote = (type, url, more) => ({ type, url, alwaysLoad: true, ...more })

export const mcpToolsOf = (request) => request.toolNames.filter((name) => name.startsWith('mcp__'))
export const specOf = (request, name) => request.body.tools.find((tool) => tool.name === name)

/** Has the model of a chat make one call, and returns what it was told. */
export async function callIn(chat, call) {
  chat.model.script([call, says('done')])
  await chat.turn('go on')
  return chat.model.lastToolResults()[0]
}

export async function serve(handle) {
  const seen = []
  const server = createServer(async (request, response) => {
    const body = request.method === 'POST' ? await json(request) : undefined
    seen.push({ method: request.method, headers: request.headers, body })
    handle(request, response, body)
  })
  const port = await listen(server)
  return { url: `http://127.0.0.1:${port}/mcp/`, port, seen }
}

/** Streamable HTTP with sessions. A call of the tool "drop" loses its connection, and one of "bad" gets a 400. */
export async function httpServer({ streams = false, unknownSession = 404, ...spec } = {}) {
  const sessions = new Set()
  const served = await serve((request, response, body) => {
    if (request.url === '/mcp') return response.writeHead(307, { location: '/mcp/' }).end()
    const session = body?.method === 'initialize' ? crypto.randomUUID() : request.headers['mcp-session-id']
    if (body?.method === 'initialize') sessions.add(session)
    if (!sessions.has(session)) return response.writeHead(unknownSession).end()
    if (request.method === 'DELETE') return response.writeHead(sessions.delete(session) && 204).end()
    if (body?.id === undefined) return response.writeHead(body ? 202 : 405).end()
    if (body.params?.name === 'bad') return response.writeHead(400).end()
    const type = streams ? EVENT_STREAM : { 'content-type': 'application/json' }
    response.writeHead(200, { 'mcp-session-id': session, ...type })
    if (body.params?.name === 'drop') return response.write(' ', () => response.destroy())
    new Server(spec, (line) => response.end(streams ? `data: ${line}\n\n` : line)).receive(body)
  })
  return { ...served, sessions }
}

/** The older transport: one stream that names the address to post to. */
export function sseServer(spec = {}) {
  let server
  let stream
  return serve((request, response, body) => {
    if (body && !request.url.includes('session')) return response.writeHead(405).end()
    if (!body) {
      stream = response.writeHead(200, EVENT_STREAM)
      stream.write('event: endpoint\ndata: /mcp/?session=1\n\n')
      server = new Server(spec, (line) => stream.write(`data: ${line}\n\n`))
      return
    }
    response.writeHead(202).end()
    if (body.params?.name === 'drop') stream.destroy()
    else server.receive(body)
  })
}
