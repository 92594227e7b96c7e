// Builds the parts of the terminal, and says what each key and each submitted line does.
import { matchesKey } from '@earendil-works/pi-tui'
import { type Options, type ResolvedConfig, resolveConfig } from '../index.js'
import { errorMessage, nearest } from '../util/text.js'
import type { CommandContext } from './commands/command.js'
import { cycleMode } from './commands/controls.js'
import { findCommand, listCommands, parseCommand } from './commands/index.js'
import { pickSession, rewind } from './commands/sessions.js'
import { Conversation, type Prompt } from './conversation.js'
import { readImage } from './input/clipboard.js'
import { PromptCompleter } from './input/completion.js'
import { editDraft } from './input/external-editor.js'
import { ProjectLog } from './input/project-log.js'
import type { Block } from './messages.js'
import { Approver } from './questions/approval.js'
import { askForServer } from './questions/elicitation.js'
import { Trust } from './questions/trust.js'
import { choose } from './screen/dialogs.js'
import type { Controller, Ui } from './screen/ui.js'
import type { Session } from './session.js'
import { Scrollback } from './view/scrollback.js'
import { renderFooter, renderWaiting, Spinner } from './view/status.js'
import { Transcript } from './view/transcript.js'

const DOUBLE_ESCAPE_MS = 600
const NO_PROVIDER = `No model provider is set up. Set one of these, and start again:

  ANTHROPIC_API_KEY=…             A key from https://platform.claude.com
  CLAUDE_CODE_USE_BEDROCK=1       Or _VERTEX, or _FOUNDRY, with that cloud's credentials
  AGENT_KERNEL_PROVIDER=openai-compatible AGENT_KERNEL_BASE_URL=… AGENT_KERNEL_MODEL=…
                                  Any other server, local ones too`

export interface AppOptions {
  options: Options
  /** Sent as soon as the session is open. */
  prompt: string | undefined
  /** Begins with the list of sessions. */
  picksSession: boolean
  suspend(): void
  exit(): void
  fail(error: unknown): void
}

export class App implements Controller {
  readonly #context: CommandContext
  readonly #given: AppOptions
  readonly #history: ProjectLog
  readonly #spinner: Spinner
  /** The images that were pasted, by their mark in the text. */
  readonly #images = new Map<string, string>()
  #lastEscapeAt = -Infinity

  static async start(ui: Ui, given: AppOptions): Promise<App> {
    const cwd = process.cwd()
    // The query reports the faults in the settings. Until the user is asked, nothing of the project's is heeded.
    const config = await resolveConfig({ ...given.options, trustProject: false, stderr: () => {} })
    if (!config.isProviderConfigured) {
      ui.display.print(`\n${NO_PROVIDER}\n`)
      throw new Error('There is no provider. "agent-kernel doctor" checks the set-up.')
    }
    const history = new ProjectLog(config.configDir, cwd, 'prompts')
    const ownRules = new ProjectLog(config.configDir, cwd, 'rules')
    await Promise.all([history.load(), ownRules.load()])

    const app = new App(ui, given, { cwd, config, history, ownRules })
    app.#attempt(() => app.#begin())
    return app
  }

  private constructor(
    ui: Ui,
    given: AppOptions,
    loaded: { cwd: string; config: ResolvedConfig; history: ProjectLog; ownRules: ProjectLog },
  ) {
    const { cwd, config, history, ownRules } = loaded
    const { options, exit } = given
    const scrollback = new Scrollback(ui.display)
    const transcript = new Transcript(scrollback, cwd)
    const trust = new Trust({ ui, scrollback, ownRules }, options.trustProject)
    const conversation = new Conversation({
      cwd,
      scrollback,
      transcript,
      prepareOptions: () => this.#prepareOptions(),
      accepts: (prompt, session) => this.#accepts(prompt, session),
      onTakenBack: (text) => this.#putBack(text),
      onChange: () => ui.display.requestPaint(),
      onFailure: given.fail,
    })
    this.#context = { ui, scrollback, transcript, conversation, trust, cwd, options, config, exit }
    this.#given = given
    this.#history = history
    this.#spinner = new Spinner(() => ui.display.requestPaint())

    for (const text of history.entries) ui.editor.addToHistory(text)
    ui.editor.setCompleter(new PromptCompleter(cwd, config, () => listCommands(conversation.session)))
    ui.editor.onSubmit = (text) => this.#attempt(() => this.#submit(text))
  }

  get isBusy(): boolean {
    return this.#context.conversation.isBusy
  }

  renderActivity(): string[] {
    const { transcript, conversation } = this.#context
    if (!this.isBusy) {
      this.#spinner.reset()
      return transcript.render()
    }
    const spinner = this.#spinner.render(conversation.session ? transcript.activity : 'Starting')
    return [...transcript.render(), '', spinner, ...renderWaiting(conversation.waiting)]
  }

  renderFooter(): string {
    return renderFooter(this.#context.conversation.session, this.#context.cwd)
  }

  handleKey(key: string): boolean {
    const action = this.#findAction(key)
    if (action) this.#attempt(action)
    return action !== undefined
  }

  /** Prints what is unfinished, and how to go on with the session. */
  finish(): void {
    const { scrollback, transcript, conversation, options } = this.#context
    transcript.endText()
    const { id, hasHistory } = conversation.session ?? {}
    if (hasHistory && options.persistSession !== false) scrollback.note(`To go on: agent-kernel --resume ${id}`)
  }

  close(): Promise<void> {
    return this.#context.conversation.close()
  }

  async #begin(): Promise<void> {
    const { conversation } = this.#context
    const { picksSession, prompt } = this.#given
    const resume = picksSession ? await pickSession(this.#context).catch(this.#given.fail) : undefined
    void conversation.open(resume || undefined)
    if (prompt) await this.#submit(prompt)
  }

  async #prepareOptions(): Promise<Options | undefined> {
    const context = this.#context
    const { options, trust, transcript, conversation, exit } = context
    if (!(await trust.confirm(options))) return void exit()
    return {
      ...options,
      trustProject: trust.option,
      canUseTool: new Approver({ ...context, stop: () => conversation.stop() }).canUseTool,
      onElicitation: (request, { signal }) => askForServer(context, request, signal),
      stderr: (text) => transcript.warn(text),
    }
  }

  #findAction(key: string): (() => unknown) | undefined {
    const context = this.#context
    const { ui, conversation, transcript, exit } = context
    const { editor } = ui
    if (matchesKey(key, 'escape')) return editor.isCompleting ? undefined : () => this.#escape()
    // With the keys in one read, two presses of Esc look like Alt-Esc.
    if (key === '\x1b\x1b') return () => (this.isBusy ? conversation.stop() : this.#goBack())
    if (matchesKey(key, 'ctrl+c')) return () => this.#cancel()
    if (matchesKey(key, 'ctrl+d') && editor.isEmpty) return exit
    if (matchesKey(key, 'up') && editor.isEmpty && conversation.waiting.length > 0) return () => conversation.takeBack()
    if (matchesKey(key, 'shift+tab')) return () => cycleMode(context)
    if (matchesKey(key, 'ctrl+o'))
      return editor.hasFoldedPaste ? () => editor.unfold() : () => transcript.calls.expand()
    if (matchesKey(key, 'ctrl+r')) return () => this.#searchHistory()
    if (matchesKey(key, 'ctrl+g')) return () => editDraft(ui)
    if (matchesKey(key, 'ctrl+v')) return () => this.#pasteImage()
    return matchesKey(key, 'ctrl+z') ? this.#given.suspend : undefined
  }

  async #escape(): Promise<void> {
    if (this.isBusy) return this.#context.conversation.stop()
    const isSecond = performance.now() - this.#lastEscapeAt < DOUBLE_ESCAPE_MS
    this.#lastEscapeAt = isSecond ? -Infinity : performance.now()
    if (isSecond) await this.#goBack()
  }

  async #goBack(): Promise<void> {
    if (this.#context.ui.editor.isEmpty) await rewind(this.#context, { picks: true })
  }

  async #cancel(): Promise<void> {
    const { ui, conversation, exit } = this.#context
    if (this.isBusy) return conversation.stop()
    if (ui.editor.isEmpty) return exit()
    // So that Up brings it back.
    ui.editor.addToHistory(ui.editor.text)
    ui.editor.text = ''
  }

  async #submit(text: string): Promise<void> {
    if (text.trim() === '') return
    const { ui, scrollback, conversation, options } = this.#context
    ui.editor.addToHistory(text)
    void this.#history.add(text, { isSaved: options.persistSession !== false })
    if (/^!\s*\S/.test(text)) return conversation.runShell(text.slice(1).trim())

    const { name = '', argument = '' } = parseCommand(text) ?? {}
    const command = findCommand(name, conversation.session)
    if (!command) return conversation.submit({ text, content: this.#withImages(text) })
    if (!command.isPrompt) scrollback.prompt(text)
    await command.run(this.#context, argument)
  }

  /** A mistyped command would go to the model, at a cost. */
  #accepts({ text, content }: Prompt, session: Session): boolean {
    const { name } = (typeof content !== 'string' && parseCommand(text)) || {}
    const known = listCommands(session).map((command) => command.name)
    if (name === undefined || known.some((each) => each === name || each.endsWith(`:${name}`))) return true
    const meant = nearest(name, known)
    const advice = meant ? `Did you mean /${meant}?` : 'To send it as a prompt, put a space before it.'
    this.#context.scrollback.note(`There is no command /${name}. ${advice}`, 'warning')
    this.#putBack(text)
    return false
  }

  #putBack(text: string): void {
    const { editor } = this.#context.ui
    editor.text = editor.isEmpty ? text : `${text}\n${editor.text}`
  }

  async #searchHistory(): Promise<void> {
    const { ui } = this.#context
    const choices = [...new Set(this.#history.entries.toReversed())].map((text) => ({ label: text, value: text }))
    const text = await choose(ui, { title: 'Earlier prompts', choices })
    if (text !== undefined) this.#putBack(text)
  }

  async #pasteImage(): Promise<void> {
    const image = await readImage()
    if (!image) throw new Error('The clipboard holds no image. On Linux, reading one needs wl-paste or xclip.')
    const mark = `[image #${this.#images.size + 1}]`
    this.#images.set(mark, image)
    this.#context.ui.editor.paste(mark)
  }

  #withImages(text: string): Block[] | undefined {
    const images = [...this.#images].flatMap(([mark, data]): Block[] =>
      text.includes(mark) ? [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }] : [],
    )
    return images.length > 0 ? [...images, { type: 'text', text }] : undefined
  }

  /** What a key or a command throws is shown, and the session goes on. */
  #attempt(action: () => unknown): void {
    const { ui, scrollback } = this.#context
    const run = async (): Promise<unknown> => action()
    run()
      .catch((error: unknown) => scrollback.note(errorMessage(error), 'error'))
      .finally(() => ui.display.requestPaint())
  }
}
