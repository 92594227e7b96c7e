import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { errorMessage } from '../util/text.js'
import { OVERLOADED, type Script, type ScriptResponse } from './script.js'

/** A scripted model that is being served on loopback. */
export interface ModelServer {
  url: string
  /** The variables that send a program's requests here. */
  env: { ANTHROPIC_BASE_URL: string; ANTHROPIC_API_KEY: string }
  close(): Promise<void>
}

export async function serve(script: Script): Promise<ModelServer> {
  const server = createServer((request, response) => {
    answer(script, request, response).then(
      (answered) => send(answered, response),
      (error: unknown) => send(refusal(400, errorMessage(error)), response),
    )
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    url,
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'scripted-model-key' },
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
      }),
  }
}

async function answer(script: Script, request: IncomingMessage, response: ServerResponse): Promise<ScriptResponse> {
  if (request.method !== 'POST' || request.url?.split('?')[0] !== '/v1/messages') {
    return refusal(404, 'The scripted model answers only POST /v1/messages.')
  }
  const closed = new AbortController()
  response.once('close', () => closed.abort())
  return script.answer(await text(request), request.headers, closed.signal)
}

function refusal(status: number, message: string): ScriptResponse {
  return { status, headers: {}, body: { type: 'error', error: { type: 'invalid_request_error', message } } }
}

function send(answered: ScriptResponse, response: ServerResponse): void {
  if ('status' in answered) {
    response.writeHead(answered.status, { 'content-type': 'application/json', ...answered.headers })
    response.end(JSON.stringify(answered.body))
    return
  }
  const { events, ending } = answered
  const frames = [...events, ...(ending === 'error' ? [OVERLOADED] : [])]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join('')
  response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders()
  if (ending === 'cut') response.write(frames, () => response.socket?.end())
  else if (ending === 'stall') response.write(frames)
  else response.end(frames)
}
