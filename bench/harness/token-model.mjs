// A model that writes until it is stopped. Each token is the time at which it left, on the clock of this process.
import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { framesOf } from './frames.mjs'

const toFrame = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`

/** The last prompt `every N ms` sets the pace. Any other gets a short, whole reply. */
export async function listenWithTokens() {
  const server = createServer(async (request, response) => {
    const { model, messages } = JSON.parse(await text(request))
    const whole = String(framesOf(model, [{ type: 'text', text: 'Done.' }]))
    const everyMs = /every (\d+) ms/.exec(JSON.stringify(messages.at(-1)))?.[1]
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    if (!everyMs) return response.end(whole)

    response.write(whole.slice(0, whole.indexOf('event: content_block_delta')))
    const timer = setInterval(() => {
      const delta = { type: 'text_delta', text: `${performance.now().toFixed(2)} ` }
      response.write(toFrame({ type: 'content_block_delta', index: 0, delta }))
    }, Number(everyMs))
    response.once('close', () => clearInterval(timer))
  })
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening')
  const env = { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`, ANTHROPIC_API_KEY: 'dummy' }
  return { env, close: () => server.close().closeAllConnections() }
}
