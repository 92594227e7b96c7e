import { randomUUID } from 'node:crypto'
import { AgentKernelError, type AgentKernelErrorCode } from '../api/errors.js'
import { onAbort } from './abort.js'
import type { Fields } from './control-frames.js'
import { errorMessage } from './text.js'
import { Wakeup } from './wakeup.js'

/** Sends control requests to the other end of the control protocol, and matches its responses to them. */
export class ControlPeer {
  /** Notified with each new request. */
  readonly asked = new Wakeup()
  readonly #send: (frame: object) => void
  readonly #open = new Map<unknown, { resolve(response: unknown): void; reject(error: unknown): void }>()
  #goneWith: Error | undefined

  constructor(send: (frame: object) => void) {
    this.#send = send
  }

  get isGone(): boolean {
    return this.#goneWith !== undefined
  }

  get owesAnswer(): boolean {
    return this.#open.size > 0
  }

  /** Rejects if the peer answers with an error or goes away. An abort tells it to drop the request. */
  async ask<Answer>(request: Fields, signal?: AbortSignal, request_id: string = randomUUID()): Promise<Answer> {
    signal?.throwIfAborted()
    if (this.#goneWith) throw this.#goneWith
    let stopListening: (() => void) | undefined
    try {
      return await new Promise<Answer>((resolve, reject) => {
        this.#open.set(request_id, { resolve, reject })
        this.#send({ type: 'control_request', request_id, request })
        this.asked.notify()
        stopListening =
          signal &&
          onAbort(signal, () => {
            this.#send({ type: 'control_cancel_request', request_id })
            reject(signal.reason)
          })
      })
    } finally {
      stopListening?.()
      this.#open.delete(request_id)
    }
  }

  /** An answer to a request that is no longer open is dropped. */
  settle({ request_id, subtype, response, ...failure }: Fields): void {
    const open = this.#open.get(request_id)
    if (subtype === 'success') open?.resolve(response)
    else open?.reject(decodeError(failure))
  }

  /** Answers one of the peer's requests with the outcome of `work`. Never rejects. */
  respond(request_id: unknown, work: Promise<unknown>): Promise<void> {
    const send = (fields: Fields): void => this.#send({ type: 'control_response', response: { request_id, ...fields } })
    return work
      .then((response) => send({ subtype: 'success', response }))
      .catch((error: unknown) => send({ subtype: 'error', ...encodeError(error) }))
  }

  /** Rejects every request, open or later, with `reason`. */
  hangUp(reason: Error): void {
    this.#goneWith = reason
    for (const { reject } of this.#open.values()) reject(reason)
  }
}

export function encodeError(error: unknown): Fields {
  return { error: errorMessage(error), code: error instanceof AgentKernelError ? error.code : undefined }
}

export function decodeError({ error, code }: Fields): Error {
  const message = String(error ?? 'the client answered with an error')
  return typeof code === 'string' ? new AgentKernelError(code as AgentKernelErrorCode, message) : new Error(message)
}
