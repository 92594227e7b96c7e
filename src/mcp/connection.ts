import { setMaxListeners } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import type { McpServerStatus } from '../api/index.js'
import type { McpServerEntry } from '../ports/project.js'
import { unlessAborted } from '../util/abort.js'
import { withDeadline } from '../util/deadline.js'
import { isRecord } from '../util/objects.js'
import { errorMessage, head } from '../util/text.js'
import { forEachInSlices } from '../util/time-slice.js'
import {
  AuthRequired,
  type ListedPrompt,
  type ListedTool,
  type McpClient,
  type McpClientEvents,
  type McpToolCall,
  type ServerHandshake,
  SessionExpired,
} from './client.js'
import { elicit } from './elicitation.js'
import { SignIns } from './oauth/sign-ins.js'
import { type McpDeps, openClient } from './open-client.js'
import { ensureSchema } from './schema-cache.js'

const START_MS = 30_000
const OUTSIDE_CALL_MS = 30 * 60_000
/** A server that announces a change whenever it is asked for its list must not keep us asking. */
const MAX_RELISTS = 5
/** Each is a message that waits in memory for the query's reader. */
const MAX_COMPLETIONS = 1000
const MAX_ID_CHARS = 1000

/** What a server offers. It outlives a crash, so that the model's tools stay the same and a call can restart it. */
export interface ServerCatalog extends ServerHandshake {
  tools: ListedTool[]
  prompts: ListedPrompt[]
}

/** One start of a server, until it is stopped or started again. */
interface ConnectionAttempt {
  readonly ending: AbortController
  client?: McpClient
  /** Settles when it has connected or failed. */
  ready: Promise<void>
  relisting?: Promise<void>
  isStale?: boolean
}

/** One server of one query, through its starts, crashes and stops. */
export class McpConnection {
  readonly name: string
  readonly entry: McpServerEntry
  status: McpServerStatus['status'] = 'pending'
  error: string | undefined
  catalog: ServerCatalog | undefined
  readonly #deps: McpDeps
  readonly #onChange: () => void
  readonly #signIns: SignIns
  #attempt: ConnectionAttempt | undefined
  #completions = 0
  /** Settles when every earlier attempt has let go of its process or session. */
  #released: Promise<unknown> = Promise.resolve()

  constructor(name: string, entry: McpServerEntry, deps: McpDeps, onChange: () => void) {
    this.name = name
    this.entry = entry
    this.#deps = deps
    this.#onChange = onChange
    this.#signIns = new SignIns(name, entry, deps)
  }

  get alwaysLoad(): boolean {
    return (this.entry.config as { alwaysLoad?: boolean } | undefined)?.alwaysLoad === true
  }

  get isDown(): boolean {
    return this.status === 'failed' || this.status === 'needs-auth'
  }

  /** Starts the server afresh. Resolves when it has connected or failed. */
  start(): Promise<void> {
    this.#release(new Error(`The MCP server ${this.name} was restarted.`))
    const attempt: ConnectionAttempt = { ending: new AbortController(), ready: Promise.resolve() }
    setMaxListeners(0, attempt.ending.signal)
    this.#attempt = attempt
    this.status = 'pending'
    attempt.ready = this.#released.then(() => this.#connect(attempt))
    return attempt.ready
  }

  async stop(): Promise<void> {
    this.#release(new Error(`The MCP server ${this.name} was stopped.`))
    this.#setStatus('disabled')
    this.#offer(undefined)
    await this.#released
  }

  async callTool(call: McpToolCall, signal: AbortSignal): Promise<unknown> {
    const result = await this.use((client, limit) => client.callTool(call, limit), signal)
    // Tools that the call has added should be in the very next request.
    const relisting = this.#attempt?.relisting
    if (relisting) await unlessAborted(relisting, signal)
    return result
  }

  /** Makes a request within the server's time limit, after starting the server again if it has crashed. */
  async use<Value>(
    request: (client: McpClient, signal: AbortSignal) => Promise<Value>,
    signal?: AbortSignal,
  ): Promise<Value> {
    try {
      return await this.#sendSignedIn(request, signal)
    } catch (error) {
      if (error instanceof SessionExpired) return this.#sendSignedIn(request, signal)
      throw error
    }
  }

  /** The connection outlasts a refusal, since other tools may need no sign-in and the user may yet make one. */
  async #sendSignedIn<Value>(
    request: (client: McpClient, signal: AbortSignal) => Promise<Value>,
    caller?: AbortSignal,
  ): Promise<Value> {
    try {
      const value = await this.#signIns.retry(() => this.#send(request, caller), [caller, this.#attempt?.ending.signal])
      if (this.status === 'needs-auth' && this.#attempt) this.#setStatus('connected')
      return value
    } catch (error) {
      if (error instanceof AuthRequired && this.status === 'connected') this.#setStatus('needs-auth', error.message)
      throw error
    }
  }

  #setStatus(status: McpServerStatus['status'], error?: string): void {
    this.status = status
    this.error = error
  }

  async #send<Value>(
    request: (client: McpClient, signal: AbortSignal) => Promise<Value>,
    caller?: AbortSignal,
  ): Promise<Value> {
    if (!this.#attempt && this.catalog) void this.start()
    while (this.status === 'pending' && this.#attempt) {
      await (caller ? unlessAborted(this.#attempt.ready, caller) : this.#attempt.ready)
    }
    const attempt = this.#attempt
    const client = attempt?.client
    if (!client) throw new Error(`The MCP server ${this.name} is not connected. ${this.error ?? 'It is disabled.'}`)

    const { type, timeout } = this.entry.config
    const ms = timeout || this.#deps.variables.MCP_TOOL_TIMEOUT || (type === 'sdk' ? undefined : OUTSIDE_CALL_MS)
    const message = `The call timed out: the MCP server ${this.name} did not answer within ${ms} ms.`
    return withDeadline({ ms, message, signals: [caller, attempt.ending.signal] }, (signal) =>
      request(client, signal).catch((error) => {
        signal.throwIfAborted()
        if (error instanceof SessionExpired) this.#fail(attempt, error.message)
        throw error
      }),
    )
  }

  async #connect(attempt: ConnectionAttempt): Promise<void> {
    const server = { ...this.entry, name: this.name, tokenStore: this.#signIns.tokenStore }
    const open = async (signal: AbortSignal): Promise<ServerCatalog> => {
      attempt.client ??= await openClient(server, this.#deps, this.#createEvents(attempt), signal)
      return this.#list(attempt.client, signal)
    }
    try {
      const catalog = await this.#signIns.retry(() => this.#withinStartTime(attempt, open), [attempt.ending.signal])
      if (attempt !== this.#attempt) return
      this.#setStatus('connected')
      this.#offer(catalog)
      if (attempt.isStale) this.#relist(attempt)
    } catch (error) {
      if (attempt !== this.#attempt) return
      this.#deps.warn(`The MCP server "${this.name}" failed to start: ${errorMessage(error)}`)
      this.#fail(attempt, errorMessage(error))
      if (error instanceof AuthRequired) this.status = 'needs-auth'
    }
  }

  #createEvents(attempt: ConnectionAttempt): McpClientEvents {
    return {
      listChanged: () => {
        attempt.isStale = true
        if (this.status !== 'pending') this.#relist(attempt)
      },
      lost: (reason) => {
        if (attempt === this.#attempt) this.#deps.warn(`The MCP server "${this.name}" was lost: ${reason}`)
        this.#fail(attempt, reason)
      },
      outdated: () => {
        if (attempt !== this.#attempt) return
        // Calls that are already running do not depend on the old client, so it can be closed under them.
        void attempt.ready.then(() => attempt.client?.close())
        this.#attempt = undefined
        void this.start()
      },
      elicit: (request, signal) =>
        withDeadline({ signals: [signal, attempt.ending.signal] }, (either) =>
          elicit({ serverName: this.name, ...request }, this.#deps, either),
        ),
      roots: this.#deps.directories,
      elicited: (id) => {
        if (++this.#completions > MAX_COMPLETIONS) return
        const elicitation_id = head(id, MAX_ID_CHARS)
        this.#deps.emit({ type: 'system', subtype: 'elicitation_complete', mcp_server_name: this.name, elicitation_id })
      },
    }
  }

  async #list(client: McpClient, signal: AbortSignal): Promise<ServerCatalog> {
    const { offers } = client.handshake
    const none: readonly unknown[] = []
    const [tools, prompts] = await Promise.all([
      offers.tools ? client.list('tools', signal) : none,
      offers.prompts ? client.list('prompts', signal).catch(() => none) : none, // The tools are of use without them.
    ]).catch((error) => Promise.reject(signal.reason ?? error))
    const named = tools.filter(hasName)
    await forEachInSlices(named, ensureSchema) // Later, all at once, it would hold up the event loop.
    return { ...client.handshake, tools: named, prompts: prompts.filter(hasName) }
  }

  #relist(attempt: ConnectionAttempt): void {
    const relist = async (signal: AbortSignal): Promise<void> => {
      for (let round = 0; attempt.isStale && attempt.client && round < MAX_RELISTS; round++) {
        attempt.isStale = false
        const catalog = await this.#list(attempt.client, signal)
        if (attempt === this.#attempt) this.#offer(catalog)
      }
    }
    attempt.relisting ??= this.#withinStartTime(attempt, relist)
      .catch((error) => {
        if (attempt !== this.#attempt) return
        this.#deps.warn(`The new tools of the MCP server "${this.name}" could not be listed: ${errorMessage(error)}`)
      })
      .finally(() => {
        attempt.relisting = undefined
      })
  }

  #withinStartTime<Value>(attempt: ConnectionAttempt, work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    const ms = this.#deps.variables.MCP_TIMEOUT || START_MS
    const message = `It timed out after ${ms} ms (MCP_TIMEOUT)`
    return withDeadline({ ms, message, signals: [attempt.ending.signal] }, work)
  }

  #offer(catalog: ServerCatalog | undefined): void {
    if (isDeepStrictEqual(catalog, this.catalog)) return
    this.catalog = catalog
    this.#onChange()
  }

  #fail(attempt: ConnectionAttempt, reason: string): void {
    if (attempt !== this.#attempt) return
    this.#release(
      new Error(`The MCP server ${this.name} failed during the call, and will be restarted for the next. ${reason}`),
    )
    this.#setStatus('failed', reason)
  }

  #release(reason: Error): void {
    const attempt = this.#attempt
    if (!attempt) return
    this.#attempt = undefined
    attempt.ending.abort(reason)
    this.#released = attempt.ready.then(() => attempt.client?.close())
  }
}

function hasName(entry: unknown): entry is { name: string } {
  return isRecord(entry) && typeof entry.name === 'string'
}
