import { AgentKernelError } from '../api/errors.js'
import type {
  AccountInfo,
  AgentInfo,
  McpServerStatus,
  ModelInfo,
  Options,
  Query,
  SDKControlInitializeResponse,
  SDKMessage,
  SDKUserMessage,
  SlashCommand,
  WarmQuery,
} from '../api/index.js'
import { resolveModel, thinkingWithin } from '../config/index.js'
import { switchModel } from '../loop/model/switch.js'
import type { Supervisor } from '../ports/supervisor.js'
import { Wakeup } from '../util/wakeup.js'
import type * as controls from './controls.js'
import { Driver } from './driver.js'
import type { Prompt } from './inbox.js'
import { commandsOf } from './results.js'
import { serversOf } from './servers.js'

type Args<Method extends keyof Query> = Query[Method] extends (...args: infer Each) => unknown ? Each : never
type Returned<Method extends keyof Query> = Query[Method] extends (...args: never[]) => infer Each ? Each : never

/** A query that nobody can reach any more is ended, so that its children and files do not outlive it. */
const forsaken = new FinalizationRegistry<WeakRef<Driver>>((driver) => driver.deref()?.stop())

/** Starts an agent on a prompt, or on a stream of user messages, and yields all that happens. */
export function query({ prompt, options = {} }: { prompt: Prompt; options?: Options }): Query {
  return new RunningQuery(new Driver(prompt, options))
}

/** As `query`, for a prompt that other processes may have worked on, and may go on with. */
export function supervisedQuery(prompt: Prompt, options: Options, supervisor: Supervisor): Query {
  return new RunningQuery(new Driver(prompt, options, supervisor))
}

/** Reads the settings and connects the MCP servers of a query whose prompt comes later. */
export async function startup({
  options = {},
}: {
  options?: Options
  initializeTimeoutMs?: number
} = {}): Promise<WarmQuery> {
  const given = new Wakeup()
  const noInput = {
    [Symbol.asyncIterator]: () => ({
      next: () => given.wait().then(() => ({ done: true as const, value: undefined })),
    }),
  }
  const driver = new Driver(noInput, options)
  const running = new RunningQuery(driver)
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
      given.notify()
      return running
    },
    close,
    [Symbol.asyncDispose]: async () => close(),
  }
}

class RunningQuery implements Query {
  readonly #driver: Driver

  constructor(driver: Driver) {
    this.#driver = driver
    forsaken.register(this, new WeakRef(driver))
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.return()
  }

  next(): Promise<IteratorResult<SDKMessage, void>> {
    return this.#driver.line.outbox.read(this)
  }

  async return(): Promise<IteratorResult<SDKMessage, void>> {
    this.close()
    await this.#driver.ended
    return { done: true, value: undefined }
  }

  async throw(error: unknown): Promise<never> {
    await this.return()
    throw error
  }

  close(): void {
    this.#driver.stop()
  }

  async interrupt(): Returned<'interrupt'> {
    await (await this.#driver.ready).interrupt()
    return { still_queued: this.#driver.line.inbox.waiting.flatMap(({ uuid }) => uuid ?? []) }
  }

  async streamInput(stream: AsyncIterable<SDKUserMessage>): Promise<void> {
    await Promise.all([this.#driver.running(), this.#driver.feed(stream)])
  }

  async setPermissionMode(...[mode]: Args<'setPermissionMode'>): Returned<'setPermissionMode'> {
    const { runtime } = await this.#driver.running()
    runtime.run.permissions.setMode(mode)
    return { mode }
  }

  async setModel(name?: string): Promise<void> {
    const { runtime, agent } = await this.#driver.running()
    await switchModel(agent, resolveModel(runtime.config, name))
  }

  async setMaxThinkingTokens(...[tokens, display]: Args<'setMaxThinkingTokens'>): Promise<void> {
    const { agent } = await this.#driver.running()
    const thinking = tokens === null ? undefined : thinkingWithin(tokens)
    const isShown = (display === 'summarized' || display === 'omitted') && thinking?.type !== 'disabled'
    agent.thinking = isShown ? { type: 'adaptive', ...thinking, display } : thinking
  }

  async initializationResult(): Promise<SDKControlInitializeResponse> {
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
      output_style: 'default',
      available_output_styles: ['default'],
      ...((await this.#driver.ready).resumesParkedCall && { resumes_deferred_tool: true }),
    }
  }

  reinitialize(): Promise<SDKControlInitializeResponse> {
    return this.initializationResult()
  }

  async supportedCommands(): Promise<SlashCommand[]> {
    return commandsOf((await this.#driver.ready).runtime)
  }

  async supportedModels(): Promise<ModelInfo[]> {
    const { runtime, agent } = await this.#driver.ready
    return runtime.run.provider.models?.() ?? [{ value: agent.model.id, displayName: agent.model.id, description: '' }]
  }

  async supportedAgents(): Promise<AgentInfo[]> {
    const { agents } = (await this.#driver.ready).runtime
    return Object.entries(agents).map(([name, { description, model }]) => ({ name, description, model }))
  }

  async accountInfo(): Promise<AccountInfo> {
    const { run, config } = (await this.#driver.ready).runtime
    const cloud = (['bedrock', 'vertex', 'foundry'] as const).find((name) => name === run.provider.name)
    const apiProvider = cloud ?? (run.provider.name === 'anthropic' ? 'firstParty' : 'gateway')
    const { apiKeySource } = config
    return { apiProvider, ...(apiKeySource !== 'none' && { apiKeySource }) }
  }

  async mcpServerStatus(): Promise<McpServerStatus[]> {
    return (await this.#driver.ready).runtime.mcp?.status() ?? []
  }

  async reconnectMcpServer(name: string): Promise<void> {
    await (await this.#servers()).reconnect(name)
  }

  async toggleMcpServer(name: string, enabled: boolean): Promise<void> {
    await (await this.#servers()).toggle(name, enabled)
  }

  async readMcpResource(name: string, uri: string): Returned<'readMcpResource'> {
    return (await this.#servers()).readResource(name, uri)
  }

  async setMcpServers(...args: Args<'setMcpServers'>): Returned<'setMcpServers'> {
    return (await loadControls()).setMcpServers(await this.#driver.running(), ...args)
  }

  async setMcpPermissionModeOverride(
    ...[name, mode]: Args<'setMcpPermissionModeOverride'>
  ): Promise<{ warning?: string }> {
    const { run, mcp } = (await this.#driver.running()).runtime
    if (mode === null) run.permissions.serverModes.delete(name)
    else run.permissions.serverModes.set(name, mode)
    return mcp?.status().some((server) => server.name === name)
      ? {}
      : { warning: `There is no MCP server named ${name} yet.` }
  }

  async getContextUsage(): Returned<'getContextUsage'> {
    return (await import('./context-usage.js')).contextUsageOf(await this.#driver.ready)
  }

  async applyFlagSettings(...args: Args<'applyFlagSettings'>): Promise<void> {
    await (await loadControls()).applyFlagSettings(await this.#driver.running(), ...args)
  }

  async updateSettings(...args: Args<'updateSettings'>): Promise<void> {
    await (await loadControls()).updateSettings(await this.#driver.running(), ...args)
  }

  async readFile(...args: Args<'readFile'>): Returned<'readFile'> {
    return (await loadControls()).readFile(await this.#driver.ready, ...args)
  }

  async seedReadState(...args: Args<'seedReadState'>): Promise<void> {
    ;(await loadControls()).seedReadState(await this.#driver.running(), ...args)
  }

  async rewindFiles(...args: Args<'rewindFiles'>): Returned<'rewindFiles'> {
    return (await loadControls()).rewindFiles(await this.#driver.ready, ...args)
  }

  async stopTask(taskId: string): Promise<void> {
    await (await this.#driver.running()).runtime.tasks.stop(taskId)
  }

  async backgroundTasks(toolUseId?: string): Promise<boolean> {
    return (await this.#driver.running()).runtime.tasks.moveToBackground(toolUseId)
  }

  async reloadSkills(): Returned<'reloadSkills'> {
    return (await loadControls()).reloadSkills(await this.#driver.running())
  }

  async reloadPlugins(...[options]: Args<'reloadPlugins'>): Returned<'reloadPlugins'> {
    const loaded = await (await loadControls()).reloadPlugins(await this.#driver.running(), options?.addPlugins)
    return { ...loaded, commands: await this.supportedCommands(), agents: await this.supportedAgents() }
  }

  async reloadOutputStyles(): Returned<'reloadOutputStyles'> {
    return { available_output_styles: [] }
  }

  async usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET(): Promise<never> {
    throw new AgentKernelError(
      'unsupported',
      "Plan usage belongs to a claude.ai login, which is not supported. Read a result's total_cost_usd.",
    )
  }

  async #servers(): ReturnType<typeof serversOf> {
    const { runtime, agent } = await this.#driver.running()
    return serversOf(runtime, agent.hooks)
  }
}

function loadControls(): Promise<typeof controls> {
  return import('./controls.js')
}
