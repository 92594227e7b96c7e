import { finished } from 'node:stream/promises'
import { INTERNAL_ERROR, isJSONRPCResponse, type JSONRPCMessage } from '@modelcontextprotocol/client'
import type { Host, HostCommand, HostProcess } from '../api/host.js'
import { unlessAborted } from '../util/abort.js'
import { isRecord, tryParseJson } from '../util/objects.js'
import { errorCode, head, tail } from '../util/text.js'
import { MAX_MESSAGE_SIZE } from './client.js'
import type { ServerTransport } from './protocol-client.js'

const STDERR_CHARS = 2000
/** How long a server gets to exit after its input has closed, and how long its last output is awaited after that. */
const GRACE_MS = 1000

/** A server that is a program on a host: one JSON message a line, each way. */
export class StdioTransport implements ServerTransport {
  onclose?: () => void
  onmessage?: (message: JSONRPCMessage) => void
  readonly #host: Host
  readonly #command: HostCommand
  readonly #abandon = new AbortController()
  #child: HostProcess | undefined
  #closing: Promise<void> | undefined
  #hasSpoken = false
  #partialLine = ''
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
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => this.#read(chunk))
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      this.#stderr = tail(this.#stderr + chunk, STDERR_CHARS)
    })
    void this.#awaitExit(child)
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(`${JSON.stringify(message)}\n`)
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

  async #awaitExit(child: HostProcess): Promise<void> {
    const drained = Promise.allSettled([finished(child.stdout), finished(child.stderr)])
    const exit = await child.exited
    child.kill() // What it left running would hold its pipes open.
    await waitBriefly(drained)
    this.#ending ??= `The server ended with ${exit.signal ?? `exit code ${exit.code}`}.`
    await this.close()
  }

  #read(chunk: string): void {
    const lines = chunk.split('\n')
    lines[0] = this.#partialLine + lines[0]
    this.#partialLine = lines.pop() as string
    for (const line of lines) this.#deliver(line)
    if (this.#partialLine.length <= MAX_MESSAGE_SIZE) return
    this.#partialLine = ''
    this.#ending = `The server sent a message of more than ${MAX_MESSAGE_SIZE} characters, and was stopped.`
    this.#child?.kill()
  }

  #deliver(line: string): void {
    const message = tryParseJson(line.trim())
    if (!isRecord(message) || message.jsonrpc !== '2.0') return // Many servers log to stdout.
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
