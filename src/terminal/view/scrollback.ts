import { plainText } from '../../presentation/plain.js'
import type { Display } from '../screen/display.js'
import { paint } from '../style.js'

const NOTE_STYLES = { info: 'dim', warning: 'yellow', error: 'red' } as const

/** The finished text, as blocks with a blank line between them. */
export class Scrollback {
  readonly #display: Display
  #lastKey: unknown

  constructor(display: Display) {
    this.#display = display
  }

  get columns(): number {
    return this.#display.columns
  }

  /** Whether text with this key would follow without a gap. */
  continues(key: unknown): boolean {
    return key !== undefined && key === this.#lastKey
  }

  /** Takes text that is clean already. Texts with the same `key` make one block. */
  print(text: string, key?: unknown): void {
    this.#display.print(this.continues(key) ? text : `\n${text}`)
    this.#lastKey = key
  }

  /** Takes any text. */
  note(text: string, level: keyof typeof NOTE_STYLES = 'info'): void {
    this.print(paint(NOTE_STYLES[level], plainText(text).trimEnd()))
  }

  prompt(text: string): void {
    this.print(`${paint('cyan', '>')} ${paint('bold', plainText(text).trimEnd())}`)
  }
}
