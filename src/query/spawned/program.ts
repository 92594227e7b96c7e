// The client's end of the control protocol. `cli/protocol/session.ts` is the other end.
import { AgentKernelError } from '../../api/errors.js'
import type { SDKControlInitializeResponse, SDKMessage } from '../../api/index.js'
import { abortScope, onAbort } from '../../util/abort.js'
import { type Fields, readFrames } from '../../util/control-frames.js'
import { ControlPeer, decodeError } from '../../util/control-peer.js'
import { isRecord } from '../../util/objects.js'
import { head } from '../../util/text.js'
import type { BuildOptions } from '../build.js'
import type { QueryChannel } from '../channel.js'
import { Callbacks } from './callbacks.js'
import { ProgramProcess } from './process.js'
import { InProcessServers } from './servers.js'

type InitializeResponse = SDKControlInitializeResponse & { options_applied?: true }

export async function startProgram(channel: QueryChannel, given: BuildOptions): Promise<SpawnedProgram> {
  channel.signal.throwIfAborted()
  const program = new SpawnedProgram(channel, given)
  await program.initialize()
  return program
}

export class SpawnedProgram {
  readonly servers: InProcessServers
  readonly #channel: QueryChannel
  readonly #callbacks: Callbacks
  readonly #initializeFields: Fields
  readonly #process: ProgramProcess
  readonly #peer = new ControlPeer((frame) => this.#process.send(frame))
  readonly #serving = new Map<unknown, AbortController>()
  /** Resolves when the process is gone: to the query's error, if it has one. */
  readonly #ended: Promise<unknown>
  #description!: InitializeResponse
  #ending: Promise<string> | undefined
  /** How the query ended, by the program's own account. An exit without one is a failure, whatever its code. */
  #outcome: { error?: Error } | undefined

  constructor(channel: QueryChannel, given: BuildOptions) {
    this.#channel = channel
    this.servers = new InProcessServers(this.#peer)
    this.#callbacks = new Callbacks(given.options, this.servers)
    this.#initializeFields = this.#callbacks.toInitializeFields()
    this.#process = new ProgramProcess(given)
    this.#ended = this.#read()
    channel.atEnd(() => this.servers.close())
    onAbort(channel.signal, () => this.#close())
  }

  /** No prompt is sent before the program has confirmed the options, since they hold the rules and the limits. */
  async initialize(): Promise<void> {
    try {
      this.#description = await this.ask({ subtype: 'initialize', ...this.#initializeFields })
      if (this.#description?.options_applied) return
      throw new AgentKernelError(
        'invalid_option',
        'spawnClaudeCodeProcess must start the agent-kernel program in args.',
      )
    } catch (error) {
      // A program that has reported a failed start has a result to send, and then ends by itself.
      if (this.#description) this.#close()
      void this.#end()
      const reported = await this.#ended
      const isUnanswered = error instanceof AgentKernelError && error.code === 'query_ended'
      throw (isUnanswered && reported) || error
    }
  }

  async run(): Promise<void> {
    // It fails only once the query has been stopped, or with a message that JSON cannot hold.
    let inputFailure: unknown
    this.#forwardInput().catch((error: unknown) => {
      inputFailure = error
      this.#close()
    })
    const failure = (await this.#ended) ?? inputFailure
    if (failure) throw failure
  }

  ask<Answer>(request: Fields): Promise<Answer> {
    return this.#peer.ask(request)
  }

  /** The commands, agents and models as they are now or, once the program has ended, as they last were. */
  async describe(): Promise<SDKControlInitializeResponse> {
    const latest = await this.ask<InitializeResponse>({ subtype: 'initialize' }).catch(() => undefined)
    this.#description = { ...this.#description, ...latest }
    return this.#description
  }

  /** Stdin stays open after the last prompt, since hooks, approvals and the store are answered on it. */
  async #forwardInput(): Promise<void> {
    const { input, signal } = this.#channel
    for (;;) {
      for (const message of input.takeWhile(() => true)) this.#process.send({ ...message, type: 'user' })
      if (!input.isOpen) return this.#process.send({ type: 'end_input' })
      await input.changed.wait(signal)
    }
  }

  /** The program's requests are still served while it ends, so that its last hooks run and its entries are stored. */
  #close(): void {
    this.#process.send({ type: 'close' })
    void this.#end().then(() => this.#process.stdout.destroy())
  }

  #end(): Promise<string> {
    this.#ending ??= this.#process.end()
    return this.#ending
  }

  async #read(): Promise<unknown> {
    const skip = (line: string): void => this.#channel.warn(`The spawned process printed: ${head(line, 200)}`)
    let cause: unknown
    try {
      for await (const frame of readFrames(this.#process.stdout, { source: "the process's stdout", skip })) {
        this.#receive(frame)
        if (this.#outcome) break
        await this.#waitForReader()
      }
    } catch (error) {
      cause = error
    }
    this.#peer.hangUp(new AgentKernelError('query_ended', 'The query has ended, and its process with it.'))
    for (const request of this.#serving.values()) request.abort()
    const how = await this.#end()
    if (this.#outcome) return this.#outcome.error
    const message = `The agent-kernel process ${how} before the query had ended. ${this.#process.stderr}`
    return new AgentKernelError('process_failed', message.trim(), { cause })
  }

  #receive(frame: Fields): void {
    if (frame.type === 'control_request') this.#serve(String(frame.request_id), Object(frame.request))
    else if (frame.type === 'control_response' && isRecord(frame.response)) this.#peer.settle(frame.response)
    else if (frame.type === 'control_cancel_request') this.#serving.get(frame.request_id)?.abort()
    else if (frame.type === 'stderr') this.#channel.warn(String(frame.text))
    else if (frame.type === 'query_end') this.#outcome = 'error' in frame ? { error: decodeError(frame) } : {}
    else this.#channel.output.push(frame as SDKMessage)
  }

  #serve(requestId: string, request: Fields): void {
    const controller = new AbortController()
    this.#serving.set(requestId, controller)
    const answer = this.#callbacks.answer(request, { requestId, signal: controller.signal })
    void this.#peer.respond(requestId, answer).then(() => this.#serving.delete(requestId))
  }

  /** Holds the program back for a slow reader, unless an answer that the caller waits for may be further on. */
  async #waitForReader(): Promise<void> {
    if (this.#peer.owesAnswer) return
    const scope = abortScope(this.#channel.signal)
    const drained = this.#channel.output.waitForReader(scope.signal)
    if (drained) await Promise.race([drained, this.#peer.asked.wait(scope.signal)]).catch(() => {})
    if (drained) scope.abort()
    scope.release()
  }
}
