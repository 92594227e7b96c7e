// The two dialogs that every question is made of: a choice, and a line of text.
import { decodePrintableKey, fuzzyFilter, Input, matchesKey, wrapTextWithAnsi } from '@earendil-works/pi-tui'
import { plainLine } from '../../presentation/plain.js'
import { head } from '../../util/text.js'
import { paint } from '../style.js'
import type { Dialog, DialogOptions, DialogState } from './dialog-queue.js'
import type { Ui } from './ui.js'

const MAX_VISIBLE_CHOICES = 10
const MAX_TITLE_ROWS = 3

export interface Choice<Value> {
  label: string
  description?: string
  /** The key that picks it at once. */
  key?: string
  value: Value
}

interface ChooseOptions<Value> extends DialogOptions {
  title: string
  /** A line below the title. */
  detail?: string
  choices: Choice<Value>[]
  selected?: number
}

/** Choices without keys are searched by typing. Resolves to `undefined` on Esc. */
export function choose<Value>(ui: Ui, options: ChooseOptions<Value>): Promise<Value | undefined> {
  return ui.dialogs.open<Value>((answer) => {
    // Under a draft, Enter is for the draft until the user has moved to a choice.
    const keepsEnter = (): boolean => Boolean(options.isGuarded) && !ui.editor.isEmpty
    return new ChoiceDialog(options, keepsEnter, answer)
  }, options)
}

export function askText(ui: Ui, title: string, options: DialogOptions = {}): Promise<string | undefined> {
  return ui.dialogs.open<string>((answer) => {
    const input = createInput()
    input.onSubmit = answer
    return {
      render: ({ columns }) => [...renderTitle(title, columns), ...renderInput(input, columns)],
      handleKey(key) {
        input.handleInput(key)
        return true
      },
      handlePaste: (text) => pasteInto(input, text),
    }
  }, options)
}

class ChoiceDialog<Value> implements Dialog {
  readonly #title: string
  readonly #detail: string
  readonly #all: Choice<Value>[]
  readonly #search: Input | undefined
  readonly #keepsEnter: () => boolean
  readonly #answer: (value: Value) => void
  #shown: Choice<Value>[]
  #index: number
  #hasMoved = false

  constructor(options: ChooseOptions<Value>, keepsEnter: () => boolean, answer: (value: Value) => void) {
    const { title, detail = '', choices, selected = 0 } = options
    this.#title = title
    this.#detail = detail
    this.#all = choices
    this.#shown = choices
    this.#index = Math.max(selected, 0)
    this.#search = choices.some(({ key }) => key) ? undefined : createInput()
    this.#keepsEnter = keepsEnter
    this.#answer = answer
  }

  get #selected(): Choice<Value> | undefined {
    return this.#keepsEnter() && !this.#hasMoved ? undefined : this.#shown[this.#index]
  }

  handleKey(key: string): boolean {
    const typed = (decodePrintableKey(key) ?? key).toLowerCase()
    const picked = matchesKey(key, 'enter') ? this.#selected : this.#all.find((choice) => choice.key === typed)
    if (picked) this.#answer(picked.value)
    else if (matchesKey(key, 'up') || matchesKey(key, 'ctrl+p')) this.#move(-1)
    else if (matchesKey(key, 'down') || matchesKey(key, 'ctrl+n') || matchesKey(key, 'ctrl+r')) this.#move(1)
    else if (!this.#search) return false
    else {
      this.#search.handleInput(key)
      this.#filter()
    }
    return true
  }

  handlePaste(text: string): void {
    if (this.#search) pasteInto(this.#search, text)
    this.#filter()
  }

  render({ columns, rows, isArmed }: DialogState): string[] {
    const height = Math.max(Math.min(MAX_VISIBLE_CHOICES, rows - 6), 4)
    const first = Math.max(Math.min(this.#index - Math.floor(height / 2), this.#shown.length - height), 0)
    const list = this.#shown.slice(first, first + height).map((choice) => {
      const label = `${choice.key ? `${choice.key}  ` : ''}${toLabel(choice.label)}`
      const description = paint('dim', choice.description ? `  ${toLabel(choice.description)}` : '')
      if (!isArmed) return paint('dim', `  ${label}`) + description
      return (choice === this.#selected ? paint('cyan', `❯ ${label}`) : `  ${label}`) + description
    })
    if (list.length === 0) list.push(paint('dim', '  Nothing matches'))
    if (this.#shown.length > height) list.push(paint('dim', `  ${this.#index + 1} of ${this.#shown.length}`))
    const detail = this.#detail ? renderTitle(this.#detail, columns, 'dim') : []
    const search = this.#search ? renderInput(this.#search, columns) : []
    return [...renderTitle(this.#title, columns), ...detail, ...search, ...list]
  }

  #move(step: number): void {
    if (this.#selected) this.#index = (this.#index + step + this.#shown.length) % this.#shown.length
    this.#hasMoved = true
  }

  #filter(): void {
    const textOf = ({ label, description = '' }: Choice<Value>): string => `${label} ${description}`
    this.#shown = fuzzyFilter(this.#all, this.#search?.getValue() ?? '', textOf)
    this.#index = 0
  }
}

function toLabel(text: string): string {
  return plainLine(head(text, 300))
}

function renderTitle(title: string, columns: number, style: 'bold' | 'dim' = 'bold'): string[] {
  const rows = wrapTextWithAnsi(toLabel(title), Math.max(columns, 4))
  return rows.slice(0, MAX_TITLE_ROWS).map((row) => paint(style, row))
}

function createInput(): Input {
  return Object.assign(new Input(), { focused: true })
}

function renderInput(input: Input, columns: number): string[] {
  return input.render(Math.max(columns, 8))
}

function pasteInto(input: Input, text: string): void {
  input.handleInput(`\x1b[200~${plainLine(text.replaceAll('\r', '\n'))}\x1b[201~`)
}
