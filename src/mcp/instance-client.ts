import { AsyncLocalStorage } from 'node:async_hooks'
import { InMemoryTransport } from '@modelcontextprotocol/client'
import type { McpServerInstance } from '../api/index.js'
import { unlessAborted } from '../util/abort.js'
import type { McpClient, McpClientEvents } from './client.js'
import { connectProtocolClient } from './protocol-client.js'

/** A server object takes one connection at a time, so the queries that use it share one. */
const sharedClients = new WeakMap<McpServerInstance, SharedClient>()

/** A query's share of the connection to a program's own server object. */
export async function connectInstance(
  instance: McpServerInstance,
  events: McpClientEvents,
  signal: AbortSignal,
): Promise<McpClient> {
  let shared = sharedClients.get(instance)
  if (!shared || shared.ended) {
    shared = new SharedClient(instance, shared?.ended)
    sharedClients.set(instance, shared)
  }
  return shared.join(events, signal)
}

class SharedClient {
  /** Set when it takes no more users. Resolves when the server is free for another connection. */
  ended: Promise<void> | undefined
  readonly #users = new Set<McpClientEvents>()
  /** Messages are handed over in the sender's async context, which tells whose call a question belongs to. */
  readonly #caller = new AsyncLocalStorage<McpClientEvents>()
  readonly #stop = new AbortController()
  readonly #client: Promise<McpClient>

  constructor(instance: McpServerInstance, earlier: Promise<void> | undefined) {
    const events: McpClientEvents = {
      listChanged: () => {
        for (const user of this.#users) user.listChanged()
      },
      lost: (reason) => {
        this.#end()
        for (const user of this.#users) user.lost(reason)
      },
      outdated() {},
      elicited: (id) => this.#caller.getStore()?.elicited(id),
      elicit: async (request, signal) => {
        const [only] = this.#users.size === 1 ? this.#users : []
        return (this.#caller.getStore() ?? only)?.elicit(request, signal) ?? { action: 'decline' }
      },
    }
    this.#client = Promise.resolve(earlier).then(() =>
      connectProtocolClient('sdk', () => dial(instance), events, this.#stop.signal),
    )
  }

  async join(events: McpClientEvents, signal: AbortSignal): Promise<McpClient> {
    this.#users.add(events)
    const close = async (): Promise<void> => {
      this.#users.delete(events)
      if (this.#users.size === 0) await this.#end()
    }
    try {
      const client = await unlessAborted(this.#client, signal)
      return {
        ...client,
        callTool: (...args) => this.#caller.run(events, client.callTool, ...args),
        readResource: (...args) => this.#caller.run(events, client.readResource, ...args),
        getPrompt: (...args) => this.#caller.run(events, client.getPrompt, ...args),
        close,
      }
    } catch (error) {
      await close()
      throw error
    }
  }

  #end(): Promise<void> {
    this.#stop.abort()
    this.#caller.disable()
    this.ended ??= this.#client.then(
      (client) => client.close(),
      () => {},
    )
    return this.ended
  }
}

function dial(instance: McpServerInstance): InMemoryTransport {
  const [ours, theirs] = InMemoryTransport.createLinkedPair()
  const start = ours.start.bind(ours)
  ours.start = () => Promise.resolve(instance.connect(theirs)).then(start)
  return ours
}
