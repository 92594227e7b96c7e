import { matchesKey } from '@earendil-works/pi-tui'
import { onAbort } from '../../util/abort.js'

/** How long the keyboard must be still before a guarded dialog takes a key. It is longer in the middle of a draft. */
const QUIET_MS = 400
const QUIET_WITH_DRAFT_MS = 800

export interface DialogState {
  columns: number
  rows: number
  /** `false` while keys still go to the draft. */
  isArmed: boolean
}

export interface Dialog {
  render(state: DialogState): string[]
  /** Returns whether the key meant something to it. */
  handleKey(key: string): boolean
  handlePaste?(text: string): void
}

export interface DialogOptions {
  /** For a question that the user has not asked for, which a key meant for the draft must not answer. */
  isGuarded?: boolean
  /** Closes it without an answer. */
  signal?: AbortSignal
  /** Called when its turn has come, to print what it is about. */
  onShow?(): void
}

interface Entry extends DialogOptions {
  create(): Dialog
  cancel(): void
}

/** Shows one dialog at a time, in the order in which they were opened. */
export class DialogQueue {
  readonly #entries: Entry[] = []
  readonly #hasDraft: () => boolean
  readonly #onChange: () => void
  #dialog: Dialog | undefined
  #guardTimer: NodeJS.Timeout | undefined

  constructor(hasDraft: () => boolean, onChange: () => void) {
    this.#hasDraft = hasDraft
    this.#onChange = onChange
  }

  get current(): Dialog | undefined {
    return this.#dialog
  }

  get isArmed(): boolean {
    return this.#guardTimer === undefined
  }

  get isGuarded(): boolean {
    return this.#entries[0]?.isGuarded ?? false
  }

  /** Resolves to `undefined` if it is cancelled. */
  open<Answer>(
    create: (answer: (value: Answer) => void) => Dialog,
    options: DialogOptions,
  ): Promise<Answer | undefined> {
    if (options.signal?.aborted) return Promise.resolve(undefined)
    return new Promise((resolve) => {
      const close = (value?: Answer): void => {
        stopListening?.()
        this.#remove(entry)
        resolve(value)
      }
      const entry: Entry = { ...options, create: () => create(close), cancel: () => close() }
      const stopListening = options.signal && onAbort(options.signal, entry.cancel)
      if (this.#entries.push(entry) === 1) this.#showFirst()
    })
  }

  /** Returns whether the dialog has taken the key. Any other key shows that the user is still typing. */
  handleKey(key: string): boolean {
    if (matchesKey(key, 'escape') || matchesKey(key, 'ctrl+c')) {
      this.#entries[0]?.cancel()
      return true
    }
    if (this.isArmed && (this.#dialog?.handleKey(key) || !this.isGuarded)) return true
    this.restartGuard()
    return false
  }

  handlePaste(text: string): boolean {
    if (this.isGuarded) this.restartGuard()
    else this.#dialog?.handlePaste?.(text)
    return !this.isGuarded
  }

  restartGuard(): void {
    clearTimeout(this.#guardTimer)
    this.#guardTimer = undefined
    if (!this.isGuarded) return
    const arm = (): void => {
      // After a stall, timers run before input is read, so keys that are waiting get their turn first.
      setImmediate(() => {
        if (this.#guardTimer === timer) this.#guardTimer = undefined
        this.#onChange()
      })
    }
    const timer = setTimeout(arm, this.#hasDraft() ? QUIET_WITH_DRAFT_MS : QUIET_MS).unref()
    this.#guardTimer = timer
  }

  #remove(entry: Entry): void {
    const index = this.#entries.indexOf(entry)
    if (index >= 0) this.#entries.splice(index, 1)
    if (index === 0) this.#showFirst()
  }

  #showFirst(): void {
    const [first] = this.#entries
    const isWanted = first && !first.signal?.aborted
    this.#dialog = isWanted ? first.create() : undefined
    if (isWanted) first.onShow?.()
    this.restartGuard()
    this.#onChange()
  }
}
