// pi-tui's editor, without its frame, and made to hand over a prompt exactly as it was typed or pasted.
import { stripVTControlCharacters } from 'node:util'
import { type AutocompleteProvider, Editor, matchesKey, type TUI } from '@earendil-works/pi-tui'
import type { Display } from '../screen/display.js'
import { paint } from '../style.js'

/** The editor turns a tab into spaces, so it is given this noncharacter instead. */
const TAB_STAND_IN = '\ufdd0'
/** Marks where the text ends and the list of completions begins. */
const END_OF_TEXT = '\0'
/** Any narrower, and the editor cannot place a wide character. */
const MIN_COLUMNS = 6
const HINT = 'Enter sends · Ctrl-J for a new line · /help'

export interface Completer extends AutocompleteProvider {
  /** Whether the list on screen was made for this text. Keys can come faster than lists. */
  isCurrent(text: string): boolean
}

class BareEditor extends Editor {
  protected override renderTopBorder(_width: number, hidden: number): string {
    return hidden > 0 ? paint('dim', `↑ ${hidden} more`) : ''
  }

  protected override renderBottomBorder(_width: number, hidden: number): string {
    return END_OF_TEXT + (hidden > 0 ? paint('dim', `↓ ${hidden} more`) : '')
  }
}

export class PromptEditor {
  onSubmit: ((text: string) => void) | undefined
  readonly #editor: Editor
  #completer: Completer | undefined
  /** The editor trims what it submits, so this is the text as it was before Enter. */
  #untrimmed = ''

  constructor(display: Display) {
    // This is all that the editor uses of pi-tui's own renderer, which would erase the scrollback at each resize.
    const tui = { requestRender: () => display.requestPaint(), terminal: display } as unknown as TUI
    const dim = (text: string): string => paint('dim', text)
    const cyan = (text: string): string => paint('cyan', text)
    const selectList = { selectedPrefix: cyan, selectedText: cyan, description: dim, scrollInfo: dim, noMatch: dim }
    this.#editor = new BareEditor(tui, { borderColor: dim, selectList }, { autocompleteMaxVisible: 8 })
    this.#editor.focused = true
    this.#editor.onSubmit = (text) =>
      this.onSubmit?.(fromEditor(this.#untrimmed.trim() === text ? this.#untrimmed : text))
  }

  get isEmpty(): boolean {
    return this.#editor.getText() === ''
  }

  get isCompleting(): boolean {
    return this.#editor.isShowingAutocomplete()
  }

  get hasFoldedPaste(): boolean {
    return this.#editor.getText() !== this.#editor.getExpandedText()
  }

  /** With each folded paste in full. */
  get text(): string {
    return fromEditor(this.#editor.getExpandedText())
  }

  set text(text: string) {
    this.#editor.setText(toEditor(text))
  }

  unfold(): void {
    this.#editor.setText(this.#editor.getExpandedText())
  }

  setCompleter(completer: Completer): void {
    this.#completer = completer
    this.#editor.setAutocompleteProvider(completer)
  }

  addToHistory(text: string): void {
    this.#editor.addToHistory(toEditor(text))
  }

  paste(text: string): void {
    this.#editor.handleInput(`\x1b[200~${toEditor(text)}\x1b[201~`)
  }

  handleKey(key: string): void {
    if (matchesKey(key, 'enter')) {
      this.#untrimmed = this.#editor.getExpandedText()
      if (this.isCompleting && !this.#completer?.isCurrent(this.#editor.getText())) this.#editor.handleInput('\x1b')
    }
    this.#editor.handleInput(matchesKey(key, 'alt+enter') ? '\n' : key)
  }

  render(columns: number): string[] {
    const [above = '', ...rest] = this.#editor.render(Math.max(columns - 2, MIN_COLUMNS))
    const end = rest.findIndex((row) => row.startsWith(END_OF_TEXT))
    const sign = paint(this.#editor.getLines()[0]?.startsWith('!') ? 'yellow' : 'cyan', '> ')
    const text = rest.slice(0, end).map((row, index) => {
      const shown = row.trimEnd().replaceAll(TAB_STAND_IN, paint('dim', '→'))
      return `${index === 0 ? sign : '  '}${shown}${this.isEmpty ? paint('dim', HINT) : ''}`
    })
    const below = rest.slice(end).map((row) => row.replace(END_OF_TEXT, ''))
    return [above, ...text, ...below].filter((row) => row !== '')
  }
}

/** Terminals send a pasted line end as a carriage return. */
function toEditor(text: string): string {
  const lines = stripVTControlCharacters(text).replace(/\r\n?/g, '\n')
  return lines.replaceAll('\t', TAB_STAND_IN).replace(/[^\P{Cc}\n]/gu, '')
}

function fromEditor(text: string): string {
  return text.replaceAll(TAB_STAND_IN, '\t')
}
