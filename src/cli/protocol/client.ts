import { randomUUID } from 'node:crypto'
import { onAbort } from '../../util/abort.js'
import { Wakeup } from '../../util/wakeup.js'
import { send } from '../output.js'
import type { Fields } from './frames.js'

const GONE = 'the client has closed stdin, so it cannot answer'

/** Sends control requests to the program at the other end of stdin and stdout. */
export class ProtocolClient {
  /** Notified with each new request. */
  readonly asked = new Wakeup()
  readonly #open = new Map<unknown, { resolve(response: unknown): void; reject(error: unknown): void }>()
  isGone = false

  get owesAnswer(): boolean {
    return this.#open.size > 0
  }

  /** Rejects if the client answers with an error or goes away. An abort tells it to drop the request. */
  async ask<Answer>(request: Fields, signal?: AbortSignal, request_id: string = randomUUID()): Promise<Answer> {
    signal?.throwIfAborted()
    if (this.isGone) throw new Error(GONE)
    let stopListening: (() => void) | undefined
    try {
      return await new Promise<Answer>((resolve, reject) => {
        this.#open.set(request_id, { resolve, reject })
        send({ type: 'control_request', request_id, request })
        this.asked.notify()
        stopListening =
          signal &&
          onAbort(signal, () => {
            send({ type: 'control_cancel_request', request_id })
            reject(signal.reason)
          })
      })
    } finally {
      stopListening?.()
      this.#open.delete(request_id)
    }
  }

  /** An answer to a request that is no longer open is dropped. */
  settle({ request_id, subtype, response, error }: Fields): void {
    const open = this.#open.get(request_id)
    if (subtype === 'success') open?.resolve(response)
    else open?.reject(new Error(String(error ?? 'the client answered with an error')))
  }

  hangUp(): void {
    this.isGone = true
    for (const { reject } of this.#open.values()) reject(new Error(GONE))
  }
}
