import type { ReadStream, WriteStream } from 'node:tty'
import { StdinBuffer } from '@earendil-works/pi-tui'

/** Bracketed paste, and the kitty protocol's first level, without which Shift-Enter is plain Enter. */
const ENABLE_MODES = '\x1b[?2004h\x1b[>1u'
const RESTORE_MODES = '\x1b[<u\x1b[?2004l\x1b[?25h'

export interface TtyListener {
  onKey(key: string): void
  onPaste(text: string): void
  onResize(): void
  /** The terminal has gone. */
  onEnd(): void
}

/** The terminal's modes and its keys. `release` undoes all that `acquire` does. */
export class Tty {
  readonly #input: ReadStream
  readonly #output: WriteStream
  readonly #keys = new StdinBuffer()
  #isHeld = false

  constructor(input: ReadStream, output: WriteStream, listener: TtyListener) {
    this.#input = input
    this.#output = output
    this.#keys.on('data', listener.onKey).on('paste', listener.onPaste)
    input.setEncoding('utf8').on('end', listener.onEnd).on('error', listener.onEnd)
    input.pause().on('data', (text: string) => this.#keys.process(text))
    output.on('resize', listener.onResize)
  }

  get isHeld(): boolean {
    return this.#isHeld
  }

  acquire(): void {
    if (this.#isHeld) return
    this.#isHeld = true
    this.#input.setRawMode(true).resume()
    this.#output.write(ENABLE_MODES)
  }

  release(): void {
    if (!this.#isHeld) return
    this.#isHeld = false
    this.#keys.clear()
    this.#output.write(RESTORE_MODES)
    this.#input.pause().setRawMode(false)
  }
}
