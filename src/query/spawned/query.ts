// A query with `spawnClaudeCodeProcess`. Each method is a request of the control protocol.
import { AgentKernelError } from '../../api/errors.js'
import type { Query } from '../../api/index.js'
import type { Fields } from '../../util/control-frames.js'
import { BaseQuery, type MethodArgs, type MethodResult } from '../base-query.js'
import type { QueryDriver, QueryRunner } from '../driver.js'
import type { SpawnedProgram } from './program.js'

/** Runs the agent in our own program, which the caller starts. */
export const SPAWNED: QueryRunner<SpawnedProgram> = {
  start: async (channel, given) => (await import('./program.js')).startProgram(channel, given),
  run: async (_, ready) => (await ready).run(),
}

export class SpawnedQuery extends BaseQuery<SpawnedProgram> implements Query {
  readonly #driver: QueryDriver<SpawnedProgram>

  constructor(driver: QueryDriver<SpawnedProgram>) {
    super(driver)
    this.#driver = driver
  }

  async interrupt(): MethodResult<'interrupt'> {
    const program = await this.#driver.ready
    return this.#driver.channel.signal.aborted ? { still_queued: [] } : program.ask({ subtype: 'interrupt' })
  }

  cancelQueuedMessages(): Promise<never> {
    return refuse('cancelQueuedMessages')
  }

  runShellCommand(): Promise<never> {
    return refuse('runShellCommand')
  }

  setPermissionMode(mode: string): MethodResult<'setPermissionMode'> {
    return this.#ask('set_permission_mode', { mode })
  }

  setModel(model?: string): Promise<void> {
    return this.#ask('set_model', { model })
  }

  setMaxThinkingTokens(...[max_thinking_tokens, thinking_display]: MethodArgs<'setMaxThinkingTokens'>): Promise<void> {
    return this.#ask('set_max_thinking_tokens', { max_thinking_tokens, thinking_display })
  }

  applyFlagSettings(settings: object): Promise<void> {
    return this.#ask('apply_flag_settings', { settings })
  }

  updateSettings(source: string, settings: object): Promise<void> {
    return this.#ask('update_settings', { source, settings })
  }

  async initializationResult(): MethodResult<'initializationResult'> {
    return (await this.#driver.ready).describe()
  }

  reinitialize(): MethodResult<'reinitialize'> {
    return this.initializationResult()
  }

  async supportedCommands(): MethodResult<'supportedCommands'> {
    return (await this.initializationResult()).commands
  }

  async supportedModels(): MethodResult<'supportedModels'> {
    return (await this.initializationResult()).models
  }

  async supportedAgents(): MethodResult<'supportedAgents'> {
    return (await this.initializationResult()).agents
  }

  async accountInfo(): MethodResult<'accountInfo'> {
    return (await this.initializationResult()).account
  }

  getContextUsage(): MethodResult<'getContextUsage'> {
    return this.#ask('get_context_usage')
  }

  usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET(): Promise<never> {
    return this.#ask('get_usage')
  }

  async mcpServerStatus(): MethodResult<'mcpServerStatus'> {
    return (await this.#ask<{ mcpServers: Awaited<MethodResult<'mcpServerStatus'>> }>('mcp_status')).mcpServers
  }

  async setMcpServers(...[servers]: MethodArgs<'setMcpServers'>): MethodResult<'setMcpServers'> {
    const program = await this.#driver.running()
    return this.#ask('mcp_set_servers', { servers: program.servers.register(servers) })
  }

  reconnectMcpServer(serverName: string): Promise<void> {
    return this.#ask('mcp_reconnect', { serverName })
  }

  toggleMcpServer(serverName: string, enabled: boolean): Promise<void> {
    return this.#ask('mcp_toggle', { serverName, enabled })
  }

  setMcpPermissionModeOverride(serverName: string, mode: string | null): Promise<{ warning?: string }> {
    return this.#ask('set_mcp_permission_mode_override', { serverName, mode })
  }

  readMcpResource(serverName: string, uri: string): MethodResult<'readMcpResource'> {
    return this.#ask('mcp_read_resource', { serverName, uri })
  }

  async readFile(...[path, options]: MethodArgs<'readFile'>): MethodResult<'readFile'> {
    const fields = { path, max_bytes: options?.maxBytes, encoding: options?.encoding }
    // The protocol has an error for a file that is missing or denied, where the method has `null`.
    return this.#ask<Awaited<MethodResult<'readFile'>>>('read_file', fields).catch((error: unknown) => {
      if (error instanceof AgentKernelError) throw error
      return null
    })
  }

  seedReadState(path: string, mtime: number): Promise<void> {
    return this.#ask('seed_read_state', { path, mtime })
  }

  rewindFiles(...[user_message_id, options]: MethodArgs<'rewindFiles'>): MethodResult<'rewindFiles'> {
    return this.#ask('rewind_files', { user_message_id, dry_run: options?.dryRun })
  }

  stopTask(task_id: string): Promise<void> {
    return this.#ask('stop_task', { task_id })
  }

  async backgroundTasks(tool_use_id?: string): Promise<boolean> {
    return (await this.#ask<{ backgrounded: boolean }>('background_tasks', { tool_use_id })).backgrounded
  }

  reloadSkills(): MethodResult<'reloadSkills'> {
    return this.#ask('reload_skills')
  }

  reloadPlugins(...[options]: MethodArgs<'reloadPlugins'>): MethodResult<'reloadPlugins'> {
    return this.#ask('reload_plugins', { add_plugins: options?.addPlugins })
  }

  reloadOutputStyles(): MethodResult<'reloadOutputStyles'> {
    return this.#ask('reload_output_styles')
  }

  async #ask<Answer>(subtype: string, fields?: Fields): Promise<Answer> {
    return (await this.#driver.running()).ask({ subtype, ...fields })
  }
}

async function refuse(method: string): Promise<never> {
  throw new AgentKernelError('unsupported', `${method} needs the agent in this process: drop spawnClaudeCodeProcess.`)
}
