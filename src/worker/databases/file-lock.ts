// Keeps a second process away from a file. Node has no flock, but a socket stops answering the moment its process dies.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { mkdir, open, readdir, rm } from 'node:fs/promises'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { AgentKernelError } from '../../api/errors.js'
import { errorCode } from '../../util/text.js'

/** macOS cuts a longer path of a socket short. */
const MAX_SOCKET_PATH_BYTES = 103

/**
 * Resolves to the way to unlock. Each process listens on a socket of its own before it tries the others', so of two that
 * start together at least one sees the other.
 */
export async function lockFile(path: string): Promise<() => Promise<void>> {
  const folder = `${path}.owners`
  await mkdir(folder, { recursive: true, mode: 0o700 })
  const handle = await open(folder)
  // The descriptor gives a short name to a folder of any depth.
  const shortFolder = process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : folder
  const own = randomBytes(6).toString('hex')
  const server = createServer((socket) => socket.destroy()).unref()
  async function unlock(): Promise<void> {
    await new Promise((resolve) => server.close(resolve))
    await handle.close()
  }

  try {
    if (Buffer.byteLength(join(shortFolder, own)) > MAX_SOCKET_PATH_BYTES) {
      throw new AgentKernelError('store_failed', `The path ${path} is too long to be locked. Choose a shorter one.`)
    }
    await once(server.listen(join(shortFolder, own)), 'listening')
    for (const name of await readdir(folder)) {
      if (name === own) continue
      if (await isListening(join(shortFolder, name))) {
        throw new AgentKernelError('store_failed', `${path} is in use. Stop the other process, or choose another file.`)
      }
      await rm(join(folder, name), { force: true })
    }
  } catch (error) {
    await unlock()
    throw error
  }
  return unlock
}

async function isListening(socketPath: string): Promise<boolean> {
  const socket = connect(socketPath)
  try {
    await once(socket, 'connect')
    return true
  } catch (error) {
    return errorCode(error) !== 'ECONNREFUSED' && errorCode(error) !== 'ENOENT'
  } finally {
    socket.destroy()
  }
}
