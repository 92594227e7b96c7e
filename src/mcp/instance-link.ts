import { AsyncLocalStorage } from 'node:async_hooks'
import { InMemoryTransport } from '@modelcontextprotocol/client'
import type { McpServerInstance } from '../api/index.js'
import { unlessAborted } from '../util/abort.js'
import { clientLink } from './client-link.js'
import type { Link, LinkEvents } from './link.js'

/** A server object takes one connection at a time, so the queries that use it share one. */
const sharedLinks = new WeakMap<McpServerInstance, SharedLink>()

/** A query's share of the connection to a program's own server object. */
export async function instanceLink(
  instance: McpServerInstance,
  events: LinkEvents,
  signal: AbortSignal,
): Promise<Link> {
  let shared = sharedLinks.get(instance)
  if (!shared || shared.ended) {
    shared = new SharedLink(instance, shared?.ended)
    sharedLinks.set(instance, shared)
  }
  return shared.join(events, signal)
}

class SharedLink {
  /** Set when it takes no more users. Resolves when the server is free for another connection. */
  ended: Promise<void> | undefined
  readonly #users = new Set<LinkEvents>()
  /** Messages are handed over in the sender's async context, which tells whose call a question belongs to. */
  readonly #caller = new AsyncLocalStorage<LinkEvents>()
  readonly #stop = new AbortController()
  readonly #link: Promise<Link>

  constructor(instance: McpServerInstance, earlier: Promise<void> | undefined) {
    const events: LinkEvents = {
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
    this.#link = Promise.resolve(earlier).then(() => clientLink(() => dial(instance), events, this.#stop.signal))
  }

  async join(events: LinkEvents, signal: AbortSignal): Promise<Link> {
    this.#users.add(events)
    const close = async (): Promise<void> => {
      this.#users.delete(events)
      if (this.#users.size === 0) await this.#end()
    }
    try {
      const link = await unlessAborted(this.#link, signal)
      return {
        ...link,
        callTool: (...args) => this.#caller.run(events, link.callTool, ...args),
        readResource: (...args) => this.#caller.run(events, link.readResource, ...args),
        getPrompt: (...args) => this.#caller.run(events, link.getPrompt, ...args),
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
    this.ended ??= this.#link.then(
      (link) => link.close(),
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
