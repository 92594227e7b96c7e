// A query that another program drives with lines of JSON, as the Python SDK does. The frames, by `type`:
// - In: `user`, a prompt; `end_input`, after which stdin stays open only for answers; `close`, which ends the query.
// - Out: the query's messages; `control_cancel_request`; and with --session-mirror, `transcript_mirror`.
// - Both ways: `control_request`, with `request_id` and `request: { subtype }`, and `control_response`, whose `response`
//   has that id and the `subtype` `success` or `error`.

import { once } from 'node:events'
import { addAbortSignal, PassThrough } from 'node:stream'
import type { Options, Query, SDKMessage } from '../../api/index.js'
import { readProcessVariables } from '../../config/index.js'
import { findConfigDir } from '../../config/variables/folders.js'
import { query } from '../../query/query.js'
import { type Fields, readFrames } from '../../util/control-frames.js'
import { ControlPeer } from '../../util/control-peer.js'
import { isRecord } from '../../util/objects.js'
import { Wakeup } from '../../util/wakeup.js'
import type { Invocation } from '../arguments.js'
import { send } from '../output.js'
import { keepingRecordedPrompt, streamMessages } from '../run-query.js'
import { loadLibraryOptions, reportingEnd } from './library.js'
import { MirrorStore } from './mirror.js'
import { createCanUseTool, withInitialize } from './options.js'
import { answer } from './requests.js'
import { ClientServers } from './servers.js'

/** A client ends a session that does not confirm what it sent in `initialize`. */
const APPLIED = {
  hooks_applied: true,
  hook_on_failure_supported: true,
  mcp_servers_applied: true,
  plugins_applied: true,
  settings_applied: true,
}

export async function runSession(invocation: Invocation, options: Options, signal: AbortSignal): Promise<number> {
  const session = new ProtocolSession(invocation, options)
  let fault: unknown
  session.read(readFrames(addAbortSignal(signal, process.stdin))).catch((error: unknown) => {
    fault = error
    options.abortController?.abort()
    session.start()
  })
  try {
    const query = await session.query
    if (session.isOfLibrary) return await streamMessages(reportingEnd(query), send, signal)
    return await streamMessages(query, show, signal)
  } catch (error) {
    throw fault ?? error
  } finally {
    await session.answered()
  }
}

/** A client may want the state only to know when to close stdin, and then hides it from its own user. */
function show(message: SDKMessage): void {
  const isState = message.type === 'system' && message.subtype === 'session_state_changed'
  const isPrivate = isState && !readProcessVariables().CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS
  send(isPrivate ? { ...message, sdk_host_only: true } : message)
}

class ProtocolSession {
  /** Starts with the first frame, since `initialize` may bring options. */
  readonly query: Promise<Query>
  readonly #invocation: Invocation
  readonly #client = new ControlPeer(send)
  readonly #servers = new ClientServers(this.#client)
  readonly #prompts = new PassThrough({ objectMode: true })
  readonly #started = new Wakeup()
  readonly #answers = new Set<Promise<void>>()
  #start: { initialize: Fields | undefined } | undefined

  constructor(invocation: Invocation, options: Options) {
    this.#invocation = invocation
    this.query = this.#started.wait().then(() => this.#open(options))
  }

  get isOfLibrary(): boolean {
    return isRecord(this.#start?.initialize?.options)
  }

  start(initialize?: Fields): void {
    this.#start ??= { initialize }
    this.#started.notify()
  }

  async read(frames: AsyncIterable<Fields>): Promise<void> {
    try {
      for await (const frame of frames) {
        if (frame.type === 'user') await this.#queue(frame)
        else if (frame.type === 'control_request') this.#serve(frame.request_id, Object(frame.request))
        else if (frame.type === 'control_response' && isRecord(frame.response)) this.#client.settle(frame.response)
        else if (frame.type === 'end_input') void this.#endInput()
        else if (frame.type === 'close') this.#close()
      }
    } finally {
      this.#client.hangUp(new Error('the client has closed stdin, so it cannot answer'))
      // The library keeps stdin open for as long as it lives.
      if (this.isOfLibrary) this.#close()
    }
    await this.#endInput()
  }

  async #endInput(): Promise<void> {
    this.start()
    // Ended only now, so that the query is still there for the requests that came before the end.
    await this.answered()
    this.#prompts.end()
  }

  #close(): void {
    this.start()
    // A query that could not be opened is reported by `runSession`.
    this.query.then((query) => query.close()).catch(() => {})
  }

  async answered(): Promise<void> {
    await Promise.all(this.#answers)
  }

  async #open(ofFlags: Options): Promise<Query> {
    const initialize = this.#start?.initialize
    if (initialize && this.isOfLibrary) {
      const given = await loadLibraryOptions(initialize, this.#invocation.flags, this.#client)
      const mcpServers = this.#servers.attach(given.mcpServers)
      const { abortController } = ofFlags
      return query({ prompt: this.#prompts, options: { ...given, mcpServers, abortController } })
    }
    const options = initialize ? await withInitialize(ofFlags, initialize, this.#client) : { ...ofFlags }
    options.mcpServers = this.#servers.attach(options.mcpServers)
    if (options.permissionPromptToolName === 'stdio') {
      options.permissionPromptToolName = undefined
      options.canUseTool = createCanUseTool(this.#client)
    }
    if (this.#invocation.sessionMirror) {
      options.sessionStore = new MirrorStore(findConfigDir(readProcessVariables()))
      options.sessionStoreFlush = 'eager'
    }
    if (readProcessVariables().CLAUDE_CODE_SDK_READS_SESSION_STATE) {
      options.env = { ...process.env, CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: '1' }
    }
    return query({ prompt: this.#prompts, options: keepingRecordedPrompt(options) })
  }

  /** Applies backpressure to stdin, unless the run is waiting for a control response that may be further on in it. */
  async #queue(message: Fields): Promise<void> {
    if (!this.#invocation.awaitInitialize) this.start()
    const hasRoom = this.#prompts.write(message)
    if (hasRoom || this.#client.owesAnswer || !this.#start) return
    const waiting = new AbortController()
    // The stream fails only when the query has ended, which then tells why.
    const drained = once(this.#prompts, 'drain', waiting).catch(() => {})
    await Promise.race([drained, this.#client.asked.wait(waiting.signal)])
    waiting.abort()
  }

  #serve(request_id: unknown, request: Fields): void {
    const answering = this.#client.respond(request_id, this.#answer(request)).then(() => {
      this.#answers.delete(answering)
    })
    this.#answers.add(answering)
  }

  async #answer(request: Fields): Promise<unknown> {
    if (request.subtype !== 'initialize') {
      if (!this.#invocation.awaitInitialize) this.start()
      return answer(await this.query, request, this.#servers)
    }
    this.start(request)
    const isFirst = this.#start?.initialize === request
    const bringsOptions = Object.entries(request).some(([name, value]) => name !== 'subtype' && value !== null)
    if (!this.#start?.initialize && bringsOptions) {
      throw new Error('initialize came after the session had started. Send it first, or pass --await-initialize.')
    }
    return {
      ...(await (await this.query).initializationResult()),
      ...(isFirst && APPLIED),
      ...(isFirst && this.isOfLibrary && { options_applied: true }),
    }
  }
}
