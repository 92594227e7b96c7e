import type { AgentDefinition, Options, SdkPluginConfig, Settings } from '../api/index.js'
import {
  type Config,
  type ConfigPaths,
  type LoadedSettings,
  loadExtensions,
  loadInstructions,
  reloadConfig,
  type Variables,
} from '../config/index.js'
import { HookRegistry } from '../hooks/registry.js'
import type { RunContext } from '../loop/agent.js'
import { CostLedger } from '../loop/model/cost-ledger.js'
import { TaskBoard } from '../loop/tasks.js'
import type { McpServers } from '../mcp/servers.js'
import { isHidden } from '../permissions/index.js'
import type { Extensions, Instructions } from '../ports/project.js'
import { BUILT_IN_AGENTS } from '../prompt/agents.js'
import type { Environment } from '../util/objects.js'
import { openTelemetry } from '../util/open-telemetry.js'
import type { Line } from './line.js'
import { loadQueryConfig } from './load-config.js'
import { authorityFor } from './permissions.js'
import { QueryWorkspace } from './workspace.js'

export interface Runtime {
  /** Changes with `applyFlagSettings` and `reloadPlugins`. */
  config: Config
  options: Options
  readonly line: Line
  readonly paths: ConfigPaths
  readonly platform: string
  readonly run: RunContext
  readonly workspace: QueryWorkspace
  readonly hooks: HookRegistry
  readonly tasks: TaskBoard
  readonly instructions: Instructions
  /** Faults in the user's files, for the first turn to report. */
  readonly notices: string[]
  settings: LoadedSettings
  extensions: Extensions
  agents: Readonly<Record<string, AgentDefinition>>
  /** Absent until there is a server. */
  mcp: McpServers | undefined
}

export async function createRuntime(options: Options, given: Environment, cwd: string, line: Line): Promise<Runtime> {
  const notices: string[] = []
  const config = await loadQueryConfig(options, {
    env: given,
    cwd,
    warn(text) {
      line.warn(text)
      notices.push(text)
    },
  })
  const { paths, settings, provider, hostInfo } = config
  const authority = authorityFor(config, line, () => runtime.mcp)
  const hides = (path: string): boolean => isHidden(authority.policy, path)
  const extensions = await loadExtensions(paths, { isHidden: hides, ...options, settings })
  const workspace = new QueryWorkspace({
    host: paths.host,
    info: hostInfo,
    root: paths.cwd,
    home: paths.hostHome,
    inherited: config.commandEnv,
    added: settings.env,
    authority,
    atEnd: line.atEnd,
  })
  await workspace.confine(settings.effective.sandbox, options.sandbox)

  const { emit, warn, supervisor } = line
  const run: RunContext = {
    provider,
    workspace,
    permissions: authority,
    ledger: new CostLedger(options.maxBudgetUsd, provider.name, supervisor?.spent.usd),
    supervisor,
    requestOptions: config.request,
    denials: [],
    tracer: await tracerOf(config.variables),
    waitForReader: (signal) => line.outbox.caughtUp(signal),
    warn,
  }
  const runtime: Runtime = {
    options,
    line,
    paths,
    platform: hostInfo.platform,
    config,
    run,
    workspace,
    hooks: new HookRegistry({
      workspace,
      includeHookEvents: options.includeHookEvents ?? false,
      lifetime: line.lifetime.signal,
      emit,
      warn,
    }),
    tasks: new TaskBoard(emit),
    instructions: loadInstructions(paths, settings.effective, hides),
    notices,
    settings,
    extensions,
    agents: BUILT_IN_AGENTS,
    mcp: undefined,
  }
  adopt(runtime)
  return runtime
}

/** Reads the settings and extensions again, with changes to what the program gave. */
export async function reload(
  runtime: Runtime,
  changes: { settings?: Settings; plugins?: SdkPluginConfig[] } = {},
): Promise<void> {
  const { paths, workspace } = runtime
  const config = await reloadConfig(runtime.config, changes)
  const { options, settings } = config
  const { permissions: authority } = runtime.run
  authority.rebase(config.policy)
  const extensions = await loadExtensions(paths, {
    ...options,
    settings,
    isHidden: (path) => isHidden(authority.policy, path),
  })
  workspace.added = settings.env
  Object.assign(runtime, { config, options, settings, extensions })
  adopt(runtime)
}

function adopt(runtime: Runtime): void {
  const { options, settings, extensions } = runtime
  runtime.hooks.load(options.hooks, [...settings.hooks, ...extensions.hooks])
  const own = { ...extensions.agents, ...options.agents }
  runtime.agents = Object.keys(own).length > 0 ? { ...BUILT_IN_AGENTS, ...own } : BUILT_IN_AGENTS
}

async function tracerOf(variables: Variables): Promise<RunContext['tracer']> {
  const api = await openTelemetry()
  if (!api) return undefined
  const { OtelTracer } = await import('../loop/otel-tracer.js')
  return new OtelTracer(api, variables.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT ?? false)
}
