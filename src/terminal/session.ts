import { PassThrough } from 'node:stream'
import {
  type Options,
  type PermissionMode,
  type Query,
  query,
  type SDKBackgroundTasksChangedMessage,
  type SDKMessage,
  type SDKUserMessage,
  type SlashCommand,
} from '../index.js'

/** One query that stays open, and what its messages have said of its state. */
export class Session {
  readonly query: Query
  id = ''
  mode: PermissionMode = 'default'
  model = ''
  commands: SlashCommand[] = []
  backgroundTasks: SDKBackgroundTasksChangedMessage['tasks'] = []
  contextPercent = 0
  /** Unknown in a resumed session until its first turn has ended. */
  costUsd: number | undefined
  isInTurn = false
  /** Whether there is anything to resume. */
  hasHistory = false
  readonly #input = new PassThrough({ objectMode: true })
  /** As the user named it, which may be an alias. */
  #modelName: string | undefined

  constructor(options: Options) {
    this.#modelName = options.model
    this.query = query({
      prompt: this.#input,
      options: {
        ...options,
        includePartialMessages: true,
        includeCommandOutput: true,
        enableFileCheckpointing: true,
        extraArgs: { ...options.extraArgs, 'replay-user-messages': null },
      },
    })
  }

  /** What the user has chosen, which holds in the next session too. */
  get choices(): Options {
    return { permissionMode: this.mode, model: this.#modelName }
  }

  async start(): Promise<void> {
    const { session_id = '', current_permission_mode = 'default', commands } = await this.query.initializationResult()
    Object.assign(this, { id: session_id, mode: current_permission_mode, commands })
    await this.#measure()
  }

  send(message: SDKUserMessage): void {
    this.#input.write(message)
  }

  async setModel(name: string): Promise<void> {
    await this.query.setModel(name)
    this.#modelName = name
    await this.#measure()
  }

  /** Reads the model, and how full its context is. */
  async #measure(): Promise<void> {
    const { model, percentage } = await this.query.getContextUsage()
    this.model = model
    this.contextPercent = percentage
  }

  async follow(message: SDKMessage): Promise<void> {
    this.id = message.session_id ?? this.id
    if (message.type === 'assistant') this.hasHistory = true
    if (message.type === 'conversation_reset') this.hasHistory = false
    if (message.type === 'stream_event' && message.event.type === 'message_stop') await this.#measure()
    if (message.type === 'result') {
      this.costUsd = message.total_cost_usd
      await this.#measure()
      this.isInTurn = false
    }
    if (message.type !== 'system') return
    if (message.subtype === 'init') this.isInTurn = true
    if (message.subtype === 'status') this.mode = message.permissionMode ?? this.mode
    if (message.subtype === 'commands_changed') this.commands = message.commands
    if (message.subtype === 'background_tasks_changed') this.backgroundTasks = message.tasks
  }

  async close(): Promise<void> {
    await this.query.return()
  }
}
