// The caller's in-process MCP servers, served to the spawned program. They are reached as any query reaches them, so
// that one server can serve several queries at once.
import { randomUUID } from 'node:crypto'
import { AgentKernelError } from '../../api/errors.js'
import type { ElicitationResult, McpServerConfig, McpServerInstance } from '../../api/index.js'
import type { ListKind, McpClient, McpClientEvents } from '../../mcp/client.js'
import { connectInProcess } from '../../mcp/open-client.js'
import { unlessAborted } from '../../util/abort.js'
import type { Fields } from '../../util/control-frames.js'
import type { ControlPeer } from '../../util/control-peer.js'
import { errorMessage } from '../../util/text.js'

type RequestParams = { name: string; uri: string; arguments?: Record<string, string>; _meta?: Fields }

const METHOD_NOT_FOUND = -32601
const INTERNAL_ERROR = -32603

export class InProcessServers {
  readonly #peer: ControlPeer
  readonly #servers = new Map<string, ServedInstance>()

  constructor(peer: ControlPeer) {
    this.#peer = peer
  }

  /** Keeps the instances, and returns the configurations as JSON can carry them. */
  register(configs: Record<string, McpServerConfig>): Fields {
    const entries = Object.entries(configs).map(([name, config]) => {
      const oauth = config && 'oauth' in config ? config.oauth : undefined
      if (oauth?.authorize || oauth?.store || oauth?.provider) {
        throw new AgentKernelError(
          'invalid_option',
          `The oauth callbacks of ${name} cannot be sent to another process.`,
        )
      }
      if (config?.type !== 'sdk') return [name, config]
      const { instance, ...data } = config
      const notify = (message: Fields): void => {
        const request = { subtype: 'mcp_message', server_name: name, message: { jsonrpc: '2.0', ...message } }
        // It fails only once the program has ended.
        this.#peer.ask(request).catch(() => {})
      }
      const served = this.#servers.get(name) ?? new ServedInstance(instance, notify)
      served.replace(instance)
      this.#servers.set(name, served)
      return [name, data]
    })
    return Object.fromEntries(entries)
  }

  /** Resolves to the `result` or `error` of a JSON-RPC response. */
  async answer(name: string, message: Fields, signal: AbortSignal): Promise<Fields> {
    try {
      const server = this.#servers.get(name)
      if (!server) throw new Error(`There is no in-process server named ${name}.`)
      const result = await server.answer(message, signal)
      return result ? { result } : { error: { code: METHOD_NOT_FOUND, message: 'Method not found' } }
    } catch (error) {
      return { error: { code: INTERNAL_ERROR, message: errorMessage(error) } }
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#servers.values()].map((server) => server.close()))
  }
}

class ServedInstance {
  readonly #notify: (message: Fields) => void
  readonly #questions = new Map<unknown, (answer: unknown) => void>()
  #instance: McpServerInstance
  #client: Promise<McpClient> | undefined

  constructor(instance: McpServerInstance, notify: (message: Fields) => void) {
    this.#instance = instance
    this.#notify = notify
  }

  replace(instance: McpServerInstance): void {
    if (instance === this.#instance) return
    this.#instance = instance
    this.#reopen()
  }

  async close(): Promise<void> {
    const client = this.#client
    this.#client = undefined
    await client?.then((open) => open.close()).catch(() => {})
  }

  /** `undefined` for a method that is not served. */
  async answer({ id, method, params, result }: Fields, signal: AbortSignal): Promise<unknown> {
    if (method === undefined) this.#questions.get(id)?.(result)
    if (method === undefined || id === undefined || method === 'ping') return {}
    if (method === 'initialize') await this.close()
    this.#client ??= connectInProcess(this.#instance, this.#createEvents(), signal)
    return callClient(await this.#client, String(method), Object(params), signal)
  }

  #reopen(): void {
    void this.close()
    this.#notify({ method: 'notifications/tools/list_changed' })
  }

  #createEvents(): McpClientEvents {
    return {
      listChanged: () => this.#notify({ method: 'notifications/tools/list_changed' }),
      lost: () => void this.close(),
      outdated: () => this.#reopen(),
      elicited: (elicitationId) =>
        this.#notify({ method: 'notifications/elicitation/complete', params: { elicitationId } }),
      elicit: async (params, signal) => {
        const id = randomUUID()
        const answered = new Promise((resolve) => this.#questions.set(id, resolve))
        this.#notify({ id, method: 'elicitation/create', params })
        const answer = await unlessAborted(answered, signal).finally(() => this.#questions.delete(id))
        return (answer ?? { action: 'cancel' }) as ElicitationResult
      },
    }
  }
}

async function callClient(client: McpClient, method: string, params: Fields, signal: AbortSignal): Promise<unknown> {
  const { name, uri, arguments: input = {}, _meta: meta = {} } = params as RequestParams
  switch (method) {
    case 'initialize': {
      const { serverInfo, instructions, offers } = client.handshake
      const capabilities = Object.entries(offers).flatMap(([kind, isOffered]) => (isOffered ? [[kind, {}]] : []))
      const { protocolVersion } = params
      return { protocolVersion, serverInfo, instructions, capabilities: Object.fromEntries(capabilities) }
    }
    case 'tools/list': {
      // Our own server lists its tools with their handlers and parsers.
      const tools = (await client.list('tools', signal)) as Fields[]
      return { tools: tools.map(({ handler: _, schema: __, ...listed }) => listed) }
    }
    case 'prompts/list':
    case 'resources/list': {
      const kind = method.replace('/list', '') as ListKind
      return { [kind]: await client.list(kind, signal) }
    }
    case 'tools/call':
      return client.callTool({ tool: { name, inputSchema: { type: 'object' } }, input, meta }, signal)
    case 'resources/read':
      return { contents: await client.readResource(uri, signal) }
    case 'prompts/get':
      return { messages: (await client.getPrompt(name, input, signal)).map((content) => ({ role: 'user', content })) }
    default:
      return undefined
  }
}
