// The interactive terminal. This file and its imports put up the editor, and the rest loads behind that.
import { setImmediate } from 'node:timers/promises'
import type { Options } from '../index.js'
import { onAbort } from '../util/abort.js'
import { VERSION } from '../util/version.js'
import type { App } from './app.js'
import { Ui } from './screen/ui.js'
import { paint } from './style.js'

export interface TerminalOptions {
  /** Called once the editor is up. */
  loadOptions(): Promise<Options>
  prompt: string | undefined
  /** Begins with the list of sessions. */
  picksSession: boolean
  /** Stops the process, as Ctrl-Z does in a shell, and returns when it goes on. */
  stopProcess(): void
  signal: AbortSignal
}

export class Terminal {
  readonly #options: TerminalOptions
  readonly #ui = new Ui(() => this.#end())
  #app: App | undefined
  #settle: (failure?: { error: unknown }) => void = () => {}

  constructor(options: TerminalOptions) {
    this.#options = options
  }

  /** Resolves when the user has left, and all that the session started has ended. */
  async run(): Promise<void> {
    const { signal } = this.#options
    const ended = new Promise<{ error: unknown } | undefined>((resolve) => {
      this.#settle = resolve
    })
    this.#ui.display.print(paint('dim', `agent-kernel ${VERSION}`))
    this.#ui.acquire()
    const stopListening = onAbort(signal, () => this.#end({ error: signal.reason }))
    const started = this.#start().catch((error: unknown) => this.#end({ error }))

    const failure = await ended
    await started
    await this.#app?.close()
    stopListening()
    if (failure) throw failure.error
  }

  suspend(): void {
    // If the key was pressed in the user's editor, that gets the terminal back.
    const { isHeld } = this.#ui
    this.#ui.release()
    this.#options.stopProcess()
    if (isHeld) this.#ui.acquire()
  }

  /** Gives the terminal back at once, for a process that is about to end. */
  restore(): void {
    this.#ui.close()
  }

  async #start(): Promise<void> {
    const { loadOptions, prompt, picksSession } = this.#options
    // What was typed ahead is shown before the loading holds up the event loop.
    await setImmediate()
    const [{ App }, options] = await Promise.all([import('./app.js'), loadOptions()])
    this.#app = await App.start(this.#ui, {
      options,
      prompt,
      picksSession,
      suspend: () => this.suspend(),
      exit: () => this.#end(),
      fail: (error) => this.#end({ error }),
    })
    this.#ui.attach(this.#app)
  }

  #end(failure?: { error: unknown }): void {
    this.#app?.finish()
    this.restore()
    this.#settle(failure)
  }
}
