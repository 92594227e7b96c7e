// Tells workers and readers of a change at once. A notice can be lost, so they also look for themselves now and then.
import type { Channel } from './database.js'
import type { SessionDelta } from './types.js'

/** PostgreSQL carries 8,000 bytes in one notification. */
const MAX_TEXT_BYTES = 7900
/** More than this is dropped while the database is slow or down. */
const MAX_UNSENT = 100_000

/** `record`: a client has changed it. `log`: there are new lines. `gap`: notices may have been lost. */
export type Notice = { type: 'record' | 'log' | 'removed' | 'gap' } | SessionDelta

type NoticeListener = (notice: Notice) => void

export class Notices {
  readonly #channel: Channel
  readonly #listeners = new Map<string, Set<NoticeListener>>()
  #unsent: string[] = []
  #sending: Promise<void> | undefined
  #listening: Promise<void> | undefined

  constructor(channel: Channel) {
    this.#channel = channel
  }

  publish(sessionId: string, notice: Notice): void {
    if (this.#unsent.length < MAX_UNSENT) this.#unsent.push(`${sessionId} ${JSON.stringify(notice)}`)
    this.#sending ??= this.#sendAll()
  }

  /** Returns the way to stop listening. */
  listen(sessionId: string, listener: NoticeListener): () => void {
    const listeners = this.#listeners.get(sessionId) ?? new Set()
    this.#listeners.set(sessionId, listeners.add(listener))
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(sessionId)
    }
  }

  /** Resolves once notices arrive here. A client that only submits never needs them. */
  connect(): Promise<void> {
    this.#listening ??= this.#channel
      .listen(
        (text) => this.#receive(text),
        () => this.#reportGap(),
      )
      .catch((error: unknown) => {
        this.#listening = undefined
        throw error
      })
    return this.#listening
  }

  async flush(): Promise<void> {
    await this.#sending
  }

  /** What is published during one send goes together in the next, so a busy process makes few. */
  async #sendAll(): Promise<void> {
    await Promise.resolve()
    while (this.#unsent.length > 0) {
      // The write that a notice tells of has its own error.
      await this.#channel.send(packLines(this.#unsent.splice(0))).catch(() => {})
    }
    this.#sending = undefined
  }

  #receive(text: string): void {
    for (const line of text.split('\n')) {
      const space = line.indexOf(' ')
      const listeners = this.#listeners.get(line.slice(0, space))
      if (!listeners) continue
      const notice: Notice = JSON.parse(line.slice(space + 1))
      for (const listener of listeners) listener(notice)
    }
  }

  #reportGap(): void {
    for (const listeners of this.#listeners.values()) {
      for (const listener of listeners) listener({ type: 'gap' })
    }
  }
}

function packLines(lines: string[]): string[] {
  const texts: string[][] = []
  let room = 0
  for (const line of lines) {
    const bytes = Buffer.byteLength(line) + 1
    if (bytes > room) {
      texts.push([])
      room = MAX_TEXT_BYTES
    }
    texts.at(-1)?.push(line)
    room -= bytes
  }
  return texts.map((text) => text.join('\n'))
}
