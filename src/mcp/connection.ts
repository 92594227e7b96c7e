import { setMaxListeners } from 'node:events'
import { isDeepStrictEqual } from 'node:util'
import type { McpServerStatus } from '../api/index.js'
import type { McpServerEntry } from '../ports/project.js'
import { unlessAborted } from '../util/abort.js'
import { withDeadline } from '../util/deadline.js'
import { isRecord } from '../util/objects.js'
import { messageOf } from '../util/text.js'
import { elicit } from './elicitation.js'
import {
  type Greeting,
  type Link,
  type LinkEvents,
  type ListedPrompt,
  type ListedTool,
  SessionExpired,
  type ToolCall,
} from './link.js'
import { type McpSetting, openLink } from './open-link.js'

const START_MS = 30_000
const OUTSIDE_CALL_MS = 30 * 60_000
/** A server that announces a change whenever it is asked for its list must not keep us asking. */
const MAX_RELISTS = 5

/** What a server offers. It outlives a crash, so that the model's tools stay the same and a call can restart it. */
export interface Catalogue extends Greeting {
  tools: ListedTool[]
  prompts: ListedPrompt[]
}

/** One start of a server, until it is stopped or started again. */
interface Attempt {
  readonly ending: AbortController
  link?: Link
  /** Settles when it has connected or failed. */
  ready: Promise<void>
  relisting?: Promise<void>
  isStale?: boolean
}

/** One server of one query, through its starts, crashes and stops. */
export class Connection {
  readonly name: string
  readonly entry: McpServerEntry
  status: McpServerStatus['status'] = 'pending'
  error: string | undefined
  catalogue: Catalogue | undefined
  readonly #setting: McpSetting
  readonly #onChange: () => void
  #attempt: Attempt | undefined
  /** Settles when every earlier attempt has let go of its process or session. */
  #released: Promise<unknown> = Promise.resolve()

  constructor(name: string, entry: McpServerEntry, setting: McpSetting, onChange: () => void) {
    this.name = name
    this.entry = entry
    this.#setting = setting
    this.#onChange = onChange
  }

  get alwaysLoad(): boolean {
    return (this.entry.config as { alwaysLoad?: boolean } | undefined)?.alwaysLoad === true
  }

  /** Starts the server afresh. Resolves when it has connected or failed. */
  start(): Promise<void> {
    this.#release(new Error(`The MCP server ${this.name} was restarted.`))
    const attempt: Attempt = { ending: new AbortController(), ready: Promise.resolve() }
    setMaxListeners(0, attempt.ending.signal)
    this.#attempt = attempt
    this.status = 'pending'
    attempt.ready = this.#released.then(() => this.#connect(attempt))
    return attempt.ready
  }

  async stop(): Promise<void> {
    this.#release(new Error(`The MCP server ${this.name} was stopped.`))
    this.status = 'disabled'
    this.error = undefined
    this.#offer(undefined)
    await this.#released
  }

  async callTool(call: ToolCall, signal: AbortSignal): Promise<unknown> {
    const result = await this.use((link, limit) => link.callTool(call, limit), signal)
    // Tools that the call has added should be in the very next request.
    const relisting = this.#attempt?.relisting
    if (relisting) await unlessAborted(relisting, signal)
    return result
  }

  /** Makes a request within the server's time limit, after starting the server again if it has crashed. */
  async use<Value>(request: (link: Link, signal: AbortSignal) => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    try {
      return await this.#send(request, signal)
    } catch (error) {
      if (error instanceof SessionExpired) return this.#send(request, signal)
      throw error
    }
  }

  async #send<Value>(
    request: (link: Link, signal: AbortSignal) => Promise<Value>,
    caller?: AbortSignal,
  ): Promise<Value> {
    if (this.status === 'failed' && this.catalogue) void this.start()
    while (this.status === 'pending' && this.#attempt) {
      await (caller ? unlessAborted(this.#attempt.ready, caller) : this.#attempt.ready)
    }
    const attempt = this.#attempt
    const link = attempt?.link
    if (!link) throw new Error(`The MCP server ${this.name} is not connected. ${this.error ?? 'It is disabled.'}`)

    const { type, timeout } = this.entry.config
    const ms = timeout || this.#setting.variables.MCP_TOOL_TIMEOUT || (type === 'sdk' ? undefined : OUTSIDE_CALL_MS)
    const message = `The call timed out: the MCP server ${this.name} did not answer within ${ms} ms.`
    return withDeadline({ ms, message, signals: [caller, attempt.ending.signal] }, (signal) =>
      request(link, signal).catch((error) => {
        signal.throwIfAborted()
        if (error instanceof SessionExpired) this.#fail(attempt, error.message)
        throw error
      }),
    )
  }

  async #connect(attempt: Attempt): Promise<void> {
    try {
      const catalogue = await this.#withinStartTime(attempt, async (signal) => {
        attempt.link = await openLink(this.entry, this.#setting, this.#eventsOf(attempt), signal)
        return this.#list(attempt.link, signal)
      })
      if (attempt !== this.#attempt) return
      this.status = 'connected'
      this.error = undefined
      this.#offer(catalogue)
      if (attempt.isStale) this.#relist(attempt)
    } catch (error) {
      if (attempt !== this.#attempt) return
      this.#setting.warn(`The MCP server "${this.name}" failed to start: ${messageOf(error)}`)
      this.#fail(attempt, messageOf(error))
    }
  }

  #eventsOf(attempt: Attempt): LinkEvents {
    return {
      listChanged: () => {
        attempt.isStale = true
        if (this.status === 'connected') this.#relist(attempt)
      },
      lost: (reason) => {
        if (attempt === this.#attempt) this.#setting.warn(`The MCP server "${this.name}" was lost: ${reason}`)
        this.#fail(attempt, reason)
      },
      outdated: () => {
        if (attempt !== this.#attempt) return
        // Calls that are already running do not depend on the old client, so it can be closed under them.
        void attempt.ready.then(() => attempt.link?.close())
        this.#attempt = undefined
        void this.start()
      },
      elicit: (request, signal) =>
        withDeadline({ signals: [signal, attempt.ending.signal] }, (either) =>
          elicit({ serverName: this.name, ...request }, this.#setting, either),
        ),
      elicited: (elicitation_id) =>
        this.#setting.emit({
          type: 'system',
          subtype: 'elicitation_complete',
          mcp_server_name: this.name,
          elicitation_id,
        }),
    }
  }

  async #list(link: Link, signal: AbortSignal): Promise<Catalogue> {
    const { offers } = link.greeting
    const none: readonly unknown[] = []
    const [tools, prompts] = await Promise.all([
      offers.tools ? link.list('tools', signal) : none,
      offers.prompts ? link.list('prompts', signal).catch(() => none) : none, // The tools are of use without them.
    ]).catch((error) => Promise.reject(signal.reason ?? error))
    return { ...link.greeting, tools: tools.filter(hasName), prompts: prompts.filter(hasName) }
  }

  #relist(attempt: Attempt): void {
    const relist = async (signal: AbortSignal): Promise<void> => {
      for (let round = 0; attempt.isStale && attempt.link && round < MAX_RELISTS; round++) {
        attempt.isStale = false
        const catalogue = await this.#list(attempt.link, signal)
        if (attempt === this.#attempt) this.#offer(catalogue)
      }
    }
    attempt.relisting ??= this.#withinStartTime(attempt, relist)
      .catch((error) => {
        if (attempt !== this.#attempt) return
        this.#setting.warn(`The new tools of the MCP server "${this.name}" could not be listed: ${messageOf(error)}`)
      })
      .finally(() => {
        attempt.relisting = undefined
      })
  }

  #withinStartTime<Value>(attempt: Attempt, work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    const ms = this.#setting.variables.MCP_TIMEOUT || START_MS
    const message = `It timed out after ${ms} ms (MCP_TIMEOUT)`
    return withDeadline({ ms, message, signals: [attempt.ending.signal] }, work)
  }

  #offer(catalogue: Catalogue | undefined): void {
    if (isDeepStrictEqual(catalogue, this.catalogue)) return
    this.catalogue = catalogue
    this.#onChange()
  }

  #fail(attempt: Attempt, reason: string): void {
    if (attempt !== this.#attempt) return
    this.#release(
      new Error(`The MCP server ${this.name} failed during the call, and will be restarted for the next. ${reason}`),
    )
    this.status = 'failed'
    this.error = reason
  }

  #release(reason: Error): void {
    const attempt = this.#attempt
    if (!attempt) return
    this.#attempt = undefined
    attempt.ending.abort(reason)
    this.#released = attempt.ready.then(() => attempt.link?.close())
  }
}

function hasName(entry: unknown): entry is { name: string } {
  return isRecord(entry) && typeof entry.name === 'string'
}
