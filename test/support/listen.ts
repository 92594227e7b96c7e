import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { connect } from 'node:net'
import { onTestFinished } from 'vitest'

/** Has a server listen on loopback until the test ends. Returns its port. */
export async function listen(server) {
  const sockets = new Set()
  server.on('connection', (socket) => sockets.add(socket))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  return server.address().port
}

/** A proxy that takes every tunnel to one port on loopback, and lists where each was meant to go. */
export async function tunnelTo(port) {
  const tunnels = []
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url)
    const target = connect(port, '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n')
      socket.pipe(target).pipe(socket)
    })
    for (const end of [socket, target]) end.on('error', () => {})
  })
  return { url: `http://127.0.0.1:${await listen(proxy)}`, tunnels }
}

/** A proxy that opens no tunnels, and passes plain requests on to one port on loopback. */
export async function forwardTo(port) {
  const requests = []
  const proxy = createServer((incoming, response) => {
    const { url, method, headers } = incoming
    requests.push({ url, headers, socket: incoming.socket })
    const { pathname, search } = new URL(url)
    const onward = request({ host: '127.0.0.1', port, path: pathname + search, method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    )
    incoming.pipe(onward).on('error', () => response.destroy())
  })
  return { url: `http://127.0.0.1:${await listen(proxy)}`, requests }
}
