import type { Agent } from 'node:http'
import type { Duplex } from 'node:stream'
import { DescriptorShare } from './open-files.js'
import type { Slot } from './slot-pool.js'

/** Gives each origin a pool of its own, which its queries share, so that one that hangs cannot take every socket. */
export class OriginPools {
  readonly #share: number
  readonly #pools = new Map<string, DescriptorShare>()

  constructor(share: number) {
    this.#share = share
  }

  async run<Value>(url: URL, work: () => Promise<Value>, owner: unknown, signal: AbortSignal): Promise<Value> {
    const pool = this.#pools.get(url.origin) ?? new DescriptorShare(this.#share)
    this.#pools.set(url.origin, pool)
    try {
      return await pool.run(work, owner, signal)
    } finally {
      if (pool.isUnused && this.#pools.get(url.origin) === pool) this.#pools.delete(url.origin)
    }
  }
}

// Process-wide, like the limit on descriptors that they guard.
const sockets = new DescriptorShare(1 / 2)
const origins = new OriginPools(3 / 8)
const idleSlots = new WeakMap<Duplex, Slot>()

/** Runs a request once there is room for its socket. Origins share the sockets, and queries share an origin's. */
export function withSocket<Value>(
  url: URL,
  request: () => Promise<Value>,
  owner: unknown,
  signal: AbortSignal,
): Promise<Value> {
  return origins.run(url, () => sockets.run(request, url.origin, signal), owner, signal)
}

/** Counts the agent's kept-alive sockets, and lets them be closed when a request needs the room. */
export function trackIdleSockets(agent: Agent): Agent {
  const { keepSocketAlive, reuseSocket } = agent
  agent.keepSocketAlive = (socket) => {
    if (!idleSlots.has(socket)) socket.once('close', () => idleSlots.get(socket)?.release())
    const close = (): Duplex => socket.destroy()
    idleSlots.set(socket, sockets.addIdle(close))
    return keepSocketAlive.call(agent, socket)
  }
  agent.reuseSocket = (socket, request) => {
    idleSlots.get(socket)?.release()
    reuseSocket.call(agent, socket, request)
  }
  return agent
}
