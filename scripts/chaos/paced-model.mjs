// Serves a scripted model whose replies take time, as a real one's do.
import { once } from 'node:events'
import { createServer, request as forward } from 'node:http'
import { pipeline } from 'node:stream/promises'

/** As `model.listen()`. Each event of a reply waits for `beforeEvent(event)`. */
export async function listenPaced(model, beforeEvent) {
  const upstream = await model.listen()
  const server = createServer((request, response) => {
    const { method, headers } = request
    const passed = forward(upstream.url + request.url, { method, headers, agent: false })
    response.once('close', () => passed.destroy())
    request.pipe(passed).on('error', () => response.headersSent || response.destroy())
    passed.once('response', (answer) => {
      const { connection, ...kept } = answer.headers
      response.writeHead(answer.statusCode, kept).flushHeaders()
      const sending = answer.statusCode === 200 ? pace(answer, response, beforeEvent) : pipeline(answer, response)
      sending.catch(() => response.destroy())
    })
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${server.address().port}`
  async function close() {
    server.close().closeAllConnections()
    await upstream.close()
  }
  return { url, env: { ...upstream.env, ANTHROPIC_BASE_URL: url }, close }
}

async function pace(answer, response, beforeEvent) {
  let rest = ''
  for await (const chunk of answer.setEncoding('utf8')) {
    const frames = (rest + chunk).split('\n\n')
    rest = frames.pop()
    for (const frame of frames) {
      await beforeEvent(JSON.parse(frame.slice(frame.indexOf('{'))))
      await new Promise((resolve) => response.write(`${frame}\n\n`, resolve))
    }
  }
  response.end()
}
