import type { Options, ResolvedConfig } from '../../index.js'
import type { Conversation } from '../conversation.js'
import type { Trust } from '../questions/trust.js'
import type { Ui } from '../screen/ui.js'
import type { Scrollback } from '../view/scrollback.js'
import type { Transcript } from '../view/transcript.js'

export interface CommandContext {
  ui: Ui
  scrollback: Scrollback
  transcript: Transcript
  conversation: Conversation
  trust: Trust
  cwd: string
  options: Options
  config: ResolvedConfig
  exit(): void
}

/** A slash command that the terminal carries out itself. What it throws is shown to the user. */
export interface Command {
  name: string
  alias?: string
  description: string
  /** It only sends a prompt, which is printed when its turn comes. */
  isPrompt?: boolean
  run(context: CommandContext, argument: string): void | Promise<void>
}
