// What is on the screen below the finished text, and who gets each key.
import { decodePrintableKey } from '@earendil-works/pi-tui'
import { PromptEditor } from '../input/prompt-editor.js'
import { paint } from '../style.js'
import { type Dialog, DialogQueue } from './dialog-queue.js'
import { Display, type Frame } from './display.js'
import { Tty } from './tty.js'

/** For this long after a key, the real cursor stays at the caret even while a reply streams. */
const TYPING_MS = 1500
/** A letter that another follows within this time is part of a word. */
const WORD_MS = 400

/** The part of the program that loads after the editor is up. */
export interface Controller {
  /** Whether frames come without a key being pressed. */
  readonly isBusy: boolean
  /** The rows above the editor. */
  renderActivity(): string[]
  renderFooter(): string
  /** Gets each key that no dialog has taken. Returns `false` to leave it to the editor. */
  handleKey(key: string): boolean
}

type Input = { key: string } | { paste: string }

export class Ui {
  readonly display: Display
  readonly editor: PromptEditor
  readonly dialogs: DialogQueue
  readonly #tty: Tty
  #controller: Controller | undefined
  /** Input that waits for whoever is about to take it. */
  #held: Input[] | undefined
  /** A letter that may answer a dialog, or may begin the draft's next word. */
  #letter: { key: string; dialog: Dialog; timer: NodeJS.Timeout } | undefined
  #lastInputAt = -Infinity
  #isClosed = false

  constructor(onEnd: () => void) {
    this.display = new Display(process.stdout, () => this.#render())
    this.editor = new PromptEditor(this.display)
    this.dialogs = new DialogQueue(
      () => !this.editor.isEmpty,
      () => this.display.requestPaint(),
    )
    this.#tty = new Tty(process.stdin, process.stdout, {
      onKey: (key) => this.#receive({ key }),
      onPaste: (paste) => this.#receive({ paste }),
      onResize: () => this.display.paint(),
      onEnd,
    })
  }

  /** `false` while another program has the terminal. */
  get isHeld(): boolean {
    return this.#tty.isHeld
  }

  /** Takes the terminal, at the start or back from another program. */
  acquire(): void {
    if (this.#isClosed) return
    this.#tty.acquire()
    this.dialogs.restartGuard()
    this.display.resume()
  }

  /** Leaves the terminal as it was found, with the cursor below the finished text. */
  release(): void {
    this.display.pause()
    this.#tty.release()
  }

  close(): void {
    this.#isClosed = true
    this.release()
  }

  attach(controller: Controller): void {
    this.#controller = controller
    this.#releaseHeld()
  }

  #receive(input: Input): void {
    // Text can be typed before the rest of the program has loaded. Any other key waits for it.
    if (!this.#controller && 'key' in input && input.key < ' ') this.#held ??= []
    if (this.#held) return void this.#held.push(input)
    if (this.#isClosed) return

    this.#lastInputAt = performance.now()
    const { current: dialog, isGuarded, isArmed } = this.dialogs
    if (this.#letter) {
      this.#settleLetter({ isAnswer: false })
    } else if (dialog && isGuarded && isArmed && !this.editor.isEmpty && 'key' in input && isText(input.key)) {
      // Somebody who stops to think, and then goes on with "and", does not mean "always".
      const timer = setTimeout(() => setImmediate(() => this.#settleLetter({ isAnswer: true })), WORD_MS)
      this.#letter = { key: input.key, dialog, timer }
      return
    }
    this.#dispatch(input)
  }

  #settleLetter({ isAnswer }: { isAnswer: boolean }): void {
    if (!this.#letter) return
    const { key, dialog, timer } = this.#letter
    this.#letter = undefined
    clearTimeout(timer)
    if (!isAnswer || dialog !== this.dialogs.current) this.dialogs.restartGuard()
    this.#dispatch({ key })
  }

  #dispatch(input: Input): void {
    const dialog = this.dialogs.current
    if ('key' in input) this.#handleKey(input.key)
    else if (!dialog || !this.dialogs.handlePaste(input.paste)) this.editor.paste(input.paste)
    this.display.requestPaint()

    if (!dialog || dialog === this.dialogs.current) return
    // An answer may lead to another dialog, for which the next keys are meant.
    this.#held = []
    setImmediate(() => this.#releaseHeld())
  }

  #releaseHeld(): void {
    const held = this.#held ?? []
    this.#held = undefined
    for (const input of held) this.#receive(input)
  }

  #handleKey(key: string): void {
    if (this.dialogs.current && this.dialogs.handleKey(key)) return
    if (!this.#controller?.handleKey(key)) this.editor.handleKey(key)
  }

  #render(): Frame {
    const { columns, rows } = this.display
    const { current: dialog, isArmed, isGuarded } = this.dialogs
    const footer = this.#controller?.renderFooter() ?? ''
    if (dialog) {
      const draft =
        isGuarded && !this.editor.isEmpty
          ? [
              isArmed ? '' : paint('dim', 'Keys go to your draft until you pause'),
              ...this.editor.render(columns).slice(0, 3),
            ]
          : []
      return { rows: ['', ...dialog.render({ columns, rows, isArmed }), ...draft, footer], parksCursor: false }
    }
    const activity = this.#controller?.renderActivity() ?? []
    const isTyping = !this.editor.isEmpty && performance.now() - this.#lastInputAt < TYPING_MS
    return {
      rows: [...activity, '', ...this.editor.render(columns), footer],
      parksCursor: Boolean(this.#controller?.isBusy) && !isTyping,
    }
  }
}

function isText(key: string): boolean {
  return !/^\p{Cc}/u.test(decodePrintableKey(key) ?? key)
}
