import { finished } from 'node:stream/promises'
import { setImmediate as nextLoopTurn } from 'node:timers/promises'
import { INTERNAL_ERROR, isJSONRPCResponse, type JSONRPCMessage } from '@modelcontextprotocol/client'
import type { Host, HostCommand, HostProcess } from '../api/host.js'
import { unlessAborted } from '../util/abort.js'
import { LineSplitter } from '../util/line-splitter.js'
import { isRecord } from '../util/objects.js'
import { paceChunks } from '../util/paced-reading.js'
import { errorCode, head, tail } from '../util/text.js'
import { checkMessageSize, LimitExceeded, parseMessage } from './message-limits.js'
import type { ServerTransport } from './protocol-client.js'

const STDERR_CHARS = 2000
/** How long a server gets to exit after its input has closed, and how long its last output is awaited after that. */
const GRACE_MS = 1000

/** A server that is a program on a host: one JSON message a line, each way. */
export class StdioTransport implements ServerTransport {
  onclose?: () => void
  onerror?: (error: Error) => void
  onmessage?: (message: JSONRPCMessage) => void
  /** By these two names the client knows a stdio server, and takes its silence for a sign of an older protocol. */
  readonly pid = undefined
  readonly stderr = undefined
  readonly #host: Host
  readonly #command: HostCommand
  readonly #abandon = new AbortController()
  #child: HostProcess | undefined
  #closing: Promise<void> | undefined
  #hasSpoken = false
  #stderr = ''
  #ending: string | undefined

  constructor(host: Host, command: HostCommand) {
    this.#host = host
    this.#command = command
  }

  async start(): Promise<void> {
    const child = await this.#host
      .spawn({ ...this.#command, stdin: true, lasting: true }, this.#abandon.signal)
      .catch((cause) => {
        if (errorCode(cause) !== 'ENOENT') throw cause
        throw new Error(`The command "${this.#command.argv[0]}" was not found. Its arguments belong in "args"`, {
          cause,
        })
      })
    this.#child = child
    child.stdin?.on('error', () => {}) // The exit, which follows, says more.
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      this.#stderr = tail(this.#stderr + chunk, STDERR_CHARS)
    })
    const reading = this.#read(child.stdout).catch((error) => {
      if (!(error instanceof LimitExceeded)) return // The pipe broke, and the exit says more.
      child.kill()
      this.onerror?.(error)
    })
    void this.#awaitExit(child, reading)
  }

  /** Resolves when the server's pipe has taken the message, or has broken. */
  send(message: JSONRPCMessage): Promise<void> {
    const stdin = this.#child?.stdin
    return new Promise((resolve) => (stdin ? stdin.write(`${JSON.stringify(message)}\n`, () => resolve()) : resolve()))
  }

  explain(): string {
    const stderr = this.#stderr.trim()
    return [this.#ending, stderr && `Its stderr ends with:\n${stderr}`].filter(Boolean).join(' ')
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop()
    return this.#closing
  }

  async #stop(): Promise<void> {
    const child = this.#child
    child?.stdin?.end()
    if (child && this.#hasSpoken) await waitBriefly(child.exited)
    this.#abandon.abort()
    child?.kill()
    this.onclose?.()
  }

  async #awaitExit(child: HostProcess, reading: Promise<void>): Promise<void> {
    const drained = Promise.allSettled([reading, finished(child.stderr)])
    const exit = await child.exited
    child.kill() // What it left running would hold its pipes open.
    await waitBriefly(drained)
    this.#ending ??= `The server ended with ${exit.signal ?? `exit code ${exit.code}`}.`
    await this.close()
  }

  async #read(stdout: HostProcess['stdout']): Promise<void> {
    const lines = new LineSplitter()
    for await (const chunk of paceChunks(stdout)) {
      if (this.#closing) continue
      for (const line of lines.push(chunk)) {
        if (!line.includes('"jsonrpc"')) continue // Many servers log to stdout.
        this.#deliver(line)
        await nextLoopTurn()
      }
      checkMessageSize(lines.pendingBytes)
    }
  }

  #deliver(line: string): void {
    const message = parseMessage(line.trim())
    if (!isRecord(message) || message.jsonrpc !== '2.0') return
    this.#hasSpoken = true
    // The client would drop a malformed answer, and the call would wait until its time was up.
    const isMalformed = 'id' in message && !('method' in message) && !isJSONRPCResponse(message)
    const error = { code: INTERNAL_ERROR, message: `The server sent a malformed answer: ${head(line, 200)}` }
    this.onmessage?.((isMalformed ? { jsonrpc: '2.0', id: message.id, error } : message) as JSONRPCMessage)
  }
}

function waitBriefly(work: Promise<unknown>): Promise<unknown> {
  return unlessAborted(work, AbortSignal.timeout(GRACE_MS)).catch(() => {})
}
