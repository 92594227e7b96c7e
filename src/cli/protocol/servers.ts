import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client'
import type { McpServerConfig, McpServerInstance } from '../../api/index.js'
import type { Fields } from '../../util/control-frames.js'
import type { ControlPeer } from '../../util/control-peer.js'
import { isRecord } from '../../util/objects.js'
import { errorMessage } from '../../util/text.js'

const INTERNAL_ERROR = -32603

/** The MCP servers that live in the client's process, and are reached with `mcp_message`. */
export class ClientServers {
  readonly #client: ControlPeer
  readonly #relays = new Map<string, McpRelay>()

  constructor(client: ControlPeer) {
    this.#client = client
  }

  /** Gives each server of type `sdk` the instance that JSON could not carry. */
  attach(configs: Fields = {}): Record<string, McpServerConfig> {
    const entries = Object.entries(configs).map(([name, config]) => {
      if (!isRecord(config) || config.type !== 'sdk') return [name, config]
      const instance = this.#relays.get(name) ?? new McpRelay(name, this.#client)
      this.#relays.set(name, instance)
      return [name, { name, ...config, instance }]
    })
    return Object.fromEntries(entries)
  }

  /** Passes on what a server sends unasked. */
  async deliver(name: string, message: JSONRPCMessage): Promise<void> {
    await this.#relays.get(name)?.transport?.send(message)
  }
}

class McpRelay implements McpServerInstance {
  transport: Transport | undefined
  readonly #name: string
  readonly #client: ControlPeer
  readonly #calls = new Map<unknown, AbortController>()

  constructor(name: string, client: ControlPeer) {
    this.#name = name
    this.#client = client
  }

  async connect(transport: Transport): Promise<void> {
    this.transport = transport
    // A send fails only once the connection is closed, and then nobody waits for the reply.
    transport.onmessage = (message) => void this.#forward(message, transport).catch(() => {})
    await transport.start()
  }

  async #forward(message: JSONRPCMessage, transport: Transport): Promise<void> {
    const request = { subtype: 'mcp_message', server_name: this.#name, message }
    if (!('method' in message && 'id' in message)) {
      const asking = this.#client.ask(request)
      if ('method' in message && message.method === 'notifications/cancelled') {
        this.#calls.get(message.params?.requestId)?.abort()
      }
      return void (await asking)
    }

    const { id } = message
    const call = new AbortController()
    this.#calls.set(id, call)
    try {
      const answer = await this.#client.ask<Fields | undefined>(request, call.signal)
      const reply = answer?.mcp_response
      if (!isRecord(reply) || !(isRecord(reply.result) || isRecord(reply.error))) {
        throw new Error('The client answered with no result in mcp_response')
      }
      await transport.send({ ...reply, jsonrpc: '2.0', id } as JSONRPCMessage)
    } catch (cause) {
      const error = { code: INTERNAL_ERROR, message: errorMessage(cause) }
      if (!call.signal.aborted) await transport.send({ jsonrpc: '2.0', id, error })
    } finally {
      this.#calls.delete(id)
    }
  }
}
