// The rows that say what is going on: the spinner, the prompts that wait, and the footer.
import { homedir } from 'node:os'
import { plainLine } from '../../presentation/plain.js'
import { dollars } from '../../presentation/screen.js'
import { head, plural } from '../../util/text.js'
import { MODE_NAMES } from '../commands/controls.js'
import type { Session } from '../session.js'
import { joinParts, paint } from '../style.js'

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
const FRAME_MS = 120
const MAX_WAITING_SHOWN = 3

/** The program's only timer, which runs only while the agent works. */
export class Spinner {
  readonly #onTick: () => void
  #timer: NodeJS.Timeout | undefined
  #startedAt = 0

  constructor(onTick: () => void) {
    this.#onTick = onTick
  }

  /** Each frame asks for the next, so the timer ends by itself once the spinner is no longer drawn. */
  render(activity: string): string {
    const now = performance.now()
    this.#startedAt ||= now
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined
      this.#onTick()
    }, FRAME_MS).unref()
    const elapsed = now - this.#startedAt
    const frame = FRAMES.charAt(Math.floor(elapsed / FRAME_MS) % FRAMES.length)
    return `${paint('cyan', frame)} ${activity} ${paint('dim', `${Math.floor(elapsed / 1000)} s · Esc stops`)}`
  }

  reset(): void {
    this.#startedAt = 0
  }
}

export function renderWaiting(prompts: string[]): string[] {
  const rows = prompts.slice(0, MAX_WAITING_SHOWN).map((text) => `Waiting: ${plainLine(head(text, 300))}`)
  if (prompts.length > MAX_WAITING_SHOWN) rows.push(`and ${prompts.length - MAX_WAITING_SHOWN} more`)
  return rows.map((row) => paint('dim', row))
}

/** What matters most comes first, since a narrow pane clips the end. */
export function renderFooter(session: Session | undefined, cwd: string): string {
  const home = homedir()
  const folder = plainLine(`${cwd}/`.startsWith(`${home}/`) ? `~${cwd.slice(home.length)}` : cwd)
  if (!session) return paint('dim', joinParts(['starting', folder]))

  const { mode, model, contextPercent, costUsd, backgroundTasks } = session
  const style = mode === 'default' ? 'dim' : mode === 'bypassPermissions' ? 'red' : 'yellow'
  const rest = joinParts([
    backgroundTasks.length > 0 && plural(backgroundTasks.length, 'background task'),
    plainLine(model),
    `${contextPercent}% context`,
    costUsd ? dollars(costUsd) : undefined,
    folder,
  ])
  return paint(style, MODE_NAMES[mode]) + paint('dim', ` · ${rest}`)
}
