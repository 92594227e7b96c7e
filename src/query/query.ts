import { AgentKernelError } from '../api/errors.js'
import type {
  AccountInfo,
  AgentInfo,
  McpServerStatus,
  ModelInfo,
  Options,
  Query,
  SDKControlInitializeResponse,
  SDKUserMessage,
  SlashCommand,
  WarmQuery,
} from '../api/index.js'
import { resolveModel, thinkingWithin } from '../config/index.js'
import { switchModel } from '../loop/model/switch.js'
import type { McpServers } from '../mcp/servers.js'
import type { Supervisor } from '../ports/supervisor.js'
import { Wakeup } from '../util/wakeup.js'
import { describeAccount } from './account.js'
import { BaseQuery, type MethodArgs, type MethodResult } from './base-query.js'
import type { QueryParts } from './build.js'
import * as controls from './controls.js'
import { QueryDriver } from './driver.js'
import { IN_PROCESS } from './in-process.js'
import type { QueryPrompt } from './input-queue.js'
import { SPAWNED, SpawnedQuery } from './spawned/query.js'

/** Starts an agent on a prompt, or on a stream of user messages, and yields all that happens. */
export function query({ prompt, options = {} }: { prompt: QueryPrompt; options?: Options }): Query {
  return openQuery(prompt, options).running
}

/** As `query`, for a prompt that other processes may have worked on, and may go on with. */
export function supervisedQuery(prompt: QueryPrompt, options: Options, supervisor: Supervisor): Query {
  if (options.spawnClaudeCodeProcess) {
    throw new AgentKernelError('invalid_option', 'A worker cannot use spawnClaudeCodeProcess. Set host instead.')
  }
  return new RunningQuery(new QueryDriver(IN_PROCESS, prompt, options, supervisor))
}

/** Reads the settings and connects the MCP servers of a query whose prompt comes later. */
export async function startup({
  options = {},
}: {
  options?: Options
  initializeTimeoutMs?: number
} = {}): Promise<WarmQuery> {
  // An input that yields nothing keeps the query open until its real prompt has been given.
  const promptGiven = new Wakeup()
  async function* noInput(): AsyncGenerator<never> {
    await promptGiven.wait()
    yield* []
  }
  const { running, driver } = openQuery(noInput(), options)
  await driver.ready

  let isUsed = false
  function close(): void {
    if (!isUsed) running.close()
    isUsed = true
  }
  return {
    query(prompt) {
      if (isUsed) throw new AgentKernelError('query_ended', 'A WarmQuery can be used once. Call startup() again.')
      isUsed = true
      driver.feed(prompt).catch(() => {})
      promptGiven.notify()
      return running
    },
    close,
    [Symbol.asyncDispose]: async () => close(),
  }
}

function openQuery(prompt: QueryPrompt, options: Options): { running: Query; driver: QueryDriver<unknown> } {
  if (options.spawnClaudeCodeProcess) {
    const driver = new QueryDriver(SPAWNED, prompt, options)
    return { running: new SpawnedQuery(driver), driver }
  }
  const driver = new QueryDriver(IN_PROCESS, prompt, options)
  return { running: new RunningQuery(driver), driver }
}

class RunningQuery extends BaseQuery<QueryParts> implements Query {
  readonly #driver: QueryDriver<QueryParts>

  constructor(driver: QueryDriver<QueryParts>) {
    super(driver)
    this.#driver = driver
  }

  async interrupt(): MethodResult<'interrupt'> {
    const { conversation } = await this.#driver.ready
    await conversation.interrupt()
    return { still_queued: this.#driver.channel.input.waiting.flatMap(({ uuid }) => uuid ?? []) }
  }

  async cancelQueuedMessages(): Promise<SDKUserMessage[]> {
    return this.#driver.channel.input.takeWhile(() => true)
  }

  async runShellCommand(...args: MethodArgs<'runShellCommand'>): MethodResult<'runShellCommand'> {
    const { runShellCommand } = await import('./shell-command.js')
    return runShellCommand(await this.#driver.running(), ...args)
  }

  async setPermissionMode(...[mode]: MethodArgs<'setPermissionMode'>): MethodResult<'setPermissionMode'> {
    const { permissions } = await this.#driver.running()
    permissions.setMode(mode)
    return { mode }
  }

  async setModel(name?: string): Promise<void> {
    const { config, conversation } = await this.#driver.running()
    await switchModel(conversation.agent, resolveModel(config.current, name))
  }

  async setMaxThinkingTokens(...[tokens, display]: MethodArgs<'setMaxThinkingTokens'>): Promise<void> {
    const { conversation } = await this.#driver.running()
    const thinking = tokens === null ? undefined : thinkingWithin(tokens)
    const isShown = (display === 'summarized' || display === 'omitted') && thinking?.type !== 'disabled'
    conversation.agent.thinking = isShown ? { type: 'adaptive', ...thinking, display } : thinking
  }

  async initializationResult(): Promise<SDKControlInitializeResponse> {
    const { conversation, extensions } = await this.#driver.ready
    const [commands, agents, models, account] = await Promise.all([
      this.supportedCommands(),
      this.supportedAgents(),
      this.supportedModels(),
      this.accountInfo(),
    ])
    return {
      commands,
      agents,
      models,
      account,
      session_id: conversation.agent.session.id,
      current_permission_mode: conversation.agent.run.permissions.policy.mode,
      output_style: extensions.outputStyle.name,
      available_output_styles: extensions.outputStyleNames,
      ...(conversation.resumesDeferredCall && { resumes_deferred_tool: true }),
    }
  }

  reinitialize(): Promise<SDKControlInitializeResponse> {
    return this.initializationResult()
  }

  async supportedCommands(): Promise<SlashCommand[]> {
    const { commands } = await this.#driver.ready
    return commands.list()
  }

  async supportedModels(): Promise<ModelInfo[]> {
    const { config, conversation } = await this.#driver.ready
    const { id } = conversation.agent.model
    return config.current.provider.models?.() ?? [{ value: id, displayName: id, description: '' }]
  }

  async supportedAgents(): Promise<AgentInfo[]> {
    const { extensions } = await this.#driver.ready
    return Object.entries(extensions.agents).map(([name, { description, model }]) => ({ name, description, model }))
  }

  async accountInfo(): Promise<AccountInfo> {
    const { config } = await this.#driver.ready
    return describeAccount(config.current)
  }

  async mcpServerStatus(): Promise<McpServerStatus[]> {
    const { servers } = await this.#driver.ready
    return servers.status()
  }

  async reconnectMcpServer(name: string): Promise<void> {
    const servers = await this.#openServers()
    await servers.reconnect(name)
  }

  async toggleMcpServer(name: string, enabled: boolean): Promise<void> {
    const servers = await this.#openServers()
    await servers.toggle(name, enabled)
  }

  async readMcpResource(name: string, uri: string): MethodResult<'readMcpResource'> {
    const servers = await this.#openServers()
    return servers.readResource(name, uri)
  }

  async setMcpServers(...args: MethodArgs<'setMcpServers'>): MethodResult<'setMcpServers'> {
    return controls.setMcpServers(await this.#driver.running(), ...args)
  }

  async setMcpPermissionModeOverride(
    ...[name, mode]: MethodArgs<'setMcpPermissionModeOverride'>
  ): Promise<{ warning?: string }> {
    const { permissions, servers } = await this.#driver.running()
    if (mode === null) permissions.serverModes.delete(name)
    else permissions.serverModes.set(name, mode)
    const exists = servers.status().some((server) => server.name === name)
    return exists ? {} : { warning: `There is no MCP server named ${name} yet.` }
  }

  async getContextUsage(): MethodResult<'getContextUsage'> {
    const { config, conversation } = await this.#driver.ready
    const { measureContextUsage } = await import('../agent/context-usage.js')
    return measureContextUsage(conversation.agent, config.current.options.agents)
  }

  async applyFlagSettings(...args: MethodArgs<'applyFlagSettings'>): Promise<void> {
    await controls.applyFlagSettings(await this.#driver.running(), ...args)
  }

  async updateSettings(...args: MethodArgs<'updateSettings'>): Promise<void> {
    await controls.updateSettings(await this.#driver.running(), ...args)
  }

  async readFile(...args: MethodArgs<'readFile'>): MethodResult<'readFile'> {
    return controls.readFile(await this.#driver.ready, ...args)
  }

  async seedReadState(...args: MethodArgs<'seedReadState'>): Promise<void> {
    controls.seedReadState(await this.#driver.running(), ...args)
  }

  async rewindFiles(...args: MethodArgs<'rewindFiles'>): MethodResult<'rewindFiles'> {
    return controls.rewindFiles(await this.#driver.ready, ...args)
  }

  async stopTask(taskId: string): Promise<void> {
    const { tasks } = await this.#driver.running()
    await tasks.stop(taskId)
  }

  async backgroundTasks(toolUseId?: string): Promise<boolean> {
    const { tasks } = await this.#driver.running()
    return tasks.moveToBackground(toolUseId)
  }

  async reloadSkills(): MethodResult<'reloadSkills'> {
    return controls.reloadSkills(await this.#driver.running(), this.#driver.channel)
  }

  async reloadPlugins(...[options]: MethodArgs<'reloadPlugins'>): MethodResult<'reloadPlugins'> {
    const loaded = await controls.reloadPlugins(await this.#driver.running(), options?.addPlugins)
    return { ...loaded, commands: await this.supportedCommands(), agents: await this.supportedAgents() }
  }

  async reloadOutputStyles(): MethodResult<'reloadOutputStyles'> {
    const { extensions, reload } = await this.#driver.running()
    await reload()
    return { available_output_styles: extensions.outputStyleNames }
  }

  async usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET(): Promise<never> {
    throw new AgentKernelError(
      'unsupported',
      "Plan usage belongs to a claude.ai login, which is not supported. Read a result's total_cost_usd.",
    )
  }

  async #openServers(): Promise<McpServers> {
    const { servers, conversation } = await this.#driver.running()
    return servers.openShared(conversation.agent.hooks)
  }
}
